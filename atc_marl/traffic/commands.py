"""Handing commands to the aircraft, at once or late, and flying a step with them.

Commands are [worlds, aircraft, (heading_deg, cas_mps, altitude_m)], with NaN for no change.
"""

import itertools
import math

import numpy as np

from atc_marl.backends import Backend
from atc_marl.backends.wind import ground_velocity_mps
from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.sphere import direction_deg
from atc_marl.traffic.rules import Rules


@helper
def _select_heading(craft: Record, heading_deg: float) -> None:
    """As BlueSky's HDG command does, hold the track that this heading gives now."""
    craft.selected_heading_deg = craft.selected_track_deg = heading_deg
    if craft.wind_east_mps or craft.wind_north_mps:
        east_mps, north_mps = ground_velocity_mps(craft, heading_deg)
        craft.selected_track_deg = direction_deg(east_mps, north_mps)


@kernel
def prepare(
    from_s: int,
    to_s: int,
    commands: Array,
    plans: Array,
    time_s: Array,
    seconds: Array,
    aircraft: Array,
) -> None:
    """Set up seconds `from_s` to `to_s` of a step that begins at `time_s` and lasts `seconds`."""
    for w, i in np.ndindex(aircraft.shape):
        craft: Record = aircraft[w, i]
        plan: Record = plans[w, i]
        wait_s = plan.entry_s - time_s[w]
        craft.first_s, craft.last_s = max(from_s, wait_s), min(to_s, seconds[w])
        craft.flying |= plan.present and from_s < wait_s <= craft.last_s
        if not math.isnan(commands[w, i, 0]):
            _select_heading(craft, commands[w, i, 0])
        if not math.isnan(commands[w, i, 1]):
            craft.selected_cas_mps = commands[w, i, 1]
        if not math.isnan(commands[w, i, 2]):
            craft.selected_altitude_m = commands[w, i, 2]


def empty_queues(rules: Rules, aircraft: Array) -> tuple[Array, Array]:
    """For commands that pilots have yet to follow, and reports that have yet to be seen."""
    interval_s = rules.decision_interval_s
    commands = rules.pilot_delay_s and rules.pilot_delay_s // interval_s + 1
    reports = math.ceil(rules.surveillance_delay_s / interval_s)
    return (
        np.full((*aircraft.shape, commands, 3), np.nan),
        np.repeat(aircraft[:, :, None], reports, axis=2),
    )


def _push(queue: Array, newest: Array) -> Array:
    """Returns the oldest that is left."""
    queue[:, :, :-1], queue[:, :, -1] = queue[:, :, 1:], newest
    return queue[:, :, 0]


def fly_with_delays(
    rules: Rules,
    fly: Backend,
    commands: Array,
    schedule: tuple[Array, Array, Array],
    aircraft: Array,
    queues: tuple[Array, Array],
    track: Array,
) -> None:
    """Stop in mid-step where a pilot responds, and where a report is taken."""
    interval_s, (pending, reports) = rules.decision_interval_s, queues
    due_s, report_s = rules.pilot_delay_s % interval_s, -rules.surveillance_delay_s % interval_s
    late = _push(pending, commands) if rules.pilot_delay_s else commands
    # Uncooperative aircraft navigate by themselves, so wait for no message.
    is_agent = schedule[0]["cooperative"][:, :, None]
    for from_s, to_s in itertools.pairwise(sorted({0, due_s, report_s, interval_s})):
        if from_s == report_s and rules.surveillance_delay_s:
            _push(reports, aircraft)
        is_due = np.where(is_agent, from_s == due_s, from_s == 0)
        given = np.where(is_due, np.where(is_agent, late, commands), np.nan)
        prepare(from_s, to_s, given, *schedule, aircraft)
        fly(aircraft, track)
