"""A recorded episode on a flat map in NM, with its violations: what every picture draws."""

import functools
from typing import Any, NamedTuple

import numpy as np
import shapely

from atc_marl.compute import Array
from atc_marl.geometry.sphere import distance_nm, wrap_deg
from atc_marl.recording import Recording
from atc_marl.scenarios.model import Scenario, polygon
from atc_marl.units import NM_PER_DEG

# Paul Tol's "muted" scheme and one more, without the reds that mark violations.
COLOURS = (
    *("#332288", "#117733", "#0077bb", "#999933", "#aa4499"),
    *("#44aa99", "#ee7733", "#882255", "#33bbee", "#555555"),
)


class Chart:
    """The flat map of a scenario, and its airspace on that map."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        outlines = scenario.outlines()
        ends = np.array([(a.start_latlon, a.goal_latlon) for a in scenario.aircraft])
        points = np.concatenate([ends.reshape(-1, 2), *(ring for ring, _ in outlines.values())])
        east_deg = wrap_deg(points[:, 1] - points[0, 1])
        self._lat_deg = (points[:, 0].min() + points[:, 0].max()) / 2
        self._lon_deg = points[0, 1] + (east_deg.min() + east_deg.max()) / 2
        self.starts, self.goals = self.project(ends[:, 0]), self.project(ends[:, 1])
        self.points = self.project(points)
        # By region number: 0 is the sector.
        self.regions = {
            number: shapely.orient_polygons(
                shapely.transform(polygon(*rings), lambda lonlat: self.project(lonlat[:, ::-1]))
            )
            for number, rings in outlines.items()
        }

    def project(self, latlon: Array) -> Array:
        """[..., (lat, lon)] to [..., (east, north)]."""
        east = wrap_deg(latlon[..., 1] - self._lon_deg) * np.cos(np.radians(self._lat_deg))
        return np.stack([east * NM_PER_DEG, (latlon[..., 0] - self._lat_deg) * NM_PER_DEG], axis=-1)


def rings_of(region: shapely.Polygon) -> list[Array]:
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(region)]


class Violation(NamedTuple):
    kind: str  # "intrusion", "area" or "outside"
    aircraft: tuple[int, ...]
    first_s: int
    last_s: int


def _spans(seconds: Array) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs = np.split(seconds, np.flatnonzero(np.diff(seconds) > 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]


class Scene:
    def __init__(self, recording: Recording, chart: Chart | None = None) -> None:
        self.recording, self.rules = recording, recording.rules
        self.chart = chart or Chart(recording.scenario)
        self.tracks = [self.chart.project(flight.track) for flight in recording.flights]
        self.duration_s = max(map(len, self.tracks)) - 1

    def _gaps_nm(self, i: int, j: int) -> Array:
        """The distance between two aircraft at each second in which both fly."""
        a, b = self.recording.flights[i].track, self.recording.flights[j].track
        seconds = min(len(a), len(b))
        gaps_nm: Array = distance_nm(*a[:seconds].T, *b[:seconds].T)
        return gaps_nm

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
            gaps_nm = self._gaps_nm(*pair)
            closest[: len(gaps_nm)] = np.minimum(closest[: len(gaps_nm)], gaps_nm)
        return closest

    @functools.cached_property
    def violations(self) -> list[Violation]:
        """When and to whom the scored events happened, in order of their start."""

        def having(score: str) -> list[int]:
            return [i for i, flight in enumerate(self.recording.flights) if flight.score[score]]

        found = []
        for pair in self._pairs_within(self.rules.separation_nm, having("intrusion_events")):
            seconds = np.flatnonzero(self._gaps_nm(*pair) < self.rules.separation_nm)
            found += [Violation("intrusion", pair, *span) for span in _spans(seconds)]
        for number, region in self.chart.regions.items():
            kind, score = ("area", "area_events") if number else ("outside", "exit_events")
            for i in having(score):
                seconds = np.flatnonzero(
                    shapely.contains_xy(region, self.tracks[i]) == bool(number)
                )
                found += [Violation(kind, (i,), *span) for span in _spans(seconds)]
        return sorted(found, key=lambda violation: violation.first_s)
