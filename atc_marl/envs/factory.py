"""Making environments by name."""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from atc_marl.engine import Engine
from atc_marl.envs.parallel import AtcEnv
from atc_marl.envs.task_file import expand
from atc_marl.envs.tasks import make_task
from atc_marl.envs.vector import AtcVectorEnv
from atc_marl.files import AnyPath


def make_env(
    name: AnyPath | None = None,
    *,
    backend: str = "bluesky",
    render_mode: str | None = None,
    max_cycles: int | None = None,
    reward_breakdown: bool = False,
    **options: Any,
) -> AtcEnv:
    """A PettingZoo `ParallelEnv`: "waypoint", "conflict", "sector" (the default) or a TOML task."""
    engine = Engine(make_task(*expand(name, options)[:2]), backend, max_cycles)
    return AtcEnv(engine, render_mode, reward_breakdown)


def make_vec_env(
    name: AnyPath | None = None,
    num_envs: int = 1,
    *,
    backend: str = "bluesky",
    max_cycles: int | None = None,
    reward_breakdown: bool = False,
    **options: Any,
) -> AtcVectorEnv:
    """`num_envs` worlds that step together, with the options of `make_env`."""
    engine = Engine(make_task(*expand(name, options)[:2]), backend, max_cycles)
    return AtcVectorEnv(engine, num_envs, reward_breakdown)


def make_aec_env(name: AnyPath | None = None, **options: Any) -> AECEnv:
    """`make_env` behind PettingZoo's turn-based interface."""
    return parallel_to_aec(make_env(name, **options))
