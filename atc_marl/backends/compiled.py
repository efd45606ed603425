"""BlueSky's autopilot and kinematics in numba, held to the original by parity tests."""

import math

import numpy as np

from atc_marl.backends.atmosphere import Air, air_at, cas_to_tas, tas_to_cas
from atc_marl.backends.performance import performance_table
from atc_marl.backends.thrust import APPROACH, GROUND, flight_phase, max_acceleration_mps2
from atc_marl.backends.wind import AIRBORNE_M, crab_deg, crosswind_mps
from atc_marl.compute import Array, Record, helper, kernel, over_worlds
from atc_marl.geometry.plane import clamp
from atc_marl.geometry.sphere import compass_deg
from atc_marl.units import EARTH_RADIUS_M, GRAVITY_MPS2, MPS_PER_FPM

_VERTICAL_ACCELERATION_MPS2 = 300 * MPS_PER_FPM
_RAD_PER_M = 1 / EARTH_RADIUS_M


def fly(aircraft: Array, track: Array) -> None:
    over_worlds(_fly_worlds, aircraft.shape, aircraft, track, performance_table())


@helper
def _target_tas_mps(craft: Record, model: Record, air: Air) -> float:
    """The selected speed within the envelope, which BlueSky takes at the target altitude."""
    if model.is_rotorcraft:
        return float(min(cas_to_tas(craft.selected_cas_mps, air), model.max_speed_mps))
    cas_mps, target_altitude_m = craft.selected_cas_mps, _target_altitude_m(craft, model)
    if target_altitude_m != craft.altitude_m:
        tas_mps = cas_to_tas(cas_mps, air)
        air = air_at(target_altitude_m)
        cas_mps = tas_to_cas(tas_mps, air)
    phase = flight_phase(craft.altitude_m, craft.vertical_speed_mps)
    low, high = model.min_speed_mps, model.max_speed_mps
    if phase == APPROACH:
        low, high = model.min_approach_mps, model.max_approach_mps
    elif phase == GROUND:
        low, high = 0.0, model.max_ground_mps
    return float(min(cas_to_tas(clamp(cas_mps, low, high), air), model.max_mach * air.sound_mps))


@helper
def _target_altitude_m(craft: Record, model: Record) -> float:
    return float(min(craft.selected_altitude_m, model.ceiling_m))


@helper
def _target_climb_mps(craft: Record, model: Record, air: Air) -> float:
    climb_mps: float = model.default_climb_mps
    if model.is_rotorcraft:
        return float(min(climb_mps, model.max_climb_mps))
    phase = flight_phase(craft.altitude_m, craft.vertical_speed_mps)
    if phase == GROUND and craft.tas_mps < model.min_takeoff_mps:
        return 0.0
    if climb_mps > model.max_climb_mps:
        spent = craft.acceleration_mps2 / _max_acceleration_mps2(craft, model, air)
        return float(abs(1 - spent) * model.max_climb_mps)
    return climb_mps


@helper
def _max_acceleration_mps2(craft: Record, model: Record, air: Air) -> float:
    return max_acceleration_mps2(
        model, air, craft.altitude_m, craft.tas_mps, craft.vertical_speed_mps
    )


@helper
def _change_speed(craft: Record, model: Record, air: Air, target_tas_mps: float) -> None:
    gap_mps = target_tas_mps - craft.tas_mps
    craft.acceleration_mps2 = 0.0
    # No type's limit is under 0.5 m/s², so a smaller gap needs no thrust model.
    limit = _max_acceleration_mps2(craft, model, air) if abs(gap_mps) > 0.5 else 0.5
    if abs(gap_mps) > limit:
        craft.acceleration_mps2 = math.copysign(limit, gap_mps)
        craft.tas_mps += craft.acceleration_mps2
    else:
        craft.tas_mps = target_tas_mps


@helper
def _change_altitude(craft: Record, target_altitude_m: float, climb_mps: float) -> None:
    gap_m = target_altitude_m - craft.altitude_m
    is_far = abs(gap_m) > 1.05 * max(climb_mps, abs(craft.vertical_speed_mps))
    wanted_mps = math.copysign(climb_mps, gap_m) if is_far else 0.0
    change_mps = wanted_mps - craft.vertical_speed_mps
    if abs(change_mps) > _VERTICAL_ACCELERATION_MPS2:
        craft.vertical_speed_mps += math.copysign(_VERTICAL_ACCELERATION_MPS2, change_mps)
    else:
        craft.vertical_speed_mps = wanted_mps
    climbed_m = np.rint((craft.altitude_m + craft.vertical_speed_mps) * 1e6) / 1e6
    craft.altitude_m = climbed_m if is_far else target_altitude_m


