"""Where episodes come from. A source turns seeds into scenarios, and nothing else affects them."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.errors import InputError
from atc_marl.scenarios.batch import ScenarioBatch, pack, unpack_aircraft, unpack_airspace
from atc_marl.scenarios.model import Airspace, Scenario
from atc_marl.scenarios.seeds import derived_seeds


class ScenarioSource(ABC):
    types: tuple[str, ...]
    max_aircraft: int
    max_vertices: int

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

    def draw(self, seeds: Array) -> ScenarioBatch:
        batch = ScenarioBatch.empty(len(seeds), self.max_aircraft, self.max_vertices)
        self.fill(batch, seeds)
        return batch


@dataclass(frozen=True)
class Fleet:
    """What generated aircraft are, and how they start."""

    aircraft_type: str
    cas_mps: float
    altitude_m: float


class Generator(ScenarioSource):
    def __init__(self, name: str, fleet: Fleet, aircraft: int, max_vertices: int = 0) -> None:
        self._name, self._fleet = name, fleet
        self.types = (fleet.aircraft_type,)
        self.max_aircraft, self.max_vertices = aircraft, max_vertices

    @abstractmethod
    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        """Write the airspace, and each aircraft's start, heading and goal."""

    def fill(self, batch: ScenarioBatch, seeds: Array) -> None:
        batch.plans["cas_mps"] = self._fleet.cas_mps
        batch.plans["altitude_m"] = self._fleet.altitude_m
        batch.plans["present"] = True
        self.place(batch, seeds)

    def scenario(self, seed: int) -> Scenario:
        plans, vertices, counts = self.draw(np.array([seed]))
        airspace = self._airspace_of(vertices[0, : counts[0]])
        drawn: dict[str, Any] = {
            "name": f"{self._name}-{seed}",
            "aircraft": unpack_aircraft(plans[0], self.types),
        }
        return Scenario.model_construct(**vars(airspace) | drawn)

    def _airspace_of(self, vertices: Array) -> Airspace:
        return unpack_airspace(vertices)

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
        self.types = tuple(sorted({craft.type for s in scenarios for craft in s.aircraft}))
        self._packed = [pack(scenario, self.types) for scenario in scenarios]
        self.max_aircraft = max(len(plans) for plans, _ in self._packed)
        self.max_vertices = max(len(vertices) for _, vertices in self._packed)

    def fill(self, batch: ScenarioBatch, seeds: Array) -> None:
        for world, place in enumerate((seeds % len(self._packed)).tolist()):
            plans, vertices = self._packed[place]
            # Padding copies a real flight, so that terms compute nothing undefined on it.
            batch.plans[world] = plans[0]
            batch.plans["present"][world] = False
            batch.plans[world, : len(plans)] = plans
            batch.vertices[world, : len(vertices)] = vertices
            batch.vertex_counts[world] = len(vertices)

    def scenario(self, seed: int) -> Scenario:
        return self.scenarios[seed % len(self.scenarios)]

    def unseeded_start(self) -> int:
        return 0

    def following(self, seeds: Array, worlds: int) -> Array:
        return np.asarray((seeds % len(self.scenarios) + worlds) % len(self.scenarios))
