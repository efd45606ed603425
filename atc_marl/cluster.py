"""Running independent jobs as Ray tasks, on this machine or on a cluster."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from atc_marl.compute import set_threads
from atc_marl.errors import InputError, import_extra

T = TypeVar("T")
LOCAL = "local"


@contextmanager
def connected(address: str = LOCAL) -> Iterator[Any]:
    """The `ray` module, connected to `address`. A Ray that is already running is used as it is."""
    if address == LOCAL:
        # Ray would otherwise listen on the network, and report its use to its makers.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        yield ray
        return
    try:
        local = {"include_dashboard": False} if address == LOCAL else {}
        ray.init(address, log_to_driver=False, logging_level="error", **local)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot connect to Ray at {address!r}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _on_one_core(function: Callable[..., T], *arguments: Any) -> T:
    set_threads(1)
    return function(*arguments)


@contextmanager
def _tasks(address: str, function: Callable[..., T]) -> Iterator[tuple[Any, Any, list[Any]]]:
    """Ray, a way to start a job, and the list of those started, which are cancelled on leaving."""
    with connected(address) as ray:
        task, pending = ray.remote(num_cpus=1, max_retries=3)(_on_one_core), []
        try:
            yield ray, lambda job: pending.append(task.remote(function, *job)), pending
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for reference in pending:
                ray.cancel(reference, force=True)


def results(
    address: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]
) -> Iterator[T]:
    """`function(*job)` for each job, in order. Ray does a job again if its worker dies."""
    with _tasks(address, function) as (ray, start, pending):
        for job in jobs:
            start(job)
        while pending:
            yield ray.get(pending.pop(0))


def unordered(
    address: str, function: Callable[..., T], jobs: Iterator[tuple[Any, ...]]
) -> Iterator[T]:
    """The same, as they finish. A job is taken from `jobs` only when a core is free for it."""
    with _tasks(address, function) as (ray, start, pending):
        while True:
            cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
            for job in itertools.islice(jobs, max(0, cores - len(pending))):
                start(job)
            if not pending:
                return
            (done,), pending[:] = ray.wait(pending)
            yield ray.get(done)
