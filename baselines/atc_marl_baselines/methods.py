"""Each algorithm, put together from Tianshou's class and our networks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from gymnasium.spaces import Box, Discrete
from tianshou.algorithm import DDPG, DQN, SAC, Reinforce
from tianshou.algorithm.modelfree.sac import FixedAlpha
from tianshou.trainer import OffPolicyTrainerParams, OnPolicyTrainerParams
from torch import Tensor, nn

from atc_marl.actions import ACTIONS
from atc_marl.errors import InputError
from atc_marl.pilot import Pilot
from atc_marl_baselines.buffers import Replay
from atc_marl_baselines.collector import BatchedCollector
from atc_marl_baselines.config import ACTION_KINDS, LearnerConfig
from atc_marl_baselines.networks import Actor, Body, Critic, Layout
from atc_marl_baselines.off_policy import (
    ActionCritic,
    GreedyPolicy,
    NoisyPolicy,
    ReplayTrainer,
    SoftPolicy,
)
from atc_marl_baselines.on_policy import SamplingPolicy, SharedPPO
from atc_marl_baselines.optimizer import Optimizers

_SPACES = {"continuous": Box, "discrete": Discrete}


def require_usable(config: LearnerConfig, pilot: Pilot) -> None:
    kind = ACTION_KINDS.get(config.algo)
    if kind and not isinstance(pilot.space, _SPACES[kind]):
        usable = [name for name in ACTIONS if isinstance(Pilot(name).space, _SPACES[kind])]
        others = [
            a
            for a in _BUILDERS
            if isinstance(pilot.space, _SPACES.get(ACTION_KINDS.get(a, ""), object))
        ]
        raise InputError(
            f"{config.algo} needs {kind} actions, but action={pilot.name!r} is {pilot.space}. "
            f"It can use these actions: {', '.join(usable)}. "
            f"These algorithms can use {pilot.name!r}: {', '.join(others)}."
        )


@dataclass
class Method:
    """An algorithm, with everything of it that is scheduled or saved."""

    config: LearnerConfig
    actor: Actor
    space: Box | Discrete
    critic_layout: Layout
    algorithm: Any = None
    replay: Replay | None = None
    loss_name: str = ""  # of the critic's loss among Tianshou's statistics
    networks: nn.ModuleDict = field(default_factory=nn.ModuleDict)
    optimizers: list[Optimizers] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.networks["actor"] = self.actor
        _BUILDERS[self.config.algo](self)

    def added(self, name: str, network: nn.Module) -> Any:
        self.networks[name] = network.to(next(self.actor.parameters()).device)
        return network

    def optimizer(self) -> Optimizers:
        self.optimizers.append(Optimizers(self.config.optimizer == "muon"))
        return self.optimizers[-1]

    def schedule(self, learning_rate: float, entropy: float, exploration: float) -> None:
        for optimizer in self.optimizers:
            optimizer.set_learning_rate(learning_rate)
        self.algorithm.policy.exploration = exploration
        # PPO's name for the weight of entropy, and SAC's.
        self.algorithm.ent_coef, self.algorithm.alpha = entropy, FixedAlpha(entropy)

    def trainer(self, collector: BatchedCollector) -> Any:
        config = self.config
        common = {
            "training_collector": collector,
            "epoch_num_steps": 1,
            "collection_step_num_env_steps": config.rollout_steps,
            "batch_size": config.minibatch,
            "verbose": False,
            "show_progress": False,
        }
        if self.replay is None:
            settings = OnPolicyTrainerParams(update_step_num_repetitions=config.epochs, **common)
            return self.algorithm.create_trainer(settings)
        rate = {"update_step_num_gradient_steps_per_sample": config.epochs / config.minibatch}
        return ReplayTrainer(self.algorithm, OffPolicyTrainerParams(**rate, **common))


def _ppo(method: Method) -> None:
    config, method.loss_name = method.config, "vf_loss"
    method.algorithm = SharedPPO(
        policy=SamplingPolicy(method.actor, method.space),
        critic=method.added("critic", Critic(config, method.critic_layout)),
        optim=method.optimizer(),
        eps_clip=config.clip,
        max_grad_norm=1.0,
        gae_lambda=config.gae_lambda,
        gamma=config.gamma,
    )


class _ReturnStatistics(nn.Module):
    """Puts REINFORCE's running mean of returns, which Tianshou does not save, in checkpoints."""

    def __init__(self, running: Any) -> None:
        super().__init__()
        self._running = running

    def get_extra_state(self) -> Tensor:
        running = self._running
        return torch.tensor([running.mean, running.var, running.count], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self._running.mean, self._running.var, self._running.count = state.tolist()


def _reinforce(method: Method) -> None:
    method.algorithm = Reinforce(
        policy=SamplingPolicy(method.actor, method.space),
        optim=method.optimizer(),
        gamma=method.config.gamma,
        return_standardization=True,
    )
    method.added(
        "returns", _ReturnStatistics(method.algorithm.discounted_return_computation.ret_rms)
    )


def _off_policy(method: Method, algorithm: type, policy: type, **settings: Any) -> None:
    config = method.config
    method.replay = Replay(config.buffer_rows)
    method.algorithm = algorithm(
        policy=policy(method.actor, method.space),
        gamma=config.gamma,
        n_step_return_horizon=config.n_step,
        **settings,
    )
    for name, target in method.algorithm.named_children():
        if name.endswith("_old"):
            method.added(name, target)


def _actor_critic(method: Method, *critics: str) -> dict[str, Any]:
    layout = [*method.critic_layout, ("action", (math.prod(method.space.shape or ()),))]
    parts: dict[str, Any] = {"policy_optim": method.optimizer(), "tau": method.config.target_rate}
    for name in critics:
        parts[name] = method.added(name, ActionCritic(Body(method.config, layout, 1, gain=0.1)))
        parts[f"{name}_optim"] = method.optimizer()
    return parts


def _sac(method: Method) -> None:
    method.loss_name = "critic1_loss"
    _off_policy(method, SAC, SoftPolicy, **_actor_critic(method, "critic", "critic2"))


def _ddpg(method: Method) -> None:
    method.loss_name = "critic_loss"
    _off_policy(method, DDPG, NoisyPolicy, **_actor_critic(method, "critic"))


def _dqn(method: Method) -> None:
    method.loss_name, every = "loss", round(1 / method.config.target_rate)
    _off_policy(method, DQN, GreedyPolicy, optim=method.optimizer(), target_update_freq=every)


_BUILDERS: dict[str, Callable[[Method], None]] = {
    "ppo": _ppo,
    "mappo": _ppo,
    "reinforce": _reinforce,
    "sac": _sac,
    "ddpg": _ddpg,
    "dqn": _dqn,
}
