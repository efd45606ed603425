"""An RLlib `MultiAgentEnv`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from atc_marl.envs.factory import make_env
from atc_marl.errors import import_extra

if TYPE_CHECKING:
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
else:
    MultiAgentEnv = import_extra("ray.rllib.env.multi_agent_env", "rllib").MultiAgentEnv


class AtcMultiAgentEnv(MultiAgentEnv):  # type: ignore[misc]
    """Its config holds the arguments of `make_env`, such as {"name": "conflict"}."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.parallel_env = make_env(**dict(config or {}))
        self.possible_agents = list(self.parallel_env.possible_agents)
        self.agents = list(self.possible_agents)
        self.observation_spaces = self.parallel_env.observation_spaces
        self.action_spaces = self.parallel_env.action_spaces

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        observations, infos = self.parallel_env.reset(seed, options)
        self.agents = list(self.parallel_env.agents)
        return observations, infos

    def step(self, action_dict: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, terminations, truncations, infos = self.parallel_env.step(
            action_dict
        )
        # RLlib wants an agent listed for as long as it is given an observation.
        self.agents = list(observations)
        is_over, ran_out = not self.parallel_env.agents, any(truncations.values())
        terminations["__all__"], truncations["__all__"] = (
            is_over and not ran_out,
            is_over and ran_out,
        )
        return observations, rewards, terminations, truncations, infos

    def render(self) -> Any:
        return self.parallel_env.render()

    def close(self) -> None:
        self.parallel_env.close()
