"""Where an aircraft would be if it followed its route, at sixteen moments ahead."""

import math
from typing import NamedTuple

from atc_marl.compute import Array, Record, helper
from atc_marl.compute.lanes import (
    WIDTH,
    Lanes,
    first,
    full,
    lane,
    lane_numbers,
    least,
    load,
    store,
    where,
)
from atc_marl.geometry.edges import FAR_NM
from atc_marl.geometry.plane import clamp, closest_approach
from atc_marl.units import M_PER_NM

# A typical airliner's, which is close enough to compare speeds.
_ACCELERATION_NM_S2 = 1.1 / M_PER_NM

# x and y on the map at the start of each segment, and velocities along it in NM per second.
Path = tuple[Lanes, Lanes, Lanes, Lanes]


class Horizon(NamedTuple):
    """How far forecasts look."""

    segment_s: float  # between the moments of a path
    straight_s: float  # for aircraft that fly straight on
    traffic_nm: float
    edges_nm: float
    scale: float


@helper
def horizon_at(scale: float) -> Horizon:
    pace = math.sqrt(scale)
    return Horizon(30.0 * pace, 300.0 * pace, 60.0 * scale, 34.0 * scale, scale)


@helper
def along_route(place: Record, route: Record, distance_nm: Lanes) -> tuple[Lanes, Lanes]:
    x, y = full(place.x), full(place.y)
    for leg in range(route.leg_count):
        leg_nm = route.leg_nm[leg] if leg < route.leg_count - 1 else FAR_NM
        flown_nm = clamp(distance_nm, 0.0, leg_nm)
        x, y = x + flown_nm * route.leg_x[leg], y + flown_nm * route.leg_y[leg]
        distance_nm = distance_nm - leg_nm
    return x, y


@helper
def _distance_nm(time_s: Lanes, speed: float, target_speed: float) -> Lanes:
    changing_s = min(time_s, abs(target_speed - speed) / _ACCELERATION_NM_S2)
    acceleration = math.copysign(_ACCELERATION_NM_S2, target_speed - speed)
    return speed * time_s + acceleration * changing_s * (time_s - 0.5 * changing_s)


@helper
def plan_path(place: Record, route: Record, target_mps: float, segment_s: float) -> Path:
    time_s = lane_numbers() * segment_s
    speed, target = place.speed_mps / M_PER_NM, target_mps / M_PER_NM
    x, y = along_route(place, route, _distance_nm(time_s, speed, target))
    end_x, end_y = along_route(place, route, _distance_nm(time_s + segment_s, speed, target))
    return x, y, (end_x - x) * (1 / segment_s), (end_y - y) * (1 / segment_s)


@helper
def plan_paths(places: Array, routes: Array, segment_s: float, paths: Array) -> None:
    """Every aircraft's path at its present speed."""
    for i in range(len(places)):
        if places[i].in_step:
            path = plan_path(places[i], routes[i], places[i].speed_mps, segment_s)
            for row in range(4):
                store(paths, (i, row, 0), path[row])


@helper
def load_path(paths: Array, i: int) -> Path:
    x, y = load(paths, (i, 0, 0)), load(paths, (i, 1, 0))
    return x, y, load(paths, (i, 2, 0)), load(paths, (i, 3, 0))


@helper
def time_to_goal_s(route: Record, speed_mps: float) -> float:
    return float(max(0.0, route.length_nm) * M_PER_NM / max(speed_mps, 1.0))


@helper
def meeting(
    own: Path, other: Path, stretch: float, end_s: float, segment_s: float
) -> tuple[float, int, float]:
    """How close two paths come before `end_s`, in which segment, and how far into it."""
    left_s = end_s - lane_numbers() * segment_s
    time_s, squared = closest_approach(
        (other[0] - own[0]) * stretch,
        other[1] - own[1],
        (other[2] - own[2]) * stretch,
        other[3] - own[3],
        0.0,
        min(left_s, segment_s),
    )
    squared = where(left_s >= 0.0, squared, FAR_NM)
    closest = least(squared)
    segment = first(squared <= closest) % WIDTH
    return math.sqrt(closest), segment, lane(time_s, segment)


@helper
def point_on(path: Path, segment: int, time_s: float) -> tuple[float, float, float, float]:
    """The position, and the direction of travel as a unit vector."""
    vx, vy = lane(path[2], segment), lane(path[3], segment)
    x, y = lane(path[0], segment) + vx * time_s, lane(path[1], segment) + vy * time_s
    speed = math.sqrt(vx * vx + vy * vy) + 1e-12
    return x, y, vx / speed, vy / speed
