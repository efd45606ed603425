"""The commands. Each imports what it needs when it runs, which keeps `--help` instant."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import atc_marl
from atc_marl.cli.arguments import (
    Backend,
    Env,
    Policies,
    Scenarios,
    Settings,
    Suite,
    parse_settings,
)
from atc_marl.errors import import_extra

app = typer.Typer(
    help="Air traffic control environments for multi-agent reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def train(
    env: Env,
    out: Annotated[Path, Option(help="The run folder.")],
    algo: Annotated[str | None, Option(help="ppo (the default) or mappo.")] = None,
    network: Annotated[str | None, Option(help="mlp (the default) or attention.")] = None,
    seed: Annotated[int | None, Option(help="0 by default.")] = None,
    minutes: Annotated[float | None, Option(help="The whole run's time; 5 by default.")] = None,
    steps: Annotated[int | None, Option(help="The whole run's agent-steps instead.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    scenarios: Scenarios = None,
    backend: Annotated[str | None, Option(help="compiled (the default) or bluesky.")] = None,
    device: Annotated[str | None, Option(help="cpu (the default) or cuda.")] = None,
    settings: Settings = None,
) -> None:
    """Train one policy for all aircraft. --set also takes the learner's settings."""
    chosen = parse_settings(
        settings,
        **{"algo": algo, "network": network, "seed": seed, "minutes": minutes, "steps": steps},
        **{"scenarios": scenarios, "backend": backend, "device": device},
    )
    training = import_extra("atc_marl_baselines.training", "baselines")
    command = shlex.join(["atc-marl", *sys.argv[1:]])
    try:
        training.train(env, out=out, resume=resume, command=command, **chosen)
    except KeyboardInterrupt:
        print(
            f"Stopped. Continue with: atc-marl train {env} --resume --out {shlex.quote(str(out))}"
        )
        raise typer.Exit(130) from None
    print(f"Done. Score it with: atc-marl evaluate {env} --policy {shlex.quote(str(out))}")


@app.command()
def evaluate(
    env: Env,
    policies: Policies = None,
    scenarios: Scenarios = None,
    episodes: Annotated[int | None, Option(help="1,000, or the whole file, by default.")] = None,
    seed: Suite = 0,
    backend: Backend = "bluesky",
    flights: Annotated[
        Path | None, Option(help="Write a flight log (.jsonl or .jsonl.gz).")
    ] = None,
    csv: Annotated[Path | None, Option(help="Write each aircraft's scores.")] = None,
    worst: Annotated[int, Option(min=0, help="How many of the worst episodes to list.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object only.")] = False,
    settings: Settings = None,
) -> None:
    """Score policies on the same episodes."""
    files = {"scenarios": scenarios, "flights": flights, "csv": csv}
    options = parse_settings(
        settings, episodes=episodes, seed=seed, backend=backend, progress=True, **files
    )
    report = atc_marl.evaluate(env, policies or "pretrained", **options)
    print(json.dumps(report.summary(worst)) if as_json else report.text(worst))


@app.command()
def render(
    env: Env,
    out: Annotated[Path, Option(help="A .png, .pdf, .svg or .gif file.")],
    policies: Policies = None,
    scenarios: Scenarios = None,
    episode: Annotated[int, Option(help="Its number in the suite or file, from 0.")] = 0,
    seed: Suite = 0,
    second: Annotated[int | None, Option(help="Stop a picture at this time.")] = None,
    backend: Backend = "bluesky",
    settings: Settings = None,
) -> None:
    """Fly one episode and save it to look at."""
    shown = {"episode": episode, "seed": seed, "second": second}
    options = parse_settings(settings, out=out, scenarios=scenarios, backend=backend, **shown)
    atc_marl.render(env, policies or "pretrained", **options)
    print(f"Saved {out}")
