"""Returns and scores of the training episodes, across rollouts."""

from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.envs.vector import AtcVectorEnv
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl_baselines.failure_replay import FailureReplay

_COLUMNS = ("return", *SCORE_NAMES)


class EpisodeLog:
    """Replayed failures are left out of the means, which they would make look too bad."""

    def __init__(self, env: AtcVectorEnv, replay: FailureReplay | None) -> None:
        self._env, self._replay = env, replay
        self._returns = np.zeros((env.num_envs, env.n_aircraft))
        self._is_fresh, self._chose_fresh = np.ones(env.num_envs, bool), np.ones(0, bool)
        self._unavoidable = self._unavoidable_events()
        self._finished: list[Array] = []
        if replay:
            env.choose_seeds = self._choose

    def _choose(self, fresh_seeds: Array) -> Array:
        assert self._replay
        seeds = self._replay.choose(fresh_seeds)
        self._chose_fresh = seeds == fresh_seeds
        return seeds

    def _unavoidable_events(self) -> Array:
        """For episodes that have just begun."""
        traffic = self._env.traffic
        events: Array = traffic.scores["safety_events"].astype(float)
        return (
            events + traffic.route_entries if self._env.engine.task.source.max_vertices else events
        )

    def add(self, reward: Array, info: dict[str, Any]) -> None:
        self._returns += reward
        if not len(ended := np.flatnonzero(info["_final_obs"])):
            return
        present = info["present"][ended]
        columns = np.stack([self._returns[ended], *(info[n][ended] for n in SCORE_NAMES)], axis=-1)
        self._finished.append(columns[present & self._is_fresh[ended, None]])
        self._returns[ended] = 0
        if self._replay:
            is_unsafe = info["safety_events"][ended] > self._unavoidable[ended]
            failed = present & (is_unsafe | (info["arrived"][ended] == 0))
            self._replay.report(info["seed"][ended], failed.any(axis=1), self._is_fresh[ended])
            self._is_fresh[ended] = self._chose_fresh
            self._unavoidable[ended] = self._unavoidable_events()[ended]

    def take_means(self) -> dict[str, float]:
        """Means per aircraft since the last call; empty if no episode has ended."""
        rows = np.concatenate([np.empty((0, len(_COLUMNS))), *self._finished])
        self._finished = []
        return dict(zip(_COLUMNS, rows.mean(axis=0).tolist(), strict=True)) if len(rows) else {}
