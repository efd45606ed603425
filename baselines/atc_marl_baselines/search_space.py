"""What a sweep varies."""

import json
from collections.abc import Mapping
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from atc_marl.envs.options import listed
from atc_marl.errors import InputError

_EXPLORING = {
    "dqn": {"exploration": "0.01:0.5:log"},
    "ddpg": {"exploration": "0.05:0.8:log"},
    "reinforce": {},
}


def default_ranges(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For what the settings leave open."""
    ranges: dict[str, Any] = {"gamma": "0.95:0.999", "width": [32, 64, 128, 256], "depth": "1:3"}
    ranges |= _EXPLORING.get(settings.get("algo", ""), {"entropy": "0.0001:0.03:log"})
    terms = [*listed(settings.get("observations")), *listed(settings.get("extra_observations"))]
    if "grid" in terms:
        ranges |= {"grid_ahead": "2:12", "grid_behind": "0:4", "grid_side": "1:6"}
    return {name: given for name, given in ranges.items() if name not in settings}


def distribution(name: str, given: Any) -> BaseDistribution:
    """From a list of choices, "LOW:HIGH" or "LOW:HIGH:log". Choices are kept as JSON text."""
    try:
        if isinstance(given, list):
            return CategoricalDistribution([json.dumps(choice) for choice in given])
        text, is_log = given.removesuffix(":log"), given.endswith(":log")
        low, high = text.split(":")
        if (low + high).replace("-", "").isdecimal():
            return IntDistribution(int(low), int(high), is_log)
        return FloatDistribution(float(low), float(high), is_log)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} must vary over a list of choices, LOW:HIGH or LOW:HIGH:log, "
            f"not {given!r}: {error}"
        ) from None


def decoded(params: Mapping[str, Any]) -> dict[str, Any]:
    return {k: json.loads(v) if isinstance(v, str) else v for k, v in params.items()}


def extremes(space: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A few trials that between them have every choice and both ends of every range."""
    ends = {name: getattr(d, "choices", None) or (d.low, d.high) for name, d in space.items()}
    return [
        decoded({name: values[k % len(values)] for name, values in ends.items()})
        for k in range(max(map(len, ends.values())))
    ]
