"""The engine steps a task in any number of worlds. Every environment is an adapter around it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from atc_marl.backends import BACKENDS
from atc_marl.backends.performance import type_index
from atc_marl.compute import Array, Record, kernel
from atc_marl.errors import InputError, choose
from atc_marl.geometry.sphere import compass_deg
from atc_marl.observations.observer import Observer
from atc_marl.pilot import Pilot
from atc_marl.rewards.rewarder import Rewarder
from atc_marl.task import Task
from atc_marl.traffic.airspace import layers_for
from atc_marl.traffic.surveillance import Picture, is_perfect
from atc_marl.traffic.view import Traffic
from atc_marl.traffic.worlds import begin

_FLOWN, _ACTIVE, _WAITING, _TERMINATED, _TRUNCATED = range(5)


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before its first reset."""


class Step(NamedTuple):
    """Arrays of [worlds, aircraft]: zero or false for aircraft that were not in the step."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    reward_terms: Array  # [terms, worlds, aircraft], weighted
    commands: Array  # [worlds, aircraft, (heading_deg, cas_mps, altitude_m)], NaN for no change
    track: Array  # [worlds, aircraft, second, (lat, lon, altitude)], for the seconds flown


class Engine:
    """A step builds new arrays and adopts them last, so one that raises changes nothing."""

    def __init__(self, task: Task, backend: str, max_cycles: int | None = None) -> None:
        self.task, self.backend = task, backend
        self._fly = choose("backend", backend, BACKENDS)
        for name in task.source.types:
            type_index(name)
        self._layers_m = layers_for(task.source, task.rules)
        self._sees_truth = is_perfect(task.rules)
        self.has_waiting = task.source.latest_entry_s > 0
        self.pilot = Pilot(task.action)
        self.observer = Observer(task.observations, self._sample(), task.stack)
        self.rewarder = Rewarder(task.rewards)
        self._stop_s = task.rules.time_limit_s
        if max_cycles is not None:
            self.max_cycles = max_cycles
        self._traffic: Traffic | None = None
        self._observation: Array | None = None  # the latest, if the next is stacked on it
        # The agents that act in the next step, and those that have yet to enter.
        self.active, self.waiting = np.zeros((2, 0, task.source.max_aircraft), np.bool_)

    def _begin(self, seeds: Array, most_agents: Array | None = None) -> Traffic:
        return Traffic(
            *begin(self.task.source, self.task.rules, self._layers_m, seeds, most_agents)
        )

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

    @property
    def live(self) -> Array:
        """The agents whose episode is not over."""
        return self.active | self.waiting if self.has_waiting else self.active

    def _observe(self, traffic: Traffic, seen: Array, earlier: Array | None = None) -> Array:
        observation = self.observer(traffic if self._sees_truth else Picture(traffic), seen)
        if self.task.stack > 1:
            self.observer.stack(observation, earlier, self.active)
        return observation

    def _keep(self, observation: Array) -> None:
        self._observation = observation.copy() if self.task.stack > 1 else None

    def reset(self, seeds: Array, most_agents: Array | None = None) -> Array:
        """Begin a world for each seed, with only its first `most_agents` if those are given."""
        traffic = self._begin(seeds, most_agents)
        active = traffic.cooperative & traffic.flying
        observation = self._observe(traffic, active)
        self._traffic = traffic._settled()
        self.active, self.waiting = active, traffic.cooperative ^ active
        self._keep(observation)
        return observation

    def restart(self, worlds: Array, seeds: Array, most_agents: Array | None = None) -> Array:
        """Begin new episodes in some worlds, and return their observations."""
        fresh, traffic = self._begin(seeds, most_agents), self.traffic._settled()
        active = fresh.cooperative & fresh.flying
        observation = self._observe(fresh, active)
        traffic._replace(worlds, fresh)
        self._traffic, self.active = traffic, self.active.copy()
        self.active[worlds], self.waiting[worlds] = active, fresh.cooperative ^ active
        if self._observation is not None:
            self._observation[worlds] = observation
        return observation

    def abandon(self, worlds: Array) -> None:
        """End every flight in some worlds."""
        self.traffic._moment.aircraft["flying"][worlds] = False
        self.active[worlds] = self.waiting[worlds] = False

    def step(self, actions: Any) -> Step:
        before, acting, waiting = self.traffic._settled(), self.active, self.waiting
        commands = self.pilot(before, actions, acting)
        episodes, moment = before._episodes, before._moment
        seconds, interval_s = np.empty(len(acting), np.int64), episodes.rules.decision_interval_s
        _plan_seconds(moment.time_s, self._stop_s, interval_s, acting, waiting, seconds)
        if self.task.source.has_uncooperative:
            others = before.flying & ~before.cooperative & (seconds > 0)[:, None]
            commands[others, 0] = compass_deg(before.heading_for(before.route_bearing_deg)[others])
        moment, track = episodes.advance(moment, commands, seconds, self._fly)
        traffic, flags = Traffic(episodes, moment, before), np.empty((5, *acting.shape), np.bool_)
        _sort_out(
            moment.time_s, self._stop_s, moment.aircraft, moment.places, acting, waiting, flags
        )
        reward, reward_terms = self.rewarder(traffic, acting)
        observation = self._observe(traffic, flags[_FLOWN], self._observation)
        self._traffic = traffic._settled(before)
        self.active, self.waiting = flags[_ACTIVE], flags[_WAITING]
        self._keep(observation)
        ends = flags[_TERMINATED], flags[_TRUNCATED]
        return Step(observation, reward, *ends, reward_terms, commands, track)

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


@kernel
def _plan_seconds(
    time_s: Array, stop_s: int, interval_s: int, acting: Array, waiting: Array, seconds: Array
) -> None:
    """How long each world's step lasts. Time stands still once it has no agent left."""
    for w in range(len(seconds)):
        is_live = acting[w].any() or waiting[w].any()
        seconds[w] = min(max(stop_s - time_s[w], 0), interval_s) * is_live


@kernel
def _sort_out(
    time_s: Array,
    stop_s: int,
    aircraft: Array,
    places: Array,
    acting: Array,
    waiting: Array,
    flags: Array,
) -> None:
    """What has become of each agent in the step."""
    for w, i in np.ndindex(acting.shape):
        craft: Record = aircraft[w, i]
        place: Record = places[w, i]
        has_time, has_flown = time_s[w] < stop_s, acting[w, i] or (waiting[w, i] and place.in_step)
        goes_on, waits = has_flown and craft.flying, waiting[w, i] and not has_flown
        flags[_FLOWN, w, i], flags[_TERMINATED, w, i] = has_flown, has_flown and not goes_on
        flags[_ACTIVE, w, i], flags[_WAITING, w, i] = goes_on and has_time, waits and has_time
        flags[_TRUNCATED, w, i] = (goes_on or waits) and not has_time
