"""A CSV list of flights, as spreadsheets save it."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from atc_marl.backends.performance import type_index
from atc_marl.errors import InputError, validated
from atc_marl.files import read_text
from atc_marl.geometry.sphere import bearing_deg
from atc_marl.importers.columns import (
    TEXT_FIELDS,
    Column,
    column_of,
    decimal_marks,
    lacks_unit,
    number,
    points,
)
from atc_marl.importers.entry_times import entry_times_s, read_clock
from atc_marl.importers.goals import goal_ahead
from atc_marl.importers.shapes import report
from atc_marl.scenarios import Aircraft, Scenario
from atc_marl.scenarios.model import MAX_AIRCRAFT

_REQUIRED = {
    "callsign": "callsign",
    "type": "type",
    "start_lat": "lat_deg",
    "start_lon": "lon_deg",
    "cas": "cas_kt or cas_mps",
    "altitude": "altitude_ft, altitude_m or fl",
}
_MOST_TITLE_ROWS = 50
Row = tuple[int, list[str]]


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _table(path: Path) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows below it. The separator is the one that reveals the header."""
    text = read_text(path)
    for separator in ",;\t|":
        rows = _rows(path, text, separator)
        for _, (_, cells) in zip(range(_MOST_TITLE_ROWS), rows, strict=False):
            if len({column.field for column in map(column_of, cells) if column}) >= 3:
                return cells, rows
    raise InputError(f"{path} has no header with the columns {'; '.join(_REQUIRED.values())}.")


def _columns(path: Path, header: list[str]) -> dict[int, Column]:
    columns = {place: c for place, c in enumerate(map(column_of, header)) if c}
    counts = Counter(column.field for column in columns.values())
    for title in header:
        if hint := lacks_unit(title):
            raise InputError(f"{path}: the column {title!r} needs its unit. Call it {hint}.")
    if repeated := [header[place] for place, c in columns.items() if counts[c.field] > 1]:
        raise InputError(f"{path}: the columns {' and '.join(map(repr, repeated))} are the same.")
    if missing := [title for field, title in _REQUIRED.items() if field not in counts]:
        raise InputError(f"{path} needs a column {missing[0]}. It has: {', '.join(header)}.")
    if unused := [title for place, title in enumerate(header) if title and place not in columns]:
        report(path, [f"Columns that are not used: {', '.join(unused)}."])
    return columns


def _aircraft(values: dict[str, Any]) -> Aircraft:
    if missing := [field for field in _REQUIRED if field not in values]:
        raise InputError(f"the {missing[0]} is missing")
    type_index(values["type"])
    start, heading_deg = (values["start_lat"], values["start_lon"]), values.get("heading")
    goal = [values[field] for field in ("goal_lat", "goal_lon") if field in values]
    waypoints = values.get("waypoints", [])
    if waypoints and not goal:
        *waypoints, goal = waypoints
    if len(goal) == 1 or (not goal and heading_deg is None):
        raise InputError("a flight needs goal_lat_deg and goal_lon_deg, or only a heading_deg")
    fields = {
        "callsign": values["callsign"],
        "type": values["type"],
        "start_latlon": start,
        "goal_latlon": goal or goal_ahead(start, values["heading"], values["cas"]),
        "heading_deg": bearing_deg(*start, *(*waypoints, goal)[0])
        if heading_deg is None
        else heading_deg,
        "cas_mps": values["cas"],
        "altitude_m": values["altitude"],
        "waypoints_latlon": waypoints,
        "cooperative": values.get("cooperative", True),
    }
    return validated(Aircraft, "flight", fields)


def _value(cell: str, column: Column, decimal_mark: str | None) -> Any:
    if column.field in TEXT_FIELDS:
        return cell
    if column.field == "waypoints":
        return points(cell, decimal_mark)
    if column.field == "entry_time" and ":" in cell:
        return read_clock(cell)
    if (value := number(cell, column.field, decimal_mark)) and not column.factor:
        raise ValueError("has no unit. Write it as 14:05, or call the column entry_time_s")
    return value * column.factor


def _scenario(path: Path, name: str, flights: list[tuple[Aircraft, Any]]) -> Scenario:
    try:
        times_s = entry_times_s([time for _, time in flights])
    except InputError as error:
        raise InputError(f"{path}, scenario {name!r}: {error}.") from None
    pairs = zip(flights, times_s, strict=True)
    aircraft = [vars(craft) | {"entry_time_s": time_s} for (craft, _), time_s in pairs]
    return validated(Scenario, f"scenario in {path}", {"name": name, "aircraft": aircraft})


def _values(
    header: list[str], columns: dict[int, Column], cells: list[str], decimal_mark: str | None
) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise InputError(f"it has {len(cells)} cells, and the header {len(header)}")
    values: dict[str, Any] = {}
    for place, (field, factor) in columns.items():
        if place < len(cells) and (cell := cells[place]):
            try:
                values[field] = _value(cell, Column(field, factor), decimal_mark)
            except ValueError as error:
                raise InputError(f"{header[place]} {cell!r} {error}") from None
    return values


def read_flight_list(path: Path) -> list[Scenario]:
    """One scenario, or one for each value of a `scenario` column."""
    header, below = _table(path)
    columns = _columns(path, header)
    rows = [(line, cells) for line, cells in below if cells != header]
    worded = (*TEXT_FIELDS, "waypoints", "entry_time")
    numeric = [place for place, column in columns.items() if column.field not in worded]
    marks = {
        m
        for _, cells in rows[:1000]
        for p in numeric
        for c in cells[p : p + 1]
        for m in decimal_marks(c)
    }
    decimal_mark = marks.pop() if len(marks) == 1 else None
    has_groups = any(column.field == "scenario" for column in columns.values())
    groups: dict[str, list[tuple[Aircraft, Any]]] = defaultdict(list)
    for line, cells in rows:
        try:
            values = _values(header, columns, cells, decimal_mark)
            if has_groups and "scenario" not in values:
                raise InputError("the scenario is missing")
            group = groups[values.get("scenario", path.stem)]
            group.append((_aircraft(values), values.get("entry_time", 0)))
            if len(group) > MAX_AIRCRAFT:
                raise InputError(f"a scenario holds at most {MAX_AIRCRAFT} aircraft")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not groups:
        raise InputError(f"{path} has no flight below its header.")
    return [_scenario(path, name, flights) for name, flights in groups.items()]
