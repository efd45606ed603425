"""The `route` term, compiled because the default sector needs it at every step."""

import numpy as np

from atc_marl.compute import Array, kernel, over_worlds
from atc_marl.geometry.plane import ahead_and_right
from atc_marl.observations.scaling import FLAG, UNIT, nm, scaled_columns
from atc_marl.traffic.view import Traffic

_RANGES = {
    "share of the speed envelope": FLAG,
    "heading ahead": UNIT,
    "heading right": UNIT,
    "length, far": nm(0, 150),
    "length, near": nm(0, 20),
    "distance to the next corner": nm(0, 15),
    "sine of its turn": UNIT,
    "cosine of its turn": UNIT,
    "goal right": UNIT,
    "share of the time limit": FLAG,
    "clearance": nm(0, 3),
    "in forbidden airspace": FLAG,
    "entries that no route avoids": FLAG,
    "separations to the closest aircraft": (0.8, 1.5, 0),
    "distance to the next narrow gap": nm(0, 30),
    "width of that gap": nm(0, 9),
}


@scaled_columns(*_RANGES.values())
def route(traffic: Traffic) -> Array:
    """Own speed, heading and goal against the route; its length, turn and gap; time; clearance."""
    rules, (time_s, aircraft, places, *_) = traffic.rules, traffic._moment
    out = np.zeros((*traffic.shape, len(_RANGES)), np.float32)
    over_worlds(
        _describe,
        traffic.shape,
        *(rules.separation_nm, rules.time_limit_s, traffic._episodes.layout.envelopes),
        *(time_s, aircraft, places, traffic._routes(), out),
    )
    return out


@kernel
def _describe(
    first: int,
    last: int,
    separation_nm: float,
    time_limit_s: int,
    envelopes: Array,
    time_s: Array,
    aircraft: Array,
    places: Array,
    routes: Array,
    out: Array,
) -> None:
    for w in range(first, last):
        for i in range(places.shape[1]):
            place, way, envelope, row = places[w, i], routes[w, i], envelopes[w, i], out[w, i]
            if not place.in_step:
                continue
            fx, fy, slowest_mps = way.forward_x, way.forward_y, envelope.min_cas_mps
            _, goal_right_nm = ahead_and_right(place.goal_east_nm, place.goal_north_nm, fx, fy)
            row[0] = (aircraft[w, i].cas_mps - slowest_mps) / (
                envelope.max_cas_mps - slowest_mps + 1e-9
            )
            row[1], row[2] = ahead_and_right(place.forward_x, place.forward_y, fx, fy)
            row[3] = row[4] = way.length_nm
            row[5], row[6], row[7] = way.leg_nm[0], way.next_turn_sine, way.next_turn_cosine
            row[8] = goal_right_nm / (place.goal_distance_nm + 1e-9)
            row[9] = time_s[w] / time_limit_s
            row[10], row[11] = place.clearance_nm, place.areas_inside + place.outside
            row[12], row[13] = way.entries, place.closest_nm / separation_nm
            row[14], row[15] = way.gap_distance_nm, way.gap_width_nm
