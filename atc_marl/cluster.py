"""Running independent jobs as Ray tasks, on this machine or on a cluster."""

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


def results(
    address: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]
) -> Iterator[T]:
    """`function(*job)` for each job, in order. Ray does a job again if its worker dies."""
    with connected(address) as ray:
        task = ray.remote(num_cpus=1, max_retries=3)(_on_one_core)
        pending = [task.remote(function, *job) for job in jobs][::-1]
        try:
            while pending:
                yield ray.get(pending.pop())
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for reference in pending:
                ray.cancel(reference, force=True)
