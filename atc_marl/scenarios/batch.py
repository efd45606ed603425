"""Many scenarios as padded arrays, which is how generators make them and the engine reads them."""

from typing import NamedTuple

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
        ("type_number", "i4"),  # a place in the source's `types`
        ("present", "?"),
    ],
    align=True,
)
# Rings run with forbidden airspace on their left. Region 0 is the sector; the areas follow.
VERTEX = np.dtype(
    [("lat_deg", "f8"), ("lon_deg", "f8"), ("region", "i4"), ("following", "i4")], align=True
)


class ScenarioBatch(NamedTuple):
    plans: Array  # PLAN [worlds, aircraft]
    vertices: Array  # VERTEX [worlds, vertices]
    vertex_counts: Array  # [worlds]

    @classmethod
    def empty(cls, worlds: int, aircraft: int, vertices: int) -> "ScenarioBatch":
        return cls(
            np.zeros((worlds, aircraft), PLAN),
            np.zeros((worlds, vertices), VERTEX),
            np.zeros(worlds, np.int64),
        )


def pack(scenario: Scenario, types: tuple[str, ...]) -> tuple[Array, Array]:
    """One scenario's plans and vertices, without padding."""
    plans = [
        (
            *craft.start_latlon,
            *craft.goal_latlon,
            craft.heading_deg,
            craft.cas_mps,
            craft.altitude_m,
            types.index(craft.type),
            True,
        )
        for craft in scenario.aircraft
    ]
    return np.array(plans, PLAN), pack_airspace(scenario)


def pack_airspace(airspace: Airspace) -> Array:
    vertices: list[tuple[float, float, int, int]] = []
    for region, rings in airspace.outlines().items():
        shape = shapely.remove_repeated_points(polygon(*rings))
        for ring in shapely.get_rings(shapely.orient_polygons(shape, exterior_cw=region == 0)):
            points, start = shapely.get_coordinates(ring)[:-1].tolist(), len(vertices)
            vertices += [
                (lat, lon, region, start + (k + 1) % len(points))
                for k, (lon, lat) in enumerate(points)
            ]
    return np.array(vertices, VERTEX)


def unpack_airspace(vertices: Array) -> Airspace:
    """For generated polygons, which have no holes."""
    rings: dict[int, list[tuple[float, float]]] = {}
    for lat, lon, region, _ in vertices.tolist():
        rings.setdefault(region, []).append((lat, lon))
    sector = rings.pop(0, None)
    return Airspace(
        sector_latlon=tuple(sector) if sector else None,
        areas=tuple(Area(vertices_latlon=tuple(ring)) for ring in rings.values()),
    )


def unpack_aircraft(plans: Array, types: tuple[str, ...]) -> tuple[Aircraft, ...]:
    return tuple(
        Aircraft(
            callsign=f"AC{number:02d}",
            type=types[plan["type_number"]],
            start_latlon=(plan["lat_deg"], plan["lon_deg"]),
            goal_latlon=(plan["goal_lat_deg"], plan["goal_lon_deg"]),
            heading_deg=plan["heading_deg"],
            cas_mps=plan["cas_mps"],
            altitude_m=plan["altitude_m"],
        )
        for number, plan in enumerate(plans)
    )
