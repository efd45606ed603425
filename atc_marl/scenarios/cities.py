"""Random cities: square blocks, each with a building, a no-fly zone or a pad."""

import math

import numpy as np

from atc_marl.compute import Array
from atc_marl.errors import InputError
from atc_marl.geometry.sphere import bearing_deg, moved
from atc_marl.scenarios.batch import ScenarioBatch
from atc_marl.scenarios.model import Airspace
from atc_marl.scenarios.seeds import Purpose, uniforms
from atc_marl.scenarios.sources import Fleet, Generator
from atc_marl.units import M_PER_NM

_CENTRE = (39.47, -0.38)
_BLOCK_M = 280.0
_PADS_PER_DRONE = 2
_PAD_SCATTER_M = 30.0
_HALF_SIDE_M = (45.0, 110.0)
_HALF_STREET_M = 30.0
_HEIGHT_M = (40.0, 160.0)
_ZONE_RADIUS_M = 135.0
_LEG_BLOCKS = (3.5, 6.0)
_GOAL_TRIES = 24
# Anticlockwise, as complex numbers east + 1j * north.
_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
_OCTAGON = np.exp(1j * np.pi / 8 * np.arange(1, 16, 2))


def _latlon(points_m: Array) -> tuple[Array, Array]:
    return moved(*_CENTRE, 90 - np.angle(points_m, deg=True), abs(points_m) / M_PER_NM)


class Cities(Generator):
    def __init__(
        self, fleet: Fleet, drones: int, buildings: int, zones: int, separation_nm: float
    ) -> None:
        sides = np.repeat([len(_SQUARE), len(_OCTAGON)], [1 + buildings, zones])
        super().__init__("urban", fleet, drones, int(sides.sum()))
        if separation_nm * M_PER_NM >= (spacing_m := _BLOCK_M - 2 * _PAD_SCATTER_M):
            raise InputError(
                f"separation_nm={separation_nm:g} is impossible: "
                f"the pads are as little as {spacing_m:g} m apart."
            )
        self._buildings, self._zones, self.has_bands = buildings, zones, buildings > 0
        self._side = max(6, math.ceil(math.sqrt(buildings + zones + _PADS_PER_DRONE * drones)))
        offsets_m = _BLOCK_M * (np.arange(self._side) - (self._side - 1) / 2)
        self._blocks_m = np.add.outer(offsets_m, 1j * offsets_m).ravel()
        self._regions = np.repeat(np.arange(len(sides)), sides)
        self._following = np.arange(self.max_vertices) + 1
        self._following[sides.cumsum() - 1] -= sides

    def place(self, batch: ScenarioBatch, seeds: Array) -> None:
        draws = uniforms(seeds, Purpose.LAYOUT, 6, len(self._blocks_m)).swapaxes(0, 1)
        blocks_m = self._blocks_m[np.argsort(draws[0], axis=1)]
        shift = (2 * draws[1] - 1) + 1j * (2 * draws[2] - 1)
        built, taken = self._buildings, self._buildings + self._zones
        half_x, half_y = np.interp(draws[3:5, :, :built], (0, 1), _HALF_SIDE_M)
        room_m = _BLOCK_M / 2 - _HALF_STREET_M
        middles_m = blocks_m[:, :built] + shift.real[:, :built] * (room_m - half_x)
        middles_m += 1j * shift.imag[:, :built] * (room_m - half_y)
        spans_m = half_x[..., None] * _SQUARE.real + 1j * half_y[..., None] * _SQUARE.imag
        rings_m = (
            np.tile(_SQUARE[::-1] * self._side * _BLOCK_M / 2, (len(seeds), 1)),
            middles_m[..., None] + spans_m,
            blocks_m[:, built:taken, None] + _ZONE_RADIUS_M * _OCTAGON,
        )
        vertices = batch.vertices
        vertices["lat_deg"], vertices["lon_deg"] = _latlon(
            np.hstack([rings.reshape(len(seeds), -1) for rings in rings_m])
        )
        vertices["region"], vertices["following"] = self._regions, self._following
        heights_m = np.interp(draws[5, :, :built], (0, 1), _HEIGHT_M).round()
        vertices["ceiling_m"][:, 4 : 4 + 4 * built] = heights_m.repeat(4, axis=1)
        batch.vertex_counts[:] = self.max_vertices
        self._fly_between(batch.plans, seeds, (blocks_m + _PAD_SCATTER_M * shift)[:, taken:])

    def _fly_between(self, plans: Array, seeds: Array, pads_m: Array) -> None:
        starts_m = pads_m[:, : self.max_aircraft]
        tries = uniforms(seeds, Purpose.BRANCH, self.max_aircraft * _GOAL_TRIES) * pads_m.shape[1]
        goals_m = np.take_along_axis(pads_m, tries.astype(int), 1).reshape(*plans.shape, -1)
        legs = abs(goals_m - starts_m[..., None]) / _BLOCK_M
        # The first try of a fitting length, or else the one nearest to that.
        best = abs(legs - legs.clip(*_LEG_BLOCKS)).argmin(axis=2, keepdims=True)
        start, goal = _latlon(starts_m), _latlon(np.take_along_axis(goals_m, best, 2)[..., 0])
        (plans["lat_deg"], plans["lon_deg"]), plans["heading_deg"] = (
            start,
            bearing_deg(*start, *goal),
        )
        plans["goal_lat_deg"], plans["goal_lon_deg"] = goal

    def _airspace_of(self, vertices: Array) -> Airspace:
        airspace = super()._airspace_of(vertices)
        kinds = ["building"] * self._buildings + ["no-fly"] * self._zones
        named = zip(airspace.areas, kinds, strict=True)
        areas = tuple(area.model_copy(update={"kind": kind}) for area, kind in named)
        return airspace.model_copy(update={"areas": areas})
