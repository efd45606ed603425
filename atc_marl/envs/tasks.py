"""Turning an environment's name and options into a task."""

import math
import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

from atc_marl import importers
from atc_marl.backends.performance import starting_cas_mps
from atc_marl.envs.options import ENVIRONMENTS, Options, listed
from atc_marl.errors import InputError, choose, validated
from atc_marl.observations import OBSERVATIONS
from atc_marl.observations.grid import grid
from atc_marl.rewards import REWARDS
from atc_marl.scenarios import Airspace, Scenario
from atc_marl.scenarios.conditions import Conditions
from atc_marl.scenarios.given_airspace import GivenAirspace
from atc_marl.scenarios.model import MAX_TIME_S
from atc_marl.scenarios.sources import Fleet, ScenarioList, ScenarioSource
from atc_marl.task import Task
from atc_marl.terms import Term, resolve
from atc_marl.traffic.rules import Rules

_TERM_OPTIONS = (
    "action",
    "observations",
    "extra_observations",
    "rewards",
    "extra_rewards",
    "state",
    *("stack", "grid_ahead", "grid_behind", "grid_side", "grid_cell_nm"),
)


_TRAFFIC_OPTIONS = {"aircraft_type", "cas_mps", "altitude_m", "n_aircraft", "allow_blocked"}
# Options that are laid over any scenarios, given or generated.
CONDITIONS = set(Conditions.__dataclass_fields__)
# How a policy meets an environment, as opposed to the traffic and the rules that it is scored on.
POLICY_OPTIONS = {*_TERM_OPTIONS, "preset", "decision_interval_s", "route_margin_nm", "scale"}


def generator_options(name: str) -> set[str]:
    """The options that only shape generated scenarios."""
    fields = choose("environment", name, ENVIRONMENTS).model_fields
    return fields.keys() - {*Rules.model_fields, *_TERM_OPTIONS, *CONDITIONS, "scenarios", "sector"}


def with_preset(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the preset, if there is one, and then those given."""
    model, given = choose("environment", name, ENVIRONMENTS), dict(given)
    preset = given.pop("preset", None)
    if preset is not None and not model.presets:
        raise InputError(f"Unknown preset {preset!r}: {name} has none.")
    chosen = {} if preset is None else choose("preset", preset, model.presets)
    return {**chosen, **given}


def _observations(options: Options, *groups: Any) -> tuple[Term, ...]:
    terms = [term for group in groups for term in listed(group)]
    if not terms:
        raise InputError("At least one observation term is needed.")
    cell_nm = options.grid_cell_nm or options.separation_nm / 2
    sized = {"grid": grid(options.grid_ahead, options.grid_behind, options.grid_side, cell_nm)}
    return tuple(resolve("observation term", term, OBSERVATIONS | sized) for term in terms)


def _rewards(*groups: Any) -> tuple[tuple[Term, float], ...]:
    weights = {}
    for group in groups:
        pairs = group.items() if isinstance(group, Mapping) else ((t, 1.0) for t in listed(group))
        for term, weight in pairs:
            if not isinstance(weight, Real) or not math.isfinite(weight):
                raise InputError(
                    f"Rewards map a name or function to its weight, but {term!r} has {weight!r}."
                )
            weights[resolve("reward term", term, REWARDS)] = float(weight)
    return tuple(weights.items())


def _given_scenarios(options: Options) -> list[Scenario] | Airspace:
    given = options.scenarios
    if isinstance(given, str | os.PathLike):
        return importers.read(given, options.sector)
    if type(given) is Airspace:
        return given
    if isinstance(given, Mapping) and "aircraft" not in given:
        return validated(Airspace, "airspace key", given)
    return [s if isinstance(s, Scenario) else _scenario_from(s) for s in listed(given)]


def _scenario_from(fields: object) -> Scenario:
    if not isinstance(fields, Mapping):
        raise InputError(f"`scenarios` takes a path or a list of Scenario, not {fields!r:.60}.")
    return validated(Scenario, "scenario key", fields)


def _source(name: str, options: Options, given: Mapping[str, Any]) -> ScenarioSource:
    found = None if options.scenarios is None else _given_scenarios(options)
    usable = _TRAFFIC_OPTIONS if isinstance(found, Airspace) else set()
    if found is not None and (unused := sorted(generator_options(name) - usable & given.keys())):
        raise InputError(f"{', '.join(unused)} cannot be set, since `scenarios` settles that.")
    if options.sector is not None and not isinstance(options.scenarios, str | os.PathLike):
        raise InputError("`sector` names a shape in the file `scenarios`, but there is no file.")
    if isinstance(found, list):
        return ScenarioList(found)
    types = tuple(map(str.upper, options.aircraft_type))
    speeds_mps = starting_cas_mps(types, options.altitude_m, options.cas_mps)
    fleet = Fleet(types, options.altitude_m, speeds_mps)
    standard = options.generator(fleet)
    if found is None:
        return standard
    placing = (options.separation_nm, getattr(options, "allow_blocked", False), options.scale)
    return GivenAirspace(found, fleet, standard.max_aircraft, *placing)


def make_task(name: str, given: Mapping[str, Any]) -> Task:
    model = choose("environment", name, ENVIRONMENTS)
    options = validated(model, f"{name} option", {**model.defaults, **with_preset(name, given)})
    if not isinstance(source := options.scenarios, ScenarioSource):
        source = _source(name, options, given)
        # A preset does not overrule what a scenario says.
        chosen = CONDITIONS & given.keys() if isinstance(source, ScenarioList) else CONDITIONS
        source.conditions = Conditions(**{key: getattr(options, key) for key in chosen})
    if source.latest_entry_s >= MAX_TIME_S:
        raise InputError(f"Aircraft would enter after the longest episode, {MAX_TIME_S:,} s.")
    rules = {field: getattr(options, field) for field in Rules.model_fields}
    if "time_limit_s" not in given:
        rules["time_limit_s"] = min(options.time_limit_s + source.latest_entry_s, MAX_TIME_S)
    return Task(
        name=name,
        preset=given.get("preset"),
        source=source,
        rules=Rules(**rules),
        action=options.action,
        observations=_observations(options, options.observations, options.extra_observations),
        stack=options.stack,
        rewards=_rewards(options.rewards, options.extra_rewards),
        state=_observations(options, options.state),
    )
