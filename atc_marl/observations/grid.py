"""An occupancy grid around each aircraft, in the manner of MIT's DeepTraffic."""

import functools
import math

import numpy as np

from atc_marl.compute import Array, kernel, over_worlds
from atc_marl.geometry.plane import ahead_and_right
from atc_marl.observations.scaling import scaled
from atc_marl.terms import Term
from atc_marl.traffic.neighbours import band_m, offset_to, reaches
from atc_marl.traffic.view import Traffic


def _grid(ahead: int, behind: int, side: int, cell_nm: float, traffic: Traffic) -> Array:
    cells = np.zeros((*traffic.shape, 1, ahead + 1 + behind, 2 * side + 1), np.float32)
    _, aircraft, places, _, orders, *_ = traffic._moment
    sizes = (ahead, cell_nm, traffic.rules.vertical_minimum_m)
    over_worlds(_fill, traffic.shape, *sizes, aircraft, places, orders, cells)
    return cells


def grid(ahead: int, behind: int, side: int, cell_nm: float) -> Term:
    """One channel of rows from far ahead to behind, and columns from left to right.

    A cell holds the ground speed of the fastest other aircraft in it at this level, or 0.
    """
    term = functools.partial(_grid, ahead, behind, side, cell_nm)
    term.__dict__["__name__"] = f"grid_{cell_nm:g}nm"
    return scaled(0, 300, onto=(0.0, 1.0), power=0.5)(term)


@kernel
def _fill(
    first: int,
    last: int,
    ahead: int,
    cell_nm: float,
    vertical_m: float,
    aircraft: Array,
    places: Array,
    orders: Array,
    cells: Array,
) -> None:
    rows, columns = cells.shape[3:]
    reach_nm = cell_nm * math.hypot(max(ahead + 1, rows - ahead), columns / 2)
    for w in range(first, last):
        for rank in range(orders.shape[1]):
            i = orders[w, rank]
            place, band = (
                places[w, i],
                band_m(aircraft[w, i], aircraft[w, i].altitude_m, vertical_m),
            )
            for step in (-1, 1):
                for other_rank in range(rank + step, orders.shape[1] if step > 0 else -1, step):
                    j = orders[w, other_rank]
                    x, y = offset_to(place, places[w, j])
                    if not place.in_step or abs(y) > reach_nm:
                        break
                    ahead_nm, right_nm = ahead_and_right(x, y, place.forward_x, place.forward_y)
                    row = ahead - round(ahead_nm / cell_nm)
                    column = columns // 2 + round(right_nm / cell_nm)
                    is_seen = aircraft[w, j].flying and reaches(aircraft[w, j], band)
                    if is_seen and 0 <= row < rows and 0 <= column < columns:
                        fastest = max(cells[w, i, 0, row, column], places[w, j].speed_mps)
                        cells[w, i, 0, row, column] = fastest
