"""Air traffic control environments for multi-agent reinforcement learning."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from atc_marl.actions import action_space as action_space
    from atc_marl.compute import set_threads as set_threads
    from atc_marl.envs.factory import make_env as make_env
    from atc_marl.envs.factory import make_vec_env as make_vec_env
    from atc_marl.errors import InputError as InputError
    from atc_marl.evaluation.report import evaluate as evaluate
    from atc_marl.evaluation.watch import render as render
    from atc_marl.observations import scaled as scaled
    from atc_marl.policies import load_policy as load_policy
    from atc_marl.scenarios import Aircraft as Aircraft
    from atc_marl.scenarios import Airspace as Airspace
    from atc_marl.scenarios import Area as Area
    from atc_marl.scenarios import Scenario as Scenario
    from atc_marl.traffic.view import Traffic as Traffic

__version__ = "0.1.0"

# Imported on first use, so that importing the package does not wait for numba.
_HOMES = {
    "Aircraft": "scenarios",
    "Airspace": "scenarios",
    "Area": "scenarios",
    "InputError": "errors",
    "Scenario": "scenarios",
    "Traffic": "traffic.view",
    "action_space": "actions",
    "evaluate": "evaluation.report",
    "load_policy": "policies",
    "make_env": "envs.factory",
    "make_vec_env": "envs.factory",
    "render": "evaluation.watch",
    "scaled": "observations",
    "set_threads": "compute",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'atc_marl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"atc_marl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


for _name in ("waypoint", "conflict", "sector", "routes", "urban"):
    pettingzoo.register(
        "parallel", f"atc_marl/{_name}-v0", f"atc_marl.envs.{_name}_v0:parallel_env"
    )
    pettingzoo.register("aec", f"atc_marl/{_name}-v0", f"atc_marl.envs.{_name}_v0:env")
    gymnasium.register(
        f"atc_marl/{_name}-v0", "atc_marl.envs.single:SingleAircraftEnv", kwargs={"name": _name}
    )
