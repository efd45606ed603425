"""Joining observation terms into one float32 vector per aircraft."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from atc_marl.compute import Array, helper, kernel, over_worlds
from atc_marl.compute.lanes import WIDTH, full, least, load, store, where
from atc_marl.errors import InputError
from atc_marl.geometry.plane import clamp
from atc_marl.observations.scaling import UNBOUNDED, Scaling
from atc_marl.terms import Term, by_name, evaluate, require_finite
from atc_marl.traffic.view import Traffic

_KIND = "observation term"


class Observer:
    def __init__(self, terms: Sequence[Term], sample: Traffic, stack: int = 1) -> None:
        """The layout follows from what the terms return for the `sample`."""
        self._terms = by_name(terms)
        self._shapes = {
            name: evaluate(_KIND, name, term, sample).shape[2:]
            for name, term in self._terms.items()
        }
        self._mappings = [
            _mapping(getattr(term, "scaling", Scaling()), self._shapes[name], sample.rules.scale)
            for name, term in self._terms.items()
        ]
        self._width = sum(mapping.shape[1] for mapping in self._mappings)
        self.layout = {
            f"{name}@-{age}" if age else name: shape
            for age in range(stack)
            for name, shape in self._shapes.items()
        }
        # Each feature's gain, offset, and lowest and highest result.
        self.normalisation = np.tile(np.concatenate(self._mappings, axis=1), stack)
        self.space = Box(*self.normalisation[2:], dtype=np.float32)

    def stack(self, observation: Array, earlier: Array | None, continuing: Array) -> None:
        """Fill in the earlier steps. An aircraft's first observation stands for those before it."""
        width = self._width
        observation[..., width:] = np.tile(
            observation[..., :width], self.space.shape[0] // width - 1
        )
        if earlier is not None:
            observation[continuing, width:] = earlier[continuing, :-width]

    def __call__(self, traffic: Traffic, seen: Array) -> Array:
        """[worlds, aircraft, features], with zeros for aircraft that are not `seen`.

        Only the latest step is written: see `stack`.
        """
        shape, start = traffic.shape, 0
        observation = np.empty((*shape, self.space.shape[0]), np.float32)
        faults, seen = np.zeros(shape[0], np.bool_), seen.copy()
        for (name, term), mapping in zip(self._terms.items(), self._mappings, strict=True):
            values = evaluate(_KIND, name, term, traffic)
            if values.shape[2:] != self._shapes[name]:
                raise InputError(
                    f"The {_KIND} {name!r} changed its shape per aircraft from "
                    f"{self._shapes[name]} to {values.shape[2:]}."
                )
            flat = np.ascontiguousarray(values, np.float32).reshape(*shape, -1)
            flat.setflags(write=False)  # so that the kernel has one signature
            over_worlds(_write, shape, flat, mapping, seen, start, observation, faults)
            if True in faults.data:  # for one world, faster than a NumPy call
                require_finite(_KIND, name, flat, seen)
            start += mapping.shape[1]
        return observation


def _mapping(scaling: Scaling, shape: tuple[int, ...], scale: float) -> Array:
    factor = np.power(scale, scaling.power)
    low, high = (
        np.broadcast_to(np.multiply(limit, factor), shape).ravel() for limit in scaling[:2]
    )
    mapping = np.empty((4, math.prod(shape)), np.float32)
    gain = (scaling.onto[1] - scaling.onto[0]) / (high - low)
    mapping[0], mapping[1] = gain, scaling.onto[0] - low * gain
    mapping[2], mapping[3] = scaling.onto
    return mapping


@helper
def _mapped(value: Any, gain: Any, offset: Any, low: Any, high: Any) -> Any:
    return clamp(value * gain + offset, low, high)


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
        for i in range(values.shape[1]):
            if not seen[w, i]:
                observation[w, i, start : start + width] = 0
            elif width < WIDTH:
                for k in range(width):
                    value, gain, offset = values[w, i, k], mapping[0, k], mapping[1, k]
                    faults[w] |= not abs(value) <= UNBOUNDED
                    observation[w, i, start + k] = _mapped(
                        value, gain, offset, mapping[2, k], mapping[3, k]
                    )
            else:
                finite = full(1.0)
                for chunk in range(0, width, WIDTH):
                    k = min(chunk, width - WIDTH)  # the last lanes overlap those before
                    lanes = load(values, (w, i, k))
                    finite = where(abs(lanes) <= UNBOUNDED, finite, 0.0)
                    gains, offsets = load(mapping, (0, k)), load(mapping, (1, k))
                    lanes = _mapped(
                        lanes, gains, offsets, load(mapping, (2, k)), load(mapping, (3, k))
                    )
                    store(observation, (w, i, start + k), lanes)
                faults[w] |= least(finite) == 0
