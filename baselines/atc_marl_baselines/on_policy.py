"""Tianshou's PPO, fed from a `Rollout`. MAPPO is the same with the state in the critic's input."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.data import Batch
from torch import Tensor

from atc_marl.compute import Array
from atc_marl_baselines.buffers import Rollout
from atc_marl_baselines.collector import SharedPolicy
from atc_marl_baselines.networks import Actor, sample

_ROWS_PER_PASS = 4096


class SamplingPolicy(SharedPolicy):
    def explore(self, inputs: Tensor) -> dict[str, Tensor]:
        action = sample(distribution := self.actor(inputs))
        return {"act": action, "logp_old": distribution.log_prob(action)}

    def forward(self, batch: Batch) -> Batch:
        """The update needs no new action, which the stock policy spends much of it drawing."""
        return Batch(dist=self.actor(batch.obs), act=batch.act)


class Sequences:
    """Rows that split into minibatches of whole sequences, for training through time.

    A sequence is one aircraft's part of a rollout, and starts from the memory that it had then.
    """

    def __init__(self, rows: Batch, done: Array, memory: Tensor, actor: Actor) -> None:
        self._rows, self._memory, self._actor = rows, memory, actor
        stops = np.flatnonzero(done) + 1
        self._lengths = np.diff(stops, prepend=0)
        self._starts = stops - self._lengths

    def split(self, size: int, merge_last: bool) -> Iterator[Batch]:
        order = np.random.permutation(len(self._starts))  # noqa: NPY002 - as Tianshou shuffles
        parts = min(len(order), max(1, len(self._rows) // size))
        for chosen in np.array_split(order, parts):
            starts, steps = self._starts[chosen], np.arange(self._lengths[chosen].max())
            is_real = steps < self._lengths[chosen, None]
            places = starts[:, None] + steps * is_real
            minibatch = self._rows[places[is_real]]
            features, _ = self._actor.remember(self._rows.obs[places], self._memory[starts])
            minibatch.obs = features[torch.from_numpy(is_real)]
            yield minibatch


class SharedPPO(PPO):  # type: ignore[misc]
    @torch.no_grad()
    def _preprocess_batch(self, batch: Batch, buffer: Rollout, indices: Array) -> Any:
        """One pass of the critic and none of the actor, where the stock method makes three."""

        def values_of(observations: Tensor) -> Array:
            chunks = torch.split(observations, _ROWS_PER_PASS)
            return torch.cat([self.critic.value(chunk) for chunk in chunks]).cpu().numpy()

        values = values_of(batch.obs)
        next_values = np.roll(values, -1)
        next_values[batch.truncated] = values_of(buffer.bootstrap_obs)
        estimates = self.compute_episodic_return(
            batch, buffer, indices, next_values, values, self.gamma, self.gae_lambda
        )
        returns, advantages = (torch.from_numpy(e).to(batch.logp_old) for e in estimates)
        actor: Actor = self.policy.actor
        rows = Batch(
            obs=actor.without_recall(batch.obs),
            act=batch.act,
            logp_old=batch.logp_old,
            returns=self.critic.normalise(returns),
            adv=advantages,
        )
        return Sequences(rows, batch.done, batch.memory, actor) if actor.memory_size else rows
