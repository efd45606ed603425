"""The picture that observation terms are given when surveillance is late or noisy."""

from typing import Self

import numpy as np

from atc_marl.backends.state import INTEGRATED
from atc_marl.geometry.sphere import compass_deg
from atc_marl.scenarios.seeds import Purpose, normals
from atc_marl.traffic.rules import Rules
from atc_marl.traffic.view import Traffic
from atc_marl.units import M_PER_NM, NM_PER_DEG


def is_perfect(rules: Rules) -> bool:
    noises = (rules.position_noise_m, rules.altitude_noise_m, rules.velocity_noise_mps)
    return not (rules.surveillance_delay_s or any(noises))


class Picture(Traffic):
    """The same traffic, as reported. Who flies, what was selected and the scores stay true."""

    def __init__(self, truth: Traffic) -> None:
        episodes, moment, rules = truth._episodes, truth._moment, truth.rules
        seen = moment.copy()
        aircraft = seen.aircraft
        if rules.surveillance_delay_s:
            for name in INTEGRATED:
                aircraft[name] = moment.reports[name][:, :, 0]
        keys = episodes.layout.seeds ^ (moment.time_s << 40)
        north, east, up, along, across = normals(keys, Purpose.NOISE, 5, truth.shape[1]).swapaxes(
            0, 1
        )
        noise_deg = rules.position_noise_m / (M_PER_NM * NM_PER_DEG)
        aircraft["lon_deg"] += east * noise_deg / np.cos(np.radians(aircraft["lat_deg"]))
        aircraft["lat_deg"] += north * noise_deg
        aircraft["altitude_m"] += up * rules.altitude_noise_m
        tas_mps = np.maximum(aircraft["tas_mps"], 1e-3)
        factor = 1 + (along + 1j * across) * rules.velocity_noise_mps / tas_mps
        aircraft["heading_deg"] = compass_deg(aircraft["heading_deg"] + np.angle(factor, deg=True))
        aircraft["tas_mps"] *= abs(factor)
        aircraft["cas_mps"] *= abs(factor)
        aircraft["flying"] = truth.in_step
        episodes.locate(seen)
        aircraft["flying"], seen.places["seconds"] = truth.flying, truth.step_s
        super().__init__(episodes, seen._replace(scores=moment.scores))
        self._truth = truth

    @property
    def before(self) -> Self:
        if self._before is None and self._truth._before is not None:
            self._before = type(self)(self._truth._before)
        return self._before or self
