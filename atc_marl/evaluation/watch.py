"""`render`: fly one episode and save it to be looked at."""

from collections.abc import Sequence
from typing import Any

from atc_marl.envs.task_file import expand
from atc_marl.errors import InputError
from atc_marl.evaluation.rollout import fly
from atc_marl.evaluation.suite import MAX_EPISODES, engines_for, episode_seeds, load_policies
from atc_marl.files import AnyPath
from atc_marl.policies import PolicyLike
from atc_marl.rendering.output import checked_format, write


def render(
    env: AnyPath | None = None,
    policy: PolicyLike | Sequence[PolicyLike] = "pretrained",
    *,
    out: AnyPath,
    episode: int = 0,
    seed: int = 0,
    second: int | None = None,
    backend: str = "bluesky",
    **options: Any,
) -> None:
    """Save the episode that `evaluate` gives this number. Pictures take several policies."""
    env, options, _ = expand(env, options)
    policies = load_policies(policy, env, options)
    checked_format(out, len(policies), second)
    engines = engines_for(env, policies, backend, options)
    available = episode_seeds(engines[0], None, seed, generated=MAX_EPISODES)
    if not 0 <= episode < len(available):
        raise InputError(f"The episode must be from 0 to {len(available) - 1}, not {episode}.")
    recordings = {
        each.name: next(fly(engine, each, available[[episode]], record=True).recordings)
        for engine, each in zip(engines, policies, strict=True)
    }
    write(out, recordings, second)
