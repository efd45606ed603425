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


class Scaling(NamedTuple):
    low: npt.ArrayLike = -UNBOUNDED
    high: npt.ArrayLike = UNBOUNDED
    onto: tuple[float, float] = (-UNBOUNDED, UNBOUNDED)


def scaled(
    low: npt.ArrayLike, high: npt.ArrayLike, onto: tuple[float, float] = (-1.0, 1.0)
) -> Callable[[SomeTerm], SomeTerm]:
    """Have a term's values mapped linearly from [low, high] onto `onto`, and clipped there."""
    if not (np.all(np.less(low, high)) and onto[0] < onto[1]):
        raise InputError(f"scaled() needs low < high, but got {low!r} to {high!r} onto {onto}.")

    def declare(term: SomeTerm) -> SomeTerm:
        term.__dict__["scaling"] = Scaling(low, high, onto)
        return term

    return declare


def scaled_columns(*ranges: tuple[float, float]) -> Callable[[SomeTerm], SomeTerm]:
    """`scaled`, with one range for each column of the last axis."""
    return scaled(*np.transpose(ranges))
