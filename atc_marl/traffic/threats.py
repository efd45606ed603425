"""The other aircraft that most endanger each aircraft, now and along both their routes."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper
from atc_marl.geometry.edges import FAR_NM, free_distance
from atc_marl.geometry.plane import ahead_and_right, norm
from atc_marl.traffic.neighbours import keep_best, offset_to, signed_miss, velocity
from atc_marl.traffic.paths import (
    Horizon,
    load_path,
    meeting,
    plan_path,
    point_on,
    time_to_goal_s,
)

THREATS = 3
# Directions are relative to the observer's route: here, or at the meeting for `meeting_*`.
THREAT = np.dtype(
    [
        (name, "f4")
        for name in (
            "present",
            "ahead_nm",
            "right_nm",
            "distance_nm",
            "ahead_mps",
            "right_mps",
            "selected_cas_mps",
            "route_ahead",
            "route_right",
            "time_to_goal_s",
            "miss_nm",  # if both fly straight on
            "miss_right_nm",  # the same, negative if it passes on the left
            "time_to_closest_s",
            "meeting_miss_nm",  # if both follow their routes
            "meeting_ahead_nm",
            "meeting_right_nm",
            "meeting_time_s",
            "meeting_course_ahead",
            "meeting_room_left_nm",
            "meeting_room_right_nm",
            "slowest_miss_nm",  # the meeting, if the observer changes speed
            "fastest_miss_nm",
            "gap_course_ahead",  # if both make for the same narrow gap: -1 from opposite sides
            "gap_lead_nm",  # how much nearer to that gap the observer is
        )
    ]
)
_ABSENT_NM = 1000.0
_SAME_GAP_NM = 8.0
# A meeting this much later is as urgent as one that misses by 1 NM more.
_SECONDS_PER_NM = 60.0


@helper
def straight_miss(places: Array, i: int, j: int, horizon: Horizon) -> tuple[float, float]:
    x, y = offset_to(places[i], places[j])
    own_vx, own_vy = velocity(places[i])
    vx, vy = velocity(places[j])
    return signed_miss(x, y, vx - own_vx, vy - own_vy, horizon.straight_s)


@helper
def route_miss(
    places: Array, routes: Array, paths: Array, i: int, j: int, horizon: Horizon
) -> tuple[float, int, float]:
    own_s = time_to_goal_s(routes[i], places[i].speed_mps)
    end_s = min(own_s, time_to_goal_s(routes[j], places[j].speed_mps))
    stretch = (places[i].stretch + places[j].stretch) / 2
    return meeting(load_path(paths, i), load_path(paths, j), stretch, end_s, horizon.segment_s)


@helper
def rank_threats(
    horizon: Horizon,
    places: Array,
    routes: Array,
    paths: Array,
    i: int,
    nearest: Array,
    count: int,
    keys: Array,
    worst: Array,
    misses: Array,
) -> int:
    """List the places in `nearest` of the worst threats, and keep each one's `misses`."""
    kept, seconds_per_nm = 0, _SECONDS_PER_NM / math.sqrt(horizon.scale)
    for k in range(count):
        j = nearest[k]
        straight_s, straight_nm = straight_miss(places, i, j, horizon)
        route_nm, segment, into_s = route_miss(places, routes, paths, i, j, horizon)
        key = min(
            abs(straight_nm) + 2 * straight_s / seconds_per_nm,
            route_nm + (segment * horizon.segment_s + into_s) / seconds_per_nm,
        )
        misses[k, 0], misses[k, 1] = straight_s, straight_nm
        misses[k, 2], misses[k, 3], misses[k, 4] = route_nm, segment, into_s
        kept = keep_best(keys, worst, kept, THREATS, key, k)
    return kept


