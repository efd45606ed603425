"""Random sectors with restricted areas, in the distribution of the BlueSky-Gym competition."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel, over_worlds
from atc_marl.errors import InputError
from atc_marl.geometry.edges import FAR_NM, depth_in_forbidden, empty_edges, set_edge
from atc_marl.scenarios.batch import ScenarioBatch
from atc_marl.scenarios.seeds import Purpose, start_stream, uniform, uniforms
from atc_marl.scenarios.sources import Fleet, Generator
from atc_marl.scenarios.traffic_placement import PLACEMENT, place_flights, to_latlon
from atc_marl.units import M_PER_NM

STANDARD_AREA_NM2 = 15_000.0
STANDARD_CLEARANCE_NM = 10.0
STANDARD_LEGS_NM = (100_000 / M_PER_NM, 170_000 / M_PER_NM)
_CIRCLE_PER_SECTOR_AREA = 23 / 15
_MAX_SECTOR_VERTICES = 24
_MAX_AREA_VERTICES = 8
_AREA_TRIES = 500
_SECTOR_TRIES = 100
# Under half of 1,000 ft, so that the next level is clear.
_BAND_MARGIN_M = 150.0


class Sectors(Generator):
    def __init__(
        self,
        fleet: Fleet,
        aircraft: int,
        areas: int,
        area_nm2: float,
        separation_nm: float,
        allow_blocked: bool,
        banded_share: float,
    ) -> None:
        super().__init__(
            "sector", fleet, aircraft, _MAX_SECTOR_VERTICES + _MAX_AREA_VERTICES * areas
        )
        self._areas, self._area_nm2 = areas, area_nm2
        self._banded_share, self.has_bands = banded_share, banded_share > 0
        radius_nm = math.sqrt(area_nm2 * _CIRCLE_PER_SECTOR_AREA / math.pi)
        self._spacing_nm = max(STANDARD_CLEARANCE_NM, 1.5 * separation_nm)
        distances_nm = (STANDARD_CLEARANCE_NM, self._spacing_nm, *STANDARD_LEGS_NM)
        self._placement = np.array(
            [(52.0, 4.0, radius_nm, radius_nm, *distances_nm, allow_blocked)],
            PLACEMENT,
        )

    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        blank = empty_edges(2, self.max_vertices)
        settings = (self._placement, self._area_nm2, self._areas, blank)
        over_worlds(_place, batch.plans.shape, seeds, *settings, *batch[:3], cost=15)
        if not batch.vertex_counts.all():
            raise InputError(
                f"There is no room for n_aircraft={self.max_aircraft}, {self._spacing_nm:g} NM "
                f"apart, and n_areas={self._areas} in sector_area_nm2={self._area_nm2:g}."
            )
        if self.has_bands:
            self._add_bands(batch.vertices, seeds)

    def _add_bands(self, vertices: Array, seeds: Array) -> None:
        """Have some areas reach only from one of the fleet's altitudes to another."""
        draws = uniforms(seeds, Purpose.BANDS, 3, self._areas + 1).swapaxes(0, 1)
        draws = np.take_along_axis(draws, vertices["region"][None], axis=2)
        is_banded = (draws[0] < self._banded_share) & (vertices["region"] > 0)
        ends_m = np.take(self.altitudes_m, (draws[1:] * len(self.altitudes_m)).astype(int))
        vertices["floor_m"] = is_banded * np.maximum(ends_m.min(axis=0) - _BAND_MARGIN_M, 0)
        vertices["ceiling_m"] = np.where(is_banded, ends_m.max(axis=0) + _BAND_MARGIN_M, np.inf)


@helper
def _insert_sorted(values: Array, count: int, value: float) -> None:
    while count > 0 and values[count - 1] > value:
        values[count] = values[count - 1]
        count -= 1
    values[count] = value


@helper
def _draw_outline(
    stream: Array, radius_nm: float, area_nm2: float, angles: Array, ring: Array
) -> int:
    """Add points on a circle until they cover the area; 0 if that takes too many."""
    for count in range(1, _MAX_SECTOR_VERTICES + 1):
        _insert_sorted(angles, count - 1, uniform(stream, 0.0, math.tau))
        sines = math.sin(angles[0] - angles[count - 1])
        for k in range(1, count):
            sines += math.sin(angles[k] - angles[k - 1])
        if 0.5 * radius_nm**2 * sines >= area_nm2:
            for k in range(count):
                # Clockwise, which puts the outside on the left.
                ring[k, 0] = radius_nm * math.sin(angles[k])
                ring[k, 1] = radius_nm * math.cos(angles[k])
            return count
    return 0


