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
from atc_marl.traffic.commands import empty_queues, fly_with_delays, prepare
from atc_marl.traffic.places import PLACE
from atc_marl.traffic.route_graph import AIM, build_graphs, place_nodes
from atc_marl.traffic.rules import Rules
from atc_marl.traffic.scoring import SCORE, score_step
from atc_marl.units import GRAVITY_MPS2

ENVELOPE = np.dtype(
    [(n, "f8") for n in ("min_cas_mps", "max_cas_mps", "min_tas_mps", "max_tas_mps", "turn_mps2")]
)


class Layout(NamedTuple):
    """What is fixed when an episode starts."""

    seeds: Array
    plans: Array
    envelopes: Array
    waypoints: Array
    maps: Array
    corners: Array
    edges: Array  # for each layer


class Moment(NamedTuple):
    """What changes at each step."""

    time_s: Array
    aircraft: Array
    places: Array
    scores: Array
    orders: Array  # each world's aircraft from south to north
    pending: Array  # commands that pilots have yet to follow, oldest first
    reports: Array  # past states, oldest first

    def copy(self) -> "Moment":
        return Moment(*[_copied(array) if array.size else array for array in self])


class Graphs(NamedTuple):
    node_counts: Array
    nodes: Array
    aims: Array
    tables: Array

    def as_wide_as(self, other: "Graphs") -> "Graphs":
        if (width := self.tables.shape[-1]) >= other.tables.shape[-1]:
            return self
        tables = np.zeros((*self.tables.shape[:-1], other.tables.shape[-1]), np.float32)
        tables[..., :width] = self.tables
        return self._replace(tables=tables)


def put(target: tuple[Array, ...], worlds: Array, source: tuple[Array, ...]) -> None:
    for array, rows in zip(target, source, strict=True):
        if array.size:
            _as_bytes(array)[worlds] = _as_bytes(rows)


def _copied(array: Array) -> Array:
    """Through plain bytes, for the reason that `_as_bytes` gives."""
    return np.ndarray(array.shape, array.dtype, np.frombuffer(array, np.uint8).copy())


def _as_bytes(array: Array) -> Array:
    """NumPy copies records field by field, and plain bytes many times faster."""
    return array.reshape(len(array), -1).view(np.uint8)


@dataclass
class Episodes:
    """The episodes being played, which every step of them shares."""

    rules: Rules
    layers_m: Array
    has_wind: bool
    layout: Layout
    _graphs: Graphs | None = None

    def graphs(self) -> Graphs:
        if self._graphs is None:
            _, plans, _, waypoints, maps, corners, edges = self.layout
            graphs, aims = edges.shape[:2], plans.shape[1] + waypoints.shape[1]
            margin_nm, counts = self.rules.route_margin_nm, np.zeros(graphs, np.int64)
            nodes = np.zeros((*graphs, 4, padded(2 * corners.shape[1])), np.float32)
            place_nodes(margin_nm, maps, corners, edges, counts, nodes)
            # The tables are most of a batch's memory, so are only as wide as these worlds need.
            tables = np.zeros((*graphs, aims, 3, padded(counts.max())), np.float32)
            self._graphs = Graphs(counts, nodes, np.zeros((*graphs, aims), AIM), tables)
            airspace = (margin_nm, self.rules.goal_radius_nm, plans, waypoints, maps, edges)
            over_worlds(build_graphs, plans.shape, *airspace, *self._graphs, cost=60)
        return self._graphs

    def replace(self, worlds: Array, fresh: Self) -> None:
        put(self.layout, worlds, fresh.layout)
        if self._graphs is not None:
            self._graphs = self._graphs.as_wide_as(fresh.graphs())
            put(self._graphs, worlds, fresh.graphs().as_wide_as(self._graphs))

    def _score(self, moment: Moment, seconds: Array, track: Array, is_start: bool) -> None:
        rules = self.rules
        over_worlds(
            score_step,
            moment.aircraft.shape,
            (rules.separation_nm, rules.vertical_minimum_m),
            *(rules.goal_radius_nm, rules.intrusion_ends_flight, is_start, self.layers_m),
            *(seconds, track, *self.layout[1:], *moment[:5]),
        )

    def locate(self, moment: Moment) -> None:
        """Work out where the aircraft are, and score that as the first second of an episode."""
        position = [moment.aircraft[name] for name in ("lat_deg", "lon_deg", "altitude_m")]
        track = np.stack(position, axis=-1).reshape(*moment.aircraft.shape, 1, 3)
        self._score(moment, np.zeros_like(moment.time_s), track, is_start=True)

    def advance(
        self, moment: Moment, commands: Array, seconds: Array, fly: Backend
    ) -> tuple[Moment, Array]:
        """The next moment, and the track [world, aircraft, second, position] that led there."""
        rules, after = self.rules, moment.copy()
        track = np.empty((*after.aircraft.shape, rules.decision_interval_s + 1, 3))
        schedule = (self.layout.plans, moment.time_s, seconds)
        if rules.pilot_delay_s or rules.surveillance_delay_s:
            queues = (after.pending, after.reports)
            fly_with_delays(rules, fly, commands, schedule, after.aircraft, queues, track)
        else:
            prepare(0, rules.decision_interval_s, commands, *schedule, after.aircraft)
            fly(after.aircraft, track)
        np.add(moment.time_s, seconds, out=after.time_s)
        self._score(after, seconds, track, is_start=False)
        return after, track


