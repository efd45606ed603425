"""A Stable-Baselines3 `VecEnv` in which every slot always holds a live agent."""

from typing import TYPE_CHECKING, Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.envs.factory import make_vec_env
from atc_marl.errors import InputError, import_extra
from atc_marl.files import AnyPath
from atc_marl.scenarios.seeds import consecutive_seeds, derived_seeds
from atc_marl.traffic.scoring import SCORE_NAMES

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = import_extra("stable_baselines3.common.vec_env", "sb3").VecEnv


class AtcVecEnv(VecEnv):  # type: ignore[misc]
    """`num_envs` aircraft, which share one policy. It takes the options of `make_vec_env`.

    A slot is given a new flight as soon as its last one ends. Freed slots start whole episodes
    together. Those left over, always fewer than one episode has aircraft, fly part of a spare
    episode that is cut short, as a timeout, once its slots are needed.
    """

    def __init__(
        self,
        name: AnyPath | None = None,
        num_envs: int = 256,
        backend: str = "compiled",
        **options: Any,
    ) -> None:
        # At worst every slot holds the last aircraft of a world of its own.
        vector_env = make_vec_env(name, num_envs, backend=backend, **options)
        self.engine, self._source = vector_env.engine, vector_env.engine.task.source
        if num_envs < self._source.max_agents:
            raise InputError(
                f"num_envs counts aircraft, so must be at least {self._source.max_agents}."
            )
        self.render_mode = None
        super().__init__(num_envs, self.engine.observer.space, self.engine.pilot.space)
        self._next_seed = self._source.unseeded_start()
        self._is_spare = np.zeros(num_envs, bool)
        self._worlds, self._aircraft = np.zeros((2, num_envs), int)
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, int)

    def seed(self, seed: int | None = None) -> list[int | None]:
        if seed is not None:
            # Derived, so that training never meets the episodes that `evaluate` scores.
            self._next_seed = int(derived_seeds(consecutive_seeds(seed, 1))[0])
        return [seed] * int(self.num_envs)

    def reset(self) -> Array:
        nobody = np.zeros(self.num_envs, int)
        observation = self.engine.reset(nobody, most_agents=nobody)
        slots: Array = observation[:, 0].copy()
        self._refill(np.arange(self.num_envs), slots)
        return slots

    def _refill(self, free: Array, observations: Array) -> None:
        self._returns[free], self._lengths[free] = 0, 0
        size = self._source.max_agents
        while len(free):
            is_spare, count = len(free) < size, max(1, len(free) // size)
            seeds = consecutive_seeds(self._next_seed, count)
            worlds = np.flatnonzero(~self.engine.live.any(axis=1))[:count]
            if is_spare:
                seeds = derived_seeds(seeds)
            else:
                self._next_seed += count
            fresh = self.engine.restart(worlds, seeds, np.full(count, min(size, len(free))))
            rows, aircraft = np.nonzero(self.engine.live[worlds])
            filled, free = free[: len(rows)], free[len(rows) :]
            self._worlds[filled], self._aircraft[filled] = worlds[rows], aircraft
            observations[filled] = fresh[rows, aircraft]
            self._is_spare[filled] = is_spare

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        engine, places = self.engine, (self._worlds.copy(), self._aircraft.copy())
        actions = np.zeros(engine.active.shape + engine.pilot.shape)
        actions[places] = self._actions
        step = engine.step(actions)
        observations, rewards, terminated = (
            step.observation[places],
            step.reward[places],
            step.terminated[places],
        )
        self._returns += rewards
        self._lengths += 1
        ended = terminated | step.truncated[places]
        dones = ended | self._is_spare if ended.any() else ended
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        scores = engine.traffic.scores[places]
        for slot in np.flatnonzero(dones).tolist():
            infos[slot]["terminal_observation"] = observations[slot].copy()
            infos[slot]["TimeLimit.truncated"] = not terminated[slot]
            if not self._is_spare[slot]:
                infos[slot] |= dict(zip(SCORE_NAMES, scores[slot].item(), strict=True))
                infos[slot]["episode"] = {"r": self._returns[slot], "l": self._lengths[slot]}
        if dones.any():
            engine.abandon(np.unique(self._worlds[self._is_spare]))
            self._refill(np.flatnonzero(dones), observations)
        return observations, rewards, dones, infos

    def close(self) -> None:
        """Nothing is held open."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        raise NotImplementedError("The slots share one engine, and are not separate environments.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
