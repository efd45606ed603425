"""Flying one policy through given episodes, once each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from atc_marl.compute import Array
from atc_marl.engine import Engine
from atc_marl.errors import InputError
from atc_marl.policies import Policy
from atc_marl.recording import Recorder, Recording

# BlueSky's cost per aircraft is near its lowest with this many in its table.
_AIRCRAFT_PER_BATCH = 5000
# A recording keeps every second, 24 bytes for each aircraft.
_RECORDED_SECONDS_PER_BATCH = 15_000_000


class Flown(NamedTuple):
    scores: Array  # SCORE [episodes, aircraft]
    present: Array
    recordings: Iterator[Recording]


def _actions(engine: Engine, policy: Policy, observation: Array, memory: Array) -> Array:
    """Updates the `memory` of the aircraft that act."""
    rows = observation[engine.active]
    if not len(rows):  # all have left or are yet to enter
        return np.zeros(engine.active.shape + engine.pilot.shape)
    result, memory[engine.active] = policy.network(rows, memory[engine.active])
    chosen, shape = np.asarray(result), (len(rows), *engine.pilot.shape)
    if chosen.shape != shape and not chosen.size == len(rows) == np.prod(shape):
        raise InputError(
            f"The policy {policy.name} is given the observations of {len(rows)} aircraft as one "
            f"array of shape {rows.shape}. It returned shape {chosen.shape}, not {shape}."
        )
    actions = np.zeros(engine.active.shape + engine.pilot.shape, chosen.dtype)
    actions[engine.active] = chosen.reshape(shape)
    return actions


def batches(engine: Engine, seeds: Array, record: bool) -> list[Array]:
    """The episodes that are flown together: the same in one process as on a cluster."""
    # Where entry is staggered, few of the aircraft are in the air at once.
    aircraft = _AIRCRAFT_PER_BATCH * (4 if engine.has_waiting else 1)
    if record:
        aircraft = min(aircraft, _RECORDED_SECONDS_PER_BATCH // engine.task.rules.time_limit_s)
    worlds = max(1, aircraft // engine.task.source.max_aircraft)
    return [seeds[first : first + worlds] for first in range(0, len(seeds), worlds)]


def fly(
    engine: Engine,
    policy: Policy,
    seeds: Array,
    record: bool = False,
    on_finished: Callable[[int], object] = lambda episodes: None,
) -> Flown:
    """Fly one batch of episodes. Read its recordings before using the engine again."""
    policy.check(engine)
    observation = engine.reset(seeds)
    recorder, running = Recorder(engine), len(seeds)
    memory = np.zeros((*engine.active.shape, policy.memory_size), np.float32)
    while running:
        step = engine.step(_actions(engine, policy, observation, memory))
        if record:
            recorder.add(step)
        observation, still_running = step.observation, int(engine.live.any(axis=1).sum())
        on_finished(running - still_running)
        running = still_running
    recordings = map(recorder.recording, range(len(seeds) if record else 0))
    return Flown(engine.traffic.scores, engine.traffic.cooperative, recordings)
