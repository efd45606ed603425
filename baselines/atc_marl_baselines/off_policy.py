"""Our actor as a policy of Tianshou's SAC, DDPG and DQN."""

import dataclasses
import math
from typing import Any

import torch
from tianshou.algorithm.modelfree.sac import correct_log_prob_gaussian_tanh
from tianshou.data import Batch
from tianshou.trainer import OffPolicyTrainer
from torch import Tensor, nn

from atc_marl_baselines.collector import SharedPolicy
from atc_marl_baselines.networks import Body

_LOG_DEVIATIONS = (-5.0, 1.0)


class SoftPolicy(SharedPolicy):
    """SAC: a normal distribution squashed into [-1, 1]."""

    def forward(self, batch: Batch) -> Batch:
        mean, log_deviation = self.actor.outputs(batch.obs).chunk(2, dim=1)
        log_deviation, noise = log_deviation.clamp(*_LOG_DEVIATIONS), torch.randn_like(mean)
        action = torch.tanh(mean + noise * log_deviation.exp())
        log_density = -(noise.square() / 2 + log_deviation + math.log(math.tau) / 2)
        log_prob = correct_log_prob_gaussian_tanh(log_density.sum(dim=1, keepdim=True), action)
        return Batch(act=action, log_prob=log_prob)

    def explore(self, inputs: Tensor) -> dict[str, Tensor]:
        drawn = self.forward(Batch(obs=inputs))
        return {"act": drawn.act, "logp_old": drawn.log_prob}


class NoisyPolicy(SharedPolicy):
    """DDPG: `exploration` is the deviation of the noise on its actions."""

    def forward(self, batch: Batch, model: Any = None) -> Batch:
        actor = model.module if model else self.actor
        return Batch(act=actor.best(actor.outputs(batch.obs)))

    def explore(self, inputs: Tensor) -> dict[str, Tensor]:
        action = self.forward(Batch(obs=inputs)).act
        return {"act": (action + self.exploration * torch.randn_like(action)).clamp(-1, 1)}


class GreedyPolicy(SharedPolicy):
    """DQN: the actor's outputs are values, and `exploration` is the share of random actions."""

    @property
    def model(self) -> nn.Module:
        return self.actor

    def forward(self, batch: Batch, model: Any = None) -> Batch:
        values = (model.module if model else self.actor).outputs(batch.obs)
        return Batch(logits=values, act=values.argmax(dim=1))

    def explore(self, inputs: Tensor) -> dict[str, Tensor]:
        action = self.forward(Batch(obs=inputs)).act
        is_random = torch.rand(len(action), device=action.device) < self.exploration
        return {
            "act": torch.randint_like(action, self.actor.actions.choices).where(is_random, action)
        }


class ActionCritic(nn.Module):
    def __init__(self, body: Body) -> None:
        super().__init__()
        self.body = body

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        value: Tensor = self.body(torch.cat([observation, action], dim=1))
        return value


class ReplayTrainer(OffPolicyTrainer):  # type: ignore[misc]
    def _update_step(self, collect_stats: Any) -> Any:
        """The stock trainer refuses a rollout that is too short to earn one update."""
        rows = max(collect_stats.n_collected_steps, self.params.batch_size)
        return super()._update_step(dataclasses.replace(collect_stats, n_collected_steps=rows))
