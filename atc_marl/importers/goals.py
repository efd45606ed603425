"""A goal for an imported aircraft that has none."""

from atc_marl.geometry.sphere import moved
from atc_marl.units import M_PER_NM

_FLIGHT_S = 900


def goal_ahead(
    start_latlon: tuple[float, float], heading_deg: float, cas_mps: float
) -> tuple[float, float]:
    """Straight ahead, as far as its CAS takes it in 15 minutes."""
    lat_deg, lon_deg = moved(*start_latlon, heading_deg, cas_mps * _FLIGHT_S / M_PER_NM)
    return float(lat_deg), float(lon_deg)
