"""The observation terms that can be chosen by name."""

import functools
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.geometry.plane import ahead_and_right
from atc_marl.observations.route import route
from atc_marl.observations.scaling import FLAG, UNIT, mps, nm, scaled, scaled_columns, seconds
from atc_marl.scenarios.encounters import START_LAT_DEG, START_LON_DEG
from atc_marl.terms import Term, name_of
from atc_marl.traffic.headings import HEADING_OFFSETS_DEG
from atc_marl.traffic.threats import THREAT
from atc_marl.traffic.view import Traffic

_SHARE = (0.0, 1.0)


def columns(*arrays: Any) -> Array:
    """[worlds, aircraft] arrays side by side, as float32."""
    joined = np.empty((*arrays[0].shape, len(arrays)), np.float32)
    for column, array in enumerate(arrays):
        joined[..., column] = array
    return joined


def _as_numbers(records: Array) -> Array:
    return records.view(np.float32).reshape(*records.shape, -1)


def _envelope_share(traffic: Traffic, cas_mps: Array) -> Any:
    return (cas_mps - traffic.min_cas_mps) / (traffic.max_cas_mps - traffic.min_cas_mps + 1e-9)


@scaled_columns(UNIT, UNIT, nm(-4, 4), nm(0, 8), nm(0, 40))
def goal(traffic: Traffic) -> Array:
    """The goal's direction from the track, its sideways offset, and its distance near and far."""
    ahead_nm, right_nm = ahead_and_right(
        traffic.goal_east_nm, traffic.goal_north_nm, traffic.track_east, traffic.track_north
    )
    distance_nm = traffic.goal_distance_nm + 1e-9
    return columns(ahead_nm / distance_nm, right_nm / distance_nm, right_nm, *[distance_nm] * 2)


@scaled(0, 1)
def speed(traffic: Traffic) -> Array:
    """CAS and selected CAS, from the bottom of the envelope to the top."""
    speeds = (traffic.cas_mps, traffic.selected_cas_mps)
    return columns(*(_envelope_share(traffic, cas_mps) for cas_mps in speeds))


@scaled(0, 1)
def time_used(traffic: Traffic) -> Any:
    """The share of the time limit that has passed."""
    return traffic.time_s / traffic.rules.time_limit_s


_OUTLOOK_RANGES = (nm(0, 14), nm(2, 9), nm(2, 9), seconds(0, 300), nm(0, 9))


@scaled_columns(*(limits for limits in _OUTLOOK_RANGES for _ in HEADING_OFFSETS_DEG))
def outlook(traffic: Traffic) -> Array:
    """For each heading of the `route` action: free distance, two miss distances and time to a
    conflict. Then the room on each side at eight points of the route."""
    return traffic.outlook.reshape(*traffic.shape, -1)


_MISS = nm(2, 10)
_THREAT_RANGES = {
    "present": FLAG,
    "ahead_nm": nm(-25, 25),
    "right_nm": nm(-15, 15),
    "distance_nm": nm(4, 16),
    "ahead_mps": mps(-170, 170),
    "right_mps": mps(-170, 170),
    "selected_cas_mps": mps(60, 180),
    "route_ahead": UNIT,
    "route_right": UNIT,
    "time_to_goal_s": seconds(0, 900),
    "miss_nm": _MISS,
    "miss_right_nm": nm(-6, 6),
    "time_to_closest_s": seconds(0, 300),
    "meeting_miss_nm": _MISS,
    "meeting_ahead_nm": nm(-6, 6),
    "meeting_right_nm": nm(-6, 6),
    "meeting_time_s": seconds(0, 480),
    "meeting_course_ahead": UNIT,
    "meeting_room_left_nm": nm(0, 9),
    "meeting_room_right_nm": nm(0, 9),
    "slowest_miss_nm": _MISS,
    "fastest_miss_nm": _MISS,
    "gap_course_ahead": UNIT,
    "gap_lead_nm": nm(-12, 12),
}


@scaled_columns(*(_THREAT_RANGES[name] for name in THREAT.names or ()))
def threats(traffic: Traffic) -> Array:
    """The three most threatening aircraft, now and where their routes meet this one's."""
    return _as_numbers(traffic.threats)


@scaled_columns(
    *(FLAG, FLAG, nm(0, 6), nm(0, 20), nm(0, 60), nm(2, 20)),
    *(_MISS, _MISS, seconds(0, 480), UNIT),
)
def levels(traffic: Traffic) -> Array:
    """The areas and the traffic at the level below the selected one, at that, and above it."""
    values = _as_numbers(traffic.levels).copy()
    values[..., -1] /= traffic.rules.level_m
    return values