@helper
def _describe_now(
    fleet: Array, places: Array, routes: Array, i: int, j: int, threat: Record
) -> None:
    fx, fy, other = routes[i].forward_x, routes[i].forward_y, places[j]
    x, y = offset_to(places[i], other)
    threat.present, threat.distance_nm = 1, norm(x, y)
    threat.ahead_nm, threat.right_nm = ahead_and_right(x, y, fx, fy)
    threat.ahead_mps, threat.right_mps = ahead_and_right(
        other.forward_x * other.speed_mps, other.forward_y * other.speed_mps, fx, fy
    )
    threat.selected_cas_mps = fleet[j].selected_cas_mps
    threat.route_ahead, threat.route_right = ahead_and_right(
        routes[j].forward_x, routes[j].forward_y, fx, fy
    )
    threat.time_to_goal_s = time_to_goal_s(routes[j], other.speed_mps)


@helper
def _describe_gap(own: Record, other: Record, scale: float, threat: Record) -> None:
    if max(own.gap_distance_nm, other.gap_distance_nm) < FAR_NM:
        apart_nm = norm(own.gap_x - other.gap_x, own.gap_y - other.gap_y)
        if apart_nm < _SAME_GAP_NM * scale:
            along = own.gap_course_x * other.gap_course_x + own.gap_course_y * other.gap_course_y
            threat.gap_course_ahead = along
            threat.gap_lead_nm = other.gap_distance_nm - own.gap_distance_nm


@helper
def describe_threats(
    horizon: Horizon,
    edges: Array,
    edge_count: int,
    fleet: Array,
    places: Array,
    routes: Array,
    paths: Array,
    envelope: Record,
    i: int,
    nearest: Array,
    misses: Array,
    worst: Array,
    count: int,
    threats: Array,
) -> None:
    for k in range(count, THREATS):
        absent = threats[k]
        absent.distance_nm = absent.miss_nm = absent.meeting_miss_nm = _ABSENT_NM
        absent.slowest_miss_nm = absent.fastest_miss_nm = _ABSENT_NM
    if count == 0:
        return
    place, route, segment_s = places[i], routes[i], horizon.segment_s
    tailwind_mps = place.speed_mps - fleet[i].tas_mps
    slow_mps, fast_mps = envelope.min_tas_mps + tailwind_mps, envelope.max_tas_mps + tailwind_mps
    slowest = plan_path(place, route, slow_mps, segment_s)
    fastest = plan_path(place, route, fast_mps, segment_s)
    for k in range(count):
        j, miss, threat = nearest[worst[k]], misses[worst[k]], threats[k]
        _describe_now(fleet, places, routes, i, j, threat)
        _describe_gap(route, routes[j], horizon.scale, threat)
        other, stretch = load_path(paths, j), (place.stretch + places[j].stretch) / 2
        threat.time_to_closest_s, threat.miss_right_nm, threat.miss_nm = (
            miss[0],
            miss[1],
            abs(miss[1]),
        )
        threat.meeting_miss_nm, segment, into_s = miss[2], int(miss[3]), miss[4]
        threat.meeting_time_s = segment * segment_s + into_s
        x, y, fx, fy = point_on(load_path(paths, i), segment, into_s)
        other_x, other_y, other_fx, other_fy = point_on(other, segment, into_s)
        threat.meeting_ahead_nm, threat.meeting_right_nm = ahead_and_right(
            other_x - x, other_y - y, fx, fy
        )
        threat.meeting_course_ahead = fx * other_fx + fy * other_fy
        threat.meeting_room_left_nm = free_distance(edges, edge_count, x, y, -fy, fx)
        threat.meeting_room_right_nm = free_distance(edges, edge_count, x, y, fy, -fx)
        slow_s = min(time_to_goal_s(route, slow_mps), threat.time_to_goal_s)
        fast_s = min(time_to_goal_s(route, fast_mps), threat.time_to_goal_s)
        threat.slowest_miss_nm = meeting(slowest, other, stretch, slow_s, segment_s)[0]
        threat.fastest_miss_nm = meeting(fastest, other, stretch, fast_s, segment_s)[0]
