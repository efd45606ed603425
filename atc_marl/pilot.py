"""Checking and clipping a batch of actions, and turning them into commands."""

import copy
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from atc_marl.actions import ACTIONS, ActionScheme, ActionSpace
from atc_marl.compute import Array, kernel
from atc_marl.errors import InputError
from atc_marl.geometry.plane import clamp
from atc_marl.geometry.sphere import compass_deg
from atc_marl.scenarios.model import MAX_CAS_MPS
from atc_marl.terms import name_of, require_finite, resolve
from atc_marl.traffic.view import Traffic
from atc_marl.units import MIN_CAS_MPS


class Pilot:
    def __init__(self, scheme: str | ActionScheme) -> None:
        self._scheme = resolve("action", scheme, ACTIONS)
        self.name = name_of(self._scheme)
        self.space: ActionSpace = copy.deepcopy(getattr(self._scheme, "space", Box(-1, 1, (2,))))
        self.shape: tuple[int, ...] = self.space.shape or ()
        self._is_whole = isinstance(self.space, Discrete)
        limits: Any
        if isinstance(self.space, Discrete):
            limits = self.space.start, self.space.start + self.space.n - 1
        else:
            limits = self.space.low, self.space.high
        self._limits = np.array(limits, float).reshape(2, -1)

    def _cleaned(self, actions: Any, active: Array) -> Array:
        try:
            values = np.array(actions, float, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"The actions are not an array of numbers: {error}") from None
        if values.shape != active.shape + self.shape:
            raise InputError(
                f"The actions have shape {values.shape}, but [worlds, aircraft] actions from "
                f"{self.space} have shape {active.shape + self.shape}."
            )
        if not _clip(values.reshape(*active.shape, -1), self._limits, self._is_whole, active):
            require_finite("action", self.name, values, active, limit=np.finfo(float).max)
            fractional = values[active & (values != np.floor(values))]
            raise InputError(f"{self.space} takes whole numbers, not {fractional[0]}.")
        return values.astype(np.intp) if self._is_whole else values

    def __call__(self, traffic: Traffic, actions: Any, active: Array) -> Array:
        """[worlds, aircraft, (heading_deg, cas_mps, altitude_m)], with NaN for no change."""
        result = self._scheme(traffic, self._cleaned(actions, active))
        commands = np.empty((*active.shape, 3))
        try:
            commands[..., 0], commands[..., 1], *vertical = result
            if vertical:
                (commands[..., 2],) = map(traffic.allowed_altitude_m, vertical)
        except (TypeError, ValueError):
            raise InputError(
                f"The action scheme {self.name!r} must return (heading_deg, cas_mps), or those and "
                f"altitude_m, each of shape [worlds, aircraft] = {active.shape}."
            ) from None
        if not _settle(commands, bool(vertical), active):
            require_finite("action scheme", self.name, commands[..., : 2 + len(vertical)], active)
        return commands


@kernel
def _clip(values: Array, limits: Array, is_whole: bool, active: Array) -> bool:
    """Clip in place, or return False at an active aircraft's value that cannot be used."""
    for w, i, k in np.ndindex(values.shape):
        value = values[w, i, k]
        clipped = clamp(value if active[w, i] else 0.0, limits[0, k], limits[1, k])
        if active[w, i] and (not math.isfinite(value) or (is_whole and clipped != int(clipped))):
            return False
        values[w, i, k] = clipped
    return True


@kernel
def _settle(commands: Array, has_altitude: bool, active: Array) -> bool:
    """Bring commands into BlueSky's ranges, or return False at one that is not finite."""
    for w, i in np.ndindex(active.shape):
        heading_deg, cas_mps, altitude_m = commands[w, i, 0], commands[w, i, 1], commands[w, i, 2]
        if not active[w, i]:
            heading_deg = cas_mps = altitude_m = np.nan
        elif math.isfinite(heading_deg + cas_mps + (altitude_m if has_altitude else 0.0)):
            heading_deg, cas_mps = (
                compass_deg(heading_deg),
                clamp(cas_mps, MIN_CAS_MPS, MAX_CAS_MPS),
            )
        else:
            return False
        commands[w, i, 0], commands[w, i, 1] = heading_deg, cas_mps
        commands[w, i, 2] = altitude_m if has_altitude else np.nan
    return True
