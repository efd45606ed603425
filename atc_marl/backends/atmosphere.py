"""The standard atmosphere and airspeeds, as BlueSky computes them. Scalars or arrays."""

from typing import Any, NamedTuple

import numpy as np

from atc_marl.compute import shared

_SEA_LEVEL_PRESSURE_PA = 101_325.0
_SEA_LEVEL_DENSITY_KGM3 = 1.225
_GAS_CONSTANT = 287.05287


class Air(NamedTuple):
    pressure_pa: Any
    density_kgm3: Any
    sound_mps: Any


SEA_LEVEL = Air(_SEA_LEVEL_PRESSURE_PA, _SEA_LEVEL_DENSITY_KGM3, 340.294)


@shared
def air_at(altitude_m: Any) -> Air:
    temperature_k = np.maximum(288.15 - 0.0065 * altitude_m, 216.65)
    thinning = 4.256848030018761 * np.log(temperature_k / 288.15)
    thinning = thinning - np.maximum(0.0, altitude_m - 11_000.0) / 6341.552161
    density = _SEA_LEVEL_DENSITY_KGM3 * np.exp(thinning)
    energy = _GAS_CONSTANT * temperature_k
    return Air(density * energy, density, np.sqrt(1.4 * energy))


@shared
def _same_impact_pressure(speed_mps: Any, air: Air, other: Air) -> Any:
    base = 1.0 + air.density_kgm3 * speed_mps * speed_mps / (7.0 * air.pressure_pa)
    impact_pa = air.pressure_pa * (base * base * base * np.sqrt(base) - 1.0)
    ratio = (1.0 + impact_pa / other.pressure_pa) ** (2.0 / 7.0)
    return np.sqrt(7.0 * other.pressure_pa / other.density_kgm3 * (ratio - 1.0))


@shared
def cas_to_tas(cas_mps: Any, air: Air) -> Any:
    return _same_impact_pressure(cas_mps, SEA_LEVEL, air)


@shared
def tas_to_cas(tas_mps: Any, air: Air) -> Any:
    return _same_impact_pressure(tas_mps, air, SEA_LEVEL)
