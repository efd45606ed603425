"""Each world's flat map: what stays the same for a whole episode.

The map is linear in latitude and longitude, so polygon edges stay exactly straight on it. Its
east-west scale is true at the origin; `stretch` corrects it at an aircraft's latitude.
"""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.edges import set_edge
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.units import NM_PER_DEG

MAP = np.dtype(
    [
        ("origin_lat_deg", "f8"),
        ("origin_lon_deg", "f8"),
        ("shrink", "f8"),  # the cosine of the origin's latitude
        ("edge_count", "i4"),
        ("has_sector", "?"),
    ],
    align=True,
)
CORNER = np.dtype([("x", "f8"), ("y", "f8"), ("region", "i4"), ("following", "i4")], align=True)


@helper
def to_map(map_: Record, lat_deg: float, lon_deg: float) -> tuple[float, float]:
    east_deg = wrap_deg(lon_deg - map_.origin_lon_deg)
    return east_deg * map_.shrink * NM_PER_DEG, (lat_deg - map_.origin_lat_deg) * NM_PER_DEG


@helper
def _centre(plans: Array, vertices: Array, count: int) -> tuple[float, float]:
    """The middle of the box around everything in a scenario."""
    lon_deg = plans[0].lon_deg
    south, north, west, east = 90.0, -90.0, 0.0, 0.0
    for k in range(2 * len(plans) + count):
        if k < count:
            lat, lon = vertices[k].lat_deg, vertices[k].lon_deg
        else:
            plan = plans[(k - count) // 2]
            is_goal = (k - count) % 2
            lat = plan.goal_lat_deg if is_goal else plan.lat_deg
            lon = plan.goal_lon_deg if is_goal else plan.lon_deg
        south, north = min(south, lat), max(north, lat)
        west, east = min(west, wrap_deg(lon - lon_deg)), max(east, wrap_deg(lon - lon_deg))
    return (south + north) / 2, wrap_deg(lon_deg + (west + east) / 2)


@kernel
def draw_maps(
    plans: Array, vertices: Array, counts: Array, maps: Array, corners: Array, edges: Array
) -> None:
    for w in range(len(maps)):
        map_, count = maps[w], counts[w]
        map_.origin_lat_deg, map_.origin_lon_deg = _centre(plans[w], vertices[w], count)
        map_.shrink = math.cos(math.radians(map_.origin_lat_deg))
        map_.edge_count = count
        map_.has_sector = count > 0 and vertices[w, 0].region == 0
        for k in range(count):
            vertex, corner = vertices[w, k], corners[w, k]
            corner.x, corner.y = to_map(map_, vertex.lat_deg, vertex.lon_deg)
            corner.region, corner.following = vertex.region, vertex.following
        for k in range(count):
            start = corners[w, k]
            end = corners[w, start.following]
            set_edge(edges[w], k, start.x, start.y, end.x, end.y)
