"""Entry times that a flight list gives by the clock."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from atc_marl.errors import InputError

_DAY_S = 86_400
_DATE_LAYOUTS = [
    "%Y %m %d",
    *(
        f"{day_and_month} {year}"
        for day_and_month in ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
        for year in ("%Y", "%y")
    ),
]
_CLOCK = re.compile(
    r"(?:(?P<day>.*?)[ T,]+)?(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
    r" *(AM|PM)? *(?:Z|UTC|\+00:?00)?"
)


class Clock(NamedTuple):
    day: str  # as written, or empty
    seconds: float


def read_clock(cell: str) -> Clock:
    if not (match := _CLOCK.fullmatch(cell.upper())):
        raise ValueError("is not a time such as 14:05 or 2027-01-31 14:05:30, in UTC")
    day, hours, minutes, seconds, half = match.groups("")
    hour = int(hours) % 12 + 12 * (half == "PM") if half else int(hours)
    return Clock(day, 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0))


def _day_numbers(days: set[str]) -> dict[str, int]:
    """From the earliest day, if every way of reading the dates gives the same."""
    if len(days) == 1:
        return dict.fromkeys(days, 0)
    words = {day: " ".join(re.findall(r"\w+", day)) for day in sorted(days)}
    readings = set()
    for layout in _DATE_LAYOUTS:
        with contextlib.suppress(ValueError):
            dates = [datetime.strptime(text, layout) for text in words.values()]
            earliest = min(dates)
            readings.add(tuple((date - earliest).days for date in dates))
    if len(readings) != 1:
        raise InputError(
            f"its entry times are on several days, and dates such as {min(days)!r} are unclear. "
            "Write them as 2027-01-31"
        )
    return dict(zip(words, readings.pop(), strict=True))


def entry_times_s(times: Sequence[Clock | float]) -> list[int]:
    """One scenario's entry times. Numbers are kept, and clock times count from the earliest."""
    clocks = [time for time in times if isinstance(time, Clock)]
    if not clocks:
        return [round(time) for time in times if not isinstance(time, Clock)]
    if len(clocks) < len(times):
        raise InputError("only some of its flights have a clock time")
    days = _day_numbers({clock.day for clock in clocks})
    seconds = [clock.seconds + _DAY_S * days[clock.day] for clock in clocks]
    earliest_s = min(seconds)
    if not clocks[0].day and max(seconds) - earliest_s > _DAY_S / 2:
        raise InputError("its entry times may cross midnight. Add their dates")
    return [round(time_s - earliest_s) for time_s in seconds]
