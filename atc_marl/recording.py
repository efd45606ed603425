"""Recording whole episodes, for flight logs and pictures."""

from dataclasses import dataclass

import numpy as np

from atc_marl.compute import Array
from atc_marl.engine import Engine, Step
from atc_marl.geometry.sphere import wrap_deg
from atc_marl.scenarios.model import Scenario
from atc_marl.traffic.rules import Rules
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl.traffic.view import Traffic

STATE_COLUMNS = ("lat_deg", "lon_deg", "heading_deg", "tas_mps", "altitude_m")


@dataclass(frozen=True)
class Flight:
    commands: Array  # [decision, (heading_deg, cas_mps)]
    states: Array  # [decision, STATE_COLUMNS], just before each command
    track: Array  # [second, (lat_deg, lon_deg)], from 0 to the end of the flight
    score: dict[str, int]


@dataclass(frozen=True)
class Recording:
    """One episode as it was flown. Flights are in the order of the scenario's aircraft."""

    scenario: Scenario
    rules: Rules
    flights: tuple[Flight, ...]


class Recorder:
    """Follows an engine from a reset. Call `add` after each of its steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        traffic = engine.traffic
        self._commands: list[Array] = [np.empty((*traffic.shape, 0, 2))]
        self._states: list[Array] = [np.empty((*traffic.shape, 0, len(STATE_COLUMNS)))]
        self._tracks = [_stacked(traffic, ("lat_deg", "lon_deg"))]
        self._decisions = np.zeros(traffic.shape, int)

    def add(self, step: Step) -> None:
        traffic = self._engine.traffic
        self._commands.append(_stacked(traffic, ("selected_heading_deg", "selected_cas_mps")))
        self._states.append(_stacked(traffic.before, STATE_COLUMNS))
        self._tracks.append(step.track[:, :, 1:])
        self._decisions += self._engine.active | step.terminated | step.truncated

    def recording(self, world: int) -> Recording:
        engine = self._engine
        scenario = engine.task.source.scenario(int(engine.seeds[world]))
        commands, states, tracks = (
            np.concatenate([part[world] for part in parts], axis=1)
            for parts in (self._commands, self._states, self._tracks)
        )
        flights = []
        for i, decisions in enumerate(self._decisions[world, : len(scenario.aircraft)]):
            score = dict(zip(SCORE_NAMES, engine.traffic.scores[world, i].item(), strict=True))
            track = tracks[i, : score["flight_time_s"] + 1].copy()
            track[:, 1] = wrap_deg(track[:, 1])
            flights.append(
                Flight(commands[i, :decisions].copy(), states[i, :decisions].copy(), track, score)
            )
        return Recording(scenario, engine.task.rules, tuple(flights))


def _stacked(traffic: Traffic, names: tuple[str, ...]) -> Array:
    return np.stack([getattr(traffic, name) for name in names], axis=-1)[:, :, None]
