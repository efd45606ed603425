"""The actor and the critic."""

import math
from collections.abc import Sequence
from typing import Any, Self, cast

import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from atc_marl.actions import ActionSpace
from atc_marl.errors import InputError, Settings
from atc_marl_baselines.config import Architecture

# Each observation term's name and shape per aircraft.
Layout = Sequence[tuple[str, Sequence[int]]]
_ATTENTION_WIDTH = 64
_HEADS = 4


class ActionSpec(Settings):
    """An action space as data: `choices` numbers from `low`, or without choices a box."""

    choices: int = 0
    low: tuple[float, ...]
    high: tuple[float, ...] = ()
    shape: tuple[int, ...] = ()
    # Whether the network gives a mean and a log deviation, and tanh bounds the action.
    squashed: bool = False

    @classmethod
    def of(cls, space: ActionSpace, squashed: bool) -> Self:
        if isinstance(space, Discrete):
            return cls(choices=int(space.n), low=(int(space.start),))
        return cls(
            low=tuple(map(float, space.low.flat)),
            high=tuple(map(float, space.high.flat)),
            shape=space.shape,
            squashed=squashed,
        )


def size_of(layout: Layout) -> int:
    return sum(math.prod(shape) for _, shape in layout)


def _linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


@torch.no_grad()
def _lstm(inputs: int, units: int) -> nn.LSTM:
    """As torch starts it, an input fades by half at every step and is lost in a few."""
    lstm: Any = nn.LSTM(inputs, units, batch_first=True)
    nn.init.normal_(lstm.weight_ih_l0, std=inputs**-0.5)
    lstm.bias_ih_l0.chunk(4)[1].fill_(2.0)  # the forget gate
    return cast(nn.LSTM, lstm)


