"""The learner's settings, and their defaults for each environment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from atc_marl.errors import Settings

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Schedule = Annotated[
    tuple[NonNegative, NonNegative],
    BeforeValidator(lambda value: (value, value) if isinstance(value, int | float) else value),
]
# The algorithms that can use only one kind of action.
ACTION_KINDS = {"sac": "continuous", "ddpg": "continuous", "dqn": "discrete"}


class Architecture(Settings):
    network: Literal["mlp", "attention", "lstm"] = "mlp"
    width: Annotated[int, Field(ge=4, le=4096)] = 64
    depth: Annotated[int, Field(ge=1, le=16)] = 2


class LearnerConfig(Architecture):
    """A schedule is one value, or those at the start of training and at its end."""

    algo: Literal["ppo", "mappo", "reinforce", "sac", "ddpg", "dqn"] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**30)] = 0
    minutes: Positive | None = None
    steps: Count | None = None
    backend: Literal["compiled", "bluesky"] = "compiled"
    device: str = "cpu"
    checkpoint_s: Positive = 20.0

    aircraft_per_batch: Count = 2048
    rollout_steps: Count = 16
    epochs: Count = 1
    minibatch: Annotated[int, Field(ge=2)] = 2048
    learning_rate: Positive = 6e-3
    gamma: Share = 0.99
    gae_lambda: Share = 0.9
    clip: Positive = 0.2
    entropy: Schedule = (0.003, 0.0003)
    penalty_scale: Schedule = (1.0, 1.0)
    failure_replay: Share = 0.0
    replay_successes: Annotated[float, Field(ge=1)] = 2.5
    # Environment options for the training scenarios alone. The policy does not carry them.
    training_options: dict[str, Any] = Field(default_factory=dict)
    optimizer: Literal["muon", "adam"] = "muon"

    buffer_rows: Annotated[int, Field(ge=1, le=100_000_000)] = 500_000
    n_step: Annotated[int, Field(ge=1, le=100)] = 3
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.02
    exploration: Schedule = (0.3, 0.02)

    @model_validator(mode="after")
    def _can_remember(self) -> Self:
        if self.network == "lstm" and self.algo not in ("ppo", "mappo"):
            raise ValueError(f"network='lstm' is for ppo and mappo, not {self.algo}")
        return self


DEFAULT_MINUTES = 5.0
_AMONG_AREAS = {
    "width": 128,
    "aircraft_per_batch": 5120,
    "rollout_steps": 32,
    "minibatch": 4096,
    "gae_lambda": 0.85,
    "entropy": (0.002, 0.0001),
    "gamma": 0.993,
    "penalty_scale": (0.3, 1.4),
    "failure_replay": 0.6,
}
DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "waypoint": {},
    "conflict": {
        "entropy": (0.01, 0.003),
        "penalty_scale": (3.0, 6.0),
        "failure_replay": 0.6,
        "replay_successes": 10,
    },
    "sector": _AMONG_AREAS,
    "routes": {
        "aircraft_per_batch": 7680,
        "rollout_steps": 32,
        "entropy": (0.01, 0.001),
        "penalty_scale": (1.0, 3.0),
        "failure_replay": 0.6,
    },
    "urban": _AMONG_AREAS,
}
_OFF_POLICY = {
    "aircraft_per_batch": 512,
    "rollout_steps": 16,
    "epochs": 2,
    "minibatch": 1024,
    "learning_rate": 2e-3,
    "penalty_scale": 1.0,
}
# These come after the environment's.
ALGORITHM_DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "reinforce": {
        "aircraft_per_batch": 256,
        "rollout_steps": 64,
        # One step a rollout. Later ones would be off-policy, which can run away and never return.
        "minibatch": 1_000_000,
        "learning_rate": 3e-3,
        "gamma": 0.9,  # without a critic, longer returns are too noisy
        "penalty_scale": 1.0,
    },
    "sac": _OFF_POLICY | {"entropy": (0.01, 0.002)},
    "ddpg": _OFF_POLICY | {"exploration": (0.5, 0.1)},
    "dqn": _OFF_POLICY,
}
# For an algorithm that cannot use the environment's default action.
OTHER_ACTIONS: Mapping[tuple[str, str], str] = {
    ("waypoint", "discrete"): "discrete",
    ("conflict", "discrete"): "discrete",
    ("sector", "continuous"): "continuous",
    ("urban", "continuous"): "continuous_3d",
}
