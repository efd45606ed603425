"""The arguments that several commands share."""

import runpy
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from atc_marl.errors import InputError, choose

Env = Annotated[
    str,
    Argument(metavar="ENV", help="waypoint, conflict, sector, routes, urban or a TOML task file."),
]
Policies = Annotated[
    list[str] | None,
    Option(
        "--policy",
        help="direct, route, mvp, pretrained (the default), a run folder, an .onnx file or "
        "FILE.py:FUNCTION. Repeat it to compare.",
    ),
]
Scenarios = Annotated[Path | None, Option(help="A .jsonl, .scn, .geojson, .csv or .toml file.")]
Algo = Annotated[str | None, Option(help="ppo (the default), mappo, sac, ddpg, dqn or reinforce.")]
Network = Annotated[str | None, Option(help="mlp (the default), attention or lstm.")]
Suite = Annotated[int, Option(help="Which suite of generated episodes.")]
Backend = Annotated[str, Option(help="bluesky or compiled.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use Ray: local, or a cluster's address.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An option, such as n_aircraft=20. Repeatable."),
]


def parse_policies(policies: list[str] | None) -> list[Any]:
    """Only here, where the user types its name, does a policy come from running a file."""

    def parsed(text: str) -> Any:
        path, colon, name = text.rpartition(":")
        if not (colon and path.endswith(".py")):
            return text
        defined = runpy.run_path(path)
        return choose(
            f"function in {path}", name, {k: v for k, v in defined.items() if callable(v)}
        )

    return [parsed(text) for text in policies or ["pretrained"]]


def parse_seeds(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise InputError(
            f"--seeds takes whole numbers with commas, such as 0,1,2, not {text!r}."
        ) from None


def _value(text: str) -> Any:
    """A TOML value, or else a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_settings(settings: list[str] | None, **flags: object) -> dict[str, Any]:
    """`--set` pairs, and the flags that were given."""
    parsed = {}
    for setting in settings or ():
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"A setting is KEY=VALUE, not {setting!r}.")
        parsed[key.strip().replace("-", "_")] = _value(text.strip())
    given = {name: value for name, value in flags.items() if value is not None}
    if twice := sorted(parsed.keys() & given.keys()):
        raise InputError(f"Give {twice[0]} with --{twice[0]}, not with --set.")
    return parsed | given
