"""Each environment's options and defaults, and the task that they describe."""

import math
import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Annotated, Any, ClassVar

from pydantic import Field

from atc_marl.backends.performance import require_flyable
from atc_marl.errors import InputError, choose, validated
from atc_marl.observations import OBSERVATIONS
from atc_marl.rewards import REWARDS
from atc_marl.scenarios import Scenario, read_jsonl
from atc_marl.scenarios.encounters import Encounters
from atc_marl.scenarios.model import MAX_AIRCRAFT, Altitude, Cas
from atc_marl.scenarios.sectors import STANDARD_AREA_NM2, Sectors
from atc_marl.scenarios.sources import Fleet, ScenarioList, ScenarioSource
from atc_marl.task import Task
from atc_marl.terms import Term, resolve
from atc_marl.traffic.rules import Rules
from atc_marl.units import MPS_PER_KT

# The standard sector holds this many aircraft; more get more room at the same density.
_STANDARD_CAPACITY = 30


class Options(Rules):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    defaults: ClassVar[Mapping[str, Any]]

    scenarios: Any = None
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
            "route_delay_s": -0.008,
            "arrival": 0.5,
            "timeout": -10.0,
            "intrusion": -10.0,
            "area_entry": -10.0,
            "sector_exit": -10.0,
            "violation_s": -0.1,
            "crowding_s": -0.02,
            "edge_hugging_s": -0.02,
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
_TERM_OPTIONS = (
    "action",
    "observations",
    "extra_observations",
    "rewards",
    "extra_rewards",
    "state",
)


# How a policy meets an environment, as opposed to the traffic and the rules that it is scored on.
POLICY_OPTIONS = {*_TERM_OPTIONS, "preset", "decision_interval_s", "route_margin_nm"}


def generator_options(name: str) -> set[str]:
    """The options that only shape generated scenarios."""
    fields = choose("environment", name, ENVIRONMENTS).model_fields
    return fields.keys() - {*Rules.model_fields, *_TERM_OPTIONS, "scenarios"}


def resolve_options(name: str, given: Mapping[str, Any]) -> Options:
    """The defaults, then the preset if there is one, then what was given."""
    model, given = choose("environment", name, ENVIRONMENTS), dict(given)
    preset = given.pop("preset", None)
    if preset is not None and not model.presets:
        raise InputError(f"Unknown preset {preset!r}: {name} has none.")
    chosen = {} if preset is None else choose("preset", preset, model.presets)
    options = validated(model, f"{name} option", {**model.defaults, **chosen, **given})
    if options.scenarios is not None and (unused := sorted(generator_options(name) & given.keys())):
        raise InputError(f"{', '.join(unused)} cannot be set when `scenarios` gives the traffic.")
    return options


def _listed(terms: Any) -> Sequence[Any]:
    return terms if isinstance(terms, list | tuple) else [terms]


def _observations(*groups: Any) -> tuple[Term, ...]:
    terms = [term for group in groups for term in _listed(group)]
    if not terms:
        raise InputError("At least one observation term is needed.")
    return tuple(resolve("observation term", term, OBSERVATIONS) for term in terms)


def _rewards(*groups: Any) -> tuple[tuple[Term, float], ...]:
    weights = {}
    for group in groups:
        pairs = group.items() if isinstance(group, Mapping) else ((t, 1.0) for t in _listed(group))
        for term, weight in pairs:
            if not isinstance(weight, Real) or not math.isfinite(weight):
                raise InputError(
                    f"Rewards map a name or function to its weight, but {term!r} has {weight!r}."
                )
            weights[resolve("reward term", term, REWARDS)] = float(weight)
    return tuple(weights.items())


def _source(options: Options) -> ScenarioSource:
    given = options.scenarios
    if given is None:
        fleet = Fleet(options.aircraft_type.upper(), options.cas_mps, options.altitude_m)
        require_flyable(fleet.aircraft_type, fleet.cas_mps, fleet.altitude_m)
        return options.generator(fleet)
    if isinstance(given, str | os.PathLike):
        return ScenarioList(read_jsonl(given))
    return ScenarioList(
        [s if isinstance(s, Scenario) else _scenario_from(s) for s in _listed(given)]
    )


def _scenario_from(fields: object) -> Scenario:
    if not isinstance(fields, Mapping):
        raise InputError(f"`scenarios` takes a path or a list of Scenario, not {fields!r:.60}.")
    return validated(Scenario, "scenario key", fields)


def make_task(name: str, given: Mapping[str, Any]) -> Task:
    options = resolve_options(name, given)
    return Task(
        name=name,
        source=_source(options),
        rules=Rules(**{field: getattr(options, field) for field in Rules.model_fields}),
        action=options.action,
        observations=_observations(options.observations, options.extra_observations),
        rewards=_rewards(options.rewards, options.extra_rewards),
        state=_observations(options.state),
    )
