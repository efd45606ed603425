"""Setting up the same episodes and rules for several policies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.engine import Engine
from atc_marl.envs.tasks import (
    CONDITIONS,
    POLICY_OPTIONS,
    generator_options,
    make_task,
    with_preset,
)
from atc_marl.errors import InputError
from atc_marl.policies import Policy, PolicyLike, load_policy, variant
from atc_marl.scenarios.seeds import suite_seeds
from atc_marl.scenarios.sources import ScenarioList
from atc_marl.terms import numbered

DEFAULT_EPISODES = 1000
MAX_EPISODES = 1_000_000


def load_policies(
    policy: PolicyLike | Sequence[PolicyLike], env: str, options: Mapping[str, Any]
) -> list[Policy]:
    """One policy or several, with names that tell them apart."""
    listed: Sequence[Any] = policy if isinstance(policy, list | tuple) else [policy]
    if not listed:
        raise InputError("The list of policies is empty.")
    policies = [load_policy(each, variant(env, options.get("preset"))) for each in listed]
    names = numbered([each.name for each in policies])
    return [replace(each, name=name) for each, name in zip(policies, names, strict=True)]


def _world_options(
    env: str, policies: Sequence[Policy], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The traffic and rules that the policies were trained on, where the caller does not say."""
    settled = POLICY_OPTIONS | with_preset(env, given).keys()
    if "scenarios" in given:
        settled |= generator_options(env) | CONDITIONS
    world: dict[str, Any] = {}
    for policy in policies:
        trained = with_preset(env, policy.options)
        for key in trained.keys() - settled:
            if world.setdefault(key, trained[key]) != trained[key]:
                raise InputError(
                    f"The policies were trained with different {key}. Set it yourself."
                )
    return world


def engines_for(
    env: str, policies: Sequence[Policy], backend: str, given: Mapping[str, Any]
) -> list[Engine]:
    engines: list[Engine] = []
    for policy in policies:
        if (trained_on := (policy.interface or {}).get("environment", env)) != env:
            raise InputError(f"The policy {policy.name} was trained on {trained_on}, not {env}.")
    world = _world_options(env, policies, given)
    for policy in policies:
        own = {key: policy.options[key] for key in POLICY_OPTIONS & policy.options.keys()}
        is_controller = policy.interface is not None and "environment" not in policy.interface
        options = world | ({**given, **own} if is_controller else {**own, **given})
        # Scores do not depend on rewards, so a policy trained on a user's own needs none here.
        options |= {"rewards": {}, "extra_rewards": {}}
        if engines:
            options["scenarios"] = engines[0].task.source
        engines.append(Engine(make_task(env, options), backend))
        policy.check(engines[-1])
    return engines


def episode_seeds(
    engine: Engine, episodes: int | None, seed: int, generated: int = DEFAULT_EPISODES
) -> Array:
    """A file's scenarios in order, or a numbered suite of generated ones."""
    source = engine.task.source
    limit = len(source.scenarios) if isinstance(source, ScenarioList) else MAX_EPISODES
    if episodes is not None and not 1 <= episodes <= limit:
        raise InputError(f"The number of episodes must be from 1 to {limit}, not {episodes}.")
    if isinstance(source, ScenarioList):
        return np.arange(episodes or limit)
    return suite_seeds(seed, episodes or generated)
