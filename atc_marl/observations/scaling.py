"""Declaring the range of an observation term."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt

from atc_marl.errors import InputError
from atc_marl.terms import Term

SomeTerm = TypeVar("SomeTerm", bound=Term)
# PettingZoo and Gymnasium want finite bounds, and a term without a range must not be altered.
UNBOUNDED = 1e30
# A column's lowest and highest value, and the power of the rules' `scale` that multiplies them.
Range = tuple[float, float, float]


class Scaling(NamedTuple):
    low: npt.ArrayLike = -UNBOUNDED
    high: npt.ArrayLike = UNBOUNDED
    onto: tuple[float, float] = (-UNBOUNDED, UNBOUNDED)
    power: npt.ArrayLike = 0.0


def scaled(
    low: npt.ArrayLike,
    high: npt.ArrayLike,
    onto: tuple[float, float] = (-1.0, 1.0),
    power: npt.ArrayLike = 0.0,
) -> Callable[[SomeTerm], SomeTerm]:
    """Have a term's values mapped linearly from [low, high] onto `onto`, and clipped there.

    `low` and `high` are multiplied by the option `scale` to this `power`.
    """
    if not (np.all(np.less(low, high)) and onto[0] < onto[1]):
        raise InputError(f"scaled() needs low < high, but got {low!r} to {high!r} onto {onto}.")

    def declare(term: SomeTerm) -> SomeTerm:
        term.__dict__["scaling"] = Scaling(low, high, onto, power)
        return term

    return declare


def scaled_columns(*ranges: Range) -> Callable[[SomeTerm], SomeTerm]:
    """`scaled`, with one range for each column of the last axis."""
    low, high, power = np.transpose(ranges)
    return scaled(low, high, power=power)


def nm(low: float, high: float) -> Range:
    return low, high, 1.0


def seconds(low: float, high: float) -> Range:
    return low, high, 0.5


mps = seconds
UNIT: Range = (-1.0, 1.0, 0.0)
FLAG: Range = (0.0, 1.0, 0.0)