class Attention(nn.Module):
    """Replaces a term of [other aircraft, features] by a summary that ignores their order.

    A row's first feature is positive if that aircraft exists.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        sets = [place for place, (_, shape) in enumerate(layout) if len(shape) == 2]
        if not sets:
            raise InputError(
                "network='attention' needs an observation term with a row for each other "
                "aircraft, such as 'threats' or 'neighbours_4'."
            )
        self._shape = tuple(layout[sets[0]][1])
        self._start, self._stop = size_of(layout[: sets[0]]), size_of(layout[: sets[0] + 1])
        own = size_of(layout) - math.prod(self._shape)
        self.embed = _linear(self._shape[1], _ATTENTION_WIDTH)
        self.query = _linear(max(own, 1), _ATTENTION_WIDTH, 0.1)
        self.outputs = max(own, 1) + _ATTENTION_WIDTH

    def forward(self, observation: Tensor) -> Tensor:
        own = torch.cat([observation[:, : self._start], observation[:, self._stop :]], dim=1)
        if not own.shape[1]:
            own = torch.ones_like(observation[:, :1])
        others = observation[:, self._start : self._stop].reshape(-1, *self._shape)
        is_present = others[:, :, :1] > 0
        tokens = (self.embed(others).relu() * is_present).unflatten(2, (_HEADS, -1))
        query = self.query(own).unflatten(1, (1, _HEADS, -1))
        weights = (tokens * query).sum(dim=3).masked_fill(~is_present, -1e4).softmax(dim=1)
        summary = (weights.to(tokens.dtype).unsqueeze(3) * tokens).sum(dim=1).flatten(1)
        return torch.cat([own, summary], dim=1)


class Body(nn.Sequential):
    """Computes in the dtype of its input: bfloat16 for speed in training, else float32."""

    def __init__(self, shape: Architecture, layout: Layout, outputs: int, gain: float) -> None:
        super().__init__()
        inputs = size_of(layout)
        if shape.network == "attention":
            self.append(attention := Attention(layout))
            inputs = attention.outputs
        for _ in range(shape.depth):
            self.extend([_linear(inputs, shape.width), nn.ReLU(inplace=True)])
            inputs = shape.width
        self.append(_linear(inputs, outputs, gain))

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, torch.bfloat16, input.dtype == torch.bfloat16):
            output: Tensor = super().forward(input)  # type: ignore[no-untyped-call]
        return output.float()


class Actor(nn.Module):
    """Its actions are numbers from 0, or values that `to_env` maps from [-1, 1] onto a box.

    With an LSTM, what that recalls is one more observation term, for the critic too.
    """

    def __init__(self, shape: Architecture, layout: Layout, actions: ActionSpec) -> None:
        super().__init__()
        self.inputs, self.actions, self.layout = size_of(layout), actions, list(layout)
        self.memory_size = 2 * shape.width * (shape.network == "lstm")
        if self.memory_size:
            self.lstm = _lstm(self.inputs, shape.width)
            self.layout.append(("recall", (shape.width,)))
        self._features = size_of(self.layout)
        outputs = actions.choices or len(actions.low) * (1 + actions.squashed)
        self.body = Body(shape, self.layout, outputs, gain=0.01)
        if not (actions.choices or actions.squashed):
            self.log_std = nn.Parameter(torch.full((len(actions.low),), -0.5))

    def remember(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """[aircraft, steps, inputs] with the recall after the observation; and the next memory."""
        own, rest = inputs[..., : self.inputs], inputs[..., self.inputs :]
        hidden, cell = (half[None].contiguous() for half in memory.chunk(2, dim=1))
        recall, (hidden, cell) = self.lstm(own, (hidden, cell))
        return torch.cat([own, recall, rest], dim=2), torch.cat([hidden[0], cell[0]], dim=1)

    def without_recall(self, features: Tensor) -> Tensor:
        if not self.memory_size:
            return features
        return torch.cat([features[:, : self.inputs], features[:, self._features :]], dim=1)

    def outputs(self, features: Tensor) -> Tensor:
        # Under MAPPO the global state follows the aircraft's own features, unseen here.
        outputs: Tensor = self.body(features[:, : self._features])
        return outputs

    def forward(self, features: Tensor) -> Distribution:
        output = self.outputs(features)
        if self.actions.choices:
            return Categorical(logits=output, validate_args=False)
        normal = Normal(output, self.log_std.exp(), validate_args=False)
        return Independent(normal, 1, validate_args=False)

    def best(self, outputs: Tensor) -> Tensor:
        if self.actions.choices:
            return outputs.argmax(dim=1)
        return outputs[:, : len(self.actions.low)].tanh() if self.actions.squashed else outputs

    def to_env(self, action: Tensor) -> Tensor:
        if self.actions.choices:
            return action + int(self.actions.low[0])
        low, high = action.new_tensor(self.actions.low), action.new_tensor(self.actions.high)
        return (low + (high - low) * (action.clamp(-1, 1) + 1) / 2).reshape(-1, *self.actions.shape)


class Greedy(nn.Module):
    """An actor as it is scored and exported: its best actions, its outputs and any next memory."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor

    def forward(self, observations: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        kept = []
        if self.actor.memory_size and memory is not None:
            features, memory = self.actor.remember(observations[:, None], memory)
            observations, kept = features[:, 0], [memory]
        outputs = self.actor.outputs(observations)
        return self.actor.to_env(self.actor.best(outputs)), outputs, *kept


def sample(distribution: Distribution) -> Tensor:
    if not isinstance(distribution, Categorical):
        return distribution.sample()
    # torch draws a random number for every choice; one for each row is enough.
    cumulative = distribution.probs.cumsum(dim=1)
    threshold = torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, threshold).squeeze(1)


class Critic(nn.Module):
    """Predicts returns in units of their running mean and deviation."""

    mean: Tensor
    deviation: Tensor
    updates: Tensor

    def __init__(self, shape: Architecture, layout: Layout) -> None:
        super().__init__()
        self.body = Body(shape, layout, 1, gain=0.1)
        for name, value in {"mean": 0.0, "deviation": 1.0, "updates": 0.0}.items():
            self.register_buffer(name, torch.tensor(value))

    def forward(self, observation: Tensor) -> Tensor:
        value: Tensor = self.body(observation).squeeze(1)
        return value

    def value(self, observation: Tensor) -> Tensor:
        return self.forward(observation) * self.deviation + self.mean

    @torch.no_grad()
    def normalise(self, returns: Tensor) -> Tensor:
        """Follow the returns' statistics, rescaling the last layer so that no value changes."""
        self.updates += 1
        rate = max(0.02, 1 / float(self.updates))
        mean = torch.lerp(self.mean, returns.mean(), rate)
        deviation = torch.lerp(self.deviation, returns.std(correction=0), rate).clamp(min=1e-3)
        last: Any = self.body[-1]
        last.weight *= self.deviation / deviation
        last.bias.copy_((last.bias * self.deviation + self.mean - mean) / deviation)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)
        return (returns - mean) / deviation