@scaled_columns(UNIT, (-8, 8, 0), (0, 4, 0), (0, 4, 0))
def altitude(traffic: Traffic) -> Array:
    """Levels to the selected altitude, the vertical speed, and levels of room below and above."""
    selected_m, level_m = traffic.selected_altitude_m, traffic.rules.level_m
    lowest_m, highest_m = (
        traffic.allowed_altitude_m(selected_m + far) for far in (-np.inf, np.inf)
    )
    return columns(
        (selected_m - traffic.altitude_m) / level_m,
        traffic.vertical_speed_mps,
        (selected_m - lowest_m) / level_m,
        (highest_m - selected_m) / level_m,
    )


@scaled_columns(mps(-50, 50), mps(-50, 50))
def wind(traffic: Traffic) -> Array:
    """The wind's velocity along the track and to its right."""
    track = (traffic.track_east, traffic.track_north)
    return columns(*ahead_and_right(traffic.wind_east_mps, traffic.wind_north_mps, *track))


_NEIGHBOUR_RANGES = (
    *(FLAG, nm(-15, 15), nm(-15, 15), nm(0, 15)),
    *(mps(-330, 330), mps(-330, 330), nm(-6, 6), seconds(0, 120)),
)


def _neighbours(count: int, traffic: Traffic) -> Array:
    return _as_numbers(traffic.neighbours(count))[..., : len(_NEIGHBOUR_RANGES)]


def _neighbours_3d(count: int, traffic: Traffic) -> Array:
    values = _as_numbers(traffic.neighbours(count))[..., :-1].copy()
    values[..., -2] /= traffic.rules.level_m
    return values


def neighbours(count: int, vertical: bool = False) -> Term:
    """The nearest aircraft's position, velocity and closest approach, seen along the track.

    With `vertical`, also how many levels above it is, and how fast that changes.
    """
    term = functools.partial(_neighbours_3d if vertical else _neighbours, count)
    term.__dict__["__name__"] = f"neighbours_{'3d_' * vertical}{count}"
    return scaled_columns(*_NEIGHBOUR_RANGES, *[(-2, 2, 0), (-16, 16, 0)] * vertical)(term)


@scaled_columns(FLAG, *[nm(-100, 100)] * 4, *[mps(-170, 170)] * 2, UNIT, UNIT, nm(0, 150))
def map_state(traffic: Traffic) -> Array:
    """Whether it flies; its position, goal, velocity and route on the map; the route's length."""
    return columns(
        traffic.flying,
        traffic.east_nm,
        traffic.north_nm,
        traffic.goal_east_nm,
        traffic.goal_north_nm,
        traffic.track_east * traffic.ground_speed_mps,
        traffic.track_north * traffic.ground_speed_mps,
        traffic.route_east,
        traffic.route_north,
        traffic.route_length_nm,
    )


@scaled(0, 360, onto=_SHARE)
def heading(traffic: Traffic) -> Array:
    """The true heading."""
    return traffic.heading_deg


@scaled(0, 360, onto=_SHARE)
def goal_bearing(traffic: Traffic) -> Array:
    """The true bearing of the goal."""
    return traffic.goal_bearing_deg


@scaled(0, 40, onto=_SHARE)
def goal_distance(traffic: Traffic) -> Array:
    """The distance to the goal, over 40 NM."""
    return traffic.goal_distance_nm


@scaled(0, 40, onto=_SHARE)
def nearest_distance(traffic: Traffic) -> Array:
    """The distance to the nearest aircraft, over 40 NM; 1 if there is none."""
    nearest = traffic.neighbours(1)[..., 0]
    return np.where(nearest["present"], nearest["distance_nm"], np.inf).clip(max=40)


# As far as an aircraft of `waypoint` or `conflict` can get from where it may start.
_REACH_DEG = 1.5
_COAST = np.array([START_LAT_DEG, START_LON_DEG] * 2) + (-_REACH_DEG, _REACH_DEG)  # noqa: RUF005


@scaled(*_COAST.T, onto=_SHARE)  # type: ignore[misc]
def coordinates(traffic: Traffic) -> Array:
    """Own and goal latitude and longitude, within a box around Spain's east coast."""
    return columns(traffic.lat_deg, traffic.lon_deg, traffic.goal_lat_deg, traffic.goal_lon_deg)


OBSERVATIONS: dict[str, Term] = {
    name_of(term): term
    for term in (
        *(goal, speed, time_used, route, outlook, threats, levels, altitude, wind, map_state),
        *(heading, goal_bearing, goal_distance, nearest_distance, coordinates),
        *(neighbours(count, vertical) for vertical in (False, True) for count in range(1, 17)),
    )
}
