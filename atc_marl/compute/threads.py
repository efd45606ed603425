"""Running a kernel over many worlds on several threads.

numba's own threading layers are either unsafe after a fork or unsafe between Python threads.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

from atc_marl.errors import InputError

# With fewer aircraft than this, waking a thread costs more than it saves.
_MIN_AIRCRAFT_PER_THREAD = 1500
_threads: int = numba.config.NUMBA_NUM_THREADS


def set_threads(count: int) -> None:
    """Set how many threads a batch may use. Results do not depend on it."""
    global _threads
    if count < 1:
        raise InputError(f"The thread count must be at least 1, not {count}.")
    _threads = count


@functools.lru_cache(maxsize=1)
def _pool(process_id: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="atc-marl")


def over_worlds(
    kernel: Callable[..., None], shape: tuple[int, ...], *arguments: object, cost: int = 1
) -> None:
    """Call `kernel(first, last, *arguments)` on shares of a [worlds, aircraft] batch.

    A kernel that takes `cost` times as long for each aircraft as most is shared out sooner.
    """
    worlds, work = shape[0], shape[0] * shape[1] * cost
    shares = worlds > 1 and min(_threads, worlds, work // _MIN_AIRCRAFT_PER_THREAD)
    if shares <= 1:
        kernel(0, worlds, *arguments)
        return
    cuts = [worlds * share // shares for share in range(shares + 1)]
    pool = _pool(os.getpid(), _threads - 1)
    jobs = [pool.submit(kernel, cuts[k], cuts[k + 1], *arguments) for k in range(1, shares)]
    kernel(0, cuts[1], *arguments)
    for job in jobs:
        job.result()
