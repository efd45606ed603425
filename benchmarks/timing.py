"""The yardstick, and timers for each interface. Every timer returns a rate per second."""

import itertools
import os
import platform
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import atc_marl
from atc_marl.backends.bluesky_runtime import started

BARE_AIRCRAFT = 10


def hardware():
    model = platform.processor()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        lines = cpuinfo.read_text().splitlines()
        model = next((line.split(": ")[1] for line in lines if "model name" in line), model)
    return f"{model}, {os.cpu_count()} cores, Python {platform.python_version()}"


def rate(work, seconds, warm_up=1):
    """The median over three spells of what `work()` says it did."""
    for _ in range(warm_up):
        work()
    rates = []
    for _ in range(3):
        done, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds / 3 or not done:
            done += work()
        rates.append(done / elapsed)
    return statistics.median(rates)


def bare_bluesky(seconds):
    """Decisions: ten aircraft, ten 1 s steps each, and nothing else."""
    bluesky = started()
    bluesky.stack.stack("DT 1")
    bluesky.stack.process()
    bluesky.traf.reset()
    for k in range(BARE_AIRCRAFT):
        bluesky.traf.cre(f"AC{k}", "A320", 52.0 + 0.2 * k, 4.0, 90.0, 350.0, 150.0)

    def decide():
        for _ in range(10):
            bluesky.sim.step()
        return 1

    return rate(decide, seconds)


def wandering(space, shape, count=31):
    """Batches of actions that mostly make for the goal, so that episodes end and restart.

    Uniformly random ones would hold every aircraft in the air until the time limit.
    """
    generator = np.random.default_rng(0)
    if space.shape:
        low, high = (np.clip(limit, -400, 400) for limit in (space.low, space.high))
        return itertools.cycle(generator.uniform(low, high, (count, *shape, *space.shape)))
    anything = generator.integers(space.n, size=(count, *shape))
    return itertools.cycle(
        np.where(generator.random(anything.shape) < 0.2, anything, 0).astype(np.int8)
    )


def single(seconds, name="sector", **options):
    """Decisions through `make_env`, resets included."""
    env = atc_marl.make_env(name, **options)
    agents = env.possible_agents
    actions = wandering(env.action_space(agents[0]), (len(agents),))
    env.reset(seed=0)

    def decide():
        if not env.agents:
            env.reset()
        env.step(dict(zip(agents, next(actions), strict=True)))
        return 1

    return rate(decide, seconds)


def batched(seconds, name="sector", num_envs=1024, warm_up=150, **options):
    """Agent-steps of active aircraft through `make_vec_env`, with fresh scenarios at each reset.

    The warm-up lets the episodes drift apart, so that resets are spread as in a long run.
    """
    vec = atc_marl.make_vec_env(name, num_envs, **options)
    actions = wandering(vec.agent_action_space, (num_envs, vec.n_aircraft))
    info = vec.reset(seed=0)[1]

    def step():
        nonlocal info
        acting = int(info["active"].sum())
        *_, info = vec.step(next(actions))
        return acting

    return rate(step, seconds, warm_up)


def training(seconds, name="sector", **settings):
    """Agent-steps collected and learned from, with logs and checkpoints."""
    from atc_marl_baselines import policy_file, train

    with tempfile.TemporaryDirectory() as folder:
        train(name, out=Path(folder, "warm"), steps=1, progress=False, **settings)
        train(name, out=Path(folder, "run"), minutes=seconds / 60, progress=False, **settings)
        _, header = policy_file.read_tensors(Path(folder, "run", policy_file.FILE_NAME))
    spent = policy_file.Description.model_validate_json(header).training
    return spent["steps"] / spent["seconds"]


def scoring(name="sector", policy="pretrained", **options):
    """Agent-steps through `evaluate`, from the call to the printed table."""
    atc_marl.evaluate(name, policy, **options | {"episodes": 1})
    start = time.perf_counter()
    report = atc_marl.evaluate(name, policy, **options)
    str(report)
    elapsed = time.perf_counter() - start
    interval_s = atc_marl.make_env(name).engine.task.rules.decision_interval_s
    return np.ceil(report[0].scores["flight_time_s"] / interval_s).sum() / elapsed
