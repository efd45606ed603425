"""One learner: its environment, networks, Tianshou trainer, schedules and checkpoints."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from atc_marl.engine import Engine
from atc_marl.envs.tasks import POLICY_OPTIONS, make_task
from atc_marl.envs.vector import AtcVectorEnv
from atc_marl.errors import InputError
from atc_marl.policies import interface_of
from atc_marl.rewards import PENALTIES
from atc_marl.scenarios.seeds import derived_seeds
from atc_marl_baselines import policy_file
from atc_marl_baselines.collector import BatchedCollector
from atc_marl_baselines.config import Architecture
from atc_marl_baselines.failure_replay import FailureReplay
from atc_marl_baselines.methods import Method, require_usable
from atc_marl_baselines.networks import ActionSpec
from atc_marl_baselines.optimizer import Optimizers
from atc_marl_baselines.run_folder import CHECKPOINT, RunConfig

_WARM_UP_SHARE = 0.01


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} cannot be used: {error}") from None


def _fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it; elsewhere it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


class Learner:
    def __init__(self, run: RunConfig, options: dict[str, Any], checkpoint: Path | None) -> None:
        self.run, config = run, run.learner
        self.steps, self.seconds = 0, 0.0
        tensors: dict[str, torch.Tensor] = {}
        if checkpoint:
            tensors, header = policy_file.read_tensors(checkpoint)
            self.steps, self.seconds = (json.loads(header)[key] for key in ("steps", "seconds"))
        # A resumed run goes on to new scenarios, and does not repeat its first ones.
        seed = int(derived_seeds(derived_seeds(np.array([config.seed])) ^ self.steps)[0])
        torch.manual_seed(seed)
        device = _device(config.device)

        if misplaced := sorted(POLICY_OPTIONS & config.training_options.keys()):
            raise InputError(f"{', '.join(misplaced)} must be the same in training and after it.")
        options = options | config.training_options
        engine = Engine(make_task(run.env, options), config.backend)
        require_usable(config, engine.pilot)
        worlds = max(1, config.aircraft_per_batch // engine.task.source.max_aircraft)
        self.env = AtcVectorEnv(engine, worlds, reward_breakdown=False)
        self._weights = engine.rewarder.weights.copy()
        self._is_penalty = np.isin(engine.rewarder.names, PENALTIES)

        self._description = policy_file.Description(
            options={k: v for k, v in run.options.items() if k not in ("scenarios", "sector")},
            interface=interface_of(engine),
            architecture=Architecture(**config.model_dump(include=set(Architecture.model_fields))),
            actions=ActionSpec.of(engine.pilot.space, squashed=config.algo in ("sac", "ddpg")),
        )
        self.actor, with_state = self._description.actor().to(device), config.algo == "mappo"
        layout = self.actor.layout + ([("state", engine.state_space.shape)] if with_state else [])
        self.method = Method(config, self.actor, engine.pilot.space, layout)
        self.algorithm = self.method.algorithm
        self._failures = FailureReplay(
            config.failure_replay, config.replay_successes, np.random.default_rng(seed)
        )
        if tensors:
            self._restore(tensors)
        failures = self._failures if config.failure_replay else None
        # Action values differ by less than bfloat16 can tell, and memories drift in it.
        is_exact = self.method.replay is not None or self.actor.memory_size
        dtype = torch.float32 if is_exact else _fast_dtype(device)
        self.collector = BatchedCollector(
            self.algorithm, self.env, seed, with_state, failures, device, dtype, self.method.replay
        )
        self._trainer = self.method.trainer(self.collector)
        self._trainer.reset(reset_collectors=False)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        config = self.run.learner
        return (
            self.steps / config.steps if config.steps else self.seconds / 60 / (config.minutes or 1)
        )

    def improve(self) -> dict[str, float]:
        """Collect one rollout and learn from it. Returns the figures to log."""
        config, progress = self.run.learner, self.progress
        entropy, exploration, penalty_scale = (
            start + (end - start) * progress
            for start, end in (config.entropy, config.exploration, config.penalty_scale)
        )
        warmth = min(1.0, 0.1 + progress / _WARM_UP_SHARE)
        self.method.schedule(config.learning_rate * warmth * (1 - progress), entropy, exploration)
        self.env.engine.rewarder.weights = self._weights * np.where(
            self._is_penalty, penalty_scale, 1
        )
        self.collector.reset_stat()
        stats = self._trainer.execute_epoch()
        self.steps += self.collector.collect_step
        loss = getattr(stats.training_stat, self.method.loss_name, math.nan)
        return {
            "entropy": self.collector.entropy,
            "value_loss": getattr(loss, "mean", loss),
            "failures_held": len(self._failures.replays),
        }

    def _optimizers(self) -> dict[str, Optimizers]:
        """By their prefix in a checkpoint."""
        return {f"optimizer{k or ''}/": each for k, each in enumerate(self.method.optimizers)}

    def save(self, folder: Path) -> None:
        spent = {"steps": self.steps, "seconds": self.seconds}
        replays = torch.tensor(list(self._failures.replays.items()), dtype=torch.int64).reshape(
            -1, 2
        )
        tensors = {
            **{
                f"network/{name}": value
                for name, value in self.method.networks.state_dict().items()
            },
            **{
                prefix + name: value
                for prefix, optimizer in self._optimizers().items()
                for name, value in optimizer.tensors().items()
            },
            "replays": replays,
        }
        training = {"command": self.run.command, "learner": self.run.learner.model_dump()} | spent
        description = self._description.model_copy(update={"training": training})
        policy_path, weights = folder / policy_file.FILE_NAME, self.actor.state_dict()
        # The policy goes first: a run that is killed between the two is then not yet finished.
        policy_file.write_tensors(policy_path, weights, description.model_dump_json())
        header = json.dumps({"format_version": 1} | spent)
        policy_file.write_tensors(folder / CHECKPOINT, tensors, header)

    def _restore(self, tensors: dict[str, torch.Tensor]) -> None:
        def part(prefix: str) -> dict[str, torch.Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self.method.networks.load_state_dict(part("network/"))
        for prefix, optimizer in self._optimizers().items():
            optimizer.restore(part(prefix))
        self._failures.replays = dict(tensors["replays"].tolist())
