"""Flight logs: the commands, states and scores of whole episodes, one a line."""

import pydantic_core

from atc_marl.recording import Recording
from atc_marl.scenarios.jsonl import as_json_fields

FORMAT_VERSION = 1


def log_line(recording: Recording) -> str:
    """Numbers keep every digit, so that a replay of the commands gives the same scores."""
    flights = {
        craft.callsign: {
            "commands": flight.commands.tolist(),
            "states": flight.states.tolist(),
            "score": flight.score,
        }
        for craft, flight in zip(recording.scenario.aircraft, recording.flights, strict=True)
    }
    fields = {
        "format_version": FORMAT_VERSION,
        "scenario": as_json_fields(recording.scenario),
        "decision_interval_s": recording.rules.decision_interval_s,
        "rules": recording.rules.model_dump(exclude={"decision_interval_s"}),
        "flights": flights,
    }
    return pydantic_core.to_json(fields).decode()
