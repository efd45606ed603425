"""A training run on disk: config.json, checkpoint.safetensors, policy.safetensors and logs."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import filelock
import pydantic

from atc_marl.errors import InputError, Model, Settings, describe
from atc_marl.files import atomic, write_lines
from atc_marl.scenarios import Airspace
from atc_marl.terms import FUNCTION_PREFIX, name_of
from atc_marl_baselines.config import LearnerConfig

CONFIG = "config.json"
CHECKPOINT = "checkpoint.safetensors"
CURVE = "progress.csv"
_LOCK = ".lock"
_PACKAGES = ("atc-marl", "bluesky-simulator", "openap", "numpy", "numba", "torch", "tianshou")


class RunConfig(Settings):
    format_version: Literal[1] = 1
    env: str
    options: dict[str, Any]
    learner: LearnerConfig
    command: str = ""
    versions: dict[str, str] = pydantic.Field(default_factory=dict)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def as_data(value: Any) -> Any:
    """Options as JSON data. A function is kept by name only, so that loading runs no code."""
    if isinstance(value, Airspace):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {as_data(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return FUNCTION_PREFIX + name_of(value) if callable(value) else value


def read_config(folder: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json((folder / CONFIG).read_bytes())
    except OSError:
        raise InputError(f"There is no run to resume in {folder}: it has no {CONFIG}.") from None
    except pydantic.ValidationError as error:
        raise InputError(f"{folder / CONFIG}: {describe(error)}") from None


def write_config(folder: Path, config: Settings) -> None:
    write_lines(folder / CONFIG, [config.model_dump_json(indent=2)])


def files_of(folder: Path) -> dict[str, bytes]:
    """A whole run, to send from a worker that shares no disk with its caller."""
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, content in files.items():
            (scratch / name).write_bytes(content)


def require_unused(folder: Path) -> None:
    if folder.is_file() or (folder.exists() and any(p.name != _LOCK for p in folder.iterdir())):
        raise InputError(
            f"{folder} is not empty. Continue its run with --resume, or choose another."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another process is training in {folder}.") from None
    with held:
        yield
