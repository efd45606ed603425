"""The engine with many worlds, which restart by themselves."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from atc_marl.compute import Array
from atc_marl.engine import Engine
from atc_marl.errors import InputError
from atc_marl.scenarios.seeds import consecutive_seeds
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl.traffic.view import Traffic

MAX_SLOTS = 2**22


class AtcVectorEnv(VectorEnv[Array, Array, Array]):
    """Arrays are [num_envs, aircraft, ...].

    A world restarts in the step that ends its last flight. That step's rewards, flags and scores
    belong to the episode that ended, and its observation and `info["active"]` to the new one.
    """

    def __init__(self, engine: Engine, num_envs: int, reward_breakdown: bool) -> None:
        self.n_aircraft = engine.task.source.max_aircraft
        most = MAX_SLOTS // self.n_aircraft
        if not isinstance(num_envs, int | np.integer) or not 1 <= num_envs <= most:
            raise InputError(f"num_envs must be a whole number from 1 to {most}, not {num_envs!r}.")
        self.engine, self.num_envs = engine, int(num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}
        self.agent_observation_space = engine.observer.space
        self.agent_action_space = engine.pilot.space
        self._breakdown = [f"reward/{name}" for name in engine.rewarder.names if reward_breakdown]
        self._next_seeds: Array | None = None
        # A trainer may replace the seeds that restarting worlds are about to play, or ask for
        # the state that they ended in.
        self.choose_seeds: Callable[[Array], Array] | None = None
        self.keep_final_state = False

    # The batched spaces hold their bounds for every slot, so they are built only if asked for.
    @functools.cached_property
    def single_observation_space(self) -> Any:  # type: ignore[override]
        return batch_space(self.agent_observation_space, self.n_aircraft)

    @functools.cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @functools.cached_property
    def single_action_space(self) -> Any:  # type: ignore[override]
        return self._batched_actions(self.n_aircraft)

    @functools.cached_property
    def action_space(self) -> Any:  # type: ignore[override]
        return self._batched_actions(self.num_envs, self.n_aircraft)

    def _batched_actions(self, *shape: int) -> Box | MultiDiscrete:
        space = self.agent_action_space
        if isinstance(space, Discrete):
            return MultiDiscrete(np.full(shape, space.n), start=np.full(shape, space.start))
        low, high = (
            np.broadcast_to(limit, shape + space.shape) for limit in (space.low, space.high)
        )
        return Box(low, high, dtype=low.dtype.type)

    @property
    def state_space(self) -> Box:
        """The space of one world's state."""
        return self.engine.state_space

    @property
    def traffic(self) -> Traffic:
        return self.engine.traffic

    def state(self) -> Array:
        return self.engine.state()

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """World k plays what `make_env()` plays after `reset(seed + k)`."""
        source = self.engine.task.source
        if seed is not None or self._next_seeds is None:
            first = source.unseeded_start() if seed is None else seed
            seeds = consecutive_seeds(first, self.num_envs)
        else:
            seeds = self._next_seeds
        self._next_seeds = source.following(seeds, self.num_envs)
        observation = self.engine.reset(seeds)
        info = self._info(np.zeros((len(self._breakdown), *observation.shape[:2]), np.float32))
        return observation, info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        engine = self.engine
        step = engine.step(actions)
        info = self._info(step.reward_terms)
        if len(ended := np.flatnonzero(info["_final_obs"])):
            assert self._next_seeds is not None
            for world in ended.tolist():
                info["final_obs"][world] = step.observation[world].copy()
            if self.keep_final_state:
                info["final_state"] = engine.state()
            seeds = self._next_seeds[ended]
            self._next_seeds[ended] = engine.task.source.following(seeds, self.num_envs)
            chosen = self.choose_seeds(seeds) if self.choose_seeds else seeds
            step.observation[ended] = engine.restart(ended, chosen)
            info["active"], info["waiting"] = engine.active.copy(), engine.waiting.copy()
        return step.observation, step.reward, step.terminated, step.truncated, info

    def _info(self, reward_terms: Array) -> dict[str, Any]:
        engine = self.engine
        scores = engine.traffic.scores.view(np.int32).reshape(*engine.active.shape, -1).copy()
        return {
            "active": engine.active.copy(),
            "waiting": engine.waiting.copy(),
            "present": engine.traffic.cooperative.copy(),
            "seed": engine.seeds,
            "final_obs": np.empty(self.num_envs, object),
            "_final_obs": ~engine.live.any(axis=1),
            **{name: scores[..., column] for column, name in enumerate(SCORE_NAMES)},
            **dict(zip(self._breakdown, reward_terms, strict=False)),
        }