@helper
def _rotated(sine: float, cosine: float, angle_rad: float) -> tuple[float, float]:
    """The sine and cosine of a sum, by a series where that is exact to rounding."""
    if abs(angle_rad) < 0.08:
        square = angle_rad * angle_rad
        sin = angle_rad * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
        cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320))))
    else:
        sin, cos = math.sin(angle_rad), math.cos(angle_rad)
    return sine * cos + cosine * sin, cosine * cos - sine * sin


@helper
def _fly_aircraft(craft: Record, model: Record, track: Array) -> None:
    air = air_at(craft.altitude_m)
    target_altitude_m = _target_altitude_m(craft, model)
    target_tas_mps = _target_tas_mps(craft, model, air)
    target_heading_deg = track_deg = compass_deg(craft.selected_track_deg)
    is_windy = craft.wind_east_mps != 0 or craft.wind_north_mps != 0
    across_mps = crosswind_mps(craft, track_deg) if is_windy else 0.0
    turn_deg_mps = math.degrees(GRAVITY_MPS2 * math.tan(model.bank_rad))
    lat_deg, lon_deg, heading_deg = craft.lat_deg, craft.lon_deg, craft.heading_deg
    east, north = math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))
    sin_lat, cos_lat = math.sin(math.radians(lat_deg)), math.cos(math.radians(lat_deg))
    first_s, last_s = craft.first_s, craft.last_s
    track[first_s, 0], track[first_s, 1], track[first_s, 2] = lat_deg, lon_deg, craft.altitude_m
    for second in range(first_s + 1, last_s + 1):
        wind_east_mps = wind_north_mps = 0.0
        if is_windy:
            target_heading_deg = compass_deg(track_deg + crab_deg(across_mps, craft.tas_mps))
            if craft.altitude_m > AIRBORNE_M:
                wind_east_mps, wind_north_mps = craft.wind_east_mps, craft.wind_north_mps
        is_level = craft.altitude_m == target_altitude_m and craft.vertical_speed_mps == 0
        climb_mps = 0.0 if is_level else _target_climb_mps(craft, model, air)
        _change_speed(craft, model, air, target_tas_mps)
        if second == last_s:
            craft.cas_mps = tas_to_cas(craft.tas_mps, air)
        if heading_deg != target_heading_deg:
            turn_deg = compass_deg(target_heading_deg - heading_deg + 180) - 180
            limit_deg = turn_deg_mps / max(craft.tas_mps, 0.01)
            if abs(turn_deg) > limit_deg:
                turn_deg = math.copysign(limit_deg, turn_deg)
                heading_deg = compass_deg(heading_deg + turn_deg)
            else:
                heading_deg = target_heading_deg
            east, north = _rotated(east, north, math.radians(turn_deg))
        if not is_level:
            _change_altitude(craft, target_altitude_m, climb_mps)
            air = air_at(craft.altitude_m)
            target_tas_mps = _target_tas_mps(craft, model, air)
        north_rad = (craft.tas_mps * north + wind_north_mps) * _RAD_PER_M
        sin_lat, cos_lat = _rotated(sin_lat, cos_lat, north_rad)
        lat_deg += math.degrees(north_rad)
        lon_deg += math.degrees((craft.tas_mps * east + wind_east_mps) * _RAD_PER_M / cos_lat)
        track[second, 0], track[second, 1], track[second, 2] = lat_deg, lon_deg, craft.altitude_m
    craft.lat_deg, craft.lon_deg, craft.heading_deg = lat_deg, lon_deg, heading_deg


@kernel
def _fly_worlds(first: int, last: int, aircraft: Array, track: Array, models: Array) -> None:
    for w in range(first, last):
        for i in range(aircraft.shape[1]):
            craft = aircraft[w, i]
            if craft.flying and craft.first_s <= craft.last_s:
                _fly_aircraft(craft, models[craft.type_index], track[w, i])
