"""The other aircraft that most endanger each aircraft, now and along both their routes."""

import numpy as np

from atc_marl.compute import Array, Record, helper
from atc_marl.geometry.edges import FAR_NM, free_distance
from atc_marl.geometry.plane import ahead_and_right, norm
from atc_marl.traffic.neighbours import keep_best, offset_to, signed_miss, velocity
from atc_marl.traffic.paths import (
    SEGMENT_S,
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
STRAIGHT_HORIZON_S = 300.0
_ABSENT_NM = 1000.0
_SAME_GAP_NM = 8.0
# A meeting this much later is as urgent as one that misses by 1 NM more.
_SECONDS_PER_NM = 60.0


@helper
def _straight_miss(fleet: Array, places: Array, i: int, j: int) -> tuple[float, float]:
    x, y = offset_to(places[i], places[j])
    own_vx, own_vy = velocity(fleet[i], places[i])
    vx, vy = velocity(fleet[j], places[j])
    return signed_miss(x, y, vx - own_vx, vy - own_vy, STRAIGHT_HORIZON_S)


@helper
def _route_miss(
    fleet: Array, places: Array, routes: Array, paths: Array, i: int, j: int
) -> tuple[float, int, float]:
    own_s = time_to_goal_s(routes[i], fleet[i].tas_mps)
    end_s = min(own_s, time_to_goal_s(routes[j], fleet[j].tas_mps))
    stretch = (places[i].stretch + places[j].stretch) / 2
    return meeting(load_path(paths, i), load_path(paths, j), stretch, end_s)


@helper
def rank_threats(
    fleet: Array,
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
    kept = 0
    for k in range(count):
        j = nearest[k]
        straight_s, straight_nm = _straight_miss(fleet, places, i, j)
        route_nm, segment, into_s = _route_miss(fleet, places, routes, paths, i, j)
        key = min(
            abs(straight_nm) + 2 * straight_s / _SECONDS_PER_NM,
            route_nm + (segment * SEGMENT_S + into_s) / _SECONDS_PER_NM,
        )
        misses[k, 0], misses[k, 1] = straight_s, straight_nm
        misses[k, 2], misses[k, 3], misses[k, 4] = route_nm, segment, into_s
        kept = keep_best(keys, worst, kept, THREATS, key, k)
    return kept


@helper
def _describe_now(
    fleet: Array, places: Array, routes: Array, i: int, j: int, threat: Record
) -> None:
    fx, fy, other, tas_mps = routes[i].forward_x, routes[i].forward_y, places[j], fleet[j].tas_mps
    x, y = offset_to(places[i], other)
    threat.present, threat.distance_nm = 1, norm(x, y)
    threat.ahead_nm, threat.right_nm = ahead_and_right(x, y, fx, fy)
    threat.ahead_mps, threat.right_mps = ahead_and_right(
        other.forward_x * tas_mps, other.forward_y * tas_mps, fx, fy
    )
    threat.selected_cas_mps = fleet[j].selected_cas_mps
    threat.route_ahead, threat.route_right = ahead_and_right(
        routes[j].forward_x, routes[j].forward_y, fx, fy
    )
    threat.time_to_goal_s = time_to_goal_s(routes[j], tas_mps)


@helper
def _describe_gap(own: Record, other: Record, threat: Record) -> None:
    if max(own.gap_distance_nm, other.gap_distance_nm) < FAR_NM:
        apart_nm = norm(own.gap_x - other.gap_x, own.gap_y - other.gap_y)
        if apart_nm < _SAME_GAP_NM:
            along = own.gap_course_x * other.gap_course_x + own.gap_course_y * other.gap_course_y
            threat.gap_course_ahead = along
            threat.gap_lead_nm = other.gap_distance_nm - own.gap_distance_nm


@helper
def describe_threats(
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
    place, route, tas_mps = places[i], routes[i], fleet[i].tas_mps
    slowest = plan_path(place, route, tas_mps, envelope.min_tas_mps)
    fastest = plan_path(place, route, tas_mps, envelope.max_tas_mps)
    for k in range(count):
        j, miss, threat = nearest[worst[k]], misses[worst[k]], threats[k]
        _describe_now(fleet, places, routes, i, j, threat)
        _describe_gap(route, routes[j], threat)
        other, stretch = load_path(paths, j), (place.stretch + places[j].stretch) / 2
        threat.time_to_closest_s, threat.miss_right_nm, threat.miss_nm = (
            miss[0],
            miss[1],
            abs(miss[1]),
        )
        threat.meeting_miss_nm, segment, into_s = miss[2], int(miss[3]), miss[4]
        threat.meeting_time_s = segment * SEGMENT_S + into_s
        x, y, fx, fy = point_on(load_path(paths, i), segment, into_s)
        other_x, other_y, other_fx, other_fy = point_on(other, segment, into_s)
        threat.meeting_ahead_nm, threat.meeting_right_nm = ahead_and_right(
            other_x - x, other_y - y, fx, fy
        )
        threat.meeting_course_ahead = fx * other_fx + fy * other_fy
        threat.meeting_room_left_nm = free_distance(edges, edge_count, x, y, -fy, fx)
        threat.meeting_room_right_nm = free_distance(edges, edge_count, x, y, fy, -fx)
        slow_s = min(time_to_goal_s(route, envelope.min_tas_mps), threat.time_to_goal_s)
        fast_s = min(time_to_goal_s(route, envelope.max_tas_mps), threat.time_to_goal_s)
        threat.slowest_miss_nm = meeting(slowest, other, stretch, slow_s)[0]
        threat.fastest_miss_nm = meeting(fastest, other, stretch, fast_s)[0]
