"""A policy on disk: safetensors weights, with its task and layout as JSON in the header."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic
import safetensors
import safetensors.torch
import torch

from atc_marl.compute import Array
from atc_marl.errors import InputError, Settings, describe, unknown
from atc_marl.files import atomic
from atc_marl.policies import Policy
from atc_marl_baselines.config import Architecture
from atc_marl_baselines.networks import ActionSpec, Actor, Greedy

FILE_NAME = "policy.safetensors"
_HEADER_KEY = "atc-marl"
_PRETRAINED = Path(__file__).with_name("pretrained")


class Description(Settings):
    format_version: Literal[1] = 1
    options: dict[str, Any]
    interface: dict[str, Any]
    architecture: Architecture
    actions: ActionSpec
    # How it was trained: the command, the learner's settings, the steps and seconds taken.
    training: dict[str, Any] = pydantic.Field(default_factory=dict)

    def actor(self) -> Actor:
        return Actor(self.architecture, self.interface["observations"], self.actions)


@dataclass(frozen=True)
class TorchNetwork:
    greedy: Greedy

    @torch.inference_mode()
    def __call__(self, observations: Array, memory: Array) -> tuple[Array, Array]:
        actions, _, *kept = self.greedy(torch.tensor(observations), torch.tensor(memory))
        return actions.numpy(), kept[0].numpy() if kept else memory


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], header: str) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(on_cpu, {_HEADER_KEY: header}))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = (file.metadata() or {})[_HEADER_KEY]
            return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError) as error:
        raise InputError(f"{path} was not saved by atc-marl, or is damaged: {error}") from None


def pretrained_path(env: str) -> Path:
    shipped = {path.stem: path for path in _PRETRAINED.glob("*.safetensors")}
    if env not in shipped:
        raise unknown("environment with a pretrained policy", env, shipped)
    return shipped[env]


def load(path: Path, name: str) -> Policy:
    """The greedy policy of a run folder or a policy file."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path.parent} holds no {FILE_NAME}, so it is not a training run.")
    weights, header = read_tensors(path)
    try:
        description = Description.model_validate_json(header)
        # On the meta device, building it takes no memory and no random numbers.
        with torch.device("meta"):
            actor = description.actor()
        actor.load_state_dict(weights, assign=True)
    except pydantic.ValidationError as error:
        raise InputError(
            f"{path} is not a policy that this release reads: {describe(error)}"
        ) from None
    except (RuntimeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The weights in {path} do not match its header: {error}") from None

    network = TorchNetwork(Greedy(actor).eval())
    return Policy(name, network, description.options, description.interface, actor.memory_size)
