"""An episode for mapping tools and spreadsheets: KML, GeoJSON and CSV."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from shapely.affinity import translate

from atc_marl.compute import Array
from atc_marl.files import write_csv
from atc_marl.recording import Flight
from atc_marl.rendering.scene import Scene, rings_of
from atc_marl.scenarios.model import polygon

# Episodes have no date, and Google Earth's time slider needs one.
_EPOCH = datetime(2000, 1, 1, 12, tzinfo=UTC)
_NAMESPACES = {
    "xmlns": "http://www.opengis.net/kml/2.2",
    "xmlns:gx": "http://www.google.com/kml/ext/2.2",
}


def _points(flight: Flight) -> Array:
    """Longitude, latitude and altitude at each second."""
    return np.column_stack([flight.track[:, 1::-1].round(7), flight.track[:, 2].round(1)])


def _cut_at_180(geometry: Any) -> Any:
    if np.abs(geometry.bounds[::2]).max() <= 180:
        return geometry
    world = shapely.box(-180, -90, 180, 90)
    return shapely.union_all([translate(geometry, shift) & world for shift in (-360, 0, 360)])


def _regions(scene: Scene) -> Iterator[tuple[dict[str, Any], Any]]:
    scenario = scene.chart.scenario
    for number, rings in scenario.outlines().items():
        area = scenario.areas[number - 1] if number else None
        band = (
            area.model_dump(include={"floor_m", "ceiling_m"}, exclude_defaults=True) if area else {}
        )
        yield (
            {"kind": area.kind if area else "sector", **band},
            shapely.orient_polygons(_cut_at_180(polygon(*rings))),
        )


def write_geojson(path: Path, title: str, scene: Scene) -> None:
    features: list[tuple[Any, Any]] = [
        (properties, region.__geo_interface__) for properties, region in _regions(scene)
    ]
    for _, craft, flight in scene.recording.entered():
        points = _points(flight)
        jumps = np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180) + 1
        # A line needs two points.
        parts = [p.repeat(1 + (len(p) == 1), axis=0).tolist() for p in np.split(points, jumps)]
        line = {"type": "MultiLineString", "coordinates": parts}
        if len(parts) == 1:
            line = {"type": "LineString", "coordinates": parts[0]}
        names = {"callsign": craft.callsign, "aircraft_type": craft.type, "policy": title}
        goal = {"type": "Point", "coordinates": craft.goal_latlon[::-1]}
        features += [
            ({"kind": "track", **names, "entry_time_s": flight.entry_s, **flight.score}, line),
            ({"kind": "goal", **names}, goal),
        ]
    listed = [{"type": "Feature", "properties": p, "geometry": g} for p, g in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}), encoding="utf-8")


def _add(parent: ElementTree.Element, path: str, text: str | None = None) -> ElementTree.Element:
    for tag in path.split("/"):
        parent = ElementTree.SubElement(parent, tag)
    parent.text = text
    return parent


def _placemark(document: ElementTree.Element, name: str, colour: str) -> ElementTree.Element:
    placemark, abgr = _add(document, "Placemark"), colour[5:7] + colour[3:5] + colour[1:3]
    _add(placemark, "name", name)
    style = _add(placemark, "Style")
    _add(style, "IconStyle/color", "ff" + abgr)
    _add(style, "LineStyle/color", "ff" + abgr)
    _add(style, "PolyStyle/color", "30" + abgr)
    # A balloon would show the name as HTML.
    _add(style, "BalloonStyle/displayMode", "hide")
    return placemark


def write_kml(path: Path, title: str, scene: Scene) -> None:
    root, scenario = ElementTree.Element("kml", _NAMESPACES), scene.chart.scenario
    document = _add(root, "Document")
    _add(document, "name", f"{scenario.name}: {title}")
    for properties, region in _regions(scene):
        kind, ceiling_m = properties["kind"], properties.get("ceiling_m")
        placemark = _placemark(document, kind, "#ffffff" if kind == "sector" else "#d7191c")
        geometry = _add(placemark, "MultiGeometry")
        for part in shapely.get_parts(region):
            shape = _add(geometry, "Polygon")
            if ceiling_m is not None:
                _add(shape, "extrude", "0" if "floor_m" in properties else "1")
                _add(shape, "altitudeMode", "absolute")
            for number, ring in enumerate(rings_of(part)):
                side = "innerBoundaryIs" if number else "outerBoundaryIs"
                text = " ".join(f"{lon:.7f},{lat:.7f},{ceiling_m or 0:g}" for lon, lat in ring)
                _add(shape, f"{side}/LinearRing/coordinates", text)
    times = [
        f"{_EPOCH + timedelta(seconds=s):%Y-%m-%dT%H:%M:%SZ}" for s in range(scene.duration_s + 1)
    ]
    for i, craft, flight in scene.recording.entered():
        colour = scene.chart.colours[i]
        track = _add(_placemark(document, craft.callsign, colour), "gx:Track")
        _add(track, "altitudeMode", "absolute")
        for time in times[flight.entry_s : flight.end_s + 1]:
            _add(track, "when", time)
        for point in _points(flight).tolist():
            _add(track, "gx:coord", "{:.7f} {:.7f} {:.1f}".format(*point))
        goal = _placemark(document, f"Goal of {craft.callsign}", colour)
        _add(goal, "Point/coordinates", "{1:.7f},{0:.7f}".format(*craft.goal_latlon))
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_tracks_csv(path: Path, title: str, scene: Scene) -> None:
    def rows() -> Iterator[list[object]]:
        place = ("time_s", "lat_deg", "lon_deg", "altitude_m")
        yield ["agent", "callsign", *place, "selected_heading_deg", "selected_cas_mps"]
        for i, craft, flight in scene.recording.entered():
            commands = [
                (craft.heading_deg, craft.cas_mps),
                *flight.commands[:, :2].round(3).tolist(),
            ]
            for second, (lon, lat, altitude_m) in enumerate(
                _points(flight).tolist(), flight.entry_s
            ):
                given = 1 + (second - flight.first_decision_s) // scene.rules.decision_interval_s
                command = commands[min(given, len(commands) - 1)]
                yield [f"aircraft_{i}", craft.callsign, second, lat, lon, altitude_m, *command]

    write_csv(path, rows())
