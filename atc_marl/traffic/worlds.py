"""The arrays that hold a batch of episodes. Every one has the world as its first axis."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from atc_marl.backends import Backend
from atc_marl.backends.atmosphere import air_at, cas_to_tas
from atc_marl.backends.performance import cas_envelope_mps, performance_table, type_index
from atc_marl.backends.state import AIRCRAFT
from atc_marl.compute import Array, over_worlds
from atc_marl.compute.lanes import padded
from atc_marl.geometry.edges import empty_edges
from atc_marl.geometry.sphere import compass_deg
from atc_marl.scenarios.sources import ScenarioSource
from atc_marl.traffic.airspace import CORNER, MAP, draw_maps
from atc_marl.traffic.route_graph import AIM, build_graphs
from atc_marl.traffic.rules import Rules
from atc_marl.traffic.scoring import PLACE, SCORE, score_step
from atc_marl.units import GRAVITY_MPS2

ENVELOPE = np.dtype(
    [(n, "f8") for n in ("min_cas_mps", "max_cas_mps", "min_tas_mps", "max_tas_mps", "turn_mps2")]
)


class Layout(NamedTuple):
    """What is fixed when an episode starts."""

    seeds: Array
    plans: Array
    envelopes: Array
    maps: Array
    corners: Array
    edges: Array


class Moment(NamedTuple):
    """What changes at each step."""

    time_s: Array
    aircraft: Array
    places: Array
    scores: Array
    orders: Array  # each world's aircraft from south to north


class Graphs(NamedTuple):
    node_counts: Array
    nodes: Array
    aims: Array
    tables: Array


def put(target: tuple[Array, ...], worlds: Array, source: tuple[Array, ...]) -> None:
    for array, rows in zip(target, source, strict=True):
        _as_bytes(array)[worlds] = _as_bytes(rows)


def _as_bytes(array: Array) -> Array:
    """NumPy copies records field by field, and plain bytes many times faster."""
    return array.reshape(len(array), -1).view(np.uint8)


@dataclass
class Episodes:
    """The episodes being played, which every step of them shares."""

    rules: Rules
    layout: Layout
    _graphs: Graphs | None = None

    def graphs(self) -> Graphs:
        if self._graphs is None:
            _, plans, _, maps, corners, edges = self.layout
            capacity = padded(2 * corners.shape[1])
            self._graphs = Graphs(
                np.zeros(len(plans), np.int64),
                np.zeros((len(plans), 4, capacity), np.float32),
                np.zeros(plans.shape, AIM),
                np.zeros((*plans.shape, 3, capacity), np.float32),
            )
            margins = (self.rules.route_margin_nm, self.rules.goal_radius_nm)
            over_worlds(
                build_graphs, plans.shape, *margins, plans, maps, corners, edges, *self._graphs
            )
        return self._graphs

    def replace(self, worlds: Array, fresh: Self) -> None:
        put(self.layout, worlds, fresh.layout)
        if self._graphs is not None:
            put(self._graphs, worlds, fresh.graphs())

    def _score(self, moment: Moment, seconds: Array, track: Array, is_start: bool) -> None:
        rules, (_, plans, _, maps, corners, edges) = self.rules, self.layout
        over_worlds(
            score_step,
            plans.shape,
            *(rules.separation_nm, rules.goal_radius_nm, rules.intrusion_ends_flight, is_start),
            *(seconds, track, plans, maps, corners, edges, *moment[1:]),
        )

    def advance(
        self, moment: Moment, commands: tuple[Array, Array], seconds: Array, fly: Backend
    ) -> tuple[Moment, Array]:
        """The next moment, and the track [world, aircraft, second, (lat, lon)] that led there."""
        # `take` copies records as bytes, many times faster than `copy`.
        worlds = np.arange(len(seconds))
        after = Moment(moment.time_s + seconds, *[array.take(worlds, 0) for array in moment[1:]])
        after.aircraft["selected_heading_deg"], after.aircraft["selected_cas_mps"] = commands
        track = np.empty((*after.aircraft.shape, self.rules.decision_interval_s + 1, 2))
        fly(after.aircraft, seconds, track)
        self._score(after, seconds, track, is_start=False)
        return after, track


def _created(plans: Array, types: tuple[str, ...]) -> tuple[Array, Array]:
    aircraft, envelopes = np.zeros(plans.shape, AIRCRAFT), np.zeros(plans.shape, ENVELOPE)
    rows = np.array([type_index(name) for name in types])[plans["type_number"]]
    altitude_m, air = plans["altitude_m"], air_at(plans["altitude_m"])
    aircraft["lat_deg"], aircraft["lon_deg"] = plans["lat_deg"], plans["lon_deg"]
    aircraft["altitude_m"] = aircraft["selected_altitude_m"] = altitude_m
    aircraft["heading_deg"] = aircraft["selected_heading_deg"] = compass_deg(plans["heading_deg"])
    aircraft["cas_mps"] = aircraft["selected_cas_mps"] = plans["cas_mps"]
    aircraft["tas_mps"] = cas_to_tas(plans["cas_mps"], air)
    aircraft["type_index"], aircraft["flying"] = rows, plans["present"]
    limits = np.array(cas_envelope_mps(rows, altitude_m))
    envelopes["min_cas_mps"], envelopes["max_cas_mps"] = limits
    envelopes["min_tas_mps"], envelopes["max_tas_mps"] = cas_to_tas(limits, air)
    envelopes["turn_mps2"] = GRAVITY_MPS2 * np.tan(performance_table()["bank_rad"][rows])
    return aircraft, envelopes


def begin(
    source: ScenarioSource, rules: Rules, seeds: Array, most_aircraft: Array | None
) -> tuple[Episodes, Moment]:
    plans, vertices, vertex_counts = source.draw(seeds)
    worlds, count = plans.shape
    if most_aircraft is not None:
        plans["present"] &= np.arange(count) < most_aircraft[:, None]
    maps, corners = np.zeros(worlds, MAP), np.zeros(vertices.shape, CORNER)
    edges = empty_edges(*vertices.shape)
    draw_maps(plans, vertices, vertex_counts, maps, corners, edges)
    aircraft, envelopes = _created(plans, source.types)
    episodes = Episodes(rules, Layout(seeds.copy(), plans, envelopes, maps, corners, edges))
    moment = Moment(
        np.zeros(worlds, np.int64),
        aircraft,
        np.zeros(plans.shape, PLACE),
        np.zeros(plans.shape, SCORE),
        np.tile(np.arange(count, dtype=np.int64), (worlds, 1)),
    )
    track = np.stack([plans["lat_deg"], plans["lon_deg"]], axis=-1).reshape(worlds, count, 1, 2)
    episodes._score(moment, moment.time_s, track, is_start=True)
    return episodes, moment
