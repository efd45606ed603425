"""Flat geometry for kernels, on scalars or lanes. x is east and y is north."""

import math
from typing import Any

from atc_marl.compute import helper, shared


@helper
def norm(x: Any, y: Any) -> Any:
    return math.sqrt(x * x + y * y)


@helper
def clamp(value: Any, low: Any, high: Any) -> Any:
    return min(max(value, low), high)


@shared
def ahead_and_right(x: Any, y: Any, forward_x: Any, forward_y: Any) -> tuple[Any, Any]:
    """A vector as seen when facing along a unit vector."""
    return x * forward_x + y * forward_y, x * forward_y - y * forward_x


@helper
def closest_approach(x: Any, y: Any, vx: Any, vy: Any, start: Any, end: Any) -> tuple[Any, Any]:
    """When, between two times, a point moving from (x, y) is nearest the origin; and how near,
    squared."""
    time = clamp(-(x * vx + y * vy) / (vx * vx + vy * vy + 1e-12), start, end)
    x, y = x + vx * time, y + vy * time
    return time, x * x + y * y


@helper
def crosses_eastward(x: float, y: float, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether a ray east from (x, y) meets edge a-b. It meets an odd number from inside a ring."""
    return (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay)
