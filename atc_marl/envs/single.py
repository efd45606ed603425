"""An environment with one aircraft, as a Gymnasium `Env`."""

from typing import Any, ClassVar

import gymnasium

from atc_marl.compute import Array
from atc_marl.engine import ResetNeededError
from atc_marl.envs.display import RENDER_FPS, RENDER_MODES
from atc_marl.envs.factory import make_env
from atc_marl.errors import InputError

_AGENT = "aircraft_0"


class SingleAircraftEnv(gymnasium.Env[Array, Any]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # type: ignore[misc]

    def __init__(self, name: str = "waypoint", **options: Any) -> None:
        self.parallel_env = make_env(name, **options)
        if (count := len(self.parallel_env.possible_agents)) != 1:
            raise InputError(f"A Gymnasium environment has one aircraft, but this has {count}.")
        self.observation_space = self.parallel_env.observation_space(_AGENT)
        self.action_space = self.parallel_env.action_space(_AGENT)
        self.render_mode = self.parallel_env.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observations, infos = self.parallel_env.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return observations[_AGENT], infos[_AGENT]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self.parallel_env.agents:
            raise ResetNeededError("No episode is running. Call reset() before step().")
        results = self.parallel_env.step({_AGENT: action})
        observation, reward, terminated, truncated, info = (result[_AGENT] for result in results)
        return observation, reward, terminated, truncated, info  # type: ignore[return-value]

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()
