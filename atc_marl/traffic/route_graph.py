"""Each world's visibility graph, and the shortest way from its nodes to each goal and waypoint.

No leg is forbidden: entering an area or grazing a corner costs distance. A route therefore always
exists, even from inside an area or to a goal that areas enclose.
"""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.compute.lanes import WIDTH, first, full, least, load, store, where
from atc_marl.geometry.edges import (
    FAR_NM,
    clearance,
    depth_in_forbidden,
    free_distance,
    is_set,
    survey_leg,
)
from atc_marl.geometry.plane import closest_approach, norm
from atc_marl.traffic.airspace import to_map

# Rows of a world's node table.
X, Y, TOLL, GAP = range(4)
# Rows of a goal's or waypoint's table, which says for each node how the route goes on from there.
COST, NEXT, ENTRIES = range(3)
TO_GOAL = -1
AIM = np.dtype([("x", "f8"), ("y", "f8"), ("reach_nm", "f8")])

_ENTRY_COST_NM = 500.0
_COST_PER_NM_INSIDE = 8.0
_COST_PER_NM_OF_MARGIN = 30.0
# Legs between nodes keep the whole margin, so an aircraft near one may use a little of it.
_LEG_MARGIN_SHARE = 0.7
_AIM_DIRECTIONS = 16


@helper
def leg_penalty(
    edges: Array,
    count: int,
    margin_nm: float,
    depth: float,
    x: float,
    y: float,
    to_x: float,
    to_y: float,
) -> tuple[float, float]:
    """What a leg from inside `depth` regions costs beyond its length, and how many it enters."""
    entries, inside_nm, graze_nm = survey_leg(
        edges, count, x, y, to_x, to_y, _LEG_MARGIN_SHARE * margin_nm
    )
    inside_nm = max(0.0, inside_nm + depth * norm(to_x - x, to_y - y))
    cost_nm = _ENTRY_COST_NM * entries + _COST_PER_NM_INSIDE * inside_nm
    return cost_nm + _COST_PER_NM_OF_MARGIN * graze_nm, entries


@helper
def _signed_clearance(map_: Record, edges: Array, x: float, y: float) -> float:
    distance_nm = clearance(edges, map_.edge_count, x, y)
    is_free = depth_in_forbidden(edges, map_.edge_count, x, y) + map_.has_sector == 0
    return distance_nm if is_free else -distance_nm


@helper
def _gap_nm(
    map_: Record, corners: Array, edges: Array, corner: Record, dx: float, dy: float
) -> float:
    """The distance from a corner to the nearest other region on the side of (dx, dy)."""
    nearest = FAR_NM
    for k in range(map_.edge_count):
        a, b = corners[k], corners[corners[k].following]
        x, y, span_x, span_y = a.x - corner.x, a.y - corner.y, b.x - a.x, b.y - a.y
        share, squared = closest_approach(x, y, span_x, span_y, 0.0, 1.0)
        is_on_that_side = (x + share * span_x) * dx + (y + share * span_y) * dy > 0
        if a.region != corner.region and is_on_that_side and is_set(edges, k):
            nearest = min(nearest, squared)
    return math.sqrt(nearest)


@helper
def _add_node(
    map_: Record,
    corners: Array,
    edges: Array,
    margin_nm: float,
    corner: Record,
    dx: float,
    dy: float,
    nodes: Array,
    count: int,
) -> int:
    """Add a node at (dx, dy) margins from a corner, or mid-way across a gap that is narrower."""
    x, y = corner.x + 0.01 * margin_nm * dx, corner.y + 0.01 * margin_nm * dy
    offset_nm = min(margin_nm, 0.5 * free_distance(edges, map_.edge_count, x, y, dx, dy))
    x, y = corner.x + offset_nm * dx, corner.y + offset_nm * dy
    room_nm = _signed_clearance(map_, edges, x, y)
    if room_nm < 0.2 * margin_nm:
        return count
    nodes[X, count], nodes[Y, count] = x, y
    nodes[TOLL, count] = _COST_PER_NM_OF_MARGIN * max(0.0, 0.95 * margin_nm - room_nm)
    nodes[GAP, count] = _gap_nm(map_, corners, edges, corner, dx, dy)
    return count + 1


@helper
def _place_nodes(map_: Record, corners: Array, edges: Array, margin_nm: float, nodes: Array) -> int:
    count = 0
    for k in range(map_.edge_count):
        before = corners[k]
        corner = corners[before.following]
        after = corners[corner.following]
        in_nm = norm(corner.x - before.x, corner.y - before.y)
        out_nm = norm(after.x - corner.x, after.y - corner.y)
        in_x, in_y = (corner.x - before.x) / in_nm, (corner.y - before.y) / in_nm
        out_x, out_y = (after.x - corner.x) / out_nm, (after.y - corner.y) / out_nm
        left_turn = math.atan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y)
        if left_turn <= 0 or not is_set(edges, k):
            continue
        # One mitre would stand far off a sharp corner, so that gets two.
        pieces = 2 if left_turn > math.pi / 2 else 1
        half = left_turn / (2 * pieces)
        for piece in range(pieces):
            sine, cosine = math.sin((2 * piece + 1) * half), math.cos((2 * piece + 1) * half)
            dx = (in_y * cosine + in_x * sine) / math.cos(half)
            dy = (in_y * sine - in_x * cosine) / math.cos(half)
            count = _add_node(map_, corners, edges, margin_nm, corner, dx, dy, nodes, count)
    return count


