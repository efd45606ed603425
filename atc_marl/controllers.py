"""Classical controllers. Each is a term that computes [heading_deg, cas_mps] from the traffic."""

from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.terms import Term
from atc_marl.traffic.view import Traffic
from atc_marl.units import M_PER_NM

# BlueSky's defaults for conflict detection and resolution.
LOOKAHEAD_S = 300.0
_RESOLUTION_MARGIN = 1.05
_HEAD_ON_M = 10.0
_MOST_CONFLICTS = 16


def direct(traffic: Traffic) -> Array:
    """Point at the goal and keep the starting speed."""
    return np.stack([traffic.heading_for(traffic.goal_bearing_deg), traffic.start_cas_mps], axis=-1)


def route(traffic: Traffic) -> Array:
    """Follow the shortest route around the areas at the starting speed, ignoring traffic."""
    return np.stack(
        [traffic.heading_for(traffic.route_bearing_deg), traffic.start_cas_mps], axis=-1
    )


def mvp_change_mps(
    position_m: Array, velocity_mps: Array, separation_m: float, lookahead_s: float = LOOKAHEAD_S
) -> Array:
    """Modified Voltage Potential (Hoekstra, 2001): the change in own velocity that moves the
    closest approach to the edge of the protected zone, or 0 if there is no conflict.

    The other's relative position and velocity are complex numbers, forward + 1j * right.
    """
    distance_m, speed_mps = np.abs(position_m) + 1e-9, np.abs(velocity_mps) + 1e-9
    closest_s = -(position_m * velocity_mps.conj()).real / speed_mps**2
    miss_m = position_m + velocity_mps * closest_s
    inside_s = np.sqrt(np.maximum(separation_m**2 - np.abs(miss_m) ** 2, 0)) / speed_mps
    is_conflict = (inside_s > 0) & (closest_s + inside_s > 0) & (closest_s - inside_s < lookahead_s)
    to_the_right = 1j * np.exp(1j * np.angle(position_m))
    miss_m = np.where(abs(miss_m) > _HEAD_ON_M, miss_m, _HEAD_ON_M * to_the_right)
    zone_m = _RESOLUTION_MARGIN * separation_m
    # From outside the zone, the new track has to be its tangent.
    angles = np.arcsin(np.minimum([zone_m / distance_m, abs(miss_m) / distance_m], 1))
    wanted_m = zone_m / np.where(distance_m > zone_m, np.cos(angles[0] - angles[1]), 1)
    change = -(wanted_m / abs(miss_m) - 1) * miss_m / (np.abs(closest_s) + 1e-9)
    return np.where(is_conflict, change, 0)


def mvp(traffic: Traffic) -> Array:
    """Follow the route unless that, or the present course, leads into a conflict."""
    others = traffic.neighbours(min(traffic.shape[1], _MOST_CONFLICTS))
    position_m = (others["ahead_nm"] + 1j * others["right_nm"].astype(float)) * M_PER_NM
    velocity_mps = others["relative_ahead_mps"] + 1j * others["relative_right_mps"].astype(float)
    separation_m = traffic.rules.separation_nm * M_PER_NM
    lookahead_s = LOOKAHEAD_S * traffic.rules.scale**0.5
    is_near = others["present"] * (abs(others["above_m"]) < traffic.rules.vertical_minimum_m)

    def change_mps(own_change_mps: Any) -> Any:
        changes = mvp_change_mps(
            position_m, velocity_mps - own_change_mps, separation_m, lookahead_s
        )
        return (changes * is_near).sum(axis=-1)

    # Velocities through the air, seen along the track as the neighbours are.
    tas_per_cas = traffic.tas_mps / traffic.cas_mps
    turn_rad = np.radians(traffic.heading_for(traffic.route_bearing_deg) - traffic.track_deg)
    on_route_mps = traffic.start_cas_mps * tas_per_cas * np.exp(1j * turn_rad)
    own_mps = traffic.tas_mps * np.exp(1j * np.radians(traffic.heading_deg - traffic.track_deg))
    avoiding_mps = change_mps(0)
    is_clear = (avoiding_mps == 0) & (change_mps((on_route_mps - own_mps)[..., None]) == 0)
    wanted_mps = np.where(is_clear, on_route_mps, own_mps + avoiding_mps)
    cas_mps = np.clip(abs(wanted_mps) / tas_per_cas, traffic.min_cas_mps, traffic.max_cas_mps)
    return np.stack([traffic.track_deg + np.angle(wanted_mps, deg=True), cas_mps], axis=-1)


CONTROLLERS: dict[str, Term] = {"direct": direct, "route": route, "mvp": mvp}
