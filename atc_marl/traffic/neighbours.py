"""The nearest other aircraft, as each aircraft sees them."""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.plane import ahead_and_right, closest_approach
from atc_marl.units import M_PER_NM

NEIGHBOUR = np.dtype(
    [
        (name, "f4")
        for name in (
            "present",
            "ahead_nm",
            "right_nm",
            "distance_nm",
            "relative_ahead_mps",
            "relative_right_mps",
            "miss_nm",  # at the closest approach; negative if it passes on the left
            "time_to_closest_s",
            "above_m",
            "relative_climb_mps",
            "index",
        )
    ]
)
_HORIZON_S = 3600.0


@helper
def offset_to(place: Record, other: Record) -> tuple[float, float]:
    """True NM east and north."""
    return (other.x - place.x) * (place.stretch + other.stretch) / 2, other.y - place.y


@helper
def velocity(place: Record) -> tuple[float, float]:
    """NM per second, east and north."""
    speed = place.speed_mps * (1 / M_PER_NM)
    return speed * place.forward_x, speed * place.forward_y


@helper
def signed_miss(x: float, y: float, vx: float, vy: float, end_s: float) -> tuple[float, float]:
    """The time of closest approach, and its distance: positive if the other passes on the right."""
    time_s, squared = closest_approach(x, y, vx, vy, 0.0, end_s)
    return time_s, math.copysign(math.sqrt(squared), y * vx - x * vy)


@helper
def keep_best(keys: Array, kept: Array, count: int, limit: int, key: float, item: int) -> int:
    """Insert into a sorted list of at most `limit` items, and return its new length."""
    if count == limit and key >= keys[count - 1]:
        return count
    k = min(count, limit - 1)
    while k > 0 and keys[k - 1] > key:
        keys[k], kept[k] = keys[k - 1], kept[k - 1]
        k -= 1
    keys[k], kept[k] = key, item
    return min(count + 1, limit)


@helper
def band_m(craft: Record, altitude_m: float, margin_m: float) -> tuple[float, float]:
    """The altitudes that an aircraft passes on its way to this one, widened by a margin."""
    low_m, high_m = min(craft.altitude_m, altitude_m), max(craft.altitude_m, altitude_m)
    return low_m - margin_m, high_m + margin_m


@helper
def reaches(craft: Record, band: tuple[float, float]) -> bool:
    """Whether it is in a band of altitudes, or has selected its way into it."""
    low_m, high_m = band_m(craft, craft.selected_altitude_m, 0.0)
    return low_m < band[1] and high_m > band[0]


@helper
def list_nearest(
    aircraft: Array,
    places: Array,
    order: Array,
    rank: int,
    range_nm: float,
    band: tuple[float, float],
    squares: Array,
    nearest: Array,
) -> int:
    """Fill `nearest` with the flying aircraft in range of `order[rank]` and in the band of
    altitudes, and return how many.

    The sweep goes north and south only until nothing nearer can follow.
    """
    place, limit, count, worst = places[order[rank]], len(nearest), 0, range_nm * range_nm
    for step in (-1, 1):
        for other_rank in range(rank + step, len(order) if step > 0 else -1, step):
            j = order[other_rank]
            east, north = offset_to(place, places[j])
            if north * north > worst:
                break
            squared = east * east + north * north
            if squared < worst and aircraft[j].flying and reaches(aircraft[j], band):
                count = keep_best(squares, nearest, count, limit, squared, j)
                worst = squares[count - 1] if count == limit else worst
    return count


@kernel
def find_neighbours(
    first: int, last: int, aircraft: Array, places: Array, orders: Array, neighbours: Array
) -> None:
    squares, nearest = np.empty(neighbours.shape[2]), np.empty(neighbours.shape[2], np.int64)
    for w in range(first, last):
        fleet, here, order = aircraft[w], places[w], orders[w]
        for rank in range(len(order)):
            i = order[rank]
            place = here[i]
            if not place.in_step:
                continue
            own_vx, own_vy = velocity(place)
            anywhere = (-math.inf, math.inf)
            for k in range(
                list_nearest(fleet, here, order, rank, math.inf, anywhere, squares, nearest)
            ):
                j, seen = nearest[k], neighbours[w, i, k]
                x, y = offset_to(place, here[j])
                vx, vy = velocity(here[j])
                vx, vy = vx - own_vx, vy - own_vy
                seen.present, seen.index, seen.distance_nm = 1, j, math.sqrt(squares[k])
                seen.ahead_nm, seen.right_nm = ahead_and_right(
                    x, y, place.forward_x, place.forward_y
                )
                seen.relative_ahead_mps, seen.relative_right_mps = ahead_and_right(
                    vx * M_PER_NM, vy * M_PER_NM, place.forward_x, place.forward_y
                )
                seen.time_to_closest_s, seen.miss_nm = signed_miss(x, y, vx, vy, _HORIZON_S)
                seen.above_m = fleet[j].altitude_m - fleet[i].altitude_m
                seen.relative_climb_mps = fleet[j].vertical_speed_mps - fleet[i].vertical_speed_mps
