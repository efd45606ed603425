"""Entry times that a flight list gives by the clock."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from atc_marl.errors import InputError

_DAY_S = 86_400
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


def _day_number(day: str) -> int:
    try:
        return date.fromisoformat(re.sub("[/.]", "-", day)).toordinal()
    except ValueError:
        raise InputError(
            f"its entry times are on several days, and {day!r} is not written as 2027-01-31"
        ) from None


def entry_times_s(times: Sequence[Clock | float]) -> list[int]:
    """One scenario's entry times. Numbers are kept, and clock times count from the earliest."""
    clocks = [time for time in times if isinstance(time, Clock)]
    if not clocks:
        return [round(time) for time in times if not isinstance(time, Clock)]
    if len(clocks) < len(times):
        raise InputError("only some of its flights have a clock time")
    is_one_day = len({clock.day for clock in clocks}) == 1
    seconds = [c.seconds + (0 if is_one_day else _DAY_S * _day_number(c.day)) for c in clocks]
    earliest_s = min(seconds)
    if not clocks[0].day and max(seconds) - earliest_s > _DAY_S / 2:
        raise InputError("its entry times may cross midnight. Add their dates")
    return [round(time_s - earliest_s) for time_s in seconds]
