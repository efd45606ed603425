"""How hard an aircraft can change speed: the twin of BlueSky's OpenAP performance model."""

import math

from atc_marl.backends.atmosphere import Air, air_at, tas_to_cas
from atc_marl.compute import Record, helper
from atc_marl.units import GRAVITY_MPS2, M_PER_FT, MPS_PER_FPM

CLEAN, GROUND, INITIAL_CLIMB, APPROACH = range(4)

_AIR_FL350 = air_at(35_000 * M_PER_FT)
_FL350_PA = float(_AIR_FL350.pressure_pa)
_FL100_RATIO = float(air_at(10_000 * M_PER_FT).pressure_pa) / _FL350_PA
_LOG_FL100_RATIO = math.log(_FL100_RATIO)
_REFERENCE_MACH = 0.8
_REFERENCE_CAS_MPS = float(tas_to_cas(_REFERENCE_MACH * _AIR_FL350.sound_mps, _AIR_FL350))


@helper
def flight_phase(altitude_m: float, vertical_speed_mps: float) -> int:
    altitude_ft, climb_fpm = altitude_m / M_PER_FT, vertical_speed_mps / 0.00508
    if 75 <= altitude_ft < 1000 and abs(climb_fpm) >= 150:
        return INITIAL_CLIMB if climb_fpm > 0 else APPROACH
    return GROUND if altitude_ft <= 75 else CLEAN


@helper
def _max_thrust_n(
    model: Record, air: Air, altitude_m: float, tas_mps: float, vertical_speed_mps: float
) -> float:
    """Bartel and Young's two-shaft turbofan, in three altitude bands."""
    tas_mps = max(tas_mps, 10.0)
    fl350_thrust_n = 200 * 4.448 + 0.2 * model.engines * model.engine_thrust_n
    pressure_ratio = air.pressure_pa / _FL350_PA
    if altitude_m > 35_000 * M_PER_FT:
        mach_ratio = tas_mps / air.sound_mps / _REFERENCE_MACH
        share = (1.0824 - 0.4204 * mach_ratio) * math.log(pressure_ratio) + mach_ratio**-0.11
        return float(share * fl350_thrust_n)
    climb_fpm = abs(vertical_speed_mps) / MPS_PER_FPM
    cas_ratio = tas_to_cas(tas_mps, air) / _REFERENCE_CAS_MPS
    exponent = 0.8633 + 2.667e-5 * climb_fpm - 0.355 * cas_ratio
    is_low = altitude_m <= 10_000 * M_PER_FT
    log_ratio = _LOG_FL100_RATIO if is_low else math.log(pressure_ratio)
    share = math.exp(exponent * log_ratio - 0.1 * math.log(cas_ratio))
    if is_low:
        slope = 0.47379 - 0.12043 * cas_ratio + climb_fpm * (2.4444e-5 - 8.8889e-9 * climb_fpm)
        share += slope * (pressure_ratio - _FL100_RATIO)
    return float(share * fl350_thrust_n)


@helper
def max_acceleration_mps2(
    model: Record, air: Air, altitude_m: float, tas_mps: float, vertical_speed_mps: float
) -> float:
    """BlueSky uses this one figure to speed up and to slow down."""
    if model.is_rotorcraft:
        return 3.5
    phase = flight_phase(altitude_m, vertical_speed_mps)
    if phase == GROUND:
        return 2.0
    cd0, k = model.clean_cd0, model.clean_k
    if phase == INITIAL_CLIMB:
        cd0, k = model.takeoff_cd0, model.takeoff_k
    elif phase == APPROACH:
        cd0, k = model.landing_cd0, model.landing_k
    dynamic_n = 0.5 * air.density_kgm3 * tas_mps * tas_mps * model.wing_area_m2
    weight_n = model.mass_kg * GRAVITY_MPS2
    drag_n = dynamic_n * cd0 + k * weight_n * weight_n / dynamic_n
    thrust_n = _max_thrust_n(model, air, altitude_m, tas_mps, vertical_speed_mps)
    return float(max(0.5, (thrust_n - drag_n) / model.mass_kg))
