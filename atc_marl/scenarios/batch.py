"""Many scenarios as padded arrays, which is how generators make them and the engine reads them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from atc_marl.compute import Array
from atc_marl.scenarios.model import Aircraft, Airspace, Area, Scenario, polygon

PLAN = np.dtype(
    [
        ("lat_deg", "f8"),
        ("lon_deg", "f8"),
        ("goal_lat_deg", "f8"),
        ("goal_lon_deg", "f8"),
        ("heading_deg", "f8"),
        ("cas_mps", "f8"),
        ("altitude_m", "f8"),
        ("wind_from_deg", "f8"),
        ("wind_mps", "f8"),
        ("type_number", "i4"),  # a place in the source's `types`
        ("entry_s", "i4"),
        ("first_waypoint", "i4"),
        ("waypoint_count", "i4"),
        ("cooperative", "?"),  # is an agent
        ("present", "?"),
    ],
    align=True,
)
# Rings run with forbidden airspace on their left. Region 0 is the sector; the areas follow.
VERTEX = np.dtype(
    [
        *((name, "f8") for name in ("lat_deg", "lon_deg", "floor_m", "ceiling_m")),
        ("region", "i4"),
        ("following", "i4"),
    ],
    align=True,
)
# A source writes the position. The rest is filled in with the world's map.
WAYPOINT = np.dtype(
    [(name, "f8") for name in ("lat_deg", "lon_deg", "x", "y", "onward_nm", "lead_radii")]
)


class ScenarioBatch(NamedTuple):
    plans: Array  # PLAN [worlds, aircraft]
    vertices: Array  # VERTEX [worlds, vertices]
    vertex_counts: Array  # [worlds]
    waypoints: Array  # WAYPOINT [worlds, waypoints]

    @classmethod
    def empty(cls, worlds: int, aircraft: int, vertices: int, waypoints: int) -> "ScenarioBatch":
        return cls(
            np.zeros((worlds, aircraft), PLAN),
            np.zeros((worlds, vertices), VERTEX),
            np.zeros(worlds, np.int64),
            np.zeros((worlds, waypoints), WAYPOINT),
        )


def pack_flights(
    aircraft: Sequence[Aircraft], types: tuple[str, ...], wind: tuple[float, float] = (0, 0)
) -> tuple[Array, Array]:
    """Plans and waypoints, without padding."""
    plans: list[tuple[float, ...]] = []
    points: list[tuple[float, ...]] = []
    for craft in aircraft:
        start = (craft.heading_deg, craft.cas_mps, craft.altitude_m, *wind, types.index(craft.type))
        route = (craft.entry_time_s, len(points), len(craft.waypoints_latlon))
        plans.append(
            (*craft.start_latlon, *craft.goal_latlon, *start, *route, craft.cooperative, 1)
        )
        points += [(*point, 0, 0, 0, 0) for point in craft.waypoints_latlon]
    return np.array(plans, PLAN), np.array(points, WAYPOINT)


def pack(scenario: Scenario, types: tuple[str, ...]) -> tuple[Array, Array, Array]:
    wind = (scenario.wind_from_deg, scenario.wind_mps)
    plans, waypoints = pack_flights(scenario.aircraft, types, wind)
    return plans, pack_airspace(scenario), waypoints


def pack_airspace(airspace: Airspace) -> Array:
    vertices: list[tuple[float, ...]] = []
    for region, rings in airspace.outlines().items():
        shape = shapely.remove_repeated_points(polygon(*rings))
        band_m = airspace.areas[region - 1].band_m if region else (0, math.inf)
        for ring in shapely.get_rings(shapely.orient_polygons(shape, exterior_cw=region == 0)):
            points, start = shapely.get_coordinates(ring)[:-1].tolist(), len(vertices)
            vertices += [
                (lat, lon, *band_m, region, start + (k + 1) % len(points))
                for k, (lon, lat) in enumerate(points)
            ]
    return np.array(vertices, VERTEX)


def unpack_airspace(vertices: Array) -> Airspace:
    """For generated polygons, which have no holes."""
    areas: dict[int, dict[str, Any]] = {}
    for lat, lon, floor_m, ceiling_m, region, _ in vertices.tolist():
        band = {"floor_m": floor_m, "ceiling_m": ceiling_m if ceiling_m < math.inf else None}
        areas.setdefault(region, band | {"vertices_latlon": []})["vertices_latlon"].append(
            (lat, lon)
        )
    return Airspace(
        sector_latlon=areas.pop(0, {}).get("vertices_latlon"),
        areas=tuple(Area(**fields) for fields in areas.values()),
    )


def unpack_traffic(
    plans: Array, waypoints: Array, types: tuple[str, ...], callsigns: Sequence[str] = ()
) -> dict[str, Any]:
    """The fields that a `Scenario` adds to its airspace."""
    points = waypoints[["lat_deg", "lon_deg"]].tolist()
    aircraft = tuple(
        Aircraft(
            callsign=callsigns[number] if callsigns else f"AC{number:02d}",
            type=types[plan["type_number"]],
            start_latlon=(plan["lat_deg"], plan["lon_deg"]),
            goal_latlon=(plan["goal_lat_deg"], plan["goal_lon_deg"]),
            heading_deg=plan["heading_deg"],
            cas_mps=plan["cas_mps"],
            altitude_m=plan["altitude_m"],
            waypoints_latlon=points[plan["first_waypoint"] :][: plan["waypoint_count"]],
            entry_time_s=int(plan["entry_s"]),
            cooperative=bool(plan["cooperative"]),
        )
        for number, plan in enumerate(plans[plans["present"]])
    )
    wind = {name: float(plans[0][name]) for name in ("wind_from_deg", "wind_mps")}
    return {"aircraft": aircraft, **wind}
