"""Terms: plain functions of `Traffic`, and the checks on what they return."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from atc_marl.compute import Array
from atc_marl.errors import InputError, choose
from atc_marl.traffic.view import Traffic

Term = Callable[[Traffic], Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# How a saved run or policy names a user's function, which it does not hold.
FUNCTION_PREFIX = "function:"


def name_of(term: Callable[..., Any]) -> str:
    function = getattr(term, "func", term)  # sees through functools.partial
    return str(getattr(term, "__name__", getattr(function, "__name__", type(term).__name__)))


def resolve(kind: str, term: str | Function, catalogue: Mapping[str, Function]) -> Function:
    if isinstance(term, str):
        if term.startswith(FUNCTION_PREFIX):
            name = term.removeprefix(FUNCTION_PREFIX)
            if name not in catalogue:
                raise InputError(
                    f"This was trained with your own {kind} {name!r}. Saved files hold no code, "
                    "so pass the same option again."
                )
            term = name
        return choose(kind, term, catalogue)
    if not callable(term):
        raise InputError(f"Each {kind} must be a name or a function, not {term!r}.")
    return term


def by_name(terms: Sequence[Term]) -> dict[str, Term]:
    return dict(zip(numbered([name_of(term) for term in terms]), terms, strict=True))


def numbered(names: list[str]) -> list[str]:
    """The names, with a number where they repeat, as those of lambdas do."""
    repeats = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name}_{n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]


def evaluate(kind: str, name: str, term: Term, traffic: Traffic) -> Array:
    """A term's values, which have the worlds and the aircraft as their first two axes."""
    result = term(traffic)
    values = np.asarray(result)
    if values.dtype.kind not in "biuf":
        raise InputError(f"The {kind} {name!r} returned {result!r:.60}, not numbers.")
    if values.ndim == 0:
        return np.broadcast_to(values, traffic.shape)
    if values.shape[:2] != traffic.shape:
        raise InputError(
            f"The {kind} {name!r} returned shape {values.shape}, which does not start with "
            f"[worlds, aircraft] = {traffic.shape}."
        )
    return values


def require_finite(kind: str, name: str, values: Array, used: Array, limit: float = 1e30) -> None:
    faulty = used & ~(np.abs(values) <= limit).reshape(*used.shape, -1).all(axis=-1)
    if faulty.any():
        world, aircraft = np.argwhere(faulty)[0]
        raise InputError(
            f"The {kind} {name!r} gave NaN or an infinite value for aircraft_{aircraft} "
            f"in world {world}: {values[world, aircraft]}"
        )
