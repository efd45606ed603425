"""An environment with one agent, as a Gymnasium `Env`. Other aircraft fly their routes."""

from typing import Any, ClassVar

import gymnasium

from atc_marl.compute import Array
from atc_marl.engine import ResetNeededError
from atc_marl.envs.display import RENDER_FPS, RENDER_MODES
from atc_marl.envs.factory import make_env
from atc_marl.errors import InputError


class SingleAircraftEnv(gymnasium.Env[Array, Any]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # type: ignore[misc]

    def __init__(self, name: str = "waypoint", **options: Any) -> None:
        if (count := options.setdefault("n_agents", 1)) != 1:
            raise InputError(f"A Gymnasium environment has one agent, not n_agents={count}.")
        self.parallel_env = make_env(name, **options)
        agent = self.parallel_env.possible_agents[0]
        self.observation_space = self.parallel_env.observation_space(agent)
        self.action_space = self.parallel_env.action_space(agent)
        self.render_mode = self.parallel_env.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observations, infos = self.parallel_env.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        (agent,) = self.parallel_env.agents
        return observations[agent], infos[agent]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self.parallel_env.agents:
            raise ResetNeededError("No episode is running. Call reset() before step().")
        (agent,) = self.parallel_env.agents
        results = self.parallel_env.step({agent: action})
        observation, reward, terminated, truncated, info = (result[agent] for result in results)
        return observation, reward, terminated, truncated, info  # type: ignore[return-value]

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()
