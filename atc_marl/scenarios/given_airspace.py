"""Random traffic in airspace that the user gives."""

import math

import numpy as np

from atc_marl.compute import Array, kernel, over_worlds
from atc_marl.errors import InputError
from atc_marl.geometry.edges import empty_edges, set_edge
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.scenarios.batch import ScenarioBatch, pack_airspace
from atc_marl.scenarios.model import Airspace
from atc_marl.scenarios.sectors import STANDARD_AREA_NM2, STANDARD_CLEARANCE_NM, STANDARD_LEGS_NM
from atc_marl.scenarios.seeds import start_stream
from atc_marl.scenarios.sources import Fleet, Generator
from atc_marl.scenarios.traffic_placement import NM_PER_MAP_DEG, PLACEMENT, place_flights

# Without a sector, traffic is placed in a box that reaches this far beyond the areas.
_SURROUNDINGS_NM = 30.0
# Narrow or crowded airspace gets a smaller share of the usual clearance and the shortest leg.
_RELAXATIONS = (1.0, 0.6, 0.3, 0.1)


class GivenAirspace(Generator):
    """Placed as in the default sector, with its distances scaled down to smaller airspace."""

    def __init__(
        self,
        airspace: Airspace,
        fleet: Fleet,
        aircraft: int,
        separation_nm: float,
        allow_blocked: bool,
        traffic_scale: float,
    ) -> None:
        self._airspace, self._vertices = airspace, pack_airspace(airspace)
        super().__init__(airspace.name, fleet, aircraft, len(self._vertices))
        self.has_bands = airspace.has_bands
        if not len(self._vertices):
            raise InputError(f"The airspace {airspace.name!r} has no sector and no area.")
        lat_deg, lon_deg = self._vertices["lat_deg"], self._vertices["lon_deg"]
        lon_deg = lon_deg[0] + wrap_deg(lon_deg - lon_deg[0])
        origin = [(values.min() + values.max()) / 2 for values in (lat_deg, lon_deg)]
        shrink = math.cos(math.radians(origin[0]))
        starts = np.c_[(lon_deg - origin[1]) * shrink, lat_deg - origin[0]] * NM_PER_MAP_DEG
        edges, is_sector = (
            np.c_[starts, starts[self._vertices["following"]]],
            self._vertices["region"] == 0,
        )
        half_nm, outline = starts.max(axis=0), edges[is_sector]
        if not len(outline):
            half_nm += _SURROUNDINGS_NM * traffic_scale
            corners = half_nm * [(-1, -1), (-1, 1), (1, 1), (1, -1)]
            outline = np.c_[corners, np.roll(corners, -1, axis=0)]
        self._edges = np.r_[outline, edges[~is_sector]]
        self._outline_edges = len(outline)
        area_nm2 = np.sum(outline[:, 2] * outline[:, 1] - outline[:, 0] * outline[:, 3]) / 2
        scale = min(traffic_scale, math.sqrt(area_nm2 / STANDARD_AREA_NM2))
        self._spacing_nm = max(1.2 * separation_nm, scale * STANDARD_CLEARANCE_NM)
        shortest_nm, longest_nm = np.multiply(scale, STANDARD_LEGS_NM)
        self._placements = np.array(
            [
                (
                    *origin,
                    *half_nm,
                    share * scale * STANDARD_CLEARANCE_NM,
                    self._spacing_nm,
                    math.sqrt(share) * shortest_nm,
                    longest_nm,
                    allow_blocked,
                )
                for share in _RELAXATIONS
            ],
            PLACEMENT,
        )

    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        batch.vertices[:] = self._vertices
        is_placed, tables = np.zeros(len(seeds), np.bool_), empty_edges(2, len(self._edges))
        settings = (self._placements, self._edges, self._outline_edges, tables)
        over_worlds(_place, batch.plans.shape, seeds, *settings, batch.plans, is_placed)
        batch.vertex_counts[:] = len(self._vertices)
        if not is_placed.all():
            raise InputError(
                f"There is no room for n_aircraft={self.max_aircraft}, {self._spacing_nm:.3g} NM "
                f"apart, in the airspace {self._airspace.name!r}."
            )

    def _airspace_of(self, vertices: Array) -> Airspace:
        return self._airspace


@kernel
def _place(
    first: int,
    last: int,
    seeds: Array,
    placements: Array,
    ends: Array,
    outline_edges: int,
    blank: Array,
    plans: Array,
    is_placed: Array,
) -> None:
    tables, stream, starts = blank.copy(), np.zeros(1, np.uint64), np.zeros((plans.shape[1], 2))
    for e in range(len(ends)):
        for table in range(2 if e < outline_edges else 1):
            set_edge(tables[table], e, ends[e, 0], ends[e, 1], ends[e, 2], ends[e, 3])
    for w in range(first, last):
        start_stream(stream, seeds[w])
        for placement in placements:
            if place_flights(stream, placement, tables[0], tables[1], len(ends), starts, plans[w]):
                is_placed[w] = True
                break
        else:
            return
