"""Each world's flat map: what stays the same for a whole episode.

The map is linear in latitude and longitude, so polygon edges stay exactly straight on it. Its
east-west scale is true at the origin; `stretch` corrects it at an aircraft's latitude.

Where areas have floors or ceilings, the edges that routes avoid are kept for each of a few layers
of altitude. Scores do not use the layers.
"""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.edges import set_edge
from atc_marl.geometry.plane import norm
from atc_marl.geometry.sphere import offset_nm, wrap_deg
from atc_marl.scenarios.sources import ScenarioSource
from atc_marl.traffic.rules import Rules
from atc_marl.units import NM_PER_DEG

MAP = np.dtype(
    [
        ("origin_lat_deg", "f8"),
        ("origin_lon_deg", "f8"),
        ("shrink", "f8"),  # the cosine of the origin's latitude
        ("edge_count", "i4"),
        ("has_sector", "?"),
        ("has_bands", "?"),  # some area has a floor or a ceiling
    ],
    align=True,
)
CORNER = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "floor_m", "ceiling_m")),
        ("region", "i4"),
        ("following", "i4"),
    ],
    align=True,
)
_MOST_LAYERS = 16


def layers_for(source: ScenarioSource, rules: Rules) -> Array:
    """[layer, (lowest, highest)] altitudes: around each level, or at each starting altitude."""
    if not source.has_bands:
        return np.array([(0, np.inf)])
    bands_m = np.repeat(np.unique(source.altitudes_m)[:, None], 2, axis=1)
    if rules.max_altitude_m is not None:
        limits_m = (
            min(rules.min_altitude_m, bands_m[0, 0]),
            max(rules.max_altitude_m, bands_m[-1, 0]),
        )
        levels_m = np.arange(limits_m[0], limits_m[1] + rules.level_m / 2, rules.level_m)
        bands_m = np.add.outer(levels_m, (-rules.level_m / 2, rules.level_m / 2)).clip(*limits_m)
    groups = np.array_split(bands_m, min(len(bands_m), _MOST_LAYERS))
    return np.array([(group.min(), group.max()) for group in groups])


@helper
def layer_at(layers_m: Array, altitude_m: float) -> int:
    """The nearest layer."""
    layer = 0
    while (
        layer + 1 < len(layers_m) and 2 * altitude_m > layers_m[layer, 1] + layers_m[layer + 1, 0]
    ):
        layer += 1
    return layer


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


@helper
def _measure_legs(map_: Record, plan: Record, waypoints: Array) -> None:
    lat_deg, lon_deg, onward_nm = plan.goal_lat_deg, plan.goal_lon_deg, 0.0
    for k in range(plan.first_waypoint + plan.waypoint_count - 1, plan.first_waypoint - 1, -1):
        here, before = waypoints[k], waypoints[max(k - 1, 0)]
        start = (before.lat_deg, before.lon_deg)
        if k == plan.first_waypoint:
            start = (plan.lat_deg, plan.lon_deg)
        in_x, in_y = offset_nm(start[0], start[1], here.lat_deg, here.lon_deg)
        out_x, out_y = offset_nm(here.lat_deg, here.lon_deg, lat_deg, lon_deg)
        turn_rad = math.atan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y)
        onward_nm += norm(out_x, out_y)
        here.x, here.y = to_map(map_, here.lat_deg, here.lon_deg)
        here.onward_nm, here.lead_radii = onward_nm, min(abs(math.tan(turn_rad / 2)), 1.0)
        lat_deg, lon_deg = here.lat_deg, here.lon_deg


@kernel
def draw_maps(
    layers_m: Array,
    plans: Array,
    vertices: Array,
    counts: Array,
    waypoints: Array,
    maps: Array,
    corners: Array,
    edges: Array,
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
            corner.floor_m = vertex.floor_m if vertex.floor_m > 0 else -np.inf
            corner.ceiling_m = vertex.ceiling_m
            map_.has_bands |= vertex.floor_m > 0 or vertex.ceiling_m < np.inf
        for k in range(count):
            start = corners[w, k]
            end = corners[w, start.following]
            for layer in range(len(layers_m)):
                if start.floor_m <= layers_m[layer, 1] and layers_m[layer, 0] <= start.ceiling_m:
                    set_edge(edges[w, layer], k, start.x, start.y, end.x, end.y)
        for plan in plans[w]:
            _measure_legs(map_, plan, waypoints[w])
