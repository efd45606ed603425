"""Headings and tracks in a uniform wind, as BlueSky relates them. Scalars or arrays."""

from typing import Any

import numpy as np

from atc_marl.compute import shared
from atc_marl.units import M_PER_FT

# BlueSky takes an aircraft at or below this altitude to be on the ground, out of the wind.
AIRBORNE_M = 50 * M_PER_FT


@shared
def ground_velocity_mps(craft: Any, heading_deg: Any) -> tuple[Any, Any]:
    """East and north."""
    heading_rad, is_airborne = np.radians(heading_deg), craft["altitude_m"] > AIRBORNE_M
    return (
        craft["tas_mps"] * np.sin(heading_rad) + craft["wind_east_mps"] * is_airborne,
        craft["tas_mps"] * np.cos(heading_rad) + craft["wind_north_mps"] * is_airborne,
    )


@shared
def crosswind_mps(craft: Any, track_deg: Any) -> Any:
    """From the right of the track."""
    track_rad = np.radians(track_deg)
    return craft["wind_north_mps"] * np.sin(track_rad) - craft["wind_east_mps"] * np.cos(track_rad)


@shared
def crab_deg(across_mps: Any, tas_mps: Any) -> Any:
    """How far to the right of its track an aircraft points, or as far as helps."""
    sine = across_mps / np.maximum(tas_mps, 0.001)
    return np.degrees(np.arcsin(np.minimum(np.maximum(sine, -1.0), 1.0)))
