"""A scenario: the airspace and the flights of one episode."""

import math
import re
from collections import Counter
from typing import Annotated, Literal, Self

import numpy as np
import shapely
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from atc_marl.errors import Settings
from atc_marl.geometry.sphere import bearing_deg
from atc_marl.units import MIN_CAS_MPS

MAX_AIRCRAFT = 2000
MAX_VERTICES = 2000
MAX_WAYPOINTS = 20_000
MAX_CAS_MPS = 400.0
MAX_ALTITUDE_M = 30_000.0
MAX_TIME_S = 86_400


def _not_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", text):  # XML cannot hold these
        raise ValueError("should hold no control characters")
    return text


Number = Annotated[float, BeforeValidator(_not_bool)]
# The flat map that routes are planned on is useless at the poles.
LatLon = tuple[Annotated[Number, Field(ge=-85, le=85)], Annotated[Number, Field(ge=-360, le=360)]]
Ring = Annotated[tuple[LatLon, ...], Field(min_length=3, max_length=MAX_VERTICES)]
Cas = Annotated[Number, Field(ge=MIN_CAS_MPS, le=MAX_CAS_MPS)]
Altitude = Annotated[Number, Field(ge=0, le=MAX_ALTITUDE_M)]
Wind = Annotated[Number, Field(ge=0, le=150)]
Label = Annotated[str, Field(max_length=200), AfterValidator(_printable)]


def polygon(outline: Ring, holes: tuple[Ring, ...] = ()) -> shapely.Polygon:
    """A polygon in (longitude, latitude) that does not jump at 180°."""
    first_lon = outline[0][1]
    rings = [np.array(ring)[:, ::-1] for ring in (outline, *holes)]
    for ring in rings:
        ring[:, 0] -= 360 * np.rint((ring[:, 0] - first_lon) / 360)
    return shapely.Polygon(rings[0], rings[1:])


class Aircraft(Settings):
    callsign: Annotated[Label, Field(min_length=1)]
    type: Annotated[Label, AfterValidator(str.upper)]
    start_latlon: LatLon
    goal_latlon: LatLon
    heading_deg: Annotated[Number, Field(ge=-360, le=720)]
    cas_mps: Cas
    altitude_m: Altitude
    waypoints_latlon: Annotated[tuple[LatLon, ...], Field(max_length=MAX_WAYPOINTS)] = ()
    entry_time_s: Annotated[int, BeforeValidator(_not_bool), Field(ge=0, lt=MAX_TIME_S)] = 0
    cooperative: bool = True

    @classmethod
    def between(
        cls,
        callsign: str,
        start_latlon: LatLon,
        goal_latlon: LatLon,
        *,
        type: str = "A320",
        cas_mps: float = 150.0,
        altitude_m: float = 350.0,
        waypoints_latlon: tuple[LatLon, ...] = (),
        entry_time_s: int = 0,
        cooperative: bool = True,
    ) -> Self:
        """An aircraft that starts pointing at its first waypoint, or else its goal."""
        return cls(
            callsign=callsign,
            type=type,
            start_latlon=start_latlon,
            goal_latlon=goal_latlon,
            heading_deg=bearing_deg(*start_latlon, *(*waypoints_latlon, goal_latlon)[0]),
            cas_mps=cas_mps,
            altitude_m=altitude_m,
            waypoints_latlon=waypoints_latlon,
            entry_time_s=entry_time_s,
            cooperative=cooperative,
        )


class Area(Settings):
    kind: Label = "restricted"
    vertices_latlon: Ring
    holes_latlon: tuple[Ring, ...] = ()
    floor_m: Altitude = 0.0
    ceiling_m: Altitude | None = None

    @property
    def band_m(self) -> tuple[float, float]:
        return self.floor_m, math.inf if self.ceiling_m is None else self.ceiling_m

    @model_validator(mode="after")
    def _has_height(self) -> Self:
        if self.band_m[1] < self.floor_m:
            raise ValueError("ceiling_m is below floor_m")
        return self


class Airspace(Settings):
    """A sector and areas, either of which may be absent."""

    format_version: Literal[1] = 1
    name: Label = "scenario"
    sector_latlon: Ring | None = None
    sector_holes_latlon: tuple[Ring, ...] = ()
    areas: Annotated[tuple[Area, ...], Field(max_length=MAX_VERTICES)] = ()

    @property
    def has_bands(self) -> bool:
        """Whether an area has a floor or a ceiling."""
        return any(area.band_m != (0, math.inf) for area in self.areas)

    def outlines(self) -> dict[int, tuple[Ring, tuple[Ring, ...]]]:
        """Each region's outline and holes: the sector is number 0, and the areas follow."""
        areas = enumerate(self.areas, start=1)
        regions = {number: (area.vertices_latlon, area.holes_latlon) for number, area in areas}
        if self.sector_latlon is None:
            return regions
        return {0: (self.sector_latlon, self.sector_holes_latlon)} | regions

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.sector_holes_latlon and self.sector_latlon is None:
            raise ValueError("sector_holes_latlon needs a sector_latlon")
        regions = self.outlines()
        vertices = sum(len(outline) + sum(map(len, holes)) for outline, holes in regions.values())
        if vertices > MAX_VERTICES:
            raise ValueError(f"its polygons have {vertices} vertices; the limit is {MAX_VERTICES}")
        for number, rings in regions.items():
            if not (shape := polygon(*rings)).is_valid:
                region = f"area {number}" if number else "the sector"
                raise ValueError(f"{region} is not a polygon: {shapely.is_valid_reason(shape)}")
        return self


class Scenario(Airspace):
    aircraft: Annotated[tuple[Aircraft, ...], Field(min_length=1, max_length=MAX_AIRCRAFT)]
    wind_from_deg: Annotated[Number, Field(ge=-360, le=720)] = 0.0
    wind_mps: Wind = 0.0

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if not any(craft.cooperative for craft in self.aircraft):
            raise ValueError("no aircraft is cooperative, so there is no agent")
        if (count := sum(len(craft.waypoints_latlon) for craft in self.aircraft)) > MAX_WAYPOINTS:
            raise ValueError(f"its routes have {count} waypoints; the limit is {MAX_WAYPOINTS}")
        callsign, count = Counter(a.callsign for a in self.aircraft).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} aircraft have the callsign {callsign!r}")
        return self
