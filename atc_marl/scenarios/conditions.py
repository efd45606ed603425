"""What can be laid over any scenario: wind, staggered entry and aircraft that are not agents."""

from dataclasses import dataclass

import numpy as np

from atc_marl.compute import Array
from atc_marl.scenarios.seeds import Purpose, uniforms


@dataclass(frozen=True)
class Conditions:
    wind_mps: tuple[float, float] | None = None  # the lowest and highest strength
    entry_spread_s: int = 0
    n_agents: int | None = None

    def apply(self, plans: Array, seeds: Array) -> None:
        if self.wind_mps is not None:
            direction, strength = uniforms(seeds, Purpose.WIND, 2, 1).swapaxes(0, 1)
            plans["wind_from_deg"] = 360 * direction
            plans["wind_mps"] = np.interp(strength, (0, 1), self.wind_mps)
        if self.n_agents is not None:
            plans["cooperative"] &= plans["cooperative"].cumsum(axis=1) <= self.n_agents
        if self.entry_spread_s:
            shares = uniforms(seeds, Purpose.ENTRY, plans.shape[1])
            shares[:, 0] = 0  # so that an episode does not open on an empty sky
            plans["entry_s"] += (shares * (self.entry_spread_s + 1)).astype(np.int32)
