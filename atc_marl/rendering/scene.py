"""A recorded episode on a flat map in NM, with its violations: what every picture draws."""

import functools
from typing import Any, NamedTuple

import numpy as np
import shapely

from atc_marl.compute import Array
from atc_marl.geometry.sphere import distance_nm, wrap_deg
from atc_marl.recording import Recording
from atc_marl.scenarios.model import Scenario, polygon
from atc_marl.units import M_PER_FT, M_PER_NM, MPS_PER_KT, NM_PER_DEG

# Paul Tol's "muted" scheme and one more, without the reds that mark violations.
COLOURS = (
    *("#332288", "#117733", "#0077bb", "#999933", "#aa4499"),
    *("#44aa99", "#ee7733", "#882255", "#33bbee", "#555555"),
)
_UNCOOPERATIVE = "#9a9a9a"


class Chart:
    """The flat map of a scenario, and its airspace on that map."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        outlines = scenario.outlines()
        ends = np.array([(a.start_latlon, a.goal_latlon) for a in scenario.aircraft])
        routes = {
            (a.start_latlon, *a.waypoints_latlon, a.goal_latlon): None
            for a in scenario.aircraft
            if a.waypoints_latlon
        }
        rings = (ring for ring, _ in outlines.values())
        points = np.concatenate([ends.reshape(-1, 2), *routes, *rings])
        east_deg = wrap_deg(points[:, 1] - points[0, 1])
        self._lat_deg = (points[:, 0].min() + points[:, 0].max()) / 2
        self._lon_deg = points[0, 1] + (east_deg.min() + east_deg.max()) / 2
        self.starts, self.goals = self.project(ends[:, 0]), self.project(ends[:, 1])
        self.points = self.project(points)
        # Those with waypoints, once each.
        self.routes = [self.project(np.array(route)) for route in routes]
        self.colours = [
            COLOURS[i % len(COLOURS)] if craft.cooperative else _UNCOOPERATIVE
            for i, craft in enumerate(scenario.aircraft)
        ]
        # By region number: 0 is the sector.
        self.regions = {
            number: shapely.orient_polygons(
                shapely.transform(polygon(*rings), lambda lonlat: self.project(lonlat[:, ::-1]))
            )
            for number, rings in outlines.items()
        }

    def band_m(self, region: int) -> tuple[float, float]:
        return self.scenario.areas[region - 1].band_m if region else (0, np.inf)

    def heights(self, region: int) -> str:
        """A label for an area that has a floor or a ceiling."""
        floor_ft, ceiling_ft = np.divide(self.band_m(region), M_PER_FT)
        if ceiling_ft == np.inf:
            return f"from {floor_ft:,.0f} ft" if floor_ft else ""
        return f"{floor_ft:,.0f}–{ceiling_ft:,.0f} ft" if floor_ft else f"{ceiling_ft:,.0f} ft"

    @property
    def wind(self) -> str:
        from_deg, speed_kt = self.scenario.wind_from_deg % 360, self.scenario.wind_mps / MPS_PER_KT
        return f"wind from {from_deg:03.0f}°, {speed_kt:.0f} kt" if speed_kt else ""

    def project(self, latlon: Array) -> Array:
        """[..., (lat, lon)] to [..., (east, north)]."""
        east = wrap_deg(latlon[..., 1] - self._lon_deg) * np.cos(np.radians(self._lat_deg))
        return np.stack([east * NM_PER_DEG, (latlon[..., 0] - self._lat_deg) * NM_PER_DEG], axis=-1)


def scale_bar(at_most_nm: float) -> tuple[float, str]:
    """A round length in NM and its label, which is in metres for short ones."""
    unit_nm, unit = (1.0, "NM") if at_most_nm >= 1 else (1 / M_PER_NM, "m")
    power = 10.0 ** np.floor(np.log10(at_most_nm / unit_nm))
    length = power * max(step for step in (1, 2, 5) if step * power <= at_most_nm / unit_nm)
    return length * unit_nm, f"{length:g} {unit}"


def rings_of(region: shapely.Polygon) -> list[Array]:
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(region)]


class Violation(NamedTuple):
    kind: str  # "intrusion", "area" or "outside"
    aircraft: tuple[int, ...]
    first_s: int
    last_s: int


def _spans(is_violating: Array, start_s: int) -> list[tuple[int, int]]:
    """The first and last second of each run of true values."""
    seconds = start_s + np.flatnonzero(is_violating)
    runs = np.split(seconds, np.flatnonzero(np.diff(seconds) > 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]


class Scene:
    def __init__(self, recording: Recording, chart: Chart | None = None) -> None:
        self.recording, self.rules = recording, recording.rules
        self.chart = chart or Chart(recording.scenario)
        self.tracks = [self.chart.project(flight.track) for flight in recording.flights]
        self.duration_s = recording.duration_s

    def stretch(self, i: int, first_s: int, last_s: int) -> Array:
        """The part of a track that is flown between two times."""
        entry_s = self.recording.flights[i].entry_s
        return self.tracks[i][max(0, first_s - entry_s) : max(0, last_s + 1 - entry_s)]

    def _gaps_nm(self, i: int, j: int) -> tuple[Array, int]:
        """Two aircraft's distance while both fly, infinite on different levels; and from when."""
        pair = self.recording.flights[i], self.recording.flights[j]
        start_s = max(flight.entry_s for flight in pair)
        count = max(0, min(self.duration_s, *(flight.end_s for flight in pair)) + 1 - start_s)
        a, b = (flight.track[start_s - flight.entry_s :][:count].T for flight in pair)
        is_level = abs(a[2] - b[2]) < self.rules.vertical_minimum_m
        return np.where(is_level, distance_nm(a[0], a[1], b[0], b[1]), np.inf), start_s

    def _pairs_within(self, range_nm: float, aircraft: list[int]) -> list[tuple[int, int]]:
        """The pairs whose tracks' boxes come that close."""
        # The map's east-west scale is true only in its middle.
        pad_nm = 0.75 * range_nm
        corners = [
            (*self.tracks[i].min(axis=0) - pad_nm, *self.tracks[i].max(axis=0) + pad_nm)
            for i in aircraft
        ]
        boxes: Any = shapely.box(*np.reshape(corners, (-1, 4)).T)
        return [
            (aircraft[a], aircraft[b]) for a, b in shapely.STRtree(boxes).query(boxes).T if a < b
        ]

    def closest_nm(self, range_nm: float) -> Array:
        """The distance between the closest pair at each second, up to `range_nm`."""
        closest = np.full(self.duration_s + 1, range_nm)
        for pair in self._pairs_within(range_nm, list(range(len(self.tracks)))):
            gaps_nm, start_s = self._gaps_nm(*pair)
            shared = closest[start_s:][: len(gaps_nm)]
            np.minimum(shared, gaps_nm, out=shared)
        return closest

    @functools.cached_property
    def violations(self) -> list[Violation]:
        """When and to whom the scored events happened, in order of their start."""

        def having(score: str) -> list[int]:
            return [i for i, flight in enumerate(self.recording.flights) if flight.score[score]]

        found = []
        for pair in self._pairs_within(self.rules.separation_nm, having("intrusion_events")):
            gaps_nm, start_s = self._gaps_nm(*pair)
            spans = _spans(gaps_nm < self.rules.separation_nm, start_s)
            found += [Violation("intrusion", pair, *span) for span in spans]
        for number, region in self.chart.regions.items():
            kind, score = ("area", "area_events") if number else ("outside", "exit_events")
            floor_m, ceiling_m = self.chart.band_m(number)
            for i in having(score):
                flight = self.recording.flights[i]
                is_inside = (floor_m <= flight.track[:, 2]) & (flight.track[:, 2] <= ceiling_m)
                is_inside &= shapely.contains_xy(region, self.tracks[i])
                spans = _spans(is_inside == bool(number), flight.entry_s)
                found += [Violation(kind, (i,), *span) for span in spans]
        return sorted(found, key=lambda violation: violation.first_s)
