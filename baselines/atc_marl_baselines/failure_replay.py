"""Playing again the scenarios that went wrong."""

import numpy as np

from atc_marl.compute import Array

_CAPACITY = 8192
# With fewer failures than this in hand, fewer are replayed, lest the learner memorise them.
_FULL_RATE_FROM = 500
# Some scenarios cannot be solved, and would otherwise crowd out the rest.
_MOST_REPLAYS_PER_SUCCESS = 9.6


class FailureReplay:
    def __init__(self, share: float, successes: float, generator: np.random.Generator) -> None:
        """A scenario is dropped once it has been solved `successes` times, on average."""
        self._successes = successes
        self._share, self._generator = share, generator
        self.replays: dict[int, int] = {}  # by seed, oldest first

    def report(self, seeds: Array, failed: Array, is_fresh: Array) -> None:
        is_solved = ~failed & (self._generator.random(len(seeds)) < 1 / self._successes)
        for seed in seeds[is_solved].tolist():
            self.replays.pop(seed, None)
        for seed in seeds[failed & is_fresh].tolist():
            self.replays.setdefault(seed, 0)
        while len(self.replays) > _CAPACITY:
            del self.replays[next(iter(self.replays))]

    def choose(self, fresh_seeds: Array) -> Array:
        seeds, share = fresh_seeds.copy(), self._share * min(1, len(self.replays) / _FULL_RATE_FROM)
        for place in np.flatnonzero(self._generator.random(len(seeds)) < share):
            if not self.replays:
                break
            # Taking the oldest and putting it last gives each failure its turn.
            seed = seeds[place] = next(iter(self.replays))
            if (count := self.replays.pop(seed) + 1) < _MOST_REPLAYS_PER_SUCCESS * self._successes:
                self.replays[seed] = count
        return seeds
