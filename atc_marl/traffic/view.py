"""`Traffic`: what observation, reward and action terms see."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from atc_marl.backends.wind import AIRBORNE_M, crab_deg, crosswind_mps
from atc_marl.compute import Array, over_worlds
from atc_marl.compute.lanes import WIDTH
from atc_marl.errors import InputError
from atc_marl.geometry.sphere import direction_deg
from atc_marl.scenarios.model import MAX_ALTITUDE_M
from atc_marl.traffic import headings
from atc_marl.traffic.forecast import look_ahead
from atc_marl.traffic.levels import LEVEL, LEVEL_STEPS, look_at_levels
from atc_marl.traffic.neighbours import NEIGHBOUR, find_neighbours
from atc_marl.traffic.routes import ROUTE, find_routes
from atc_marl.traffic.rules import LEVEL_TOLERANCE_M, Rules
from atc_marl.traffic.threats import THREAT, THREATS
from atc_marl.traffic.worlds import Episodes, Moment, put

_ROUTES = ("_find_routes",)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


class _cached:
    """A read-only array that is computed on first use and kept for the step."""

    def __init__(self, compute: Callable[["Traffic"], Array]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, traffic: "Traffic", owner: type) -> Array:
        if traffic is None:
            return self
        array = traffic.__dict__[self._name] = _read_only(self._compute(traffic))
        return array


def _aircraft(field: str) -> _cached:
    return _cached(lambda traffic: traffic._moment.aircraft[field])


def _place(field: str) -> _cached:
    return _cached(lambda traffic: traffic._moment.places[field])


def _plan(field: str) -> _cached:
    return _cached(lambda traffic: traffic._episodes.layout.plans[field])


def _envelope(field: str) -> _cached:
    return _cached(lambda traffic: traffic._episodes.layout.envelopes[field])


def _route(field: str) -> _cached:
    return _cached(lambda traffic: traffic._routes()[field])


class Traffic:
    """A batch of worlds at one moment. Arrays are read-only and [worlds, aircraft] unless noted.

    Entries for aircraft that were not flying in the last step mean nothing, and are ignored.
    """

    def __init__(self, episodes: Episodes, moment: Moment, before: Self | None = None) -> None:
        self._episodes, self._moment, self._before = episodes, moment, before
        self.rules: Rules = episodes.rules
        self.shape: tuple[int, ...] = moment.aircraft.shape
        self._geometry: dict[tuple[Any, ...], tuple[Array, ...]] = {}

    @property
    def before(self) -> Self:
        """The traffic one step ago; at the start of an episode, this traffic."""
        return self._before or self

    lat_deg = _aircraft("lat_deg")
    lon_deg = _aircraft("lon_deg")
    altitude_m = _aircraft("altitude_m")
    heading_deg = _aircraft("heading_deg")
    tas_mps = _aircraft("tas_mps")
    cas_mps = _aircraft("cas_mps")
    vertical_speed_mps = _aircraft("vertical_speed_mps")
    selected_heading_deg = _aircraft("selected_heading_deg")
    selected_cas_mps = _aircraft("selected_cas_mps")
    selected_altitude_m = _aircraft("selected_altitude_m")
    wind_east_mps = _aircraft("wind_east_mps")
    wind_north_mps = _aircraft("wind_north_mps")
    flying = _aircraft("flying")

    min_cas_mps = _envelope("min_cas_mps")
    max_cas_mps = _envelope("max_cas_mps")
    max_tas_mps = _envelope("max_tas_mps")

    present = _plan("present")
    cooperative = _plan("cooperative")
    entry_time_s = _plan("entry_s")
    start_cas_mps = _plan("cas_mps")
    start_altitude_m = _plan("altitude_m")
    goal_lat_deg = _plan("goal_lat_deg")
    goal_lon_deg = _plan("goal_lon_deg")

    in_step = _place("in_step")
    step_s = _place("seconds")
    east_nm = _place("x")
    north_nm = _place("y")
    track_deg = _place("track_deg")
    track_east = _place("forward_x")
    track_north = _place("forward_y")
    ground_speed_mps = _place("speed_mps")
    waypoints_passed = _place("waypoints_passed")
    goal_east_nm = _place("goal_east_nm")
    goal_north_nm = _place("goal_north_nm")
    goal_distance_nm = _place("goal_distance_nm")
    clearance_nm = _place("clearance_nm")
    closest_nm = _place("closest_nm")
    areas_inside = _place("areas_inside")
    outside = _place("outside")

    route_bearing_deg = _route("bearing_deg")
    route_length_nm = _route("length_nm")
    route_east = _route("forward_x")
    route_north = _route("forward_y")
    route_entries = _route("entries")
    gap_distance_nm = _route("gap_distance_nm")
    gap_width_nm = _route("gap_width_nm")
    route_turn_sine = _route("next_turn_sine")
    route_turn_cosine = _route("next_turn_cosine")

    @_cached
    def heading_east(self) -> Array:
        return np.asarray(np.sin(np.radians(self.heading_deg)))

    @_cached
    def heading_north(self) -> Array:
        return np.asarray(np.cos(np.radians(self.heading_deg)))

    def heading_for(self, track_deg: Array) -> Array:
        """The heading that gives this track in the wind."""
        if not self._episodes.has_wind:
            return track_deg
        across_mps = crosswind_mps(self._moment.aircraft, track_deg) * (
            self.altitude_m > AIRBORNE_M
        )
        return np.asarray(track_deg + crab_deg(across_mps, self.tas_mps))

    def allowed_altitude_m(self, altitude_m: Array) -> Array:
        """The nearest altitude within the rules' limits, or between them and the start."""
        highest_m = self.rules.max_altitude_m
        low = np.minimum(self.rules.min_altitude_m, self.start_altitude_m)
        high = np.maximum(MAX_ALTITUDE_M if highest_m is None else highest_m, self.start_altitude_m)
        return np.asarray(np.clip(altitude_m, low, high))

    def level_m(self, steps: Array | int) -> Array:
        """The level this far above the selected one, if it is allowed and next to the aircraft.

        Otherwise the selected one.
        """
        selected_m = self.selected_altitude_m
        wanted_m = selected_m + steps * self.rules.level_m
        is_near = abs(wanted_m - self.altitude_m) < 1.25 * self.rules.level_m
        allowed_m = self.allowed_altitude_m(wanted_m)
        return np.where(
            is_near & (abs(allowed_m - selected_m) > LEVEL_TOLERANCE_M), allowed_m, selected_m
        )

    @_cached
    def waiting(self) -> Array:
        """Has yet to enter."""
        return np.asarray(self.present & (self.entry_time_s > self.time_s))

    @_cached
    def route_leg_nm(self) -> Array:
        """The distance to the route's next corner."""
        return self._routes()["leg_nm"][..., 0]

    @_cached
    def goal_bearing_deg(self) -> Array:
        return np.asarray(direction_deg(self.goal_east_nm, self.goal_north_nm))

    @_cached
    def time_s(self) -> Array:
        return np.broadcast_to(self._moment.time_s[:, None], self.shape)

    @_cached
    def scores(self) -> Array:
        """The running scores, by name: `traffic.scores["area_events"]`."""
        return self._moment.scores

    def gained(self, score: str) -> Array:
        """How much a score rose in the last step."""
        gain: Array = self._moment.scores[score] - self.before._moment.scores[score]
        return gain

    def neighbours(self, count: int) -> Array:
        """The nearest flying aircraft, nearest first: [worlds, aircraft, count], by field name."""
        if count < 1:
            raise InputError(f"neighbours() needs a count of at least 1, not {count}.")
        return _read_only(self._compiled(Traffic._find_neighbours, count)[0])

    @_cached
    def threats(self) -> Array:
        """The three most threatening aircraft: [worlds, aircraft, 3], by field name."""
        return self._compiled(Traffic._look_ahead)[0]

    @_cached
    def outlook(self) -> Array:
        """What lies along each candidate heading and the route: [worlds, aircraft, 5, 16]."""
        return self._compiled(Traffic._look_ahead)[1]

    @_cached
    def levels(self) -> Array:
        """The selected level and those below and above: [worlds, aircraft, 3], by field name."""
        return self._compiled(Traffic._look_at_levels)[0]

    def _compiled(self, compute: Callable[..., tuple[Array, ...]], *args: int) -> tuple[Array, ...]:
        key = (compute.__name__, *args)
        if key not in self._geometry:
            self._geometry[key] = compute(self, *args)
        return self._geometry[key]

    def _routes(self) -> Array:
        return (self._geometry.get(_ROUTES) or self._compiled(Traffic._find_routes))[0]

    def _find_routes(self) -> tuple[Array]:
        layout, graphs = self._episodes.layout, self._episodes.graphs()
        routes, margin_nm = np.zeros(self.shape, ROUTE), self.rules.route_margin_nm
        airspace = (
            margin_nm,
            self.rules.separation_nm,
            layout.plans,
            layout.waypoints,
            layout.maps,
            layout.edges,
            *graphs,
        )
        over_worlds(find_routes, self.shape, *airspace, self._moment.places, routes)
        return (routes,)

    def _find_neighbours(self, count: int) -> tuple[Array]:
        _, aircraft, places, _, orders, *_ = self._moment
        found = np.zeros((*self.shape, count), NEIGHBOUR)
        over_worlds(find_neighbours, self.shape, aircraft, places, orders, found)
        return (found,)

    def _look_ahead(self) -> tuple[Array, Array]:
        layout, (_, aircraft, places, _, orders, *_) = self._episodes.layout, self._moment
        minima = (self.rules.separation_nm, self.rules.vertical_minimum_m)
        threats = np.zeros((*self.shape, THREATS), THREAT)
        outlook = np.empty((*self.shape, headings.OUTLOOK_ROWS, WIDTH), np.float32)
        over_worlds(
            look_ahead,
            self.shape,
            *(minima, self.rules.scale, headings.TABLE, layout.maps, layout.edges),
            *(layout.envelopes, aircraft, places, orders, self._routes(), threats, outlook),
            cost=12,
        )
        return threats, outlook

    def _look_at_levels(self) -> tuple[Array]:
        episodes, (_, aircraft, places, _, orders, *_) = self._episodes, self._moment
        altitudes_m = np.stack([self.level_m(steps) for steps in LEVEL_STEPS], axis=-1)
        levels = np.zeros(altitudes_m.shape, LEVEL)
        over_worlds(
            look_at_levels,
            self.shape,
            *(self.rules.vertical_minimum_m, self.rules.scale, episodes.layers_m, altitudes_m),
            *(episodes.layout.maps, episodes.layout.edges, aircraft, places, orders),
            *(self._routes(), levels),
        )
        return (levels,)

    def _settled(self, before: "Traffic | None" = None) -> "Traffic":
        """This moment with only the given past, so that the steps do not chain up.

        Of its geometry it keeps the routes, which the next step needs. The rest is large.
        """
        settled = Traffic(self._episodes, self._moment, before)
        if routes := self._geometry.get(_ROUTES):
            settled._geometry[_ROUTES] = routes
        return settled

    def _replace(self, worlds: Array, fresh: "Traffic") -> None:
        """Start new episodes in some worlds of a settled moment, keeping the others' routes."""
        if _ROUTES in self._geometry:
            put(self._geometry[_ROUTES], worlds, (fresh._routes(),))
        self._episodes.replace(worlds, fresh._episodes)
        put(self._moment, worlds, fresh._moment)
