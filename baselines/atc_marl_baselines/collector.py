"""A Tianshou collector that rolls out every aircraft of a batch at once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, ReplayBuffer
from tianshou.data.collector import BaseCollector, CollectStats
from torch import Tensor

from atc_marl.actions import ActionSpace
from atc_marl.compute import Array
from atc_marl.envs.vector import AtcVectorEnv
from atc_marl_baselines.buffers import Replay, Rollout
from atc_marl_baselines.episodes import EpisodeLog
from atc_marl_baselines.failure_replay import FailureReplay
from atc_marl_baselines.networks import Actor


class SharedPolicy(Policy):  # type: ignore[misc]
    """One actor for every aircraft."""

    exploration = 0.0

    def __init__(self, actor: Actor, action_space: ActionSpace) -> None:
        super().__init__(action_space)
        self.actor = actor

    @staticmethod
    def _compile() -> None:
        """Tianshou would spend ten seconds here on helpers, most of which are never called."""

    def explore(self, inputs: Tensor) -> dict[str, Tensor]:
        """The actions to train on as "act", and if it has them their log probabilities."""
        raise NotImplementedError


class BatchedCollector(BaseCollector):  # type: ignore[misc]
    """Its `buffer` is the last rollout, or with `replay` all those that that holds."""

    def __init__(
        self,
        policy: Any,
        env: AtcVectorEnv,
        seed: int,
        with_state: bool,
        failures: FailureReplay | None,
        device: torch.device,
        dtype: torch.dtype,
        replay: Replay | None = None,
    ) -> None:
        self.vector_env, self._with_state, self._replay = env, with_state, replay
        self._device, self._dtype = device, dtype
        self._observation, info = env.reset(seed=seed)
        self._active = info["active"]
        self.episodes, self.entropy = EpisodeLog(env, failures), math.nan
        env.keep_final_state = with_state
        super().__init__(policy, _OneEnv(env), ReplayBuffer(1), raise_on_nan_in_buffer=False)
        self._memory = torch.zeros(self._active.size, self.policy.actor.memory_size, device=device)

    def _inputs(self, observation: Array, state: Array | None, slots: Array) -> tuple[Tensor, Any]:
        """The networks' input for some places in the flattened [worlds, aircraft], and any memory
        that those have after it."""

        def rows(array: Array, places: Array) -> Tensor:
            flat = torch.from_numpy(array).flatten(0, -2)
            return flat.index_select(0, torch.from_numpy(places)).to(self._device, self._dtype)

        inputs = rows(observation, slots)
        if state is not None:
            inputs = torch.cat([inputs, rows(state, slots // observation.shape[1])], dim=1)
        if not self.policy.actor.memory_size:
            return inputs, None
        features, memory = self.policy.actor.remember(inputs[:, None], self._memory[slots])
        return features[:, 0], memory

    def _state(self) -> Array | None:
        return self.vector_env.state() if self._with_state else None

    def _final_inputs(self, state: Array | None, info: dict[str, Any], slots: Array) -> Tensor:
        """What truncated aircraft saw last, which a restart has replaced in the step's result."""
        observation, ended = self._observation.copy(), np.flatnonzero(info["_final_obs"])
        for world in ended:
            observation[world] = info["final_obs"][world]
        return self._inputs(observation, info.get("final_state", state), slots)[0]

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
            inputs, memory = self._inputs(self._observation, state, slots)
            row: dict[str, Any] = {"key": slots * n_step + step, "obs": inputs}
            row |= self.policy.explore(inputs)
            if memory is not None:
                row["memory"], self._memory[slots] = self._memory[slots], memory
            actions = np.zeros(self._active.shape + env.engine.pilot.shape)
            actions[acting] = actor.to_env(row["act"]).cpu().numpy()
            reward, terminated, timed_out, info = self._step(actions)
            truncated = acting & (~terminated if step == n_step - 1 else timed_out)
            state = self._state()
            if len(cut := np.flatnonzero(truncated)):
                tails.append((cut * n_step + step, self._final_inputs(state, info, cut)))
            if memory is not None:
                self._memory[np.flatnonzero(terminated | timed_out)] = 0
            results = {"rew": reward, "terminated": terminated, "truncated": truncated}
            steps.append(row | {name: values.ravel()[slots] for name, values in results.items()})
        order = np.argsort(np.concatenate([step.pop("key") for step in steps]), kind="stable")
        rows = Batch({name: _joined([step[name] for step in steps], order) for name in steps[0]})
        rows.done = rows.terminated | rows.truncated
        keys, observations = zip((slots[:0], inputs[:0]), *tails, strict=True)
        self.buffer: Any = Rollout(rows, _joined(observations, np.argsort(np.concatenate(keys))))
        if self._replay is not None:
            self._replay.extend(self.buffer)
            self.buffer = self._replay
        self.entropy = -float(rows.logp_old.mean()) if "logp_old" in rows else math.nan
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
