"""`sweep`: an Optuna search over settings, kept in a SQLite file."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

import optuna
from optuna.trial import FrozenTrial, TrialState

import atc_marl
from atc_marl import cluster
from atc_marl.envs.task_file import expand
from atc_marl.envs.tasks import POLICY_OPTIONS
from atc_marl.errors import InputError, Settings, choose, validated
from atc_marl.files import AnyPath
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl_baselines import run_folder, search_space
from atc_marl_baselines.config import Count
from atc_marl_baselines.sweep_report import write_report
from atc_marl_baselines.training import check, train

# Apart from the low suites that results are reported on.
TUNING_SUITE = 1_000_000
DATABASE = "study.db"
_DEFAULT_MINUTES = 1.0
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
_log = logging.getLogger("atc_marl")
Direction = Literal["minimize", "maximize"]


class SweepConfig(Settings):
    format_version: Literal[1] = 1
    env: str
    settings: dict[str, Any]
    vary: dict[str, Any]
    trials: Count = 20
    metric: str = "clean"
    episodes: Count | None = None

    @property
    def direction(self) -> Direction:
        return "maximize" if self.metric in ("arrived", "clean") else "minimize"


class Best(NamedTuple):
    folder: Path
    score: float
    settings: dict[str, Any]


class _Outcome(NamedTuple):
    number: int
    scores: list[float]  # after each quarter, until it was pruned
    files: dict[str, bytes]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def _try(
    config: SweepConfig, number: int, settings: dict[str, Any], finished: list[FrozenTrial]
) -> _Outcome:
    """It is pruned against a copy of the finished trials, so needs no access to the database."""
    with _quietly(), tempfile.TemporaryDirectory() as folder:
        pruner = optuna.pruners.MedianPruner(n_startup_trials=4)
        study = optuna.create_study(direction=config.direction, pruner=pruner)
        study.add_trials(finished)
        trial, scores = study.ask(), []
        # The policy brings the rest of its options, but no scenarios and no functions.
        again = {
            k: settings[k] for k in (POLICY_OPTIONS | {"scenarios", "sector"}) & settings.keys()
        }

        def score(quarter: int) -> None:
            suite: dict[str, Any] = {
                "seed": TUNING_SUITE,
                "backend": "compiled",
                "episodes": config.episodes,
            }
            scores.append(
                atc_marl.evaluate(config.env, folder, **suite, **again).means[config.metric]
            )
            trial.report(scores[-1], quarter)
            if quarter < 4 and trial.should_prune():
                raise optuna.TrialPruned

        with contextlib.suppress(optuna.TrialPruned):
            train(config.env, out=folder, progress=False, at_each_quarter=score, **settings)
            score(4)
        return _Outcome(number, scores, run_folder.files_of(Path(folder)))


def _open(folder: Path, direction: Direction) -> optuna.Study:
    storage = optuna.storages.RDBStorage(f"sqlite:///{quote(str(folder.resolve() / DATABASE))}")
    study = optuna.create_study(
        storage=storage, study_name="sweep", direction=direction, load_if_exists=True
    )
    # Seeded by how far it is, so that a resumed sweep does not draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(seed=len(study.trials), constant_liar=True)
    return study


def _config(folder: Path, resume: bool, given: dict[str, Any]) -> SweepConfig:
    if not resume:
        run_folder.require_unused(folder)
        given.setdefault("vary", search_space.default_ranges(given["settings"]))
        if not given["settings"].keys() & {"minutes", "steps"}:
            given["settings"]["minutes"] = _DEFAULT_MINUTES
        return validated(SweepConfig, "sweep setting", given)
    saved = run_folder.read_config(folder, SweepConfig)
    known, asked = saved.model_dump() | saved.settings, given | given["settings"]
    for name in asked.keys() - {"settings", "trials"}:
        if asked[name] != known.get(name):
            raise InputError(
                f"The sweep has {name}={known.get(name)!r}, "
                f"and cannot be resumed with {asked[name]!r}."
            )
    return validated(
        SweepConfig, "sweep setting", vars(saved) | {"trials": asked.get("trials", saved.trials)}
    )


def sweep(
    env: AnyPath | None = None,
    *,
    out: AnyPath,
    trials: int | None = None,
    vary: Mapping[str, Any] | None = None,
    metric: str | None = None,
    episodes: int | None = None,
    resume: bool = False,
    ray: str | None = None,
    **settings: Any,
) -> Best:
    """Train and score until `trials` have finished in the folder `out`, and return the best.

    `vary` maps settings of `train` to a list of choices, "LOW:HIGH" or "LOW:HIGH:log". The other
    `settings` are the same in every trial.
    """
    env, settings, from_file = expand(env, settings)
    folder, settings = Path(out), from_file | settings
    chosen = {"vary": vary or None, "metric": metric, "episodes": episodes, "trials": trials}
    given = {"env": env, "settings": settings} | {k: v for k, v in chosen.items() if v is not None}
    config = _config(folder, resume, run_folder.as_data(given))
    choose("metric", config.metric, dict.fromkeys(SCORE_NAMES))
    settings = config.settings | settings
    if not config.vary or (fixed := sorted(config.vary.keys() & settings.keys())):
        raise InputError(
            f"{fixed[0]} is both set and varied." if config.vary else "Nothing varies."
        )
    space = {name: search_space.distribution(name, given) for name, given in config.vary.items()}
    for extreme in search_space.extremes(space):
        check(env, settings | extreme)
    with _quietly(), run_folder.locked(folder):
        run_folder.write_config(folder, config)
        study = _open(folder, config.direction)
        for killed in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(killed.number, state=TrialState.FAIL)
            study.enqueue_trial(killed.params)
        running: dict[int, optuna.Trial] = {}

        def jobs() -> Iterator[tuple[Any, ...]]:
            for _ in range(config.trials - len(study.get_trials(states=_FINISHED))):
                trial = study.ask(space)
                running[trial.number], varied = trial, search_space.decoded(trial.params)
                yield config, trial.number, settings | varied, study.get_trials(states=_FINISHED)

        for outcome in cluster.unordered(ray, _try, jobs()) if ray else (_try(*j) for j in jobs()):
            _record(study, running.pop(outcome.number), outcome, folder)
            write_report(
                folder, study.get_trials(states=_FINISHED), study.best_trial, space, config.metric
            )
        best = study.best_trial
    return Best(folder / f"trial-{best.number}", best.values[0], search_space.decoded(best.params))


def _record(study: optuna.Study, trial: optuna.Trial, outcome: _Outcome, folder: Path) -> None:
    run_folder.write_files(folder / f"trial-{trial.number}", outcome.files)
    for quarter, score in enumerate(outcome.scores, start=1):
        trial.report(score, quarter)
    if is_pruned := len(outcome.scores) < 4:
        study.tell(trial, state=TrialState.PRUNED)
    else:
        study.tell(trial, outcome.scores[-1])
    varied = search_space.decoded(trial.params)
    _log.info(
        "Trial %d: %.4g%s with %s",
        trial.number,
        outcome.scores[-1],
        ", pruned," * is_pruned,
        varied,
    )
