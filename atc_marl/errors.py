"""Errors that name their cause."""

import difflib
import importlib
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import TypeVar

import pydantic

T = TypeVar("T")
Model = TypeVar("Model", bound="Settings")


class InputError(ValueError):
    """Something that the caller passed cannot be used."""


class MissingExtraError(ImportError):
    """A feature needs an optional dependency."""


class Settings(pydantic.BaseModel):
    """Frozen settings that reject unknown keys, NaN and infinity."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    by_folded = {choice.casefold(): choice for choice in sorted(known)}
    folded = str(name).casefold()
    near = difflib.get_close_matches(folded, by_folded, n=len(by_folded) + 1)
    near = sorted(near, key=lambda choice: not choice.startswith(folded[:3]))[:3]
    hint = f" Did you mean {' or '.join(repr(by_folded[n]) for n in near)}?" if near else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(by_folded.values())}.")


def choose(kind: str, name: str, catalogue: Mapping[str, T]) -> T:
    if name not in catalogue:
        raise unknown(kind, name, catalogue)
    return catalogue[name]


def describe(error: pydantic.ValidationError) -> str:
    """The first few faults of a failed validation, on one line."""
    faults = []
    for fault in error.errors()[:3]:
        place = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        if place and isinstance(fault["input"], str | int | float):
            message += f" (got {fault['input']!r:.60})"
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)


def validated(model: type[Model], kind: str, values: Mapping[str, object]) -> Model:
    for name in values:
        choose(kind, name, model.model_fields)
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise InputError(f"Bad {kind}: {describe(error)}") from None


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. It comes with the [{extra}] extra: "
            f'run pip install ".[{extra}]" in your clone of atc-marl.'
        ) from error
