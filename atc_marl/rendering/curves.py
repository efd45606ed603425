"""Learning curves of several runs, with the seeds of one set-up drawn together."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from atc_marl.compute import Array
from atc_marl.errors import InputError, choose
from atc_marl.files import AnyPath, atomic, read_text
from atc_marl.rendering.scene import COLOURS

DEFAULT_METRICS = ("return", "safety_events", "flight_time_s")
_AXES = {"steps": ("agent-steps (millions)", 1e6), "seconds": ("minutes", 60.0)}
_POINTS = 50
_INCIDENTAL = ("seed", "checkpoint_s", "device")


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """What sets a run apart from others, and its curves."""
    text, lines = read_text(folder / "config.json"), read_text(folder / "progress.csv").splitlines()
    if len(lines) < 2:
        raise InputError(f"No episode has ended yet in {folder}, so it has no curve.")
    try:
        config = json.loads(text)
        learner = {key: value for key, value in config["learner"].items() if key not in _INCIDENTAL}
        columns = np.loadtxt(lines[1:], delimiter=",", ndmin=2).T
        curves = dict(zip(lines[0].replace('"', "").split(","), columns, strict=True))
        return {"env": config["env"], **learner, **config["options"]}, curves
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a run of atc-marl, or is damaged: {error}") from None


def _label(setup: dict[str, Any], everyone: list[dict[str, Any]]) -> str:
    """The algorithm, and as few settings as tell it from the others that use it."""
    has_several_envs = any(other["env"] != setup["env"] for other in everyone)
    words = [setup["env"]] * has_several_envs + [setup["algo"].upper()]
    rivals = [other for other in everyone if all(other[k] == setup[k] for k in ("env", "algo"))]
    for key, value in setup.items():
        if len(alike := [other for other in rivals if other.get(key) == value]) < len(rivals):
            words.append(f"{key}={value!s:.40}")
            rivals = alike
    return " ".join(words)


def _smoothed(x: Array, y: Array) -> tuple[Array, Array]:
    parts = np.array_split(np.c_[x, y], min(len(x), _POINTS))
    means = np.array([part.mean(axis=0) for part in parts])
    return means[:, 0], means[:, 1]


def plot(
    runs: Sequence[AnyPath],
    out: AnyPath,
    metrics: Sequence[str] = DEFAULT_METRICS,
    x: str = "steps",
) -> None:
    """A panel for each metric, with a thin line for each seed and a thick one for their mean."""
    x_label, x_unit = choose("x axis", x, _AXES)
    choose("output format", Path(out).suffix.lower(), dict.fromkeys((".png", ".pdf", ".svg")))
    if not runs:
        raise InputError("Give at least one run folder.")
    groups: dict[str, list[dict[str, Array]]] = defaultdict(list)
    for setup, curves in (_read(Path(run)) for run in runs):
        groups[json.dumps(setup, sort_keys=True)].append(curves)
    setups = [json.loads(key) for key in groups]
    columns = min(len(metrics), len(setups))
    figure = Figure(
        (4.2 * len(metrics), 3.4 + 0.2 * len(setups) / columns), dpi=150, layout="constrained"
    )
    for axes, metric in zip(
        figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True
    ):
        lowest = np.inf
        for number, (setup, seeds) in enumerate(zip(setups, groups.values(), strict=True)):
            colour = COLOURS[6 * number % len(COLOURS) + number // 5 % 2]
            lines = [_smoothed(run[x] / x_unit, choose("metric", metric, run)) for run in seeds]
            shared = np.linspace(
                max(xs[0] for xs, _ in lines), min(xs[-1] for xs, _ in lines), _POINTS
            )
            for xs, ys in lines:
                axes.plot(xs, ys, color=colour, linewidth=0.6, alpha=0.45)
                lowest = min(lowest, ys.min())
            mean = np.mean([np.interp(shared, xs, ys) for xs, ys in lines], axis=0)
            label = f"{_label(setup, setups)} ({len(seeds)} seed{'s' * (len(seeds) > 1)})"
            axes.plot(shared, mean, color=colour, linewidth=1.8, label=label.replace("$", r"\$"))
        is_logarithmic = metric.endswith("_events") and lowest > 0
        axes.set(xlabel=x_label, ylabel=metric, yscale="log" if is_logarithmic else "linear")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    lines_and_labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        *lines_and_labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8
    )
    with atomic(out) as scratch:
        figure.savefig(scratch)
