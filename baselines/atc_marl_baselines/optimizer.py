"""Muon for the hidden layers' weights and Adam for the rest, as one optimiser for Tianshou."""

from typing import Any

import torch
from tianshou.algorithm.optim import OptimizerFactory
from torch import Tensor, nn


class Muon(torch.optim.Muon):
    """torch's Muon in float32. Its bfloat16 is 25 times slower on a CPU that only emulates it."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        a, b, c = group["ns_coefficients"]
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - group["momentum"])
            update = weight.grad.lerp(momentum, group["momentum"])
            is_tall = update.shape[0] > update.shape[1]
            update = (update.T if is_tall else update) / update.norm().clamp(min=group["eps"])
            for _ in range(group["ns_steps"]):
                gram = update @ update.T
                update = update.addmm(gram.addmm(gram, gram, beta=b, alpha=c), update, beta=a)
            size = 0.2 * max(weight.shape) ** 0.5  # that of Adam's updates
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.T if is_tall else update, alpha=group["lr"] * size)


class Optimizers(OptimizerFactory):  # type: ignore[misc]
    """Its own factory, which is how Tianshou asks for an optimiser."""

    def __init__(self, use_muon: bool) -> None:
        super().__init__()
        self._use_muon = use_muon
        self._parts: list[torch.optim.Optimizer] = []

    def create_instances(self, module: nn.Module) -> tuple["Optimizers", None]:
        self._names: dict[Tensor, str] = {
            parameter: name for name, parameter in module.named_parameters()
        }
        self._create_optimizer_for_params(
            [
                layer.weight
                for body in module.modules()
                if isinstance(body, nn.Sequential) and self._use_muon
                for layer in list(body)[:-1]
                if isinstance(layer, nn.Linear)
            ]
        )
        return self, None

    def _create_optimizer_for_params(self, hidden: list[Tensor]) -> None:
        rest = [parameter for parameter in self._names if parameter not in set(hidden)]
        self._parts = [torch.optim.Adam(rest, eps=1e-6, fused=True)]
        if hidden:
            self._parts.append(Muon(hidden, weight_decay=0.02, momentum=0.9))

    def set_learning_rate(self, rate: float) -> None:
        for part in self._parts:
            part.param_groups[0]["lr"] = rate

    def zero_grad(self) -> None:
        for part in self._parts:
            part.zero_grad()

    def step(self) -> None:
        for part in self._parts:
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{self._names[parameter]}/{key}": value
            for part in self._parts
            for parameter, state in part.state.items()
            for key, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for part in self._parts:
            for parameter in part.param_groups[0]["params"]:
                prefix = f"{self._names[parameter]}/"
                state: dict[str, Any] = part.state[parameter]
                for name in filter(lambda name: name.startswith(prefix), tensors):
                    state[name.removeprefix(prefix)] = tensors[name].to(parameter.device).clone()
