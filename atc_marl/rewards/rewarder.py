"""Evaluating weighted reward terms."""

from collections.abc import Sequence

import numpy as np

from atc_marl.compute import Array, kernel
from atc_marl.errors import InputError
from atc_marl.rewards.measures import Measure
from atc_marl.terms import Term, by_name, evaluate, require_finite
from atc_marl.traffic.view import Traffic

_KIND = "reward term"


class Rewarder:
    def __init__(self, weighted: Sequence[tuple[Term, float]]) -> None:
        terms = by_name([term for term, _ in weighted])
        self.names = tuple(terms)
        self.weights = np.array([weight for _, weight in weighted], float)
        rows = list(enumerate(terms.items()))
        self._functions = [
            (row, *named) for row, named in rows if not isinstance(named[1], Measure)
        ]
        measures = [(row, term) for row, (_, term) in rows if isinstance(term, Measure)]
        # For each compiled group, our rows and its rows, so that it is computed once.
        self._groups = {
            group: np.array([(row, m.row) for row, m in measures if m.group is group])
            for group in {measure.group for _, measure in measures}
        }

    def __call__(self, traffic: Traffic, acting: Array) -> tuple[Array, Array]:
        """The reward, and its weighted [terms, worlds, aircraft]; zero for those not `acting`."""
        terms = np.empty((len(self.names), *traffic.shape), np.float32)
        for group, rows in self._groups.items():
            _gather(group(traffic), rows, terms)
        for row, name, term in self._functions:
            values = evaluate(_KIND, name, term, traffic)
            if values.ndim > 2:
                raise InputError(
                    f"The {_KIND} {name!r} returned shape {values.shape}, "
                    f"not [worlds, aircraft] = {traffic.shape}."
                )
            terms[row] = values
            if not np.isfinite(terms[row]).all():
                require_finite(_KIND, name, values, acting)
        reward = np.zeros(traffic.shape, np.float32)
        _weigh(self.weights, acting, terms, reward)
        return reward, terms


@kernel
def _gather(measured: Array, rows: Array, terms: Array) -> None:
    for k, w in np.ndindex(len(rows), terms.shape[1]):
        for i in range(terms.shape[2]):
            terms[rows[k, 0], w, i] = measured[rows[k, 1], w, i]


@kernel
def _weigh(weights: Array, acting: Array, terms: Array, reward: Array) -> None:
    for k, w in np.ndindex(terms.shape[:2]):
        for i in range(terms.shape[2]):
            terms[k, w, i] = terms[k, w, i] * np.float32(weights[k]) if acting[w, i] else 0.0
            reward[w, i] += terms[k, w, i]
