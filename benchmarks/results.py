"""Train the runs behind docs/results.md, score them on BlueSky and print its tables.

python benchmarks/results.py train|score [WORD ...]    only the rows whose names hold every word

Finished runs and scores are kept in runs/results, so it can be stopped and started again.
"""

import json
import shlex
import sys
from pathlib import Path

import numpy as np

import atc_marl
from atc_marl.evaluation.report import format_score
from atc_marl.files import write_lines

FOLDER = Path("runs/results")
SEEDS = (0, 1, 2)
# Suites that had no part in choosing that environment's settings. Training draws from no suite.
SUITES = {"conflict": 1}
LEARNERS = {
    **{algo: {"algo": algo} for algo in ("ppo", "mappo", "sac", "ddpg", "dqn", "reinforce")},
    "lstm": {"network": "lstm"},
}
ON_THE_GRID = {"algo": "dqn", "observations": ["goal", "speed", "grid"], "stack": 2}
SETUPS = {
    "waypoint-ppo": ("waypoint", {"minutes": 1}),
    "conflict-ppo": ("conflict", {"minutes": 1}),
    "waypoint-navarro2021": ("waypoint", {"minutes": 1, "preset": "navarro2021"}),
    "conflict-navarro2021": ("conflict", {"minutes": 1, "preset": "navarro2021"}),
    "sector-ppo": ("sector", {"minutes": 5}),
    "sector-mappo": ("sector", {"minutes": 5, "algo": "mappo"}),
    **{f"learners-waypoint-{k}": ("waypoint", {"minutes": 0.5, **v}) for k, v in LEARNERS.items()},
    **{
        f"learners-conflict-{name}": ("conflict", {"minutes": 5, **settings})
        for name, settings in (LEARNERS | {"grid": ON_THE_GRID}).items()
    },
}
RUNS = {f"{name}-seed{seed}": (*setup, seed) for name, setup in SETUPS.items() for seed in SEEDS}


def hold(observations):
    return np.ones(len(observations), int)


def at_random(observations, generator=np.random.default_rng(0)):  # noqa: B008
    return generator.integers(3, size=len(observations))


STRESSES = {
    "wind-15": {"wind_mps": 15},
    "wind-30": {"wind_mps": 30},
    "noise-100": {"position_noise_m": 100, "velocity_noise_mps": 2},
    "noise-500": {"position_noise_m": 500, "velocity_noise_mps": 10},
    "surveillance-4": {"surveillance_delay_s": 4},
    "surveillance-12": {"surveillance_delay_s": 12},
    "pilot-4": {"pilot_delay_s": 4},
    "pilot-12": {"pilot_delay_s": 12},
    "agents-7": {"n_agents": 7},
    "agents-3": {"n_agents": 3},
}
SHIPPED = ("direct", "route", "mvp", "pretrained")
UNTRAINED = {
    **{f"waypoint-{name}": ("waypoint", name, {}) for name in ("direct", "pretrained")},
    **{f"conflict-{name}": ("conflict", name, {}) for name in ("direct", "mvp", "pretrained")},
    **{f"sector-{name}": ("sector", name, {}) for name in SHIPPED[:3]},
    **{f"sector-pretrained-{n}": ("sector", "pretrained", {"n_aircraft": n}) for n in (10, 20, 30)},
    **{
        f"wider-{network}-{name}": ("routes", policy, {"airways": network})
        for network in ("crossing", "merge")
        for name, policy in {"hold": hold, "random": at_random, "pretrained": "pretrained"}.items()
    },
    **{f"wider-urban-{name}": ("urban", name, {}) for name in SHIPPED},
    **{f"wider-3d-{name}": ("sector", name, {"preset": "3d"}) for name in SHIPPED},
    **{f"stress-{name}": ("sector", "pretrained", options) for name, options in STRESSES.items()},
}


def train(is_wanted):
    from atc_marl_baselines import train

    for name, (env, settings, seed) in RUNS.items():
        if is_wanted(name):
            out = FOLDER / name
            words = ["atc-marl", "train", env, "--minutes", settings["minutes"], "--seed", seed]
            for key in settings.keys() - {"minutes"}:
                words += ["--set", f"{key}={json.dumps(settings[key])}"]
            command = shlex.join(map(str, [*words, "--out", out]))
            train(env, out=out, resume=out.exists(), seed=seed, command=command, **settings)


def score(is_wanted):
    trained = {name: (env, FOLDER / name, {}) for name, (env, *_) in RUNS.items()}
    for name, (env, policy, options) in (UNTRAINED | trained).items():
        if not is_wanted(name):
            continue
        path, curve = FOLDER / f"{name}.json", FOLDER / name / "progress.csv"
        if not path.exists():
            report = atc_marl.evaluate(env, policy, seed=SUITES.get(env, 0), **options)
            write_lines(path, [json.dumps(report.summary())])
        summary = json.loads(path.read_text())
        steps = float(curve.read_text().splitlines()[-1].split(",")[0]) if name in RUNS else 0
        cells = {key: format_score(key, summary[key]) for key in summary["ci95"]}
        for key in ("safety_events", "clean"):
            low, high = (format_score(key, bound) for bound in summary["ci95"][key])
            cells[key] += f" [{low}, {high}]"
        print(f"| {name} | {steps / 1e6:.1f} M | {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    action, *words = sys.argv[1:]
    {"train": train, "score": score}[action](lambda name: all(word in name for word in words))
