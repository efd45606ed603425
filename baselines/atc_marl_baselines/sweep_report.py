"""A sweep's table of trials, and its plots of score against each setting."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from atc_marl.files import atomic, write_csv
from atc_marl.rendering.scene import COLOURS
from atc_marl_baselines.search_space import decoded

_PANELS_PER_ROW = 4


def _last_score(trial: Any) -> float:
    earlier = [trial.intermediate_values[step] for step in sorted(trial.intermediate_values)]
    return float([math.nan, *earlier][-1] if trial.value is None else trial.value)


def _draw(axes: Any, trials: Sequence[Any], best: Any, name: str, distribution: Any) -> None:
    choices = getattr(distribution, "choices", None)
    groups = {
        "pruned, at its last score": (
            [t for t in trials if t.state.name == "PRUNED"],
            "x",
            "#9a9a9a",
        ),
        "complete": ([t for t in trials if t.state.name == "COMPLETE"], "o", COLOURS[2]),
        "best": ([best], "*", COLOURS[6]),
    }
    for label, (group, marker, colour) in groups.items():
        values = [choices.index(t.params[name]) if choices else t.params[name] for t in group]
        size = 160 if label == "best" else 28
        axes.scatter(
            values, list(map(_last_score, group)), size, colour, marker=marker, label=label
        )
    if choices:
        axes.set_xticks(range(len(choices)), [c.strip('"') for c in choices], parse_math=False)
    elif distribution.log:
        axes.set_xscale("log")
    elif isinstance(distribution.low, int):
        axes.locator_params(axis="x", integer=True)
    axes.set_xlabel(name)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def write_report(
    folder: Path, trials: Sequence[Any], best: Any, space: Mapping[str, Any], metric: str
) -> None:
    def row(trial: Any) -> list[object]:
        values = (
            v if isinstance(v, int | float) else str(v)
            for v in map(decoded(trial.params).get, space)
        )
        return [trial.number, trial.state.name.lower(), _last_score(trial), *values]

    write_csv(folder / "trials.csv", [["trial", "state", metric, *space], *map(row, trials)])
    columns, rows = min(len(space), _PANELS_PER_ROW), math.ceil(len(space) / _PANELS_PER_ROW)
    figure = Figure((max(5, 3.2 * columns), 3 * rows + 0.4), dpi=150, layout="constrained")
    for place, (name, distribution) in enumerate(space.items()):
        _draw(figure.add_subplot(rows, columns, place + 1), trials, best, name, distribution)
    figure.supylabel(metric)
    legend = figure.axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=3, frameon=False)
    with atomic(folder / "scores.png") as scratch:
        figure.savefig(scratch)
