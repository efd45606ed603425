"""A Tianshou collector that rolls out every aircraft of a batch at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tianshou.data import Batch, ReplayBuffer
from tianshou.data.collector import BaseCollector, CollectStats
from torch import Tensor

from atc_marl.compute import Array
from atc_marl.envs.vector import AtcVectorEnv
from atc_marl_baselines.episodes import EpisodeLog
from atc_marl_baselines.failure_replay import FailureReplay
from atc_marl_baselines.networks import sample


class Rollout(ReplayBuffer):  # type: ignore[misc]
    """Rows of active aircraft only, each aircraft's together and in order.

    The last row of an unfinished flight is marked truncated. A row's next observation is that of
    the following row, so only the truncated rows keep theirs, in `bootstrap_obs`.
    """

    def __init__(self, rows: Batch, bootstrap_obs: Tensor) -> None:
        super().__init__(len(rows))
        self._meta, self._size, self.bootstrap_obs = rows, len(rows), bootstrap_obs

    def sample(self, batch_size: int | None) -> tuple[Batch, Array]:
        """All rows, without the copy that the stock buffer makes."""
        return self._meta, np.arange(self._size)

    def hasnull(self) -> bool:
        """The environment refuses NaN in actions and terms, so there is none to search for."""
        return False


class BatchedCollector(BaseCollector):  # type: ignore[misc]
    def __init__(
        self,
        policy: Any,
        env: AtcVectorEnv,
        seed: int,
        with_state: bool,
        replay: FailureReplay | None,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.vector_env, self._with_state = env, with_state
        self._device, self._dtype = device, dtype
        self._observation, info = env.reset(seed=seed)
        self._active = info["active"]
        self.episodes = EpisodeLog(env, replay)
        env.keep_final_state = with_state
        super().__init__(policy, _OneEnv(env), ReplayBuffer(1), raise_on_nan_in_buffer=False)

    def _inputs(self, observation: Array, state: Array | None, slots: Array) -> Tensor:
        """The networks' input for some places in the flattened [worlds, aircraft]."""

        def rows(array: Array, places: Array) -> Tensor:
            flat = torch.from_numpy(array).flatten(0, -2)
            return flat.index_select(0, torch.from_numpy(places)).to(self._device, self._dtype)

        own = rows(observation, slots)
        if state is None:
            return own
        return torch.cat([own, rows(state, slots // observation.shape[1])], dim=1)

    def _state(self) -> Array | None:
        return self.vector_env.state() if self._with_state else None

    def _final_inputs(self, state: Array | None, info: dict[str, Any], slots: Array) -> Tensor:
        """What truncated aircraft saw last, which a restart has replaced in the step's result."""
        observation, ended = self._observation.copy(), np.flatnonzero(info["_final_obs"])
        for world in ended:
            observation[world] = info["final_obs"][world]
        return self._inputs(observation, info.get("final_state", state), slots)

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any]]:
        self._observation, reward, terminated, truncated, info = self.vector_env.step(actions)
        self._active = info["active"]
        self.episodes.add(reward, info)
        return reward, terminated, truncated, info

    @torch.no_grad()
    def _collect(self, n_step: int, **unused: Any) -> CollectStats:
        """Take `n_step` steps of the whole batch."""
        env, actor = self.vector_env, self.policy.actor
        steps: list[dict[str, Any]] = []
        tails: list[tuple[Array, Tensor]] = []
        state = self._state()
        for step in range(n_step):
            while not self._active.any():  # all have left or are yet to enter
                self._step(np.zeros(self._active.shape + env.engine.pilot.shape))
                state = self._state()
            slots = np.flatnonzero(acting := self._active)
            inputs = self._inputs(self._observation, state, slots)
            distribution = actor(inputs)
            action = sample(distribution)
            actions = np.zeros(self._active.shape + env.engine.pilot.shape)
            actions[self._active] = actor.to_env(action)
            reward, terminated, truncated, info = self._step(actions)
            truncated = acting & (~terminated if step == n_step - 1 else truncated)
            state = self._state()
            if len(cut := np.flatnonzero(truncated)):
                tails.append((cut * n_step + step, self._final_inputs(state, info, cut)))
            steps.append(
                {
                    "key": slots * n_step + step,
                    "obs": inputs,
                    "act": action,
                    "logp_old": distribution.log_prob(action),
                    "rew": reward.ravel()[slots],
                    "terminated": terminated.ravel()[slots],
                    "truncated": truncated.ravel()[slots],
                }
            )
        order = np.argsort(np.concatenate([step.pop("key") for step in steps]), kind="stable")
        rows = Batch({name: _joined([step[name] for step in steps], order) for name in steps[0]})
        rows.done = rows.terminated | rows.truncated
        keys, observations = zip((slots[:0], inputs[:0]), *tails, strict=True)
        self.buffer = Rollout(rows, _joined(observations, np.argsort(np.concatenate(keys))))
        self.collect_step += len(rows)
        return CollectStats(n_collected_steps=len(rows))


def _joined(parts: Sequence[Any], order: Array) -> Any:
    if isinstance(parts[0], Tensor):
        return torch.cat(list(parts)).index_select(0, torch.from_numpy(order).to(parts[0].device))
    return np.concatenate(parts)[order]


class _OneEnv:
    """What Tianshou's base class asks of an environment."""

    def __init__(self, env: AtcVectorEnv) -> None:
        self.action_space = env.agent_action_space

    def __len__(self) -> int:
        return 1
