"""The observation terms that can be chosen by name."""

import functools
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.geometry.plane import ahead_and_right
from atc_marl.observations.route import route
from atc_marl.observations.scaling import scaled, scaled_columns
from atc_marl.scenarios.encounters import START_LAT_DEG, START_LON_DEG
from atc_marl.terms import Term, name_of
from atc_marl.traffic.headings import HEADING_OFFSETS_DEG
from atc_marl.traffic.threats import THREAT
from atc_marl.traffic.view import Traffic

_UNIT = (-1.0, 1.0)
_FLAG = (0.0, 1.0)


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


@scaled_columns(_UNIT, _UNIT, (-4, 4), (0, 8), (0, 40))
def goal(traffic: Traffic) -> Array:
    """The goal's direction from the nose, its sideways offset, and its distance near and far."""
    ahead_nm, right_nm = ahead_and_right(
        traffic.goal_east_nm, traffic.goal_north_nm, traffic.heading_east, traffic.heading_north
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


_OUTLOOK_RANGES = ((0, 14), (2, 9), (2, 9), (0, 300), (0, 9))


@scaled_columns(*(limits for limits in _OUTLOOK_RANGES for _ in HEADING_OFFSETS_DEG))
def outlook(traffic: Traffic) -> Array:
    """For each heading of the `route` action: free distance, two miss distances and time to a
    conflict. Then the room on each side at eight points of the route."""
    return traffic.outlook.reshape(*traffic.shape, -1)


_MISS = (2, 10)
_THREAT_RANGES = {
    "present": _FLAG,
    "ahead_nm": (-25, 25),
    "right_nm": (-15, 15),
    "distance_nm": (4, 16),
    "ahead_mps": (-170, 170),
    "right_mps": (-170, 170),
    "selected_cas_mps": (60, 180),
    "route_ahead": _UNIT,
    "route_right": _UNIT,
    "time_to_goal_s": (0, 900),
    "miss_nm": _MISS,
    "miss_right_nm": (-6, 6),
    "time_to_closest_s": (0, 300),
    "meeting_miss_nm": _MISS,
    "meeting_ahead_nm": (-6, 6),
    "meeting_right_nm": (-6, 6),
    "meeting_time_s": (0, 480),
    "meeting_course_ahead": _UNIT,
    "meeting_room_left_nm": (0, 9),
    "meeting_room_right_nm": (0, 9),
    "slowest_miss_nm": _MISS,
    "fastest_miss_nm": _MISS,
    "gap_course_ahead": _UNIT,
    "gap_lead_nm": (-12, 12),
}


@scaled_columns(*(_THREAT_RANGES[name] for name in THREAT.names or ()))
def threats(traffic: Traffic) -> Array:
    """The three most threatening aircraft, now and where their routes meet this one's."""
    return _as_numbers(traffic.threats)


def _neighbours(count: int, traffic: Traffic) -> Array:
    return _as_numbers(traffic.neighbours(count))[..., :-1]


def neighbours(count: int) -> Term:
    """The nearest aircraft's position, velocity and closest approach, seen from the nose."""
    term = functools.partial(_neighbours, count)
    term.__dict__["__name__"] = f"neighbours_{count}"
    velocity = (-330, 330)
    ranges = (_FLAG, (-15, 15), (-15, 15), (0, 15), velocity, velocity, (-6, 6), (0, 120))
    return scaled_columns(*ranges)(term)


@scaled_columns(_FLAG, *[(-100, 100)] * 4, *[(-170, 170)] * 2, _UNIT, _UNIT, (0, 150))
def map_state(traffic: Traffic) -> Array:
    """Whether it flies; its position, goal, velocity and route on the map; the route's length."""
    return columns(
        traffic.flying,
        traffic.east_nm,
        traffic.north_nm,
        traffic.goal_east_nm,
        traffic.goal_north_nm,
        traffic.heading_east * traffic.tas_mps,
        traffic.heading_north * traffic.tas_mps,
        traffic.route_east,
        traffic.route_north,
        traffic.route_length_nm,
    )


@scaled(0, 360, onto=_FLAG)
def heading(traffic: Traffic) -> Array:
    """The true heading."""
    return traffic.heading_deg


@scaled(0, 360, onto=_FLAG)
def goal_bearing(traffic: Traffic) -> Array:
    """The true bearing of the goal."""
    return traffic.goal_bearing_deg


@scaled(0, 40, onto=_FLAG)
def goal_distance(traffic: Traffic) -> Array:
    """The distance to the goal, over 40 NM."""
    return traffic.goal_distance_nm


@scaled(0, 40, onto=_FLAG)
def nearest_distance(traffic: Traffic) -> Array:
    """The distance to the nearest aircraft, over 40 NM; 1 if there is none."""
    nearest = traffic.neighbours(1)[..., 0]
    return np.where(nearest["present"], nearest["distance_nm"], np.inf).clip(max=40)


# As far as an aircraft of `waypoint` or `conflict` can get from where it may start.
_REACH_DEG = 1.5
_COAST = np.array([START_LAT_DEG, START_LON_DEG] * 2) + (-_REACH_DEG, _REACH_DEG)  # noqa: RUF005


@scaled(*_COAST.T, onto=_FLAG)  # type: ignore[misc]
def coordinates(traffic: Traffic) -> Array:
    """Own and goal latitude and longitude, within a box around Spain's east coast."""
    return columns(traffic.lat_deg, traffic.lon_deg, traffic.goal_lat_deg, traffic.goal_lon_deg)


OBSERVATIONS: dict[str, Term] = {
    name_of(term): term
    for term in (
        *(goal, speed, time_used, route, outlook, threats, map_state),
        *(heading, goal_bearing, goal_distance, nearest_distance, coordinates),
        *map(neighbours, range(1, 17)),
    )
}
