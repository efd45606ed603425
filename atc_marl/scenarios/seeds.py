"""Episode seeds, and the random numbers that a kernel draws from one (SplitMix64)."""

import enum
import math
import operator
from typing import Any

import numpy as np

from atc_marl.compute import Array, helper, shared
from atc_marl.errors import InputError

# Seeds that we derive have this bit set, so training never meets a scenario of a scoring suite.
_DERIVED = np.uint64(1 << 62)
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
SEED_LIMIT = 2**63


@shared
def scrambled(state: Any) -> Any:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@helper
def start_stream(stream: Array, seed: int) -> None:
    stream[0] = scrambled(np.uint64(seed))


@helper
def uniform(stream: Array, low: float, high: float) -> float:
    stream[0] += _INCREMENT
    return float(low + (high - low) * (scrambled(stream[0]) >> np.uint64(11)) * 2.0**-53)


class Purpose(enum.IntEnum):
    """Each has random numbers of its own, so that one option does not change another's draws."""

    FLEET, WIND, ENTRY, NOISE, BANDS, NETWORK, LAYOUT, BRANCH = range(1, 9)


def uniforms(seeds: Array, purpose: Purpose, *shape: int) -> Array:
    """[seeds, *shape] numbers in [0, 1)."""
    starts = scrambled(scrambled(seeds.astype(np.uint64)) ^ np.uint64(purpose))
    states = starts[:, None] + _INCREMENT * np.arange(1, math.prod(shape) + 1, dtype=np.uint64)
    return np.reshape((scrambled(states) >> np.uint64(11)) * 2.0**-53, (len(seeds), *shape))


def normals(seeds: Array, purpose: Purpose, *shape: int) -> Array:
    """[seeds, *shape] standard normal numbers (Box and Muller)."""
    radius, turn = uniforms(seeds, purpose, 2, *shape).swapaxes(0, 1)
    return np.asarray(np.sqrt(-2 * np.log1p(-radius)) * np.cos(math.tau * turn))


def derived_seeds(seeds: Array) -> Array:
    mixed = scrambled(seeds.astype(np.uint64) + _INCREMENT)
    return np.asarray((mixed >> np.uint64(2)) | _DERIVED, np.int64)


def consecutive_seeds(first: int, count: int) -> Array:
    if not isinstance(first, int | np.integer) or not 0 <= int(first) <= SEED_LIMIT - count:
        raise InputError(f"A seed must be a whole number from 0 to 2**63 - 1, not {first!r}.")
    return operator.index(first) + np.arange(count, dtype=np.int64)


def suite_seeds(suite: int, count: int) -> Array:
    """The episodes of a numbered suite. Different suites share none."""
    if not 0 <= suite < 2**30:
        raise InputError(f"The seed must be from 0 to 2**30 - 1, not {suite}.")
    return consecutive_seeds(suite << 32, count)
