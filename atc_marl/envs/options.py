"""Each environment's options and defaults."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from atc_marl.scenarios.encounters import Encounters
from atc_marl.scenarios.model import MAX_AIRCRAFT, Altitude, Cas
from atc_marl.scenarios.sectors import STANDARD_AREA_NM2, Sectors
from atc_marl.scenarios.sources import Fleet, ScenarioSource
from atc_marl.traffic.rules import Rules
from atc_marl.units import MPS_PER_KT

# The standard sector holds this many aircraft; more get more room at the same density.
_STANDARD_CAPACITY = 30


class Options(Rules):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    defaults: ClassVar[Mapping[str, Any]]

    scenarios: Any = None
    sector: str | None = None
    aircraft_type: str
    cas_mps: Cas
    altitude_m: Altitude
    action: Any
    observations: Any
    extra_observations: Any = ()
    rewards: Any
    extra_rewards: Any = ()
    state: Any = ("map_state", "time_used")

    def generator(self, fleet: Fleet) -> ScenarioSource:
        raise NotImplementedError


class WaypointOptions(Options):
    defaults: ClassVar = {
        "aircraft_type": "B737",
        "cas_mps": 250 * MPS_PER_KT,
        "altitude_m": 5000.0,
        "decision_interval_s": 5,
        "time_limit_s": 600,
        "separation_nm": 3.0,
        "goal_radius_nm": 1.0,
        "action": "turn",
        "observations": ("goal",),
        "rewards": {"goal_delay_s": -0.004, "arrival": 1.0},
    }
    presets: ClassVar = {
        "navarro2021": {
            "action": "absolute_heading",
            "observations": ("heading", "goal_bearing", "goal_distance"),
            "rewards": {"aligned_nearness": 1 / 51, "aligned_arrival": 50 / 51},
        }
    }

    def generator(self, fleet: Fleet) -> ScenarioSource:
        return Encounters("waypoint", fleet, 1, self.separation_nm)


class ConflictOptions(Options):
    defaults: ClassVar = {
        **WaypointOptions.defaults,
        "intrusion_ends_flight": True,
        "observations": ("goal", "neighbours_1"),
        "rewards": {"goal_delay_s": -0.004, "arrival": 1.0, "intrusion": -5.0, "crowding_s": -0.01},
    }
    presets: ClassVar = {
        "navarro2021": {
            "action": "absolute_heading",
            "observations": ("coordinates", "heading", "goal_distance", "nearest_distance"),
            "rewards": {"nearness": 1 / 51, "arrival": 50 / 51, "intrusion": -50 / 51},
        }
    }

    any_crossing_angle: bool = False

    def generator(self, fleet: Fleet) -> ScenarioSource:
        return Encounters("conflict", fleet, 2, self.separation_nm, self.any_crossing_angle)


class SectorOptions(Options):
    defaults: ClassVar = {
        "aircraft_type": "A320",
        "cas_mps": 150.0,
        "altitude_m": 350.0,
        "action": "route",
        "observations": ("route", "outlook", "threats"),
        "rewards": {
            "route_delay_s": -0.009,
            "arrival": 0.5,
            "timeout": -10.0,
            "intrusion": -10.0,
            "area_entry": -10.0,
            "sector_exit": -10.0,
            "violation_s": -0.1,
            "crowding_s": -0.01,
            "edge_hugging_s": -0.01,
        },
    }

    n_aircraft: Annotated[int, Field(ge=1, le=MAX_AIRCRAFT)] = 10
    n_areas: Annotated[int, Field(ge=0, le=100)] = 5
    sector_area_nm2: Annotated[float, Field(ge=5000, le=2_000_000)] | None = None
    allow_blocked: bool = False

    def generator(self, fleet: Fleet) -> ScenarioSource:
        roomy_nm2 = STANDARD_AREA_NM2 * max(1, self.n_aircraft / _STANDARD_CAPACITY)
        return Sectors(
            fleet,
            self.n_aircraft,
            self.n_areas,
            self.sector_area_nm2 or roomy_nm2,
            self.separation_nm,
            self.allow_blocked,
        )


ENVIRONMENTS: dict[str, type[Options]] = {
    "waypoint": WaypointOptions,
    "conflict": ConflictOptions,
    "sector": SectorOptions,
}
