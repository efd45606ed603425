"""`train`: start or resume a run, and keep it safe on disk."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from atc_marl.envs.options import ENVIRONMENTS
from atc_marl.envs.task_file import expand
from atc_marl.envs.tasks import with_preset
from atc_marl.errors import InputError, choose, validated
from atc_marl.files import AnyPath
from atc_marl.policies import Policy
from atc_marl_baselines import policy_file, run_folder
from atc_marl_baselines.config import (
    ACTION_KINDS,
    ALGORITHM_DEFAULTS,
    DEFAULT_MINUTES,
    DEFAULTS,
    OTHER_ACTIONS,
    LearnerConfig,
)
from atc_marl_baselines.learner import Learner
from atc_marl_baselines.logs import Logs
from atc_marl_baselines.run_folder import RunConfig, as_data

_MAY_CHANGE_ON_RESUME = {"minutes", "steps", "device", "checkpoint_s"}


def train(
    env: AnyPath | None = None,
    *,
    out: AnyPath,
    resume: bool = False,
    progress: bool = True,
    command: str = "",
    at_each_quarter: Callable[[int], None] | None = None,
    **settings: Any,
) -> Policy:
    """Train one policy for all aircraft in the folder `out`, and return it.

    `settings` are the fields of `LearnerConfig` and the options of `make_env`. The budget,
    `minutes` or `steps`, is that of the whole run, also when it is resumed. `at_each_quarter` is
    called with 1, 2 and 3 once that much is spent and saved, and its time is not counted.
    """
    (env, options, chosen), folder = _sorted_out(env, settings), Path(out)
    if resume:
        run = _resumed(run_folder.read_config(folder, RunConfig), env, options, chosen)
    else:
        run_folder.require_unused(folder)
        run = _started(env, options, chosen, command)
    checkpoint = folder / run_folder.CHECKPOINT
    with _own_random_state(run.learner.seed):
        learner = Learner(run, run.options | options, checkpoint if checkpoint.exists() else None)
        with run_folder.locked(folder):
            if not resume:
                run_folder.require_unused(folder)
            run_folder.write_config(folder, run)
            with closing(Logs(folder, learner.steps)) as logs:
                _spend_budget(learner, folder, logs, progress, at_each_quarter)
    return policy_file.load(folder, str(out))


def check(env: str, settings: Mapping[str, Any]) -> None:
    """Raise what `train` would for bad settings, without training."""
    env, options, chosen = _sorted_out(env, settings)
    run = _started(env, options, chosen, "")
    with _own_random_state(run.learner.seed):
        Learner(run, run.options | options, None)


def _sorted_out(
    env: AnyPath | None, settings: Mapping[str, Any]
) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The environment's name, its options, and the learner's settings."""
    env, settings, from_file = expand(env, settings)
    if settings.keys() & {"minutes", "steps"}:
        from_file = {k: v for k, v in from_file.items() if k not in ("minutes", "steps")}
    settings = from_file | settings
    known = choose("environment", env, ENVIRONMENTS).model_fields
    for name in settings:
        choose("setting", name, {**LearnerConfig.model_fields, **known, "preset": None})
    options = {k: v for k, v in settings.items() if k not in LearnerConfig.model_fields}
    chosen = {k: v for k, v in settings.items() if k not in options and v is not None}
    if {"minutes", "steps"} <= chosen.keys():
        raise InputError("Give a budget of minutes or of steps, not both.")
    if chosen.keys() & {"minutes", "steps"}:
        chosen = {"minutes": None, "steps": None} | chosen
    return env, options, chosen


def _started(
    env: str, options: Mapping[str, Any], chosen: Mapping[str, Any], command: str
) -> RunConfig:
    defaults = {"minutes": DEFAULT_MINUTES, **DEFAULTS[env]}
    defaults |= ALGORITHM_DEFAULTS.get(str(chosen.get("algo")), {})
    if options.get("preset") == "navarro2021":  # its reward is a published one
        defaults.pop("penalty_scale", None)
    learner = validated(LearnerConfig, "setting", {**defaults, **chosen})
    action = OTHER_ACTIONS.get((env, ACTION_KINDS.get(learner.algo, "")))
    if action and "action" not in with_preset(env, options):
        # These actions change the speed, which the default observations may leave out.
        with_speed = (
            {}
            if options.keys() & {"observations", "extra_observations"}
            else {"extra_observations": ["speed"]}
        )
        options = {"action": action, **with_speed, **options}
    versions = run_folder.versions()
    return RunConfig(
        env=env, options=as_data(options), learner=learner, command=command, versions=versions
    )


def _resumed(
    run: RunConfig, env: str, options: Mapping[str, Any], chosen: Mapping[str, Any]
) -> RunConfig:
    learner = validated(LearnerConfig, "setting", {**run.learner.model_dump(), **chosen})
    saved = {"env": run.env, **run.options, **run.learner.model_dump()}
    for name, value in {"env": env, **as_data(options), **learner.model_dump()}.items():
        if name not in _MAY_CHANGE_ON_RESUME and saved.get(name) != value:
            raise InputError(
                f"The run has {name}={saved.get(name)!r}, and cannot be resumed with {value!r}."
            )
    return run.model_copy(update={"learner": learner})


@contextmanager
def _own_random_state(seed: int) -> Iterator[None]:
    """Tianshou shuffles with NumPy's global generator, and torch samples from its own."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Hold a first Ctrl-C until the block ends, so that no update is cut in half."""
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked
        return

    def defer(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, previous)
    if asked.is_set():
        raise KeyboardInterrupt


def _spend_budget(
    learner: Learner,
    folder: Path,
    logs: Logs,
    progress: bool,
    at_each_quarter: Callable[[int], None] | None,
) -> None:
    bar = tqdm(
        total=1.0,
        initial=min(1.0, learner.progress),
        bar_format="{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
        disable=not progress,
        mininterval=1 if sys.stderr.isatty() else 30,
    )
    saved_s, quarters = learner.seconds, int(4 * learner.progress)
    with _deferred_interrupt() as interrupted, bar:
        start = time.monotonic() - learner.seconds
        while learner.progress < 1 and not interrupted.is_set():
            figures = learner.improve() | learner.collector.episodes.take_means()
            learner.seconds = time.monotonic() - start
            logs.add(learner.steps, learner.seconds, figures)
            if "return" in figures:
                status = "{steps:.1f}M steps, return {return:.2f}, clean {clean:.1%}"
                bar.set_postfix_str(
                    status.format(steps=learner.steps / 1e6, **figures), refresh=False
                )
            bar.update(min(1.0, learner.progress) - bar.n)
            is_last = learner.progress >= 1 or interrupted.is_set()
            due = range(
                quarters + 1, min(int(4 * learner.progress), 3) + 1 if at_each_quarter else 0
            )
            if is_last or due or learner.seconds - saved_s >= learner.run.learner.checkpoint_s:
                logs.flush()
                learner.save(folder)
                saved_s = learner.seconds
            for quarters in due:
                assert at_each_quarter
                at_each_quarter(quarters)
                start = time.monotonic() - learner.seconds
