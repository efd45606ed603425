"""`export`: a trained policy as one ONNX file."""

import contextlib
import io
import logging
import warnings
from pathlib import Path
from typing import Any

import torch

from atc_marl.envs.task_file import expand
from atc_marl.errors import InputError, import_extra
from atc_marl.evaluation.suite import engines_for, load_policies
from atc_marl.files import AnyPath, atomic
from atc_marl.onnx_policy import HEADER_KEY, Header
from atc_marl.policies import PolicyLike
from atc_marl_baselines.policy_file import TorchNetwork


def _graph(network: TorchNetwork, features: int, memory_size: int) -> Any:
    sizes = {"observations": features} | ({"memory": memory_size} if memory_size else {})
    aircraft, logger = torch.export.Dim("aircraft"), logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it lists the optional packages that are not installed
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            program: Any = torch.onnx.export(
                network.greedy,
                tuple(torch.zeros(2, size) for size in sizes.values()),
                input_names=list(sizes),
                output_names=["actions", "outputs", "next_memory"][: 1 + len(sizes)],
                dynamic_shapes=[{0: aircraft}] * len(sizes),
            )
    finally:
        logger.setLevel(level)
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this installation
    return model


def export(
    env: AnyPath | None = None, policy: PolicyLike = "pretrained", *, out: AnyPath, **options: Any
) -> None:
    """`options` name a pretrained policy's preset, or give your own terms again."""
    if Path(out).suffix.lower() != ".onnx":
        raise InputError(f"The output must be an .onnx file, not {out}.")
    import_extra("onnxscript", "export")
    env, options, _ = expand(env, options)
    (loaded,) = load_policies(policy, env, options)
    if not isinstance(loaded.network, TorchNetwork):
        raise InputError(f"Only a policy of atc-marl train can be exported, not {loaded.name}.")
    (engine,) = engines_for(env, [loaded], "compiled", options)
    rows = engine.observer.normalisation.tolist()
    header = Header(
        options=dict(loaded.options),
        interface=dict(loaded.interface or {}),
        normalisation=dict(zip(("gain", "offset", "low", "high"), rows, strict=True)),
        memory_size=loaded.memory_size,
    )
    model = _graph(loaded.network, len(rows[0]), loaded.memory_size)
    model.metadata_props.add(key=HEADER_KEY, value=header.model_dump_json())
    with atomic(out) as scratch:
        scratch.write_bytes(model.SerializeToString())
