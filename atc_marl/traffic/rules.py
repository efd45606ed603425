"""What counts as arriving and as a violation, and how long an episode lasts."""

from typing import Annotated

from pydantic import Field

from atc_marl.errors import Settings
from atc_marl.units import M_PER_NM


class Rules(Settings):
    """The defaults are those of the BlueSky-Gym competition."""

    decision_interval_s: Annotated[int, Field(ge=1, le=600)] = 10
    time_limit_s: Annotated[int, Field(ge=1, le=86_400)] = 3000
    separation_nm: Annotated[float, Field(gt=0, le=100)] = 5.0
    goal_radius_nm: Annotated[float, Field(gt=0, le=100)] = 5000 / M_PER_NM
    intrusion_ends_flight: bool = False
    route_margin_nm: Annotated[float, Field(gt=0, le=20)] = 0.9
