"""The commands. Each imports what it needs when it runs, which keeps `--help` instant."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import atc_marl
from atc_marl.cli.arguments import (
    Algo,
    Backend,
    Env,
    Network,
    Policies,
    Ray,
    Scenarios,
    Settings,
    Suite,
    parse_policies,
    parse_seeds,
    parse_settings,
)
from atc_marl.errors import InputError, import_extra

app = typer.Typer(
    help="Air traffic control environments for multi-agent reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@contextmanager
def _resumable(command: str, env: str, out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        again = shlex.join(["atc-marl", command, env, "--resume", "--out", str(out)])
        print(f"Stopped. Continue with: {again}")
        raise typer.Exit(130) from None


@app.command()
def train(
    env: Env,
    out: Annotated[Path, Option(help="The run folder.")],
    algo: Algo = None,
    network: Network = None,
    seed: Annotated[int | None, Option(help="0 by default.")] = None,
    seeds: Annotated[
        str | None, Option(help="Such as 0,1,2: a Ray task and a folder each.")
    ] = None,
    ray: Ray = None,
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
    command = shlex.join(["atc-marl", *sys.argv[1:]])
    if seeds or ray:
        numbers = parse_seeds(seeds) if seeds else [chosen.pop("seed", 0)]
        several = import_extra("atc_marl_baselines.seeds", "baselines").train_seeds
        where = {"out": out, "ray": ray or "local", "resume": resume, "command": command}
        print("Done:", *several(env, seeds=numbers, **where, **chosen))
        return
    training = import_extra("atc_marl_baselines.training", "baselines")
    with _resumable("train", env, out):
        training.train(env, out=out, resume=resume, command=command, **chosen)
    print(f"Done. Score it with: atc-marl evaluate {env} --policy {shlex.quote(str(out))}")


@app.command()
def sweep(
    env: Env,
    out: Annotated[Path, Option(help="The sweep's folder.")],
    trials: Annotated[int | None, Option(help="In the whole sweep; 20 by default.")] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=RANGE", help="LOW:HIGH, LOW:HIGH:log or [a, b, c]. Repeatable."),
    ] = None,
    metric: Annotated[str | None, Option(help="The score to improve; clean by default.")] = None,
    episodes: Annotated[int | None, Option(help="To score a trial on; 1,000 by default.")] = None,
    algo: Algo = None,
    network: Network = None,
    minutes: Annotated[float | None, Option(help="Each trial's time; 1 by default.")] = None,
    steps: Annotated[int | None, Option(help="Each trial's agent-steps instead.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the sweep in --out.")] = False,
    scenarios: Scenarios = None,
    ray: Ray = None,
    settings: Settings = None,
) -> None:
    """Search for good settings with Optuna. --set holds a setting fixed."""
    chosen = parse_settings(
        settings,
        **{"algo": algo, "network": network, "minutes": minutes, "steps": steps},
        **{"scenarios": scenarios, "metric": metric, "episodes": episodes, "ray": ray},
        **{"out": out, "trials": trials, "resume": resume, "vary": parse_settings(vary)},
    )
    with _resumable("sweep", env, out):
        best = import_extra("atc_marl_baselines.sweeping", "sweep").sweep(env, **chosen)
    flags = (f"--set {shlex.quote(f'{k}={json.dumps(v)}')}" for k, v in best.settings.items())
    print(f"Best: {best.folder} scored {best.score:.4g} with", *flags)
    print(f"See {out / 'scores.png'} and {out / 'trials.csv'}")


@app.command()
def export(
    source: Annotated[
        str, Argument(metavar="ENV|RUN", help="An environment, a run folder or a policy file.")
    ],
    out: Annotated[Path, Option(help="An .onnx file.")],
    policy: Annotated[
        str | None, Option(help="With ENV: pretrained (the default) or a run folder.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Save a trained policy as ONNX, with its observation layout and normalisation."""
    exporting = import_extra("atc_marl_baselines.exporting", "export")
    if policy is None and Path(source).exists() and not source.lower().endswith(".toml"):
        policy, source = source, (atc_marl.load_policy(source).interface or {})["environment"]
    exporting.export(source, policy or "pretrained", **parse_settings(settings, out=out))
    print(f"Saved {out}")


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
    ray: Ray = None,
    worst: Annotated[int, Option(min=0, help="How many of the worst episodes to list.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object only.")] = False,
    settings: Settings = None,
) -> None:
    """Score policies on the same episodes."""
    files = {"scenarios": scenarios, "flights": flights, "csv": csv}
    options = parse_settings(
        settings, episodes=episodes, seed=seed, backend=backend, ray=ray, progress=True, **files
    )
    report = atc_marl.evaluate(env, parse_policies(policies), **options)
    print(json.dumps(report.summary(worst)) if as_json else report.text(worst))


@app.command()
def render(
    env: Env,
    out: Annotated[Path, Option(help=".html .png .pdf .svg .gif .kml .geojson .csv or .scn")],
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
    atc_marl.render(env, parse_policies(policies), **options)
    print(f"Saved {out}")


@app.command()
def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A .scn, .geojson, .csv or .toml file.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A .jsonl or .jsonl.gz file.")],
    episodes: Annotated[int | None, Option(help="100 by default, if traffic is generated.")] = None,
    seed: Suite = 0,
    settings: Settings = None,
) -> None:
    """Write a file's scenarios, or traffic generated in its airspace, in atc-marl's format."""
    from atc_marl.evaluation.suite import episode_seeds
    from atc_marl.scenarios import write_scenarios

    if not out.name.lower().endswith((".jsonl", ".jsonl.gz")):
        raise InputError(f"The output must be a .jsonl or .jsonl.gz file, not {out}.")
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"Converting {source} onto itself would lose the original.")
    engine = atc_marl.make_env(**parse_settings(settings, scenarios=source)).engine
    seeds = episode_seeds(engine, episodes, seed, generated=100).tolist()
    write_scenarios(out, map(engine.task.source.scenario, seeds))
    print(f"Saved {len(seeds)} scenario{'s' * (len(seeds) > 1)} in {out}")


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(help="Run folders. Seeds of one set-up are grouped.")],
    out: Annotated[Path, Option(help="A .png, .pdf or .svg file.")] = Path("curves.png"),
    metrics: Annotated[
        list[str] | None, Option("--metric", help="A score, return or entropy. Repeatable.")
    ] = None,
    x: Annotated[str, Option("--x", help="steps or seconds.")] = "steps",
) -> None:
    """Draw learning curves."""
    from atc_marl.rendering import curves

    curves.plot(runs, out, metrics or curves.DEFAULT_METRICS, x)
    print(f"Saved {out}")
