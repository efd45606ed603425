"""What counts as arriving and as a violation, how long an episode lasts, and what is seen when."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from atc_marl.errors import Settings
from atc_marl.scenarios.model import MAX_TIME_S, Altitude
from atc_marl.units import M_PER_FT, M_PER_NM

_Delay = Annotated[int, Field(ge=0, le=120)]
_Deviation = Annotated[float, Field(ge=0, le=10_000)]
# Aircraft on neighbouring levels are separated, however their altitudes were rounded.
LEVEL_TOLERANCE_M = 0.001


class Rules(Settings):
    """The defaults are those of the BlueSky-Gym competition."""

    decision_interval_s: Annotated[int, Field(ge=1, le=600)] = 10
    time_limit_s: Annotated[int, Field(ge=1, le=MAX_TIME_S)] = 3000
    separation_nm: Annotated[float, Field(gt=0, le=100)] = 5.0
    vertical_separation_ft: Annotated[float, Field(ge=1, le=100_000)] = 1000.0
    goal_radius_nm: Annotated[float, Field(gt=0, le=100)] = 5000 / M_PER_NM
    intrusion_ends_flight: bool = False
    route_margin_nm: Annotated[float, Field(gt=0, le=20)] = 0.9
    min_altitude_m: Altitude = 0.0
    max_altitude_m: Altitude | None = None
    # Multiplies look-ahead distances and observed ranges; its square root, times and speeds.
    scale: Annotated[float, Field(ge=0.001, le=10)] = 1.0

    pilot_delay_s: _Delay = 0
    surveillance_delay_s: _Delay = 0
    position_noise_m: _Deviation = 0.0
    altitude_noise_m: _Deviation = 0.0
    velocity_noise_mps: _Deviation = 0.0

    @property
    def level_m(self) -> float:
        """The distance between flight levels."""
        return self.vertical_separation_ft * M_PER_FT

    @property
    def vertical_minimum_m(self) -> float:
        return self.level_m - LEVEL_TOLERANCE_M

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.max_altitude_m is not None and self.max_altitude_m < self.min_altitude_m:
            raise ValueError("max_altitude_m is below min_altitude_m")
        return self
