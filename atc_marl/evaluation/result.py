"""One policy's scores over a suite, and their statistics."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.traffic.scoring import SCORE_NAMES

_RESAMPLES = 2000


@dataclass(frozen=True)
class Result:
    policy: str
    seeds: Array  # [episodes]
    scores: Array  # [episodes, aircraft], by score name
    present: Array  # [episodes, aircraft]

    @functools.cached_property
    def _totals(self) -> Array:
        """[episodes, scores], with the number of aircraft as a last column."""
        columns = [self.scores[name] * self.present for name in SCORE_NAMES]
        return np.stack([c.sum(axis=1) for c in (*columns, self.present)], axis=1, dtype=float)

    @property
    def means(self) -> dict[str, float]:
        """Each score's mean per aircraft."""
        *totals, aircraft = self._totals.sum(axis=0).tolist()
        return {name: total / aircraft for name, total in zip(SCORE_NAMES, totals, strict=True)}

    @functools.cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% bootstrap intervals. It resamples episodes, whose aircraft are not independent."""
        generator, count = np.random.default_rng(0), len(self.seeds)
        draws = (generator.integers(count, size=count) for _ in range(_RESAMPLES))
        totals = np.array([np.bincount(draw, minlength=count) @ self._totals for draw in draws])
        bounds = np.percentile(totals[:, :-1] / totals[:, -1:], [2.5, 97.5], axis=0)
        return dict(zip(SCORE_NAMES, map(tuple, bounds.T.tolist()), strict=True))

    def worst(self, count: int) -> list[dict[str, int]]:
        """The episodes with the most missed arrivals and safety events, then seconds of violation.

        Clean episodes are left out. `seed` replays one through `reset(seed=...)`.
        """
        totals = dict(zip((*SCORE_NAMES, "aircraft"), self._totals.T.astype(int), strict=True))
        faults = {
            "not_arrived": totals["aircraft"] - totals["arrived"],
            "safety_events": totals["safety_events"],
            "violation_s": sum(totals[f"{k}_time_s"] for k in ("intrusion", "area", "outside")),
        }
        harm = faults["not_arrived"] + faults["safety_events"]
        return [
            {"episode": int(episode), "seed": int(self.seeds[episode])}
            | {name: int(values[episode]) for name, values in faults.items()}
            for episode in np.lexsort((-faults["violation_s"], -harm))[:count]
            if harm[episode]
        ]

    def summary(self, worst: int = 5) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "episodes": len(self.seeds),
            "aircraft": int(self.present.sum()),
            **self.means,
            "ci95": self.intervals,
            "worst": self.worst(worst),
        }
