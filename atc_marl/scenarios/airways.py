"""Aircraft that enter fixed routes at intervals, after Brittain and Wei (arXiv 1905.01303)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from atc_marl.compute import Array
from atc_marl.errors import Settings
from atc_marl.geometry.sphere import distance_nm, moved
from atc_marl.scenarios.batch import ScenarioBatch, pack_flights
from atc_marl.scenarios.model import MAX_WAYPOINTS, Aircraft, LatLon
from atc_marl.scenarios.seeds import Purpose, uniforms
from atc_marl.scenarios.sources import Fleet, Generator

MAX_ROUTES = 200
_ROUTE_FIELDS = (
    *("lat_deg", "lon_deg", "goal_lat_deg", "goal_lon_deg", "heading_deg"),
    *("first_waypoint", "waypoint_count"),
)


class Network(Settings):
    """Routes as lists of points, each flown from its first to its last."""

    routes: Annotated[
        tuple[Annotated[tuple[LatLon, ...], Field(min_length=2, max_length=MAX_WAYPOINTS)], ...],
        Field(min_length=1, max_length=MAX_ROUTES),
    ]


_JOIN = (41.3, -93.8)
NETWORKS = {
    "crossing": (
        ((41.0144, -92.564), (41.0144, -95.0246)),
        ((41.592, -95.0246), (41.592, -92.564)),
        ((42.2628, -93.79429), (40.3548, -93.79429)),
    ),
    # Two arms of 60 NM, 60° apart, and 50 NM together.
    "merge": tuple(
        (moved(*_JOIN, arm_deg, 60), _JOIN, moved(*_JOIN, 90, 50)) for arm_deg in (240, 300)
    ),
}


def _packed(network: Network, separation_nm: float) -> tuple[Array, Array, Array]:
    """A plan for each route, all their waypoints, and the number of each route's entry point."""
    flights = [
        Aircraft.between("route", start, goal, waypoints_latlon=tuple(between), type="")
        for start, *between, goal in network.routes
    ]
    plans, waypoints = pack_flights(flights, ("",))
    lat_deg, lon_deg = plans["lat_deg"], plans["lon_deg"]
    gaps_nm = distance_nm(lat_deg, lon_deg, lat_deg[:, None], lon_deg[:, None])
    # Routes that start together share an entry point, or their aircraft would enter in conflict.
    gates = np.arange(len(plans))
    for a, b in np.argwhere(gaps_nm < separation_nm):
        gates[gates == gates[b]] = gates[a]
    return plans, waypoints, gates


class Airways(Generator):
    """Each episode is on one of the networks. Every entry point has an aircraft at 0 s."""

    def __init__(
        self,
        networks: Sequence[Network],
        fleet: Fleet,
        aircraft: int,
        gaps_s: Sequence[int],
        separation_nm: float,
    ) -> None:
        super().__init__("routes", fleet, aircraft)
        self._networks = [_packed(network, separation_nm) for network in networks]
        self._gaps_s = np.array(gaps_s)
        self.max_waypoints = max(len(waypoints) for _, waypoints, _ in self._networks)
        fewest = min(len(set(gates.tolist())) for _, _, gates in self._networks)
        self._latest_entry_s = (aircraft - 1) // fewest * max(gaps_s)

    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        chosen = (uniforms(seeds, Purpose.NETWORK) * len(self._networks)).astype(int)
        for number, (routes, waypoints, gates) in enumerate(self._networks):
            worlds = np.flatnonzero(chosen == number)
            entry_s, route = self._schedule(seeds[worlds], gates)
            for name in _ROUTE_FIELDS:
                batch.plans[name][worlds] = routes[name][route]
            batch.plans["entry_s"][worlds] = entry_s
            batch.waypoints[worlds, : len(waypoints)] = waypoints

    def _schedule(self, seeds: Array, gate_of_route: Array) -> tuple[Array, Array]:
        """The time and route of each of the first aircraft to enter."""
        count, (gates, shares) = self.max_aircraft, np.unique(gate_of_route, return_counts=True)
        draws = uniforms(seeds, Purpose.LAYOUT, count, len(gates))
        gaps_s = self._gaps_s[(draws * len(self._gaps_s)).astype(int)]
        times_s = (gaps_s.cumsum(axis=1) - gaps_s).reshape(len(seeds), count * len(gates))
        first = np.argsort(times_s, axis=1, kind="stable")[:, :count]
        gate = first % len(gates)
        branch = (uniforms(seeds, Purpose.BRANCH, count) * shares[gate]).astype(int)
        by_gate = np.argsort(gate_of_route, kind="stable")
        return np.take_along_axis(times_s, first, 1), by_gate[
            (shares.cumsum() - shares)[gate] + branch
        ]
