"""Random starts and goals inside given airspace, on a flat map in NM."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper
from atc_marl.geometry.edges import clearance, depth_in_forbidden
from atc_marl.geometry.sphere import bearing_deg, wrap_deg
from atc_marl.scenarios.seeds import uniform

PLACEMENT = np.dtype(
    [
        ("origin_lat_deg", "f8"),
        ("origin_lon_deg", "f8"),
        ("half_width_nm", "f8"),
        ("half_height_nm", "f8"),
        ("clearance_nm", "f8"),
        ("spacing_nm", "f8"),
        ("min_leg_nm", "f8"),
        ("max_leg_nm", "f8"),
        ("allow_blocked", "?"),
    ],
    align=True,
)
NM_PER_MAP_DEG = 60.0
_START_TRIES = 2000
_GOAL_TRIES = 40
# Chosen so that about 0.3% of aircraft start inside an area, as in the competition.
_TRIES_BEFORE_BLOCKING = 75


@helper
def to_latlon(placement: Record, x: float, y: float) -> tuple[float, float]:
    shrink = math.cos(math.radians(placement.origin_lat_deg))
    lon_deg = wrap_deg(placement.origin_lon_deg + x / (NM_PER_MAP_DEG * shrink))
    return placement.origin_lat_deg + y / NM_PER_MAP_DEG, lon_deg


@helper
def _is_clear(edges: Array, count: int, x: float, y: float, margin_nm: float) -> bool:
    return clearance(edges, count, x, y) >= margin_nm and depth_in_forbidden(edges, count, x, y) < 0


@helper
def _is_spaced(starts: Array, count: int, x: float, y: float, spacing_nm: float) -> bool:
    nearest = math.inf
    for k in range(count):
        nearest = min(nearest, (starts[k, 0] - x) ** 2 + (starts[k, 1] - y) ** 2)
    return nearest >= spacing_nm**2


@helper
def _place_flight(
    stream: Array,
    placement: Record,
    edges: Array,
    count: int,
    starts: Array,
    number: int,
    plan: Record,
) -> bool:
    x = uniform(stream, -placement.half_width_nm, placement.half_width_nm)
    y = uniform(stream, -placement.half_height_nm, placement.half_height_nm)
    if not _is_clear(edges, count, x, y, placement.clearance_nm):
        return False
    if not _is_spaced(starts, number, x, y, placement.spacing_nm):
        return False
    for _ in range(_GOAL_TRIES):
        east = uniform(stream, -placement.max_leg_nm, placement.max_leg_nm)
        north = uniform(stream, -placement.max_leg_nm, placement.max_leg_nm)
        if not placement.min_leg_nm**2 <= east**2 + north**2 <= placement.max_leg_nm**2:
            continue
        if _is_clear(edges, count, x + east, y + north, placement.clearance_nm):
            starts[number, 0], starts[number, 1] = x, y
            plan.lat_deg, plan.lon_deg = to_latlon(placement, x, y)
            plan.goal_lat_deg, plan.goal_lon_deg = to_latlon(placement, x + east, y + north)
            plan.heading_deg = bearing_deg(
                plan.lat_deg, plan.lon_deg, plan.goal_lat_deg, plan.goal_lon_deg
            )
            return True
    return False


@helper
def place_flights(
    stream: Array,
    placement: Record,
    edges: Array,
    sector_edges: Array,
    count: int,
    starts: Array,
    plans: Array,
) -> bool:
    """Fill `plans`, or return False if there is no room. `starts` is scratch space."""
    for number in range(len(plans)):
        for attempt in range(_START_TRIES):
            ignores_areas = placement.allow_blocked and attempt >= _TRIES_BEFORE_BLOCKING
            walls = sector_edges if ignores_areas else edges
            if _place_flight(stream, placement, walls, count, starts, number, plans[number]):
                break
        else:
            return False
    return True
