"""The reward terms that can be chosen by name. Each measures something; its weight signs it."""

from typing import Any

import numpy as np

from atc_marl.geometry.sphere import wrap_deg
from atc_marl.rewards.measures import MEASURES
from atc_marl.terms import Term, name_of
from atc_marl.traffic.view import Traffic

_NEARNESS_RANGE_NM = 20.0


def flight_time_s(traffic: Traffic) -> Any:
    """Seconds flown."""
    return traffic.step_s


def turning_deg(traffic: Traffic) -> Any:
    """Degrees turned."""
    return np.abs(wrap_deg(traffic.heading_deg - traffic.before.heading_deg))


def speed_change_mps(traffic: Traffic) -> Any:
    """The size of the change in CAS."""
    return np.abs(traffic.cas_mps - traffic.before.cas_mps)


def altitude_change_m(traffic: Traffic) -> Any:
    """Metres climbed or descended."""
    return np.abs(traffic.altitude_m - traffic.before.altitude_m)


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
    return traffic.gained("arrived") * alignment(traffic)


# The terms that a trainer's penalty schedule scales.
PENALTIES = ("intrusion", "area_entry", "sector_exit", "violation_s")
_IN_NUMPY = (
    *(flight_time_s, turning_deg, speed_change_mps, altitude_change_m),
    *(nearness, alignment, aligned_nearness, aligned_arrival),
)
REWARDS: dict[str, Term] = {**MEASURES, **{name_of(term): term for term in _IN_NUMPY}}