@helper
def _turn(ring: Array, a: int, b: int, c: int) -> float:
    ab_x, ab_y = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
    return float(ab_x * (ring[c, 1] - ring[a, 1]) - ab_y * (ring[c, 0] - ring[a, 0]))


@helper
def _crosses_itself(ring: Array, count: int) -> bool:
    for a in range(count):
        for c in range(a + 2, count - (a == 0)):
            b, d = a + 1, (c + 1) % count
            if (
                _turn(ring, a, b, c) * _turn(ring, a, b, d) <= 0
                and _turn(ring, c, d, a) * _turn(ring, c, d, b) <= 0
            ):
                return True
    return False


@helper
def _make_anticlockwise(ring: Array, count: int) -> None:
    twice_area = 0.0
    for k in range(2, count):
        twice_area += _turn(ring, 0, k - 1, k)
    for k in range(count // 2 if twice_area < 0 else 0):
        for axis in range(2):
            ring[k, axis], ring[count - 1 - k, axis] = ring[count - 1 - k, axis], ring[k, axis]


@helper
def _draw_area(
    stream: Array, radius_nm: float, sector: Array, sector_count: int, angles: Array, ring: Array
) -> int:
    """A polygon wholly inside the convex sector; 0 if none is found."""
    for _ in range(_AREA_TRIES):
        x, y = uniform(stream, -radius_nm, radius_nm), uniform(stream, -radius_nm, radius_nm)
        if depth_in_forbidden(sector, sector_count, x, y) == 0:
            continue
        count = int(uniform(stream, 3.0, _MAX_AREA_VERTICES + 1.0))
        size_nm = math.sqrt(uniform(stream, 500.0, 1500.0) / math.pi)
        stretch = uniform(stream, 1.0, 2.5)
        for k in range(count):
            _insert_sorted(angles, k, uniform(stream, 0.0, math.tau))
        for k in range(count):
            reach_nm = size_nm * uniform(stream, 0.6, 1.4)
            ring[k, 0] = x + reach_nm * math.cos(angles[k])
            ring[k, 1] = y + reach_nm * math.sin(angles[k]) * stretch
            if depth_in_forbidden(sector, sector_count, ring[k, 0], ring[k, 1]) == 0:
                break
        else:
            if not _crosses_itself(ring, count):
                _make_anticlockwise(ring, count)
                return count
    return 0


@helper
def _add_ring(
    placement: Record, ring: Array, size: int, region: int, start: int, edges: Array, out: Array
) -> None:
    for k in range(size):
        following, vertex = (k + 1) % size, out[start + k]
        set_edge(edges, start + k, ring[k, 0], ring[k, 1], ring[following, 0], ring[following, 1])
        vertex.lat_deg, vertex.lon_deg = to_latlon(placement, ring[k, 0], ring[k, 1])
        vertex.region, vertex.following = region, start + following


@kernel
def _place(
    first: int,
    last: int,
    seeds: Array,
    placements: Array,
    area_nm2: float,
    areas: int,
    blank: Array,
    plans: Array,
    vertices: Array,
    vertex_counts: Array,
) -> None:
    placement, tables = placements[0], blank.copy()
    radius_nm, edges, sector = placement.half_width_nm, tables[0], tables[1]
    stream, starts = np.zeros(1, np.uint64), np.zeros((plans.shape[1], 2))
    angles, ring = np.zeros(_MAX_SECTOR_VERTICES), np.zeros((_MAX_SECTOR_VERTICES, 2))
    for w in range(first, last):
        start_stream(stream, seeds[w])
        for _ in range(_SECTOR_TRIES):
            for e in range(edges.shape[1]):
                set_edge(edges, e, FAR_NM, FAR_NM, FAR_NM, FAR_NM)
                set_edge(sector, e, FAR_NM, FAR_NM, FAR_NM, FAR_NM)
            count = size = sides = _draw_outline(stream, radius_nm, area_nm2, angles, ring)
            _add_ring(placement, ring, size, 0, 0, sector, vertices[w])
            _add_ring(placement, ring, size, 0, 0, edges, vertices[w])
            for region in range(1, areas + 1):
                size = _draw_area(stream, radius_nm, sector, sides, angles, ring) if size else 0
                _add_ring(placement, ring, size, region, count, edges, vertices[w])
                count += size
            if size and place_flights(stream, placement, edges, sector, count, starts, plans[w]):
                vertex_counts[w] = count
                break
        else:
            return