def _created(plans: Array, types: tuple[str, ...]) -> tuple[Array, Array]:
    aircraft, envelopes = np.zeros(plans.shape, AIRCRAFT), np.zeros(plans.shape, ENVELOPE)
    rows = np.array([type_index(name) for name in types])[plans["type_number"]]
    altitude_m, air = plans["altitude_m"], air_at(plans["altitude_m"])
    aircraft["lat_deg"], aircraft["lon_deg"] = plans["lat_deg"], plans["lon_deg"]
    aircraft["altitude_m"] = aircraft["selected_altitude_m"] = altitude_m
    aircraft["heading_deg"] = compass_deg(plans["heading_deg"])
    aircraft["cas_mps"] = aircraft["selected_cas_mps"] = plans["cas_mps"]
    aircraft["tas_mps"] = cas_to_tas(plans["cas_mps"], air)
    aircraft["type_index"], aircraft["flying"] = rows, plans["present"] & (plans["entry_s"] == 0)
    from_rad = np.radians(plans["wind_from_deg"])
    aircraft["wind_east_mps"] = -plans["wind_mps"] * np.sin(from_rad)
    aircraft["wind_north_mps"] = -plans["wind_mps"] * np.cos(from_rad)
    time_s, holding = np.zeros(len(plans), np.int64), np.full((*plans.shape, 3), np.nan)
    holding[..., 0] = aircraft["heading_deg"]
    prepare(0, 0, holding, plans, time_s, time_s, aircraft)
    limits = np.array(cas_envelope_mps(rows, altitude_m))
    envelopes["min_cas_mps"], envelopes["max_cas_mps"] = limits
    envelopes["min_tas_mps"], envelopes["max_tas_mps"] = cas_to_tas(limits, air)
    envelopes["turn_mps2"] = GRAVITY_MPS2 * np.tan(performance_table()["bank_rad"][rows])
    return aircraft, envelopes


def begin(
    source: ScenarioSource, rules: Rules, layers_m: Array, seeds: Array, most_agents: Array | None
) -> tuple[Episodes, Moment]:
    plans, vertices, vertex_counts, waypoints = source.draw(seeds)
    worlds, count = plans.shape
    if most_agents is not None:
        is_spare = plans["cooperative"] & (
            plans["cooperative"].cumsum(axis=1) > most_agents[:, None]
        )
        plans["present"] &= ~is_spare
        plans["cooperative"] &= ~is_spare
    maps, corners = np.zeros(worlds, MAP), np.zeros(vertices.shape, CORNER)
    edges = empty_edges(worlds, len(layers_m), vertices.shape[1])
    draw_maps(layers_m, plans, vertices, vertex_counts, waypoints, maps, corners, edges)
    aircraft, envelopes = _created(plans, source.types)
    layout = Layout(seeds.copy(), plans, envelopes, waypoints, maps, corners, edges)
    episodes = Episodes(rules, layers_m, source.has_wind, layout)
    moment = Moment(
        np.zeros(worlds, np.int64),
        aircraft,
        np.zeros(plans.shape, PLACE),
        np.zeros(plans.shape, SCORE),
        np.tile(np.arange(count, dtype=np.int64), (worlds, 1)),
        *empty_queues(rules, aircraft),
    )
    episodes.locate(moment)
    return episodes, moment
