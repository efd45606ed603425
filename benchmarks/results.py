"""Train the runs behind docs/results.md, score them on BlueSky and print its tables.

python benchmarks/results.py train|score [WORD ...]    only the runs whose names hold every word

Finished runs and scores are kept in runs/results, so it can be stopped and started again.
"""

import json
import sys
from pathlib import Path

import atc_marl
from atc_marl.evaluation.report import format_score
from atc_marl.files import write_lines

FOLDER = Path("runs/results")
SEEDS = (0, 1, 2)
# Suites that had no part in choosing that environment's settings. Training draws from no suite.
SUITES = {"waypoint": 0, "conflict": 1, "sector": 0}
SETUPS = {
    "waypoint-ppo": ("waypoint", {"minutes": 1}),
    "conflict-ppo": ("conflict", {"minutes": 1}),
    "waypoint-navarro2021": ("waypoint", {"minutes": 1, "preset": "navarro2021"}),
    "conflict-navarro2021": ("conflict", {"minutes": 1, "preset": "navarro2021"}),
    "sector-ppo": ("sector", {"minutes": 5}),
    "sector-mappo": ("sector", {"minutes": 5, "algo": "mappo"}),
}
RUNS = {f"{name}-seed{seed}": (*setup, seed) for name, setup in SETUPS.items() for seed in SEEDS}
UNTRAINED = {
    "waypoint-direct": ("waypoint", "direct", {}),
    "conflict-direct": ("conflict", "direct", {}),
    "conflict-mvp": ("conflict", "mvp", {}),
    **{f"sector-{name}": ("sector", name, {}) for name in ("direct", "route", "mvp")},
    **{f"sector-pretrained-{n}": ("sector", "pretrained", {"n_aircraft": n}) for n in (10, 20, 30)},
}


def train(is_wanted):
    from atc_marl_baselines import train

    for name, (env, settings, seed) in RUNS.items():
        if is_wanted(name):
            out = FOLDER / name
            command = f"atc-marl train {env} --minutes {settings['minutes']} --seed {seed}"
            command += "".join(f" --set {k}={v}" for k, v in settings.items() if k != "minutes")
            command += f" --out {out}"
            train(env, out=out, resume=out.exists(), seed=seed, command=command, **settings)


def score(is_wanted):
    trained = {name: (env, FOLDER / name, {}) for name, (env, *_) in RUNS.items()}
    for name, (env, policy, options) in (UNTRAINED | trained).items():
        if not is_wanted(name):
            continue
        path, curve = FOLDER / f"{name}.json", FOLDER / name / "progress.csv"
        if not path.exists():
            report = atc_marl.evaluate(env, policy, seed=SUITES[env], **options)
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
