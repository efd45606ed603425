"""Joining observation terms into one float32 vector per aircraft."""

import math
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from atc_marl.compute import Array, kernel, over_worlds
from atc_marl.errors import InputError
from atc_marl.observations.scaling import Scaling
from atc_marl.terms import Term, by_name, evaluate, require_finite
from atc_marl.traffic.view import Traffic

_KIND = "observation term"
_GAIN, _OFFSET, _LOW, _HIGH = range(4)


class Observer:
    def __init__(self, terms: Sequence[Term], sample: Traffic) -> None:
        """The layout follows from what the terms return for the `sample`."""
        self._terms = by_name(terms)
        self.layout = {
            name: evaluate(_KIND, name, term, sample).shape[2:]
            for name, term in self._terms.items()
        }
        self._mappings = [
            _mapping(getattr(term, "scaling", Scaling()), self.layout[name])
            for name, term in self._terms.items()
        ]
        _, _, low, high = np.concatenate(self._mappings, axis=1)
        self.space = Box(low, high, dtype=np.float32)

    def __call__(self, traffic: Traffic, seen: Array) -> Array:
        """[worlds, aircraft, features], with zeros for aircraft that are not `seen`."""
        shape, start = traffic.shape, 0
        observation = np.empty((*shape, self.space.shape[0]), np.float32)
        faults, seen = np.zeros(shape[0], np.bool_), seen.copy()
        for (name, term), mapping in zip(self._terms.items(), self._mappings, strict=True):
            values = evaluate(_KIND, name, term, traffic)
            if values.shape[2:] != self.layout[name]:
                raise InputError(
                    f"The {_KIND} {name!r} changed its shape per aircraft from "
                    f"{self.layout[name]} to {values.shape[2:]}."
                )
            flat = np.ascontiguousarray(values, np.float32).reshape(*shape, -1)
            flat.setflags(write=False)  # so that the kernel has one signature
            over_worlds(_write, shape, flat, mapping, seen, start, observation, faults)
            if faults.any():
                require_finite(_KIND, name, flat, seen)
            start += mapping.shape[1]
        return observation


def _mapping(scaling: Scaling, shape: tuple[int, ...]) -> Array:
    low, high = (np.broadcast_to(limit, shape).ravel() for limit in scaling[:2])
    mapping = np.empty((4, math.prod(shape)), np.float32)
    gain = (scaling.onto[1] - scaling.onto[0]) / (high - low)
    mapping[_GAIN], mapping[_OFFSET] = gain, scaling.onto[0] - low * gain
    mapping[_LOW], mapping[_HIGH] = scaling.onto
    return mapping


@kernel
def _write(
    first: int,
    last: int,
    values: Array,
    mapping: Array,
    seen: Array,
    start: int,
    observation: Array,
    faults: Array,
) -> None:
    width = values.shape[2]
    for w in range(first, last):
        is_faulty = False
        for i in range(values.shape[1]):
            row = observation[w, i, start : start + width]
            if not seen[w, i]:
                row[:] = 0
                continue
            for k in range(width):
                value = values[w, i, k]
                is_faulty |= not abs(value) <= np.float32(1e30)
                value = value * mapping[_GAIN, k] + mapping[_OFFSET, k]
                row[k] = min(max(value, mapping[_LOW, k]), mapping[_HIGH, k])
        faults[w] = is_faulty
