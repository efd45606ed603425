"""GeoJSON polygons as a sector and its restricted areas."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic_core
import shapely

from atc_marl.errors import InputError, validated
from atc_marl.files import read_text
from atc_marl.importers.shapes import SECTOR, Shape, airspace_fields, report, require_few_vertices
from atc_marl.scenarios import Airspace

_KIND_KEYS = ("kind", "role", "type")
_AREA_WORDS = {"restricted", "prohibited", "danger", "weather", "area", "obstacle", "nofly"}


def _kind(properties: dict[str, str]) -> str | None:
    for key in _KIND_KEYS:
        words = set(
            re.findall(r"[a-z]+", properties.get(key, "").lower().replace("no-fly", "nofly"))
        )
        if SECTOR in words:
            return SECTOR
        if words & _AREA_WORDS:
            return properties[key].lower()
    return SECTOR if properties.get("name", "").lower() == SECTOR else None


def _polygons(geometry: Any) -> Iterator[shapely.Polygon]:
    if isinstance(geometry, shapely.Polygon) and not geometry.is_empty:
        yield shapely.force_2d(geometry)
    for part in getattr(geometry, "geoms", ()):
        yield from _polygons(part)


def _features(path: Path) -> list[Any]:
    try:
        document = pydantic_core.from_json(read_text(path))
    except InputError:
        raise
    except ValueError as error:
        hint = (
            " Scenarios, one to a line, go in a .jsonl file."
            if "trailing characters" in str(error)
            else ""
        )
        raise InputError(f"{path} is not JSON: {error}.{hint}") from None
    if not isinstance(document, dict) or "type" not in document:
        raise InputError(f"{path} is not GeoJSON: it has no 'type'. Scenarios go in a .jsonl file.")
    features = document.get("features", [document])
    if not isinstance(features, list) or not all(isinstance(item, dict) for item in features):
        raise InputError(f"{path} is not GeoJSON: its 'features' are not a list of objects.")
    return features


def read_geojson(path: Path, sector: str | None) -> Airspace:
    shapes: list[Shape] = []
    others, vertices = [], 0
    for number, feature in enumerate(_features(path), start=1):
        given = feature.get("properties")
        items = given.items() if isinstance(given, dict) else ()
        properties = {key.strip().lower(): str(value).strip() for key, value in items if value}
        name = properties.get("name", f"feature {number}")
        try:
            geometry = feature.get("geometry", feature)
            polygons = list(_polygons(geometry and shapely.from_geojson(json.dumps(geometry))))
        except shapely.errors.ShapelyError as error:
            raise InputError(f"{path}: {name!r} has a bad geometry: {error}") from None
        vertices += sum(
            int(shapely.get_num_coordinates(p)) - 1 - len(p.interiors) for p in polygons
        )
        require_few_vertices(path, vertices)
        if (abs(shapely.get_coordinates(polygons)) > (360, 90)).any():
            raise InputError(f"{path}: {name!r} is not in degrees of [longitude, latitude].")
        shapes += [Shape(name, polygon, _kind(properties)) for polygon in polygons]
        others += [] if polygons else [name]
    if not shapes:
        raise InputError(f"{path} holds no polygon.")
    report(path, [f"Not polygons, and left out: {', '.join(others[:20])}."] if others else [])
    return validated(Airspace, f"airspace in {path}", airspace_fields(path, shapes, (), sector))
