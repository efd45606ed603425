"""`evaluate`, and the table and files that it gives."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from tqdm import tqdm

from atc_marl import cluster
from atc_marl.compute import Array
from atc_marl.engine import Engine
from atc_marl.envs.task_file import expand
from atc_marl.errors import InputError
from atc_marl.evaluation.flight_log import log_line
from atc_marl.evaluation.result import Result
from atc_marl.evaluation.rollout import batches, fly
from atc_marl.evaluation.suite import engines_for, episode_seeds, load_policies
from atc_marl.files import AnyPath, text_writer, write_csv
from atc_marl.policies import Policy, PolicyLike
from atc_marl.scenarios.sources import ScenarioSource
from atc_marl.traffic.scoring import SCORE_NAMES

_WORST = (
    "  {episode:>6}: {not_arrived} not arrived, {safety_events} safety events, "
    "{violation_s} s of violations"
)


def format_score(name: str, value: float) -> str:
    if name in ("arrived", "clean"):
        return f"{value:.2%}"
    return f"{value:.{1 if name == 'flight_time_s' else 2 if name.endswith('_s') else 4}f}"


@dataclass(frozen=True)
class Report:
    """The results of one or more policies on the same episodes. Printing it gives the table."""

    env: str
    backend: str
    source: ScenarioSource
    results: tuple[Result, ...]

    def __getitem__(self, place: int) -> Result:
        return self.results[place]

    @property
    def means(self) -> dict[str, float]:
        """The first policy's mean scores per aircraft."""
        return self.results[0].means

    def summary(self, worst: int = 5) -> dict[str, Any]:
        """JSON data: the first policy's figures, and under "policies" those of each."""
        each = [result.summary(worst) for result in self.results]
        return {"env": self.env, "backend": self.backend, **each[0], "policies": each}

    def __str__(self) -> str:
        return self.text(worst=0)

    def text(self, worst: int) -> str:
        """The score table, and each policy's worst episodes."""
        first = self.results[0]
        table = Table("score", *(Column(Text(r.policy)) for r in self.results), box=None)
        for name in SCORE_NAMES:
            figures = ((r.means[name], *r.intervals[name]) for r in self.results)
            cells = ([format_score(name, value) for value in row] for row in figures)
            table.add_row(name, *(Text("{} [{}, {}]".format(*cell)) for cell in cells))
        text = io.StringIO()
        Console(file=text, width=10_000).print(table)
        lines = [line.rstrip() for line in text.getvalue().splitlines() if line.strip()]
        title = (
            f"{self.env} on {self.backend}: {len(first.seeds):,} episodes, "
            f"{first.present.sum():,} aircraft. Mean per aircraft [95% interval]."
        )
        for result in self.results:
            if episodes := result.worst(worst):
                lines.append(f"Worst episodes of {result.policy} (see one with render --episode):")
                lines += [_WORST.format_map(episode) for episode in episodes]
        return "\n".join([title, *lines])

    def _rows(self) -> Iterator[list[object]]:
        yield ["policy", "episode", "seed", "scenario", "agent", "callsign", *SCORE_NAMES]
        for episode, seed in enumerate(self.results[0].seeds.tolist()):
            scenario = self.source.scenario(seed)
            for result in self.results:
                for slot in np.flatnonzero(result.present[episode]):
                    names = (scenario.name, f"aircraft_{slot}", scenario.aircraft[slot].callsign)
                    yield [
                        result.policy,
                        episode,
                        seed,
                        *names,
                        *result.scores[episode, slot].item(),
                    ]

    def write_csv(self, path: AnyPath) -> None:
        """One row for each policy, episode and aircraft."""
        write_csv(path, self._rows())


def _fly_batch(*arguments: Any) -> tuple[Array, Array, list[str]]:
    flown = fly(*arguments)
    return flown.scores, flown.present, [log_line(each) + "\n" for each in flown.recordings]


def _score(
    engine: Engine,
    policy: Policy,
    seeds: Array,
    flights: AnyPath | None,
    ray: str | None,
    progress: bool,
) -> Result:
    record = bool(flights)
    jobs = [(engine, policy, batch, record) for batch in batches(engine, seeds, record)]
    scores, present = [], []
    with (
        text_writer(flights) if flights else io.StringIO() as log,
        tqdm(
            desc=policy.name, total=len(seeds), leave=False, disable=None if progress else True
        ) as bar,
    ):
        here = (_fly_batch(*job, bar.update) for job in jobs)
        for batch_scores, batch_present, lines in (
            cluster.results(ray, _fly_batch, jobs) if ray else here
        ):
            scores.append(batch_scores)
            present.append(batch_present)
            log.writelines(lines)
            bar.update(len(batch_scores) if ray else 0)
    return Result(policy.name, seeds, np.concatenate(scores), np.concatenate(present))


def evaluate(
    env: AnyPath | None = None,
    policy: PolicyLike | Sequence[PolicyLike] = "pretrained",
    *,
    episodes: int | None = None,
    seed: int = 0,
    backend: str = "bluesky",
    flights: AnyPath | None = None,
    csv: AnyPath | None = None,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Report:
    """Score one or more policies on the same episodes. `options` are those of `make_env`.

    `ray` is "local" or a cluster's address, to fly batches of episodes as Ray tasks.
    """
    env, options, _ = expand(env, options)
    policies = load_policies(policy, env, options)
    if flights and len(policies) > 1:
        raise InputError("A flight log holds the flights of one policy, but several were given.")
    engines = engines_for(env, policies, backend, options)
    seeds = episode_seeds(engines[0], episodes, seed)
    with cluster.connected(ray) if ray else contextlib.nullcontext():
        pairs = zip(engines, policies, strict=True)
        results = tuple(_score(*pair, seeds, flights, ray, progress) for pair in pairs)
    report = Report(env, backend, engines[0].task.source, results)
    if csv:
        report.write_csv(csv)
    return report
