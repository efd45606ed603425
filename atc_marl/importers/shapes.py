"""Deciding which of a file's polygons is the sector and which are areas."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from atc_marl.errors import InputError, choose
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.scenarios.model import MAX_VERTICES, Aircraft

SECTOR = "sector"
# Neighbouring outlines that are drawn separately leave gaps and overlaps about this wide.
_SLIVER_DEG = 0.002


class LeftOutWarning(UserWarning):
    """Something in an imported file has no counterpart in a scenario."""


def report(path: Path, remarks: Sequence[str]) -> None:
    if remarks:
        warnings.warn("\n  ".join([f"{path}:", *remarks]), LeftOutWarning, stacklevel=3)


class Shape(NamedTuple):
    name: str
    polygon: shapely.Polygon  # in (longitude, latitude)
    kind: str | None = None  # "sector", a kind of area, or None where the file does not say
    floor_m: float = 0.0
    ceiling_m: float | None = None


def require_few_vertices(path: Path, count: int) -> None:
    if count > MAX_VERTICES:
        raise InputError(
            f"{path} has more than {MAX_VERTICES} polygon vertices, which is the limit. "
            "Simplify the outlines, for example with shapely.simplify."
        )


def _near(lon_deg: float, geometry: Any) -> Any:
    """The geometry with longitudes that do not jump at 180°."""
    return shapely.transform(geometry, lambda xy: xy - [360, 0] * np.rint((xy - lon_deg) / 360))


def _fields(polygon: shapely.Polygon) -> tuple[Any, Any]:
    outline, *holes = (
        [(lat, float(wrap_deg(lon))) for lon, lat in shapely.get_coordinates(ring)[:-1].tolist()]
        for ring in shapely.get_rings(polygon)
    )
    return outline, holes


def _merged(shapes: list[Shape]) -> list[Any]:
    """The connected pieces of the shapes together, largest first."""
    if len(shapes) == 1:
        return [shapes[0].polygon]
    grown = shapely.union_all([s.polygon.buffer(_SLIVER_DEG, join_style="mitre") for s in shapes])
    merged = grown.buffer(-_SLIVER_DEG, join_style="mitre").simplify(1e-7)
    return sorted(shapely.get_parts(merged), key=shapely.area, reverse=True)


def _sector_shapes(shapes: list[Shape], starts: Any, name: str | None) -> list[Shape]:
    if name is not None:
        choose("sector", name.upper(), {shape.name.upper(): shape for shape in shapes})
        return [shape for shape in shapes if shape.name.upper() == name.upper()]
    if marked := [shape for shape in shapes if shape.kind == SECTOR]:
        return marked
    unmarked = [shape for shape in shapes if shape.kind is None]
    if not unmarked:
        return []
    largest = max(unmarked, key=lambda shape: shape.polygon.area)
    if not starts.is_empty:
        return [largest] if largest.polygon.covers(starts) else []
    overlaps = all(_overlaps(largest.polygon, shape.polygon) for shape in unmarked)
    return [largest] if overlaps else unmarked


def _overlaps(sector: Any, polygon: Any) -> bool:
    return bool(sector.intersection(polygon).area > 0.01 * polygon.area)


def airspace_fields(
    path: Path, shapes: list[Shape], aircraft: Sequence[Aircraft], name: str | None
) -> dict[str, Any]:
    """The fields of an `Airspace`."""
    lon_deg = shapes[0].polygon.exterior.coords[0][0] if shapes else 0.0
    shapes = [shape._replace(polygon=_near(lon_deg, shape.polygon)) for shape in shapes]
    for shape in shapes:
        if not shape.polygon.is_valid:
            reason = shapely.is_valid_reason(shape.polygon)
            raise InputError(f"{path}: {shape.name!r} is not a valid polygon: {reason}")
    starts = _near(lon_deg, shapely.MultiPoint([craft.start_latlon[::-1] for craft in aircraft]))
    chosen = _sector_shapes(shapes, starts, name)
    areas = [shape for shape in shapes if shape not in chosen and shape.kind != SECTOR]
    fields: dict[str, Any] = {"name": path.stem}
    if chosen:
        sector, *islands = _merged(chosen)
        fields["sector_latlon"], fields["sector_holes_latlon"] = _fields(sector)
        areas = [area for area in areas if area.kind or _overlaps(sector, area.polygon)]
        remarks = []
        if any(shape.floor_m or shape.ceiling_m is not None for shape in chosen):
            remarks.append("The sector applies at every altitude, not only between its heights.")
        if len(chosen) > 1:
            piece = " The sector is their largest connected piece." if islands else ""
            remarks.append(f"{len(chosen)} shapes were merged.{piece} Pick one with sector=NAME.")
        if left_out := [
            s.name for s in shapes if s not in areas and not _overlaps(sector, s.polygon)
        ]:
            remarks.append(f"Outside the sector, and left out: {', '.join(left_out)}.")
        report(path, remarks)
    fields["areas"] = [
        {"kind": area.kind or "restricted", "vertices_latlon": outline, "holes_latlon": holes}
        | {"floor_m": area.floor_m, "ceiling_m": area.ceiling_m}
        for area in areas
        for outline, holes in [_fields(area.polygon)]
    ]
    return fields
