"""Each environment's options and defaults."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from atc_marl.errors import choose, validated
from atc_marl.importers.geojson import read_routes
from atc_marl.scenarios.airways import NETWORKS, Airways, Network
from atc_marl.scenarios.cities import Cities
from atc_marl.scenarios.encounters import Encounters
from atc_marl.scenarios.model import MAX_AIRCRAFT, Altitude, Cas, Wind
from atc_marl.scenarios.sectors import STANDARD_AREA_NM2, Sectors
from atc_marl.scenarios.sources import Fleet, ScenarioSource
from atc_marl.traffic.rules import Rules
from atc_marl.units import M_PER_FT, M_PER_NM, MPS_PER_KT

# The standard sector holds this many aircraft; more get more room at the same density.
_STANDARD_CAPACITY = 30


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_range(values: tuple[float, ...]) -> tuple[float, float]:
    return min(values), max(values)


def _levels_m(*levels_ft: float) -> dict[str, Any]:
    levels_m = tuple(level_ft * M_PER_FT for level_ft in levels_ft)
    return {"altitude_m": levels_m, "min_altitude_m": levels_m[0], "max_altitude_m": levels_m[-1]}


_SOME = Field(min_length=1, max_length=100)
_Cells = Annotated[int, Field(ge=0, le=50)]
_Count = Annotated[int, Field(ge=1, le=MAX_AIRCRAFT)]


class Options(Rules):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    defaults: ClassVar[Mapping[str, Any]]

    scenarios: Any = None
    sector: str | None = None
    aircraft_type: Annotated[tuple[str, ...], BeforeValidator(listed), _SOME]
    cas_mps: Cas
    altitude_m: Annotated[tuple[Altitude, ...], BeforeValidator(listed), _SOME]
    wind_mps: (
        Annotated[
            tuple[Wind, ...],
            BeforeValidator(listed),
            Field(min_length=1, max_length=2),
            AfterValidator(_as_range),
        ]
        | None
    ) = None
    entry_spread_s: Annotated[int, Field(ge=0, le=43_200)] = 0
    n_agents: _Count | None = None
    action: Any
    observations: Any
    extra_observations: Any = ()
    stack: Annotated[int, Field(ge=1, le=32)] = 1
    grid_ahead: _Cells = 8
    grid_behind: _Cells = 2
    grid_side: _Cells = 4
    grid_cell_nm: Annotated[float, Field(gt=0, le=100)] | None = None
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
    presets: ClassVar = {
        "3d": {
            "aircraft_type": ("A320", "A333", "B738", "B744", "B789", "CRJ9", "E190"),
            **_levels_m(10_000, 11_000, 12_000),
            "wind_mps": (0, 30),
            "banded_areas": 0.5,
            "action": "route_3d",
            "observations": (*defaults["observations"], "levels", "altitude", "wind"),
            "rewards": defaults["rewards"]
            | {"route_delay_s": -0.006, "goal_delay_s": -0.003, "altitude_change_m": -0.0005},
        }
    }

    n_aircraft: _Count = 10
    n_areas: Annotated[int, Field(ge=0, le=100)] = 5
    sector_area_nm2: Annotated[float, Field(ge=5000, le=2_000_000)] | None = None
    allow_blocked: bool = False
    banded_areas: Annotated[float, Field(ge=0, le=1)] = 0.0

    def generator(self, fleet: Fleet) -> ScenarioSource:
        roomy_nm2 = STANDARD_AREA_NM2 * max(1, self.n_aircraft / _STANDARD_CAPACITY)
        return Sectors(
            fleet,
            self.n_aircraft,
            self.n_areas,
            self.sector_area_nm2 or roomy_nm2,
            self.separation_nm,
            self.allow_blocked,
            self.banded_areas,
        )


def _network(given: Any) -> Network:
    if isinstance(given, str | os.PathLike):
        is_file = bool(Path(given).suffix)
        given = read_routes(Path(given)) if is_file else choose("network", str(given), NETWORKS)
    return validated(Network, "airways", {"routes": given})


class RoutesOptions(Options):
    defaults: ClassVar = {
        "aircraft_type": "A320",
        "cas_mps": 251 * MPS_PER_KT,
        "altitude_m": 25_000 * M_PER_FT,
        "decision_interval_s": 12,
        "separation_nm": 3.0,
        "goal_radius_nm": 5.0,
        "intrusion_ends_flight": True,
        "action": "speed",
        "observations": ("route", "threats"),
        "rewards": {"route_delay_s": -0.001, "intrusion": -5.0, "crowding_s": -0.02},
    }

    airways: Any = "crossing"
    n_aircraft: _Count = 30
    entry_gaps_s: Annotated[
        tuple[Annotated[int, Field(ge=1, le=3600)], ...], BeforeValidator(listed), _SOME
    ] = (240, 300, 360)

    def generator(self, fleet: Fleet) -> ScenarioSource:
        given = listed(self.airways)
        are_names = given and all(isinstance(each, str | os.PathLike) for each in given)
        networks = list(map(_network, given if are_names else [given]))
        return Airways(networks, fleet, self.n_aircraft, self.entry_gaps_s, self.separation_nm)


class UrbanOptions(Options):
    defaults: ClassVar = {
        "aircraft_type": ("HORSEFLY", "M200", "M600", "MNET"),
        "cas_mps": 15.0,
        **_levels_m(200, 300, 400),
        "scale": 0.01,
        "decision_interval_s": 2,
        "time_limit_s": 600,
        "separation_nm": 75 / M_PER_NM,
        "vertical_separation_ft": 100.0,
        "goal_radius_nm": 30 / M_PER_NM,
        "route_margin_nm": 20 / M_PER_NM,
        "action": "route_3d",
        "observations": ("route", "outlook", "threats", "levels", "altitude"),
        "rewards": SectorOptions.defaults["rewards"]
        | {"route_delay_s": -0.03, "goal_delay_s": -0.015, "altitude_change_m": -0.002}
        | {"violation_s": -0.5, "crowding_s": -0.05, "edge_hugging_s": -0.05},
    }

    n_aircraft: _Count = 20
    n_buildings: Annotated[int, Field(ge=0, le=400)] = 20
    n_zones: Annotated[int, Field(ge=0, le=40)] = 2

    def generator(self, fleet: Fleet) -> ScenarioSource:
        return Cities(fleet, self.n_aircraft, self.n_buildings, self.n_zones, self.separation_nm)


ENVIRONMENTS: dict[str, type[Options]] = {
    "waypoint": WaypointOptions,
    "conflict": ConflictOptions,
    "sector": SectorOptions,
    "routes": RoutesOptions,
    "urban": UrbanOptions,
}