@helper
def _choose_aim(
    map_: Record,
    edges: Array,
    goal_x: float,
    goal_y: float,
    margin_nm: float,
    radius_nm: float,
    aim: Record,
) -> None:
    """Aim at the goal, or at the clearest point that captures it if an area is in the way."""
    aim.x, aim.y, aim.reach_nm = goal_x, goal_y, radius_nm
    best_nm = _signed_clearance(map_, edges, goal_x, goal_y)
    for k in range(_AIM_DIRECTIONS if best_nm < margin_nm else 0):
        angle = k * math.tau / _AIM_DIRECTIONS
        x = goal_x + 0.85 * radius_nm * math.sin(angle)
        y = goal_y + 0.85 * radius_nm * math.cos(angle)
        room_nm = _signed_clearance(map_, edges, x, y)
        if room_nm > best_nm:
            best_nm, aim.x, aim.y, aim.reach_nm = room_nm, x, y, 0.15 * radius_nm


@helper
def find_least(values: Array, count: int) -> tuple[int, float]:
    """The place and value of the smallest of `count` values, whose padding must be FAR_NM."""
    lowest = full(FAR_NM)
    for start in range(0, count, WIDTH):
        lowest = min(lowest, load(values, (start,)))
    value = least(lowest)
    for start in range(0, count, WIDTH):
        found = first(load(values, (start,)) <= value)
        if found < WIDTH:
            return start + found, value
    return 0, FAR_NM


@helper
def _spread_costs(legs: Array, nodes: Array, count: int, table: Array, pending: Array) -> None:
    """Dijkstra's algorithm, outwards from the goal."""
    for start in range(0, count, WIDTH):
        store(pending, (start,), load(table, (COST, start)))
    for _ in range(count):
        node, cost_nm = find_least(pending, count)
        pending[node] = FAR_NM
        for start in range(0, count, WIDTH):
            known = load(table, (COST, start))
            through = cost_nm + load(legs, (0, node, start)) + load(nodes, (TOLL, start))
            better = through < known
            entries = table[ENTRIES, node] + load(legs, (1, node, start))
            store(table, (COST, start), min(through, known))
            store(table, (NEXT, start), where(better, node, load(table, (NEXT, start))))
            store(table, (ENTRIES, start), where(better, entries, load(table, (ENTRIES, start))))
            store(pending, (start,), where(better, through, load(pending, (start,))))


@helper
def _join_nodes(
    edges: Array, edge_count: int, margin_nm: float, nodes: Array, count: int, legs: Array
) -> None:
    for a in range(count):
        x, y = np.float64(nodes[X, a]), np.float64(nodes[Y, a])
        for b in range(a, -(-count // WIDTH) * WIDTH):
            legs[0, a, b], legs[1, a, b] = FAR_NM, 0
        for b in range(a):
            to_x, to_y = np.float64(nodes[X, b]), np.float64(nodes[Y, b])
            penalty_nm, entries = leg_penalty(edges, edge_count, margin_nm, 0.0, x, y, to_x, to_y)
            legs[0, a, b] = legs[0, b, a] = norm(to_x - x, to_y - y) + penalty_nm
            legs[1, a, b] = legs[1, b, a] = entries


@helper
def _join_aim(
    edges: Array,
    edge_count: int,
    margin_nm: float,
    nodes: Array,
    count: int,
    aim: Record,
    table: Array,
) -> None:
    for a in range(count):
        x, y = np.float64(nodes[X, a]), np.float64(nodes[Y, a])
        penalty_nm, table[ENTRIES, a] = leg_penalty(
            edges, edge_count, margin_nm, 0.0, x, y, aim.x, aim.y
        )
        table[COST, a] = norm(aim.x - x, aim.y - y) + penalty_nm + nodes[TOLL, a]
        table[NEXT, a] = TO_GOAL
    for a in range(count, -(-count // WIDTH) * WIDTH):
        table[COST, a] = FAR_NM


@kernel
def place_nodes(
    margin_nm: float, maps: Array, corners: Array, edges: Array, counts: Array, nodes: Array
) -> None:
    for w, k in np.ndindex(counts.shape):
        counts[w, k] = _place_nodes(maps[w], corners[w], edges[w, k], margin_nm, nodes[w, k])


@kernel
def build_graphs(
    first_world: int,
    last_world: int,
    margin_nm: float,
    goal_radius_nm: float,
    plans: Array,
    waypoints: Array,
    maps: Array,
    all_edges: Array,
    node_counts: Array,
    all_nodes: Array,
    aims: Array,
    tables: Array,
) -> None:
    """One graph for each world and layer. Its aims are the goals, and then the waypoints."""
    capacity, goals = tables.shape[4], plans.shape[1]
    legs, pending = np.empty((2, capacity, capacity), np.float32), np.empty(capacity, np.float32)
    for w in range(first_world, last_world):
        for layer in range(all_nodes.shape[1]):
            map_, edges, nodes = maps[w], all_edges[w, layer], all_nodes[w, layer]
            count = node_counts[w, layer]
            _join_nodes(edges, map_.edge_count, margin_nm, nodes, count, legs)
            for k in range(aims.shape[2]):
                aim, table = aims[w, layer, k], tables[w, layer, k]
                if k < goals:
                    x, y = to_map(map_, plans[w, k].goal_lat_deg, plans[w, k].goal_lon_deg)
                    _choose_aim(map_, edges, x, y, margin_nm, goal_radius_nm, aim)
                else:
                    waypoint = waypoints[w, k - goals]
                    aim.x, aim.y, aim.reach_nm = waypoint.x, waypoint.y, goal_radius_nm
                _join_aim(edges, map_.edge_count, margin_nm, nodes, count, aim, table)
                _spread_costs(legs, nodes, count, table, pending)
