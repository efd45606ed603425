"""The engine steps a task in any number of worlds. Every environment is an adapter around it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from atc_marl.backends import BACKENDS
from atc_marl.backends.performance import type_index
from atc_marl.compute import Array
from atc_marl.errors import InputError, choose
from atc_marl.observations.observer import Observer
from atc_marl.pilot import Pilot
from atc_marl.rewards.rewarder import Rewarder
from atc_marl.task import Task
from atc_marl.traffic.view import Traffic
from atc_marl.traffic.worlds import begin


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before its first reset."""


class Step(NamedTuple):
    """Arrays of [worlds, aircraft]: zero or false for aircraft that were not in the step."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    reward_terms: Array  # [terms, worlds, aircraft], weighted
    track: Array  # [worlds, aircraft, second, (lat, lon)], valid up to each `traffic.step_s`


class Engine:
    """A step builds new arrays and adopts them last, so one that raises changes nothing."""

    def __init__(self, task: Task, backend: str, max_cycles: int | None = None) -> None:
        self.task, self.backend = task, backend
        self._fly = choose("backend", backend, BACKENDS)
        for name in task.source.types:
            type_index(name)
        self.pilot = Pilot(task.action)
        self.observer = Observer(task.observations, self._sample())
        self.rewarder = Rewarder(task.rewards)
        self._stop_s = task.rules.time_limit_s
        if max_cycles is not None:
            self.max_cycles = max_cycles
        self._traffic: Traffic | None = None
        self.active = np.zeros((0, task.source.max_aircraft), np.bool_)

    def _begin(self, seeds: Array, most_aircraft: Array | None = None) -> Traffic:
        return Traffic(*begin(self.task.source, self.task.rules, seeds, most_aircraft))

    def _sample(self) -> Traffic:
        return self._begin(np.zeros(1, np.int64))

    @property
    def max_cycles(self) -> int:
        """The most steps in an episode. It can shorten the time limit but not extend it."""
        return -(-self._stop_s // self.task.rules.decision_interval_s)

    @max_cycles.setter
    def max_cycles(self, cycles: int) -> None:
        if not isinstance(cycles, int | np.integer) or cycles < 1:
            raise InputError(f"max_cycles must be a whole number of at least 1, not {cycles!r}.")
        rules = self.task.rules
        self._stop_s = min(rules.time_limit_s, int(cycles) * rules.decision_interval_s)

    @property
    def traffic(self) -> Traffic:
        if self._traffic is None:
            raise ResetNeededError("Call reset() before using the environment.")
        return self._traffic

    @property
    def seeds(self) -> Array:
        """The seed of each world's episode."""
        return self.traffic._episodes.layout.seeds.copy()

    def reset(self, seeds: Array, most_aircraft: Array | None = None) -> Array:
        """Begin a world for each seed, with only its first `most_aircraft` if those are given."""
        traffic = self._begin(seeds, most_aircraft)
        observation = self.observer(traffic, traffic.present)
        self._traffic, self.active = traffic, traffic.present.copy()
        return observation

    def restart(self, worlds: Array, seeds: Array, most_aircraft: Array | None = None) -> Array:
        """Begin new episodes in some worlds, and return their observations."""
        fresh, traffic = self._begin(seeds, most_aircraft), self.traffic._settled()
        observation = self.observer(fresh, fresh.present)
        traffic._replace(worlds, fresh)
        self._traffic, self.active = traffic, self.active.copy()
        self.active[worlds] = fresh.present
        return observation

    def abandon(self, worlds: Array) -> None:
        """End every flight in some worlds."""
        self.traffic._moment.aircraft["flying"][worlds] = self.active[worlds] = False

    def step(self, actions: Any) -> Step:
        before, acting = self.traffic._settled(), self.active
        commands = self.pilot(before, actions, acting)
        episodes, moment = before._episodes, before._moment
        left_s = np.maximum(self._stop_s - moment.time_s, 0)
        seconds = np.minimum(left_s, episodes.rules.decision_interval_s)
        moment, track = episodes.advance(moment, commands, seconds, self._fly)
        traffic = Traffic(episodes, moment, before)
        reward_terms = self.rewarder(traffic, acting)
        observation = self.observer(traffic, acting)
        continuing = acting & traffic.flying
        active = continuing & (seconds < left_s)[:, None]
        self._traffic, self.active = traffic, active
        reward = np.add.reduce(reward_terms)
        terminated, truncated = acting ^ continuing, continuing ^ active
        return Step(observation, reward, terminated, truncated, reward_terms, track)

    @functools.cached_property
    def _state_observer(self) -> Observer:
        return Observer(self.task.state, self._sample())

    @functools.cached_property
    def state_space(self) -> Box:
        each, count = self._state_observer.space, self.task.source.max_aircraft
        low, high = np.minimum(each.low, 0), np.maximum(each.high, 0)
        return Box(np.tile(low, count), np.tile(high, count), dtype=np.float32)

    def state(self) -> Array:
        """[worlds, features]: the state terms of every aircraft, with zeros once it has left."""
        traffic = self.traffic
        return self._state_observer(traffic, traffic.in_step).reshape(traffic.shape[0], -1)
