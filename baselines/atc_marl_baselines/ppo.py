"""Tianshou's PPO, fed from a `Rollout`. MAPPO is the same with the state in the critic's input."""

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch

from atc_marl.actions import ActionSpace
from atc_marl.compute import Array
from atc_marl_baselines.collector import Rollout
from atc_marl_baselines.networks import Actor

_ROWS_PER_PASS = 4096


class SharedPolicy(Policy):  # type: ignore[misc]
    def __init__(self, actor: Actor, action_space: ActionSpace) -> None:
        super().__init__(action_space)
        self.actor = actor

    @staticmethod
    def _compile() -> None:
        """Tianshou would spend ten seconds here on helpers, most of which PPO never calls."""

    def forward(self, batch: Batch) -> Batch:
        """The update needs no sampled action, which the stock policy spends much of it drawing."""
        return Batch(dist=self.actor(batch.obs))


class SharedPPO(PPO):  # type: ignore[misc]
    @torch.no_grad()
    def _preprocess_batch(self, batch: Batch, buffer: Rollout, indices: Array) -> Batch:
        """One pass of the critic and none of the actor, where the stock method makes three."""

        def values_of(observations: torch.Tensor) -> Array:
            chunks = torch.split(observations, _ROWS_PER_PASS)
            return torch.cat([self.critic.value(chunk) for chunk in chunks]).cpu().numpy()

        values = values_of(batch.obs)
        next_values = np.roll(values, -1)
        next_values[batch.truncated] = values_of(buffer.bootstrap_obs)
        estimates = self.compute_episodic_return(
            batch, buffer, indices, next_values, values, self.gamma, self.gae_lambda
        )
        returns, advantages = (torch.from_numpy(e).to(batch.logp_old) for e in estimates)
        return Batch(
            obs=batch.obs,
            act=batch.act,
            logp_old=batch.logp_old,
            returns=self.critic.normalise(returns),
            adv=advantages,
        )
