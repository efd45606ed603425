"""GeoJSON polygons as a sector with its areas and buildings, and lines as routes."""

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
from atc_marl.scenarios.model import MAX_ALTITUDE_M
from atc_marl.units import M_PER_FT

_KIND_KEYS = ("kind", "role", "type")
_AREA_WORDS = {
    "restricted",
    "prohibited",
    "danger",
    "weather",
    "area",
    "obstacle",
    "nofly",
    "building",
}
# Metres for each unit of a property. The last ones are OpenStreetMap's.
_FLOORS = {"floor_m": 1, "floor_ft": M_PER_FT, "min_height": 1}
_CEILINGS = {
    "ceiling_m": 1,
    "ceiling_ft": M_PER_FT,
    "height_m": 1,
    "height_ft": M_PER_FT,
    "height": 1,
    "building:levels": 3,
}
_HEIGHT = re.compile(r"(\d+(?:\.\d*|,\d\d?)?) *(m|ft|')?")


def _kind(properties: dict[str, str]) -> str | None:
    for key in _KIND_KEYS:
        words = set(
            re.findall(r"[a-z]+", properties.get(key, "").lower().replace("no-fly", "nofly"))
        )
        if SECTOR in words:
            return SECTOR
        if words & _AREA_WORDS:
            return properties[key].lower()
    if properties.get("name", "").lower() == SECTOR:
        return SECTOR
    return "building" if any(key.startswith(("building", "height")) for key in properties) else None


def _height_m(path: Path, name: str, properties: dict[str, str], keys: dict[str, float]) -> Any:
    for key in filter(properties.__contains__, keys):
        if not (match := _HEIGHT.fullmatch(properties[key].lower())):
            raise InputError(f"{path}: {name!r} has {key}={properties[key]!r:.40}, not a height.")
        unit_m = {None: keys[key], "m": 1}.get(match[2], M_PER_FT)
        return min(float(match[1].replace(",", ".")) * unit_m, MAX_ALTITUDE_M)
    return None


def _parts(geometry: Any, kind: type) -> Iterator[Any]:
    if isinstance(geometry, kind) and not shapely.is_empty(geometry):  # type: ignore[call-overload]
        yield shapely.force_2d(geometry)  # type: ignore[call-overload]
    for part in getattr(geometry, "geoms", ()):
        yield from _parts(part, kind)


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


def _named_parts(path: Path, kind: type) -> Iterator[tuple[str, dict[str, str], list[Any]]]:
    """The name, properties and geometries of each feature that has some of this kind."""
    others, found = [], 0
    for number, feature in enumerate(_features(path), start=1):
        given = feature.get("properties")
        items = given.items() if isinstance(given, dict) else ()
        properties = {key.strip().lower(): str(value).strip() for key, value in items if value}
        name = properties.get("name", f"feature {number}")
        try:
            geometry = feature.get("geometry", feature)
            parts = list(_parts(geometry and shapely.from_geojson(json.dumps(geometry)), kind))
        except shapely.errors.ShapelyError as error:
            raise InputError(f"{path}: {name!r} has a bad geometry: {error}") from None
        if (abs(shapely.get_coordinates(parts)) > (360, 90)).any():
            raise InputError(f"{path}: {name!r} is not in degrees of [longitude, latitude].")
        if parts:
            found += 1
            yield name, properties, parts
        else:
            others.append(name)
    word = "polygon" if kind is shapely.Polygon else "line"
    if not found:
        raise InputError(f"{path} holds no {word}.")
    report(path, [f"Not {word}s, and left out: {', '.join(others[:20])}."] if others else [])


def read_geojson(path: Path, sector: str | None) -> Airspace:
    shapes: list[Shape] = []
    vertices = 0
    for name, properties, polygons in _named_parts(path, shapely.Polygon):
        vertices += sum(
            int(shapely.get_num_coordinates(p)) - 1 - len(p.interiors) for p in polygons
        )
        require_few_vertices(path, vertices)
        floor_m, ceiling_m = (_height_m(path, name, properties, k) for k in (_FLOORS, _CEILINGS))
        shapes += [Shape(name, p, _kind(properties), floor_m or 0, ceiling_m) for p in polygons]
    return validated(Airspace, f"airspace in {path}", airspace_fields(path, shapes, (), sector))


def read_routes(path: Path) -> list[Any]:
    """Each line's points as (latitude, longitude)."""
    return [
        shapely.get_coordinates(shapely.remove_repeated_points(line))[:, ::-1].tolist()
        for _, _, lines in _named_parts(path, shapely.LineString)
        for line in lines
    ]
