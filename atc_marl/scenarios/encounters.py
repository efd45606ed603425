"""One aircraft, or two that meet, over Spain's east coast."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.errors import InputError
from atc_marl.geometry.sphere import compass_deg, moved
from atc_marl.scenarios.batch import ScenarioBatch
from atc_marl.scenarios.seeds import start_stream, uniform
from atc_marl.scenarios.sources import Fleet, Generator

START_LAT_DEG = (38.5, 40.5)
START_LON_DEG = (-0.5, 1.0)
GOAL_DISTANCE_NM = 15.0
_GOAL_SPREAD_DEG = 50.0
_GAP_NM = 10.0
_NOISE_DEG = 15.0
# Two aircraft that converge more gently than this never meet before their goals.
_MIN_CROSSING_DEG = 30.0
_MIN_CROSSING_GAP_NM = 5.0


class Encounters(Generator):
    def __init__(
        self, name: str, fleet: Fleet, aircraft: int, separation_nm: float, any_angle: bool = False
    ) -> None:
        super().__init__(name, fleet, aircraft)
        self._any_angle = any_angle
        gap_nm = _MIN_CROSSING_GAP_NM if any_angle else _GAP_NM
        if aircraft > 1 and separation_nm > 0.99 * gap_nm:
            raise InputError(
                f"separation_nm={separation_nm:g} is impossible: "
                f"the aircraft start as little as {gap_nm:g} NM apart."
            )

    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        _place(seeds, self._any_angle, batch.plans)


@helper
def _aim(stream: Array, plan: Record, heading_deg: float, noise_deg: float) -> None:
    plan.heading_deg = compass_deg(heading_deg + uniform(stream, -noise_deg, noise_deg))
    goal_deg = plan.heading_deg + uniform(stream, -_GOAL_SPREAD_DEG, _GOAL_SPREAD_DEG)
    goal = moved(plan.lat_deg, plan.lon_deg, goal_deg, GOAL_DISTANCE_NM)
    plan.goal_lat_deg, plan.goal_lon_deg = goal


@kernel
def _place(seeds: Array, any_angle: bool, plans: Array) -> None:
    stream = np.zeros(1, np.uint64)
    for w in range(len(seeds)):
        start_stream(stream, seeds[w])
        own = plans[w, 0]
        own.lat_deg = uniform(stream, START_LAT_DEG[0], START_LAT_DEG[1])
        own.lon_deg = uniform(stream, START_LON_DEG[0], START_LON_DEG[1])
        heading_deg = uniform(stream, 0.0, 360.0)
        if plans.shape[1] == 1:
            _aim(stream, own, heading_deg, 0.0)
            continue
        if any_angle:
            # Both start equally far from where their tracks cross: 5 NM head-on, more otherwise.
            crossing_deg = uniform(stream, _MIN_CROSSING_DEG, 360 - _MIN_CROSSING_DEG)
            bearing_deg = heading_deg + crossing_deg / 2 - 90
            spread = math.sin(math.radians(crossing_deg / 2))
            gap_nm = min(_GAP_NM, 2 * _GAP_NM * spread)
            other_heading_deg = heading_deg + crossing_deg
        else:
            bearing_deg = heading_deg + uniform(stream, -_NOISE_DEG, _NOISE_DEG)
            gap_nm, other_heading_deg = _GAP_NM, bearing_deg + 180
        other = plans[w, 1]
        other.lat_deg, other.lon_deg = moved(own.lat_deg, own.lon_deg, bearing_deg, gap_nm)
        _aim(stream, own, heading_deg, _NOISE_DEG)
        _aim(stream, other, other_heading_deg, _NOISE_DEG)
