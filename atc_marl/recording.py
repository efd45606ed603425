"""Recording whole episodes, for flight logs and pictures."""

from dataclasses import dataclass

import numpy as np

from atc_marl.compute import Array
from atc_marl.engine import Engine, Step
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.scenarios.model import Aircraft, Scenario
from atc_marl.traffic.rules import Rules
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl.traffic.view import Traffic

STATE_COLUMNS = ("lat_deg", "lon_deg", "heading_deg", "tas_mps", "altitude_m")


@dataclass(frozen=True)
class Flight:
    entry_s: int
    first_decision_s: int
    commands: Array  # [decision, (heading_deg, cas_mps)], and altitude_m under vertical control
    states: Array  # [decision, STATE_COLUMNS], just before each command
    track: Array  # [second, (lat_deg, lon_deg, altitude_m)], from its entry to its end
    score: dict[str, int]

    @property
    def end_s(self) -> int:
        return self.entry_s + len(self.track) - 1


@dataclass(frozen=True)
class Recording:
    """One episode as it was flown. Flights are in the order of the scenario's aircraft.

    One that enters after `duration_s` has only its starting point.
    """

    scenario: Scenario
    rules: Rules
    duration_s: int
    flights: tuple[Flight, ...]

    def entered(self) -> list[tuple[int, Aircraft, Flight]]:
        pairs = enumerate(zip(self.scenario.aircraft, self.flights, strict=True))
        return [
            (i, craft, flight) for i, (craft, flight) in pairs if flight.entry_s <= self.duration_s
        ]


class Recorder:
    """Follows an engine from a reset. Call `add` after each of its steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        traffic = engine.traffic
        self._commands: list[Array] = [np.empty((*traffic.shape, 0, 3))]
        self._states: list[Array] = [np.empty((*traffic.shape, 0, len(STATE_COLUMNS)))]
        self._tracks = [_stacked(traffic, ("lat_deg", "lon_deg", "altitude_m"))]

    def add(self, step: Step) -> None:
        self._commands.append(step.commands[:, :, None])
        self._states.append(_stacked(self._engine.traffic.before, STATE_COLUMNS))
        self._tracks.append(step.track[:, :, 1:])

    def recording(self, world: int) -> Recording:
        engine, traffic = self._engine, self._engine.traffic
        scenario = engine.task.source.scenario(int(engine.seeds[world]))
        commands, states, tracks = (
            np.concatenate([part[world] for part in parts], axis=1)
            for parts in (self._commands, self._states, self._tracks)
        )
        if np.isnan(commands[..., 2]).all():
            commands = commands[..., :2]
        now_s, interval_s = int(traffic.time_s[world, 0]), engine.task.rules.decision_interval_s
        flights = []
        for i, craft in enumerate(scenario.aircraft):
            score = dict(zip(SCORE_NAMES, traffic.scores[world, i].item(), strict=True))
            entry_s, decided = craft.entry_time_s, ~np.isnan(commands[i, :, 0])
            track = tracks[i, entry_s if entry_s <= now_s else 0 :][
                : score["flight_time_s"] + 1
            ].copy()
            track[:, 1] = wrap_deg(track[:, 1])
            # What was left unchanged is what it started with.
            start = np.array([craft.heading_deg, craft.cas_mps, craft.altitude_m])
            given = commands[i, decided]
            given = np.where(np.isnan(given), start[: given.shape[1]], given)
            decision_s = entry_s + -entry_s % interval_s
            flights.append(Flight(entry_s, decision_s, given, states[i, decided], track, score))
        if not engine.live[world].any():
            now_s = max((f.end_s for f in flights if f.entry_s <= now_s), default=now_s)
        return Recording(scenario, engine.task.rules, now_s, tuple(flights))


def _stacked(traffic: Traffic, names: tuple[str, ...]) -> Array:
    return np.stack([getattr(traffic, name) for name in names], axis=-1)[:, :, None]
