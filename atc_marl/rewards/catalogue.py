"""The reward terms that can be chosen by name. Each measures something; its weight signs it."""

from typing import Any

import numpy as np

from atc_marl.geometry.sphere import wrap_deg
from atc_marl.terms import Term, name_of
from atc_marl.traffic.view import Traffic
from atc_marl.units import M_PER_NM

_EDGE_MARGIN_NM = 0.7
_CROWDING_SEPARATIONS = 1.2
_NEARNESS_RANGE_NM = 20.0


def _lost_s(traffic: Traffic, gained_nm: Any) -> Any:
    gained_s = gained_nm * M_PER_NM / traffic.max_tas_mps
    step_s = traffic.step_s
    # A route's length jumps when another way round becomes the better one.
    return step_s - np.minimum(np.maximum(gained_s, -step_s), step_s)


def goal_delay_s(traffic: Traffic) -> Any:
    """Seconds lost against flying straight at the goal at top speed."""
    return _lost_s(traffic, traffic.before.goal_distance_nm - traffic.goal_distance_nm)


def route_delay_s(traffic: Traffic) -> Any:
    """Seconds lost against following the shortest route at top speed."""
    return _lost_s(traffic, traffic.before.route_length_nm - traffic.route_length_nm)


def flight_time_s(traffic: Traffic) -> Any:
    """Seconds flown."""
    return traffic.step_s


def arrival(traffic: Traffic) -> Any:
    """1 on reaching the goal."""
    return traffic.gained("arrived")


def timeout(traffic: Traffic) -> Any:
    """1 if still flying at the time limit."""
    return traffic.flying & (traffic.time_s >= traffic.rules.time_limit_s)


def intrusion(traffic: Traffic) -> Any:
    """Losses of separation that began."""
    return traffic.gained("intrusion_events")


def area_entry(traffic: Traffic) -> Any:
    """Areas entered; a tenth for each that no route avoids."""
    entries = traffic.gained("area_events")
    forced = np.maximum(traffic.before.route_entries - traffic.route_entries, 0)
    return entries - 0.9 * np.minimum(entries, forced)


def sector_exit(traffic: Traffic) -> Any:
    """Exits from the sector."""
    return traffic.gained("exit_events")


def violation_s(traffic: Traffic) -> Any:
    """Seconds too close to traffic, inside an area and outside the sector, added."""
    return sum(map(traffic.gained, ("intrusion_time_s", "area_time_s", "outside_time_s")))


def crowding_s(traffic: Traffic) -> Any:
    """Seconds near traffic, counted fully at the minimum and not at all at 1.2 times it."""
    room = traffic.closest_nm / traffic.rules.separation_nm - 1
    return traffic.step_s * np.maximum(1 - np.maximum(room, 0) / (_CROWDING_SEPARATIONS - 1), 0)


def edge_hugging_s(traffic: Traffic) -> Any:
    """Seconds near an edge, counted fully on it and not at all at 0.7 NM."""
    return traffic.step_s * np.maximum(1 - traffic.clearance_nm / _EDGE_MARGIN_NM, 0)


def turning_deg(traffic: Traffic) -> Any:
    """Degrees turned."""
    return np.abs(wrap_deg(traffic.heading_deg - traffic.before.heading_deg))


def speed_change_mps(traffic: Traffic) -> Any:
    """The size of the change in CAS."""
    return np.abs(traffic.cas_mps - traffic.before.cas_mps)


def nearness(traffic: Traffic) -> Any:
    """1 at the goal, falling to 0 at 20 NM. Paid every step, so it rewards loitering."""
    return np.maximum(1 - traffic.goal_distance_nm / _NEARNESS_RANGE_NM, 0)


def alignment(traffic: Traffic) -> Any:
    """1 when heading at the goal, falling to 0 when heading away."""
    return 1 - np.abs(wrap_deg(traffic.goal_bearing_deg - traffic.heading_deg)) / 180


def aligned_nearness(traffic: Traffic) -> Any:
    """`nearness` times `alignment`."""
    return nearness(traffic) * alignment(traffic)


def aligned_arrival(traffic: Traffic) -> Any:
    """`arrival` times `alignment`."""
    return arrival(traffic) * alignment(traffic)


# The terms that a trainer's penalty schedule scales.
PENALTIES = ("intrusion", "area_entry", "sector_exit", "violation_s")
REWARDS: dict[str, Term] = {
    name_of(term): term
    for term in (
        *(goal_delay_s, route_delay_s, flight_time_s, arrival, timeout),
        *(intrusion, area_entry, sector_exit, violation_s, crowding_s, edge_hugging_s),
        *(turning_deg, speed_change_mps, nearness, alignment, aligned_nearness, aligned_arrival),
    )
}
