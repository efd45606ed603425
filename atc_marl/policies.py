"""The one interface of learned policies, classical controllers and users' functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.controllers import CONTROLLERS
from atc_marl.engine import Engine
from atc_marl.errors import InputError, import_extra, unknown
from atc_marl.files import AnyPath
from atc_marl.terms import name_of


def interface_of(engine: Engine) -> dict[str, Any]:
    """What must be the same for a trained policy to mean the same, as JSON data."""
    rules = engine.task.rules
    return {
        "environment": engine.task.name,
        "observations": [[name, list(shape)] for name, shape in engine.observer.layout.items()],
        "action": [engine.pilot.name, list(engine.pilot.shape)],
        "decision_interval_s": rules.decision_interval_s,
        "scale": rules.scale,
    }


@dataclass(frozen=True)
class Policy:
    name: str
    # From the observations of any number of aircraft, [n, features], to their actions, [n, ...].
    act: Callable[[Array], Any]
    # The options of `make_env` that it was made for.
    options: Mapping[str, Any] = field(default_factory=dict)
    interface: Mapping[str, Any] | None = None

    def __call__(self, observations: Any) -> Any:
        """Actions for a dict of agents' observations, or for an array of [..., features]."""
        if isinstance(observations, Mapping):
            actions = self(np.array(list(observations.values()))) if observations else ()
            return dict(zip(observations, actions, strict=True))
        *leading, features = np.shape(observations)
        actions = np.asarray(self.act(np.reshape(observations, (-1, features))))
        return actions.reshape(*leading, *actions.shape[1:]) if leading else actions[0]

    def check(self, env: Any) -> None:
        """Refuse an environment whose observations or actions differ from those of training."""
        found = interface_of(env.unwrapped.engine if hasattr(env, "unwrapped") else env)
        for key, trained in (self.interface or {}).items():
            if found[key] != trained:
                raise InputError(
                    f"The policy {self.name} was trained with {key} {trained}, "
                    f"but this environment has {found[key]}."
                )


PolicyLike = AnyPath | Policy | Callable[[Array], Any]


def variant(env: str, preset: str | None) -> str:
    """The name that a pretrained policy is shipped under."""
    return env if preset is None else f"{env}-{preset}"


def load_policy(policy: PolicyLike = "pretrained", env: Any = "sector") -> Policy:
    """A controller by name, the "pretrained" policy, a run folder, a policy file or a function.

    `env` is an environment's name, or an environment to check the policy against.
    """
    if isinstance(env, str):
        return _load(policy, env)
    task = env.unwrapped.engine.task
    loaded = _load(policy, variant(task.name, task.preset))
    loaded.check(env)
    return loaded


def _load(policy: PolicyLike, env_name: str) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if callable(policy):
        return Policy(name_of(policy), policy)
    if isinstance(policy, str) and policy in CONTROLLERS:
        options = {"action": "command", "observations": [CONTROLLERS[policy]], "rewards": {}}
        interface = {"action": ["command", [2]], "observations": [[policy, [2]]]}
        return Policy(policy, np.asarray, options | {"extra_observations": ()}, interface)
    if policy != "pretrained" and not Path(policy).exists():
        raise unknown("policy or run folder", str(policy), [*CONTROLLERS, "pretrained"])
    saved = import_extra("atc_marl_baselines.policy_file", "baselines")
    path = saved.pretrained_path(env_name) if policy == "pretrained" else Path(policy)
    loaded: Policy = saved.load(path, str(policy))
    return loaded
