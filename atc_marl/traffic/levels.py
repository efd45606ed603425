"""What an aircraft would meet at its selected level, and at those below and above it."""

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.compute.lanes import WIDTH
from atc_marl.geometry.edges import FAR_NM, clearance, free_distance
from atc_marl.geometry.plane import norm
from atc_marl.traffic.airspace import layer_at
from atc_marl.traffic.forecast import MOST_NEIGHBOURS
from atc_marl.traffic.neighbours import list_nearest, offset_to
from atc_marl.traffic.paths import horizon_at, plan_paths
from atc_marl.traffic.routes import depth_at
from atc_marl.traffic.threats import route_miss, straight_miss

LEVEL_STEPS = (-1, 0, 1)
LEVEL = np.dtype(
    [
        (name, "f4")
        for name in (
            "is_open",  # can be selected now
            "in_area",
            "clearance_nm",
            "free_ahead_nm",
            "free_to_goal_nm",
            "nearest_nm",
            "miss_nm",  # if everyone flies straight on
            "meeting_miss_nm",  # if everyone follows their route
            "meeting_time_s",
            "meeting_above_m",  # the altitude that the other aircraft has selected, from this level
        )
    ]
)


@helper
def _look_at_level(map_: Record, edges: Array, place: Record, level: Record) -> None:
    count, x, y = map_.edge_count, place.x, place.y
    level.in_area, level.clearance_nm = depth_at(map_, edges, place), clearance(edges, count, x, y)
    level.free_ahead_nm = free_distance(edges, count, x, y, place.forward_x, place.forward_y)
    distance_nm = place.goal_distance_nm + 1e-9
    dx, dy = place.goal_east_nm / distance_nm, place.goal_north_nm / distance_nm
    free_nm = free_distance(edges, count, x, y, dx, dy)
    level.free_to_goal_nm = free_nm if free_nm < distance_nm else FAR_NM


@kernel
def look_at_levels(
    first: int,
    last: int,
    vertical_m: float,
    scale: float,
    layers_m: Array,
    altitudes_m: Array,
    maps: Array,
    edges: Array,
    aircraft: Array,
    all_places: Array,
    orders: Array,
    all_routes: Array,
    levels: Array,
) -> None:
    """`altitudes_m` [worlds, aircraft, 3] are what each of LEVEL_STEPS would select."""
    paths, horizon = np.empty((aircraft.shape[1], 4, WIDTH), np.float32), horizon_at(scale)
    keys, nearest = np.empty(MOST_NEIGHBOURS), np.empty(MOST_NEIGHBOURS, np.int64)
    for w in range(first, last):
        fleet, places, routes, order = aircraft[w], all_places[w], all_routes[w], orders[w]
        plan_paths(places, routes, horizon.segment_s, paths)
        for rank, k in np.ndindex(len(order), len(LEVEL_STEPS)):
            i = order[rank]
            place, level, altitude_m = places[i], levels[w, i, k], altitudes_m[w, i, k]
            level.is_open = LEVEL_STEPS[k] == 0 or altitude_m != fleet[i].selected_altitude_m
            if not (place.in_step and level.is_open):
                continue
            _look_at_level(maps[w], edges[w, layer_at(layers_m, altitude_m)], place, level)
            level.nearest_nm = level.miss_nm = level.meeting_miss_nm = FAR_NM
            band = (altitude_m - vertical_m, altitude_m + vertical_m)
            count = list_nearest(
                fleet, places, order, rank, horizon.traffic_nm, band, keys, nearest
            )
            for j in nearest[:count]:
                level.nearest_nm = min(level.nearest_nm, norm(*offset_to(place, places[j])))
                level.miss_nm = min(level.miss_nm, abs(straight_miss(places, i, j, horizon)[1]))
                miss_nm, segment, into_s = route_miss(places, routes, paths, i, j, horizon)
                if miss_nm < level.meeting_miss_nm:
                    level.meeting_miss_nm = miss_nm
                    level.meeting_time_s = segment * horizon.segment_s + into_s
                    level.meeting_above_m = fleet[j].selected_altitude_m - altitude_m
