"""Worker processes, start-up and memory. Timings are in benchmarks/."""

import gc
import os
import subprocess
import sys
import tracemalloc

import pytest

import atc_marl
from helpers import run_python

WORKERS = """
import multiprocessing, sys
import atc_marl

def fly(backend):
    atc_marl.set_threads(2)
    vec = atc_marl.make_vec_env("sector", 400, backend=backend)
    vec.reset(seed=0)
    vec.action_space.seed(0)
    return float(vec.step(vec.action_space.sample())[0].sum())

if __name__ == "__main__":
    method, backends = sys.argv[1], sys.argv[2:]
    expected = list(map(fly, backends))  # so that a fork inherits a used thread pool and BlueSky
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(fly, backends).get(timeout=120) == expected
"""


@pytest.mark.parametrize("arguments", [("fork", "compiled", "bluesky"), ("spawn", "compiled")])
def test_worker_processes_get_the_same_results(tmp_path, arguments):
    (script := tmp_path / "workers.py").write_text(WORKERS)
    assert subprocess.run([sys.executable, script, *arguments], check=False).returncode == 0


def test_start_up_imports_only_what_it_needs():
    run_python("""
        import sys
        import atc_marl.cli
        assert not {"numba", "matplotlib", "shapely"} & sys.modules.keys()
        atc_marl.make_env(backend="compiled")  # may have to read BlueSky's coefficients first
    """)
    run_python("""
        import sys
        import atc_marl
        env = atc_marl.make_env(backend="compiled")
        env.reset()
        env.step(dict.fromkeys(env.agents, 0))
        assert not {"bluesky", "matplotlib", "torch"} & sys.modules.keys()
    """)


def test_a_cold_start_says_that_it_is_compiling(tmp_path):
    code = """
        import logging
        from atc_marl.envs.tasks import make_task
        logging.basicConfig(level=logging.INFO)
        make_task("waypoint", {}).source.scenario(0)
    """
    cold, warm = (
        run_python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in "12"
    )
    assert ("compiling" in cold.stderr, "compiling" in warm.stderr) == (True, False)


def test_memory_is_flat_over_resets(backend):
    vec = atc_marl.make_vec_env("sector", 20, backend=backend, max_cycles=1, decision_interval_s=1)
    vec.reset(seed=0)

    def held_after(steps):
        for _ in range(steps):
            vec.step(vec.action_space.sample())
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(3)
    tracemalloc.start()
    try:
        early, late = held_after(10), held_after(100)
    finally:
        tracemalloc.stop()
    assert late - early < 40_000  # 20 bytes a reset


def test_two_thousand_aircraft_need_no_table_of_pairs():
    env = atc_marl.make_env(backend="compiled", n_aircraft=2000)
    env.reset(seed=0)
    env.step(actions := dict.fromkeys(env.agents, 0))
    tracemalloc.start()
    env.step(actions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 2
