"""A whole task as TOML: `env`, any options of `make_env`, and a [train] table for the learner."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from atc_marl.errors import InputError
from atc_marl.files import read_text

DEFAULT_ENV = "sector"


class Request(NamedTuple):
    env: str
    options: dict[str, Any]
    training: dict[str, Any]


def _is_task_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).suffix.lower() == ".toml"


def _read(path: Path) -> dict[str, Any]:
    try:
        fields = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if fields.pop("format_version", 1) != 1:
        raise InputError(f"{path} has a format_version that this release does not read.")
    if not isinstance(fields.get("env", ""), str) or not isinstance(fields.get("train", {}), dict):
        raise InputError(f"{path}: env must be a name, and train a table.")
    if _is_task_file(fields.get("scenarios")):
        raise InputError(f"{path}: the scenarios of a task file cannot be another task file.")
    if isinstance(fields.get("scenarios"), str):
        fields["scenarios"] = str(path.parent / fields["scenarios"])
    return fields


def expand(env: Any, options: Mapping[str, Any]) -> Request:
    """Read a task file that stands for the environment or its scenarios. `options` override it."""
    options = dict(options)
    if _is_task_file(env):
        path, env = env, None
    elif _is_task_file(options.get("scenarios")):
        path = options.pop("scenarios")
    else:
        return Request(DEFAULT_ENV if env is None else env, options, {})
    fields = _read(Path(path))
    named, training = fields.pop("env", env or DEFAULT_ENV), fields.pop("train", {})
    if env not in (None, named):
        raise InputError(f"{path} is a task for {named}, not for {env}.")
    return Request(named, fields | options, training)
