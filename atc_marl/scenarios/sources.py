"""Where episodes come from. A source turns seeds into scenarios, and nothing else affects them."""

import functools
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.errors import InputError
from atc_marl.scenarios.batch import ScenarioBatch, pack, unpack_airspace, unpack_traffic
from atc_marl.scenarios.conditions import Conditions
from atc_marl.scenarios.model import Airspace, Scenario
from atc_marl.scenarios.seeds import SEED_LIMIT, Purpose, derived_seeds, uniforms


class ScenarioSource(ABC):
    types: tuple[str, ...]
    altitudes_m: Sequence[float]  # at which aircraft start
    max_aircraft: int
    max_vertices: int
    max_waypoints: int = 0
    has_bands: bool = False  # whether an area may have a floor or a ceiling
    conditions: Conditions = Conditions()
    _latest_entry_s: int = 0

    @abstractmethod
    def fill(self, batch: ScenarioBatch, seeds: Array) -> None: ...

    @abstractmethod
    def scenario(self, seed: int) -> Scenario: ...

    @abstractmethod
    def unseeded_start(self) -> int:
        """The first seed, when the user has given none."""

    @abstractmethod
    def following(self, seeds: Array, worlds: int) -> Array:
        """The seeds that come after these, in a batch of this many worlds."""

    @abstractmethod
    def _typical_seeds(self) -> Array:
        """Between them, their scenarios have every arrangement of agents and every calm or wind."""

    def draw(self, seeds: Array) -> ScenarioBatch:
        sizes = (self.max_aircraft, self.max_vertices, self.max_waypoints)
        batch = ScenarioBatch.empty(len(seeds), *sizes)
        self.fill(batch, seeds)
        self.conditions.apply(batch.plans, seeds)
        return batch

    @property
    def latest_entry_s(self) -> int:
        return self._latest_entry_s + self.conditions.entry_spread_s

    @functools.cached_property
    def _typical_plans(self) -> Array:
        return self.draw(self._typical_seeds()).plans

    @functools.cached_property
    def agent_slots(self) -> list[int]:
        """The places in scenario order that can hold an agent."""
        return np.flatnonzero(self._typical_plans["cooperative"].any(axis=0)).tolist()

    @functools.cached_property
    def max_agents(self) -> int:
        return int(self._typical_plans["cooperative"].sum(axis=1).max())

    @functools.cached_property
    def has_uncooperative(self) -> bool:
        return bool((self._typical_plans["present"] != self._typical_plans["cooperative"]).any())

    @functools.cached_property
    def has_wind(self) -> bool:
        return bool(self._typical_plans["wind_mps"].any())


@dataclass(frozen=True)
class Fleet:
    """What generated aircraft are, and how they start. Each draws a type and an altitude."""

    types: tuple[str, ...]
    altitudes_m: tuple[float, ...]
    cas_mps: Array  # [type, altitude]


class Generator(ScenarioSource):
    def __init__(self, name: str, fleet: Fleet, aircraft: int, max_vertices: int = 0) -> None:
        self._name, self._fleet = name, fleet
        self.types, self.altitudes_m = fleet.types, fleet.altitudes_m
        self.max_aircraft, self.max_vertices = aircraft, max_vertices

    @abstractmethod
    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        """Write the airspace, and each aircraft's start, heading and goal."""

    def fill(self, batch: ScenarioBatch, seeds: Array) -> None:
        plans, speeds_mps = batch.plans, self._fleet.cas_mps
        choice: Any = 0
        if speeds_mps.size > 1:
            choice = (uniforms(seeds, Purpose.FLEET, self.max_aircraft) * speeds_mps.size).astype(
                int
            )
        plans["type_number"], level = divmod(choice, len(self.altitudes_m))
        plans["cas_mps"], plans["altitude_m"] = (
            speeds_mps.take(choice),
            np.take(self.altitudes_m, level),
        )
        plans["present"] = plans["cooperative"] = True
        batch.vertices["ceiling_m"] = np.inf
        self.place(batch, seeds)

    def scenario(self, seed: int) -> Scenario:
        plans, vertices, counts, waypoints = self.draw(np.array([seed]))
        airspace = self._airspace_of(vertices[0, : counts[0]])
        fields = vars(airspace) | unpack_traffic(plans[0], waypoints[0], self.types)
        fields["name"] = f"{self._name}-{seed}"
        return Scenario.model_construct(**fields)

    def _airspace_of(self, vertices: Array) -> Airspace:
        return unpack_airspace(vertices)

    def _typical_seeds(self) -> Array:
        return np.zeros(1, np.int64)

    def unseeded_start(self) -> int:
        return secrets.randbits(61) | 1 << 62

    def following(self, seeds: Array, worlds: int) -> Array:
        return derived_seeds(seeds)


class ScenarioList(ScenarioSource):
    """Given scenarios, played in order and then again. A seed is a place in the list."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        if not scenarios:
            raise InputError("The list of scenarios is empty.")
        self.scenarios = tuple(scenarios)
        everyone = [craft for scenario in scenarios for craft in scenario.aircraft]
        self.types = tuple(sorted({craft.type for craft in everyone}))
        self.altitudes_m = sorted({craft.altitude_m for craft in everyone})
        self._latest_entry_s = max(craft.entry_time_s for craft in everyone)
        self.has_bands = any(scenario.has_bands for scenario in scenarios)
        self._packed = [pack(scenario, self.types) for scenario in scenarios]
        sizes = np.max([list(map(len, parts)) for parts in self._packed], axis=0).tolist()
        self.max_aircraft, self.max_vertices, self.max_waypoints = sizes

    def fill(self, batch: ScenarioBatch, seeds: Array) -> None:
        for world, place in enumerate((seeds % len(self._packed)).tolist()):
            plans, vertices, waypoints = self._packed[place]
            # Padding copies a real flight, so that terms compute nothing undefined on it.
            batch.plans[world] = plans[0]
            batch.plans["present"][world] = batch.plans["cooperative"][world] = False
            batch.plans[world, : len(plans)] = plans
            batch.vertices[world, : len(vertices)] = vertices
            batch.vertex_counts[world] = len(vertices)
            batch.waypoints[world, : len(waypoints)] = waypoints

    def scenario(self, seed: int) -> Scenario:
        scenario = self.scenarios[seed % len(self.scenarios)]
        if self.conditions == Conditions():
            return scenario
        plans, _, _, waypoints = self.draw(np.array([seed]))
        callsigns = [craft.callsign for craft in scenario.aircraft]
        return scenario.model_copy(
            update=unpack_traffic(plans[0], waypoints[0], self.types, callsigns)
        )

    def _typical_seeds(self) -> Array:
        kinds = {
            (plans["cooperative"].tobytes(), bool(plans["wind_mps"].any())): place
            for place, (plans, _, _) in enumerate(self._packed)
        }
        return np.array(list(kinds.values()))

    def unseeded_start(self) -> int:
        return 0

    def following(self, seeds: Array, worlds: int) -> Array:
        """The seeds keep rising, so that wind and noise are drawn anew each time round."""
        return np.asarray((seeds + worlds) & (SEED_LIMIT - 1))
