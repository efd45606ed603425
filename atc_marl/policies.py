"""The one interface of learned policies, classical controllers and users' functions."""

import math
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
from atc_marl.onnx_policy import OnnxNetwork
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


# From the observations of n aircraft, [n, features], and their memory, [n, memory_size], to their
# actions, [n, ...], and their next memory.
Network = Callable[[Array, Array], tuple[Any, Array]]


@dataclass(frozen=True)
class _Memoryless:
    act: Callable[[Array], Any]

    def __call__(self, observations: Array, memory: Array) -> tuple[Any, Array]:
        return self.act(observations), memory


@dataclass(frozen=True)
class Policy:
    name: str
    network: Network
    # The options of `make_env` that it was made for.
    options: Mapping[str, Any] = field(default_factory=dict)
    interface: Mapping[str, Any] | None = None
    memory_size: int = 0

    def __call__(self, observations: Any) -> Any:
        """Actions for a dict of agents' observations, or for an array of [..., features]."""
        if self.memory_size:
            raise InputError(
                f"The policy {self.name} has a memory. Fly it with "
                "`actions, memory = policy.step(observations, memory)`, starting from None."
            )
        return self.step(observations)[0]

    def step(self, observations: Any, memory: Any = None) -> tuple[Any, Any]:
        """Actions, and the memory for the next step: by agent, or as [..., memory_size]."""
        if isinstance(observations, Mapping):
            if not observations:
                return {}, memory
            blank, memory = np.zeros(self.memory_size), memory or {}
            kept = np.array([memory.get(agent, blank) for agent in observations])
            results = self.step(np.array(list(observations.values())), kept)
            chosen, fresh = (dict(zip(observations, each, strict=True)) for each in results)
            return chosen, memory | fresh
        *leading, features = np.shape(observations)
        layout = (self.interface or {}).get("observations")
        if layout and features != (trained := sum(math.prod(shape) for _, shape in layout)):
            raise InputError(
                f"The policy {self.name} takes {trained} numbers, not {features}. "
                f"Its observation terms are {layout}."
            )
        rows = np.asarray(observations, np.float32).reshape(-1, features)
        kept = np.zeros((len(rows), self.memory_size), np.float32)
        if memory is not None:
            kept[:] = np.reshape(memory, kept.shape)
        actions, kept = self.network(rows, kept)
        actions, kept = np.asarray(actions), kept.reshape(*leading, self.memory_size)
        return actions.reshape(*leading, *actions.shape[1:]) if leading else actions[0], kept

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
    """A controller's name, "pretrained", a run folder, a policy or ONNX file, or a function.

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
        return Policy(name_of(policy), _Memoryless(policy))
    if isinstance(policy, str) and policy in CONTROLLERS:
        options = {"action": "command", "observations": [CONTROLLERS[policy]], "rewards": {}}
        interface = {"action": ["command", [2]], "observations": [[policy, [2]]]}
        return Policy(
            policy,
            _Memoryless(np.asarray),
            options | {"extra_observations": (), "stack": 1},
            interface,
        )
    if policy != "pretrained" and not Path(policy).exists():
        raise unknown("policy or run folder", str(policy), [*CONTROLLERS, "pretrained"])
    if Path(policy).suffix.lower() == ".onnx":
        network = OnnxNetwork(Path(policy))
        header = network.header
        return Policy(str(policy), network, header.options, header.interface, header.memory_size)
    saved = import_extra("atc_marl_baselines.policy_file", "baselines")
    path = saved.pretrained_path(env_name) if policy == "pretrained" else Path(policy)
    loaded: Policy = saved.load(path, str(policy))
    return loaded
