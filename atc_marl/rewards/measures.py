"""The reward terms of the default environments, compiled together because every step needs them."""

from collections.abc import Callable

import numpy as np

from atc_marl.compute import Array, helper, kernel, over_worlds
from atc_marl.geometry.plane import clamp
from atc_marl.traffic.view import Traffic
from atc_marl.units import M_PER_NM

_EDGE_MARGIN_NM = 0.7
_CROWDING_SEPARATIONS = 1.2
_FORCED_ENTRY_SHARE = 0.1
_STEP_NAMES = (
    *("goal_delay_s", "arrival", "timeout", "intrusion", "sector_exit"),
    *("violation_s", "crowding_s", "edge_hugging_s"),
)
_ROUTE_NAMES = ("route_delay_s", "area_entry")


class Measure:
    """A term that is one row of what `group` computes: [rows, worlds, aircraft]."""

    def __init__(self, name: str, group: Callable[[Traffic], Array], row: int) -> None:
        self.__name__, self.group, self.row = name, group, row

    def __call__(self, traffic: Traffic) -> Array:
        values: Array = self.group(traffic)[self.row]
        return values


def _step_measures(traffic: Traffic) -> Array:
    rules, now, before = traffic.rules, traffic._moment, traffic.before._moment
    out = np.zeros((len(_STEP_NAMES), *traffic.shape), np.float32)
    over_worlds(
        _measure_step,
        traffic.shape,
        *(rules.separation_nm, rules.scale, rules.time_limit_s, traffic._episodes.layout.envelopes),
        *(now.time_s, now.aircraft, now.places, now.scores, before.places, before.scores, out),
    )
    return out


def _route_measures(traffic: Traffic) -> Array:
    now, before = traffic._moment, traffic.before
    out = np.zeros((len(_ROUTE_NAMES), *traffic.shape), np.float32)
    over_worlds(
        _measure_route,
        traffic.shape,
        *(traffic._episodes.layout.envelopes, now.places, now.scores, traffic._routes()),
        *(before._moment.scores, before._routes(), out),
    )
    return out


@helper
def _lost_s(step_s: int, gained_nm: float, top_speed_mps: float) -> float:
    # A route's length jumps when another way round becomes the better one.
    return float(step_s - clamp(gained_nm * M_PER_NM / top_speed_mps, -step_s, step_s))


@kernel
def _measure_step(
    first: int,
    last: int,
    separation_nm: float,
    scale: float,
    time_limit_s: int,
    envelopes: Array,
    time_s: Array,
    aircraft: Array,
    places: Array,
    scores: Array,
    places_before: Array,
    scores_before: Array,
    out: Array,
) -> None:
    for w in range(first, last):
        for i in range(places.shape[1]):
            place, now, was = places[w, i], scores[w, i], scores_before[w, i]
            if not place.in_step:
                continue
            earlier = places_before[w, i]
            gained_nm = earlier.goal_distance_nm - place.goal_distance_nm
            gained_nm += earlier.onward_nm - place.onward_nm
            room = (place.closest_nm / separation_nm - 1) / (_CROWDING_SEPARATIONS - 1)
            out[0, w, i] = _lost_s(place.seconds, gained_nm, envelopes[w, i].max_tas_mps)
            out[1, w, i] = now.arrived - was.arrived
            out[2, w, i] = aircraft[w, i].flying and time_s[w] >= time_limit_s
            out[3, w, i] = now.intrusion_events - was.intrusion_events
            out[4, w, i] = now.exit_events - was.exit_events
            out[5, w, i] = (now.intrusion_time_s + now.area_time_s + now.outside_time_s) - (
                was.intrusion_time_s + was.area_time_s + was.outside_time_s
            )
            out[6, w, i] = place.seconds * clamp(1 - room, 0.0, 1.0)
            out[7, w, i] = place.seconds * max(
                1 - place.clearance_nm / (_EDGE_MARGIN_NM * scale), 0.0
            )


@kernel
def _measure_route(
    first: int,
    last: int,
    envelopes: Array,
    places: Array,
    scores: Array,
    routes: Array,
    scores_before: Array,
    routes_before: Array,
    out: Array,
) -> None:
    for w in range(first, last):
        for i in range(places.shape[1]):
            if places[w, i].in_step:
                now, was = routes[w, i], routes_before[w, i]
                gained_nm, top_mps = was.length_nm - now.length_nm, envelopes[w, i].max_tas_mps
                entries = scores[w, i].area_events - scores_before[w, i].area_events
                forced = clamp(was.entries - now.entries, 0.0, entries)
                out[0, w, i] = _lost_s(places[w, i].seconds, gained_nm, top_mps)
                out[1, w, i] = entries - (1 - _FORCED_ENTRY_SHARE) * forced


MEASURES = {
    name: Measure(name, group, row)
    for group, names in ((_step_measures, _STEP_NAMES), (_route_measures, _ROUTE_NAMES))
    for row, name in enumerate(names)
}
