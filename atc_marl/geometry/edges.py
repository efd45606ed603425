"""Distances and rays against the edges of a world's sector and areas.

An edge table is float32 [6, edges]: x and y of the start, the span and the end of each edge, in NM,
with forbidden airspace on its left. Ends are stored so that two edges agree exactly on the vertex
they share. The padding is far away and has no length.
"""

import math
from typing import Any

import numpy as np

from atc_marl.compute import Array, helper
from atc_marl.compute.lanes import WIDTH, Lanes, bits, full, least, load, padded, total, where
from atc_marl.geometry.plane import ahead_and_right, closest_approach, norm

FAR_NM = 1e5


def empty_edges(*shape: int) -> Array:
    """Tables for as many edges as the last number says."""
    edges = np.zeros((*shape[:-1], 6, padded(shape[-1])), np.float32)
    edges[..., :2, :] = edges[..., 4:, :] = FAR_NM
    return edges


@helper
def is_set(edges: Array, number: int) -> bool:
    return bool(edges[0, number] < FAR_NM)


@helper
def set_edge(edges: Array, number: int, ax: float, ay: float, bx: float, by: float) -> None:
    edges[0, number], edges[1, number] = ax, ay
    edges[2, number], edges[3, number] = bx - ax, by - ay
    edges[4, number], edges[5, number] = bx, by


@helper
def _edges_from(edges: Array, start: int, x: float, y: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        load(edges, (0, start)) - x,
        load(edges, (1, start)) - y,
        load(edges, (2, start)),
        load(edges, (3, start)),
    )


@helper
def clearance(edges: Array, count: int, x: float, y: float) -> float:
    """The distance to the nearest edge."""
    squared = full(FAR_NM * FAR_NM)
    for start in range(0, count, WIDTH):
        ax, ay, span_x, span_y = _edges_from(edges, start, x, y)
        squared = min(squared, closest_approach(ax, ay, span_x, span_y, 0.0, 1.0)[1])
    return math.sqrt(least(squared))


@helper
def depth_in_forbidden(edges: Array, count: int, x: float, y: float) -> float:
    """How many more forbidden regions hold (x, y) than hold a point far away.

    In a sector, whose outside is forbidden, free airspace has -1; without one it has 0.
    """
    winding = full(0.0)
    for start in range(0, count, WIDTH):
        ax, ay, span_x, span_y = _edges_from(edges, start, x, y)
        by, turn = load(edges, (5, start)) - y, ax * span_y - ay * span_x
        winding += where((ay <= 0.0) & (by > 0.0) & (turn > 0.0), 1.0, 0.0)
        winding -= where((ay > 0.0) & (by <= 0.0) & (turn < 0.0), 1.0, 0.0)
    return float(total(winding))


@helper
def _entry_distance(ax: Any, ay: Any, span_x: Any, span_y: Any, dx: Any, dy: Any) -> Lanes:
    facing = dy * span_x - dx * span_y
    along_edge = dx * ay - dy * ax
    along_ray = ay * span_x - ax * span_y
    enters = (along_edge >= 0.0) & (along_edge < facing) & (along_ray >= 0.0)
    return where(enters, along_ray / facing, FAR_NM)


@helper
def free_distance(edges: Array, count: int, x: float, y: float, dx: float, dy: float) -> float:
    """How many times (dx, dy) fits before the ray enters forbidden airspace."""
    free = full(FAR_NM)
    for start in range(0, count, WIDTH):
        ax, ay, span_x, span_y = _edges_from(edges, start, x, y)
        free = min(free, _entry_distance(ax, ay, span_x, span_y, dx, dy))
    return float(least(free))


@helper
def free_distances(
    edges: Array, nearby: Array, count: int, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes
) -> Lanes:
    """`free_distance` for sixteen rays, against the first `count` edges listed in `nearby`."""
    free = full(FAR_NM)
    for k in range(count):
        e = nearby[k]
        ax, ay = edges[0, e] - x, edges[1, e] - y
        free = min(free, _entry_distance(ax, ay, edges[2, e], edges[3, e], dx, dy))
    return free


@helper
def list_nearby(edges: Array, count: int, x: float, y: float, radius: float, nearby: Array) -> int:
    """Write the numbers of the edges within `radius` into `nearby`, and return how many."""
    found = 0
    for start in range(0, count, WIDTH):
        ax, ay, span_x, span_y = _edges_from(edges, start, x, y)
        squared = closest_approach(ax, ay, span_x, span_y, 0.0, 1.0)[1]
        near = bits(squared < radius * radius)
        for k in range(WIDTH):
            nearby[found] = start + k
            found += (near >> k) & 1
    return found


@helper
def survey_leg(
    edges: Array, count: int, x: float, y: float, to_x: float, to_y: float, margin: float
) -> tuple[float, float, float]:
    """What a straight leg runs into.

    Returns its entries into forbidden airspace, the length that those entries and its exits add
    to the length flown there, and by how much it passes corners inside the margin.
    """
    length = norm(to_x - x, to_y - y) + 1e-9
    dx, dy = (to_x - x) / length, (to_y - y) / length
    entries, depth, graze = full(0.0), full(0.0), full(0.0)
    for start in range(0, count, WIDTH):
        ax, ay, _, _ = _edges_from(edges, start, x, y)
        ahead, right = ahead_and_right(ax, ay, dx, dy)
        bx, by = load(edges, (4, start)) - x, load(edges, (5, start)) - y
        end_ahead, end_right = ahead_and_right(bx, by, dx, dy)
        crossing = ahead - right * (end_ahead - ahead) / (end_right - right)
        on_leg = (crossing >= 0.0) & (crossing <= length)
        entering = on_leg & (right <= 0.0) & (end_right > 0.0)
        leaving = on_leg & (right > 0.0) & (end_right <= 0.0)
        entries += where(entering, 1.0, 0.0)
        depth += where(entering, length - crossing, where(leaving, crossing - length, 0.0))
        # The margin tapers at both ends, so that a leg may start or end beside a corner.
        wanted = min(margin, 0.5 * min(ahead, length - ahead))
        graze = max(graze, wanted - abs(right))
    return total(entries), total(depth), -least(-graze)
