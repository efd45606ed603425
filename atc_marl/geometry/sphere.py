"""Equirectangular geometry at the mean latitude. Each function takes scalars or arrays."""

from typing import Any

import numpy as np

from atc_marl.compute import shared
from atc_marl.units import NM_PER_DEG


@shared
def wrap_deg(angle_deg: Any) -> Any:
    """The same angle in [-180, 180]."""
    return angle_deg - 360.0 * np.rint(angle_deg * (1 / 360))


@shared
def compass_deg(angle_deg: Any) -> Any:
    """The same angle in [0, 360]."""
    return angle_deg - 360.0 * np.floor(angle_deg * (1 / 360))


@shared
def offset_nm(lat_deg: Any, lon_deg: Any, to_lat_deg: Any, to_lon_deg: Any) -> tuple[Any, Any]:
    """East and north from the first point to the second."""
    shrink = np.cos(np.radians(lat_deg + to_lat_deg) / 2)
    return wrap_deg(to_lon_deg - lon_deg) * shrink * NM_PER_DEG, (to_lat_deg - lat_deg) * NM_PER_DEG


@shared
def distance_nm(lat_deg: Any, lon_deg: Any, to_lat_deg: Any, to_lon_deg: Any) -> Any:
    east, north = offset_nm(lat_deg, lon_deg, to_lat_deg, to_lon_deg)
    return np.sqrt(east * east + north * north)


@shared
def direction_deg(east: Any, north: Any) -> Any:
    return compass_deg(np.degrees(np.arctan2(east, north)))


@shared
def bearing_deg(lat_deg: Any, lon_deg: Any, to_lat_deg: Any, to_lon_deg: Any) -> Any:
    east, north = offset_nm(lat_deg, lon_deg, to_lat_deg, to_lon_deg)
    return direction_deg(east, north)


@shared
def moved(lat_deg: Any, lon_deg: Any, towards_deg: Any, length_nm: Any) -> tuple[Any, Any]:
    """The point at this bearing and distance."""
    angle = np.radians(towards_deg)
    to_lat_deg = lat_deg + length_nm * np.cos(angle) / NM_PER_DEG
    shrink = np.cos(np.radians(lat_deg + to_lat_deg) / 2)
    return to_lat_deg, wrap_deg(lon_deg + length_nm * np.sin(angle) / (NM_PER_DEG * shrink))
