"""What the column names and the cells of a flight list mean."""

import re
import unicodedata
from typing import NamedTuple

from atc_marl.units import M_PER_FT, MPS_PER_KT

_DEGREES = {"": 1.0, "deg": 1.0, "degrees": 1.0}
_SPEEDS = {"mps": 1.0, "ms": 1.0, "kmh": 1 / 3.6, "kph": 1 / 3.6} | dict.fromkeys(
    ("kt", "kts", "kn", "knots"), MPS_PER_KT
)
_HEIGHTS = {"m": 1.0, "metres": 1.0, "meters": 1.0, "ft": M_PER_FT, "feet": M_PER_FT}
# Without a unit, a number could be 14:05 as 1405, or a spreadsheet's count of days.
_TIMES = {"s": 1.0, "min": 60.0, "": 0.0, "utc": 0.0}
_LAT, _LON = "(?:lat|latitude)", "(?:lon|lng|long|longitude)"
_START, _GOAL = "(?:start|origin|from|entry|initial)?", "(?:goal|dest|destination|to|end|exit)"
# For each field, its names (in lower case, without punctuation) and the units that may follow.
_FIELDS: dict[str, tuple[str, dict[str, float]]] = {
    "callsign": ("callsign|acid|flight|flightid", {"": 1}),
    "type": ("type|actype|aircrafttype|typecode", {"": 1}),
    "scenario": ("scenario|episode", {"": 1}),
    "start_lat": (f"{_START}{_LAT}", _DEGREES),
    "start_lon": (f"{_START}{_LON}", _DEGREES),
    "goal_lat": (f"{_GOAL}{_LAT}", _DEGREES),
    "goal_lon": (f"{_GOAL}{_LON}", _DEGREES),
    "heading": ("heading|hdg|track", _DEGREES),
    "cas": ("cas|speed|ias|spd", _SPEEDS),
    "altitude": ("altitude|alt", _HEIGHTS | {"fl": 100 * M_PER_FT}),
    "entry_time": ("(?:entry|start|departure)?time|entry", _TIMES),
    "waypoints": ("waypoints|route|via", {"": 1, "latlon": 1}),
    "cooperative": ("cooperative", {"": 1}),
    "flight_level": ("fl|flightlevel", {"": 100 * M_PER_FT}),
}
TEXT_FIELDS = ("callsign", "type", "scenario", "cooperative")
_LARGE_FIELDS = ("altitude", "entry_time")


class Column(NamedTuple):
    field: str
    factor: float  # to SI units and degrees; 0 if the unit is unknown


def column_of(title: str) -> Column | None:
    name = re.sub(r"[^a-z0-9]", "", title.lower())
    for field, (names, units) in _FIELDS.items():
        if match := re.fullmatch(f"(?:{names})({'|'.join(units)})", name):
            return Column("altitude" if field == "flight_level" else field, units[match[1]])
    return None


def lacks_unit(title: str) -> str | None:
    """How to name a column that is a speed or an altitude in no known unit."""
    name = re.sub(r"[^a-z0-9]", "", title.lower())
    hints = {"cas": "cas_kt or cas_mps", "altitude": "altitude_ft, altitude_m or fl"}
    return next((hint for f, hint in hints.items() if re.fullmatch(_FIELDS[f][0], name)), None)


def decimal_marks(cell: str) -> set[str]:
    """The marks that a number shows to be decimal ones; none if it could be grouping thousands."""
    marks = re.findall("[.,]", cell)
    if len(set(marks)) == 2:
        return {marks[-1]}
    is_grouped = re.fullmatch(r"\W?[1-9]\d{0,2}([.,]\d{3})+", cell.strip())
    return set() if is_grouped else set(marks)


def number(cell: str, field: str, decimal_mark: str | None) -> float:
    """`decimal_mark` is the one that the rest of the file uses, if that is clear."""
    text = unicodedata.normalize("NFKC", cell).upper().replace("−", "-")
    text = re.sub(r"[\s'\u2019]", "", text) if field in _LARGE_FIELDS else text.strip()
    sign = 1
    if field.endswith(("lat", "lon")):
        letters = "NS" if field.endswith("lat") else "EW"
        if match := re.fullmatch(rf"([{letters}]?)\s*([\d.,]+)\s*°?\s*([{letters}]?)", text):
            sign, text = -1 if letters[1] in (match[1], match[3]) else 1, match[2]
    text = text.removesuffix("°")
    marks = decimal_marks(text)
    # Where a number cannot reach a thousand, a mark is a decimal one.
    if not marks and field in _LARGE_FIELDS and re.search("[.,]", text):
        if decimal_mark is None:
            raise ValueError("could have a decimal mark or a thousands separator. Remove it")
        marks = {decimal_mark}
    if marks:
        grouping = "," if marks == {"."} else "."
        text = text.replace(grouping, "")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(E[+-]?\d+)?", text):
        raise ValueError("is not a number")
    return sign * float(text.replace(",", "."))


def points(cell: str, decimal_mark: str | None) -> list[tuple[float, float]]:
    """Latitudes and longitudes in turn, with spaces or punctuation between them."""
    has_decimal_commas = decimal_mark == "," and "." not in cell
    words = re.findall(r"[^\s;|/>()\[\]]+", cell if has_decimal_commas else cell.replace(",", " "))
    try:
        pairs = zip(words[::2], words[1::2], strict=True)
        return [(number(lat, "lat", None), number(lon, "lon", None)) for lat, lon in pairs]
    except ValueError:
        raise ValueError("is not latitudes and longitudes, such as '52.1 4.3; 52.4 5.0'") from None
