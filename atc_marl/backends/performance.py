"""Each aircraft type's coefficients, read from BlueSky once and kept on disk."""

import functools
import hashlib
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from atc_marl.backends.atmosphere import air_at, tas_to_cas
from atc_marl.backends.bluesky_runtime import installed, one_of_each_type
from atc_marl.compute import Array
from atc_marl.errors import InputError, choose
from atc_marl.files import atomic, cache_folder
from atc_marl.units import MIN_CAS_MPS

# By their names in BlueSky's traffic table. Speeds of fixed-wing types are CAS.
_SOURCES = {
    "mass_kg": "perf.mass",
    "wing_area_m2": "perf.Sref",
    "engines": "perf.engnum",
    "engine_thrust_n": "perf.engthrmax",
    "clean_cd0": "perf.cd0_clean",
    "clean_k": "perf.k_clean",
    "takeoff_cd0": "perf.cd0_to",
    "takeoff_k": "perf.k_to",
    "landing_cd0": "perf.cd0_ld",
    "landing_k": "perf.k_ld",
    "min_speed_mps": "perf.vmin",
    "max_speed_mps": "perf.vmax",
    "min_approach_mps": "perf.vminap",
    "max_approach_mps": "perf.vmaxap",
    "max_ground_mps": "perf.vmaxic",
    "min_takeoff_mps": "perf.vminto",
    "max_mach": "perf.mmo",
    "ceiling_m": "perf.hmax",
    "max_climb_mps": "perf.vsmax",
    "default_climb_mps": "ap.vsdef",
    "bank_rad": "ap.bankdef",
}
PERFORMANCE = np.dtype(
    [*((name, "f8") for name in _SOURCES), ("name", "U12"), ("is_rotorcraft", "?")], align=True
)


@functools.cache
def performance_table() -> Array:
    layout = hashlib.sha256(repr(_SOURCES).encode()).hexdigest()[:8]
    path = cache_folder() / f"performance-{layout}.npy"
    if not path.exists():
        with installed(one_of_each_type()) as traffic:
            table = np.zeros(traffic.ntraf, PERFORMANCE)
            table["name"] = traffic.type
            table["is_rotorcraft"] = np.isin(traffic.type, traffic.perf.coeff.actypes_rotor)
            for ours, theirs in _SOURCES.items():
                table[ours] = attrgetter(theirs)(traffic)
        with atomic(path) as scratch:
            np.save(scratch, table)
    return np.array(np.load(path), PERFORMANCE)


@functools.cache
def type_index(name: str) -> int:
    rows = {str(known): row for row, known in enumerate(performance_table()["name"])}
    return choose("aircraft type", name.upper(), rows)


def cas_envelope_mps(type_indices: Array, altitude_m: Array) -> tuple[Array, Array]:
    """The lowest and highest CAS that each aircraft can hold in level flight."""
    table, air = performance_table(), air_at(altitude_m)
    low, high = table["min_speed_mps"][type_indices], table["max_speed_mps"][type_indices]
    is_rotorcraft = table["is_rotorcraft"][type_indices]
    # Rotorcraft are limited by TAS; fixed-wing types by CAS and Mach.
    top_tas = np.where(is_rotorcraft, high, table["max_mach"][type_indices] * air.sound_mps)
    high = np.minimum(high, tas_to_cas(top_tas, air))
    return np.clip(low, MIN_CAS_MPS, high), high


def starting_cas_mps(types: Sequence[str], altitudes_m: Sequence[float], cas_mps: float) -> Array:
    """[type, altitude]: the CAS, which some type must be able to hold, within each envelope."""
    indices, top_m = np.array([type_index(name) for name in types]), max(altitudes_m)
    for name, ceiling_m in zip(types, performance_table()["ceiling_m"][indices], strict=True):
        if top_m > ceiling_m:
            raise InputError(
                f"altitude_m={top_m:g} is above the {name}'s ceiling, {ceiling_m:.0f} m."
            )
    low, high = cas_envelope_mps(indices[:, None], np.array(altitudes_m))
    if not ((low <= cas_mps) & (cas_mps <= high)).any():
        raise InputError(
            f"cas_mps={cas_mps:g} is outside the {types[0]}'s envelope at {altitudes_m[0]:g} m, "
            f"which is {low[0, 0]:.1f} to {high[0, 0]:.1f} m/s."
        )
    return np.asarray(np.clip(cas_mps, low, high))
