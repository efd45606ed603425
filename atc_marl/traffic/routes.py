"""The shortest route from where each aircraft is now."""

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.compute.lanes import WIDTH, load, store, where
from atc_marl.geometry.edges import FAR_NM, depth_in_forbidden
from atc_marl.geometry.plane import ahead_and_right, norm
from atc_marl.geometry.sphere import direction_deg
from atc_marl.traffic.airspace import to_map
from atc_marl.traffic.route_graph import (
    COST,
    ENTRIES,
    GAP,
    NEXT,
    TO_GOAL,
    X,
    Y,
    find_least,
    leg_penalty,
)

# How many legs of a route are kept. The last one is taken to go on for the rest of its length.
LEGS = 5
ROUTE = np.dtype(
    [
        ("bearing_deg", "f8"),
        ("length_nm", "f8"),  # until the goal is captured
        ("forward_x", "f8"),
        ("forward_y", "f8"),
        ("entries", "f4"),  # into areas, that no route avoids
        ("next_turn_sine", "f4"),  # positive to the right
        ("next_turn_cosine", "f4"),
        # The next gap in which two aircraft cannot easily pass.
        ("gap_distance_nm", "f4"),
        ("gap_width_nm", "f4"),
        ("gap_x", "f4"),
        ("gap_y", "f4"),
        ("gap_course_x", "f4"),
        ("gap_course_y", "f4"),
        ("leg_count", "i4"),
        ("leg_nm", "f4", (LEGS,)),
        ("leg_x", "f4", (LEGS,)),  # unit vectors on the map
        ("leg_y", "f4", (LEGS,)),
    ],
    align=True,
)


@helper
def _first_node(
    edges: Array,
    edge_count: int,
    margin_nm: float,
    nodes: Array,
    count: int,
    table: Array,
    aim: Record,
    place: Record,
    depth: float,
    bounds: Array,
) -> tuple[int, float]:
    """Try the nodes in order of their best possible cost, until none can win."""
    x, y = place.x, place.y
    penalty_nm, entries = leg_penalty(edges, edge_count, margin_nm, depth, x, y, aim.x, aim.y)
    best, best_nm = TO_GOAL, norm(aim.x - x, aim.y - y) + penalty_nm
    if penalty_nm == 0:
        return best, entries
    for start in range(0, count, WIDTH):
        distance_nm = norm(load(nodes, (X, start)) - x, load(nodes, (Y, start)) - y)
        # The bearing of a node that is being passed swings wildly.
        is_ahead = distance_nm > 0.6 * margin_nm
        store(bounds, (start,), where(is_ahead, distance_nm + load(table, (COST, start)), FAR_NM))
    while True:
        node, bound_nm = find_least(bounds, count)
        if bound_nm >= min(best_nm, FAR_NM):
            return best, entries
        bounds[node] = FAR_NM
        to_x, to_y = np.float64(nodes[X, node]), np.float64(nodes[Y, node])
        penalty_nm, on_leg = leg_penalty(edges, edge_count, margin_nm, depth, x, y, to_x, to_y)
        if bound_nm + penalty_nm < best_nm:
            best, best_nm, entries = node, bound_nm + penalty_nm, on_leg + table[ENTRIES, node]


@helper
def _add_leg(route: Record, east_nm: float, north_nm: float) -> None:
    leg, leg_nm = route.leg_count, norm(east_nm, north_nm) + 1e-9
    if leg < LEGS:
        route.leg_nm[leg], route.leg_count = leg_nm, leg + 1
        route.leg_x[leg], route.leg_y[leg] = east_nm / leg_nm, north_nm / leg_nm


@helper
def _trace(
    nodes: Array,
    table: Array,
    aim: Record,
    place: Record,
    node: int,
    narrow_nm: float,
    route: Record,
) -> None:
    x, y, length_nm, route.leg_count = place.x, place.y, 0.0, 0
    route.gap_distance_nm = route.gap_width_nm = FAR_NM
    while True:
        to_x, to_y = (aim.x, aim.y) if node == TO_GOAL else (nodes[X, node], nodes[Y, node])
        leg_nm = norm(to_x - x, to_y - y) + 1e-9
        if route.leg_count == 0:
            east, north = (to_x - x) * place.stretch, to_y - y + 1e-9
            route.forward_x, route.forward_y = east / norm(east, north), north / norm(east, north)
            route.bearing_deg = direction_deg(east, north)
        _add_leg(route, to_x - x, to_y - y)
        length_nm += leg_nm
        if node == TO_GOAL:
            break
        if route.gap_distance_nm == FAR_NM and nodes[GAP, node] < narrow_nm:
            route.gap_distance_nm, route.gap_width_nm = length_nm, nodes[GAP, node]
            route.gap_x, route.gap_y = to_x, to_y
            route.gap_course_x, route.gap_course_y = (to_x - x) / leg_nm, (to_y - y) / leg_nm
        x, y, node = to_x, to_y, int(table[NEXT, node])
    route.length_nm = length_nm + place.onward_nm - aim.reach_nm


@helper
def _add_later_legs(
    map_: Record, plan: Record, waypoints: Array, passed: int, route: Record
) -> None:
    """Straight from waypoint to waypoint."""
    last = plan.first_waypoint + plan.waypoint_count - 1
    for k in range(
        plan.first_waypoint + passed, min(last + 1, plan.first_waypoint + passed + LEGS)
    ):
        x, y = to_map(map_, plan.goal_lat_deg, plan.goal_lon_deg)
        if k < last:
            x, y = waypoints[k + 1].x, waypoints[k + 1].y
        _add_leg(route, x - waypoints[k].x, y - waypoints[k].y)


@helper
def depth_at(map_: Record, edges: Array, place: Record) -> float:
    """How many forbidden regions of a layer hold the aircraft's position."""
    if map_.has_bands:
        return float(depth_in_forbidden(edges, map_.edge_count, place.x, place.y) + map_.has_sector)
    return float(place.areas_inside + place.outside)


@kernel
def find_routes(
    first: int,
    last: int,
    margin_nm: float,
    separation_nm: float,
    plans: Array,
    waypoints: Array,
    maps: Array,
    all_edges: Array,
    node_counts: Array,
    all_nodes: Array,
    aims: Array,
    tables: Array,
    places: Array,
    routes: Array,
) -> None:
    bounds = np.empty(all_nodes.shape[3], np.float32)
    narrow_nm = separation_nm + 2 * margin_nm
    for w in range(first, last):
        for i in range(places.shape[1]):
            place, plan, route, map_ = places[w, i], plans[w, i], routes[w, i], maps[w]
            if not place.in_step:
                continue
            layer, target = place.layer, i
            if place.waypoints_passed < plan.waypoint_count:
                target = places.shape[1] + plan.first_waypoint + place.waypoints_passed
            edges, nodes = all_edges[w, layer], all_nodes[w, layer]
            aim, table = aims[w, layer, target], tables[w, layer, target]
            node, route.entries = _first_node(
                edges, map_.edge_count, margin_nm, nodes, node_counts[w, layer], table, aim, place,
                depth_at(map_, edges, place), bounds,
            )  # fmt: skip
            _trace(nodes, table, aim, place, node, narrow_nm, route)
            _add_later_legs(map_, plan, waypoints[w], place.waypoints_passed, route)
            # A sharp corner is rounded by one short leg, and the turn is the whole of it.
            second = min(2 if route.leg_nm[1] < 0.5 * narrow_nm else 1, route.leg_count - 1)
            route.next_turn_cosine, route.next_turn_sine = ahead_and_right(
                route.leg_x[second], route.leg_y[second], route.leg_x[0], route.leg_y[0]
            )
