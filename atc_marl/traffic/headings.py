"""What would follow from turning onto each of sixteen headings, and the room along the route."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper
from atc_marl.compute.lanes import (
    WIDTH,
    Lanes,
    first,
    full,
    lane_numbers,
    least,
    load,
    store,
    where,
)
from atc_marl.geometry.edges import FAR_NM, free_distances, list_nearby
from atc_marl.geometry.plane import closest_approach, norm
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.traffic.neighbours import offset_to, velocity
from atc_marl.traffic.paths import Horizon, along_route, time_to_goal_s
from atc_marl.units import M_PER_NM

# From the bearing of the route, positive to the right.
HEADING_OFFSETS_DEG = np.array(
    [0, 6, -6, 13, -13, 22, -22, 35, -35, 55, -55, 85, -85, 120, -120, 180], np.float32
)
# Rows of an aircraft's outlook, each of sixteen values.
FREE_NM, STRAIGHT_MISS_NM, ROUTE_MISS_NM, CONFLICT_TIME_S, ROOM_NM = range(5)
OUTLOOK_ROWS = 5

_CHORDS = WIDTH // 2
_CHORD_RAD = math.pi / _CHORDS
_SIDE = np.repeat([-1.0, 1.0], _CHORDS)
_STEP = np.tile(np.arange(_CHORDS), 2)
_OFFSET_RAD = np.radians(HEADING_OFFSETS_DEG)
_OFFSET, _OFFSET_COS, _OFFSET_SIN, _SIDES, _STEPS, _START_COS, _START_SIN, _MID_COS, _MID_SIN = (
    range(9)
)
TABLE = np.array(
    [
        *(_OFFSET_RAD, np.cos(_OFFSET_RAD), np.sin(_OFFSET_RAD), _SIDE, _STEP),
        *(f(_SIDE * (_STEP + at) * _CHORD_RAD) for at in (0, 0.5) for f in (np.cos, np.sin)),
    ],
    np.float32,
)
_ROOM_SPACING_NM = 3.0
_ROUTE_SEGMENTS = 8
# Misses along routes are told apart up to this.
_WIDEST_MISS_NM = 10.0

# The radius; then per heading, the angle turned, where the turn ends, and the new direction.
Turns = tuple[float, Lanes, Lanes, Lanes, Lanes, Lanes]


@helper
def _turned(table: Array, cosines: int, x: float, y: float) -> tuple[Lanes, Lanes]:
    cos, sin = load(table, (cosines, 0)), load(table, (cosines + 1, 0))
    return x * cos + y * sin, y * cos - x * sin


@helper
def _turn_end(place: Record, signed_radius: Lanes, dx: Lanes, dy: Lanes) -> tuple[Lanes, Lanes]:
    return signed_radius * (place.forward_y - dy), signed_radius * (dx - place.forward_x)


@helper
def plan_turns(table: Array, place: Record, route: Record, turn_mps2: float) -> Turns:
    radius_nm = place.speed_mps**2 / (turn_mps2 * M_PER_NM)
    angle = load(table, (_OFFSET, 0)) + math.radians(wrap_deg(route.bearing_deg - place.track_deg))
    angle += where(angle > math.pi, -math.tau, where(angle < -math.pi, math.tau, 0.0))
    dx, dy = _turned(table, _OFFSET_COS, route.forward_x, route.forward_y)
    x, y = _turn_end(place, where(angle < 0.0, -radius_nm, radius_nm), dx, dy)
    return radius_nm, angle, x, y, dx, dy


@helper
def _free_turns_nm(
    table: Array, edges: Array, nearby: Array, count: int, place: Record, radius_nm: float
) -> tuple[float, float]:
    """How far the aircraft can keep turning left, and right, along eight chords each way."""
    side, shrink = load(table, (_SIDES, 0)), 1 / place.stretch
    start_dx, start_dy = _turned(table, _START_COS, place.forward_x, place.forward_y)
    x, y = _turn_end(place, side * radius_nm, start_dx, start_dy)
    dx, dy = _turned(table, _MID_COS, place.forward_x, place.forward_y)
    free = free_distances(edges, nearby, count, place.x + x * shrink, place.y + y, dx * shrink, dy)
    chord_nm = radius_nm * _CHORD_RAD
    flown = where(free < chord_nm, free + chord_nm * load(table, (_STEPS, 0)), FAR_NM)
    return least(where(side < 0.0, flown, FAR_NM)), least(where(side > 0.0, flown, FAR_NM))


@helper
def look_at_airspace(
    horizon: Horizon,
    table: Array,
    edges: Array,
    edge_count: int,
    nearby: Array,
    place: Record,
    route: Record,
    turns: Turns,
    outlook: Array,
) -> None:
    radius_nm, angle, x, y, dx, dy = turns
    sight_nm, shrink = horizon.edges_nm, 1 / place.stretch
    count = list_nearby(edges, edge_count, place.x, place.y, sight_nm, nearby)
    arc_nm = abs(angle) * radius_nm
    free = free_distances(edges, nearby, count, place.x + x * shrink, place.y + y, dx * shrink, dy)
    free += arc_nm
    if place.clearance_nm < 2 * radius_nm:
        left_nm, right_nm = _free_turns_nm(table, edges, nearby, count, place, radius_nm)
        turning_nm = where(angle < 0.0, left_nm, right_nm)
        free = where(turning_nm < arc_nm, turning_nm, free)
    store(outlook, (FREE_NM, 0), min(free, sight_nm))

    distance_nm = (load(table, (_STEPS, 0)) + 1.0) * (_ROOM_SPACING_NM * horizon.scale)
    x, y = along_route(place, route, distance_nm)
    back_x, back_y = along_route(place, route, distance_nm - horizon.scale)
    side = load(table, (_SIDES, 0)) / (norm(x - back_x, y - back_y) + 1e-6)
    room = free_distances(edges, nearby, count, x, y, side * (y - back_y), side * (back_x - x))
    room = where(distance_nm < route.length_nm, min(room, sight_nm), sight_nm)
    store(outlook, (ROOM_NM, 0), room)


@helper
def _position(
    time_s: float, turn_s: Lanes, chord: tuple[Lanes, ...], line: tuple[Lanes, ...]
) -> tuple[Lanes, Lanes]:
    (chord_vx, chord_vy), (x, y, vx, vy), is_turning = chord, line, turn_s > time_s
    return (
        where(is_turning, chord_vx * time_s, x + vx * time_s),
        where(is_turning, chord_vy * time_s, y + vy * time_s),
    )


@helper
def look_at_traffic(
    horizon: Horizon,
    separation_nm: float,
    places: Array,
    routes: Array,
    paths: Array,
    i: int,
    nearest: Array,
    count: int,
    turns: Turns,
    outlook: Array,
) -> None:
    radius_nm, angle, end_x, end_y, dx, dy = turns
    place, speed = places[i], max(places[i].speed_mps, 1.0) / M_PER_NM
    segment_s = horizon.segment_s
    # A turn is taken as its chord, and the rest as a line from where it would have been at 0 s.
    turn_s = abs(angle) * (radius_nm / speed) + 1e-3
    chord_vx, chord_vy, vx, vy = end_x / turn_s, end_y / turn_s, dx * speed, dy * speed
    from_x, from_y = end_x - vx * turn_s, end_y - vy * turn_s
    horizon_s = min(horizon.straight_s, time_to_goal_s(routes[i], place.speed_mps) + segment_s)
    alarm = (1.1 * separation_nm) ** 2
    chord, line = (chord_vx, chord_vy), (from_x, from_y, vx, vy)
    widest_nm = _WIDEST_MISS_NM * horizon.scale
    reach_nm = (lane_numbers() + 1.0) * (speed * segment_s) + widest_nm
    straight, on_route = full(FAR_NM), full(widest_nm**2)
    conflict_s = full(horizon.straight_s)
    for k in range(count):
        j = nearest[k]
        x, y = offset_to(place, places[j])
        other_vx, other_vy = velocity(places[j])
        end_s = min(horizon_s, time_to_goal_s(routes[j], places[j].speed_mps) + segment_s)
        turned_s = min(turn_s, end_s)
        early_s, early = closest_approach(
            x, y, other_vx - chord_vx, other_vy - chord_vy, 0.0, turned_s
        )
        late_s, late = closest_approach(
            x - from_x, y - from_y, other_vx - vx, other_vy - vy, turned_s, end_s
        )
        late = where(turn_s < end_s, late, FAR_NM)
        straight = min(straight, min(early, late))
        conflict_s = min(conflict_s, where(early < alarm, early_s, FAR_NM))
        conflict_s = min(conflict_s, where(late < alarm, late_s, FAR_NM))

        # Skip the segments in which the other is further off than this aircraft can get.
        apart_nm = norm(
            (load(paths, (j, 0, 0)) - place.x) * place.stretch, load(paths, (j, 1, 0)) - place.y
        )
        step_nm = max(1.0, place.stretch) * segment_s * places[j].speed_mps / M_PER_NM
        start = first(apart_nm < reach_nm + step_nm)
        own_x, own_y = _position(start * segment_s, turn_s, chord, line)
        for segment in range(start, min(_ROUTE_SEGMENTS, int(end_s / segment_s))):
            next_x, next_y = _position((segment + 1) * segment_s, turn_s, chord, line)
            _, squared = closest_approach(
                (paths[j, 0, segment] - place.x) * place.stretch - own_x,
                paths[j, 1, segment] - place.y - own_y,
                paths[j, 2, segment] * (place.stretch * segment_s) - (next_x - own_x),
                paths[j, 3, segment] * segment_s - (next_y - own_y),
                0.0,
                1.0,
            )
            on_route, own_x, own_y = min(on_route, squared), next_x, next_y
    store(outlook, (STRAIGHT_MISS_NM, 0), math.sqrt(straight))
    store(outlook, (ROUTE_MISS_NM, 0), math.sqrt(on_route))
    store(outlook, (CONFLICT_TIME_S, 0), conflict_s)
