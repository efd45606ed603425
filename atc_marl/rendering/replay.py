"""An episode as a .scn file, which stock BlueSky flies along the same tracks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from atc_marl.files import write_lines
from atc_marl.geometry.sphere import compass_deg
from atc_marl.recording import Flight
from atc_marl.rendering.scene import Scene
from atc_marl.scenarios.model import MAX_ALTITUDE_M, Aircraft, Scenario
from atc_marl.traffic.rules import Rules
from atc_marl.units import M_PER_FT, MPS_PER_KT

# With the size of their units.
_COMMANDS = {"HDG": 1.0, "SPD": MPS_PER_KT, "ALT": M_PER_FT}


def _identifiers(fleet: tuple[Aircraft, ...]) -> list[str]:
    """The callsigns, unless BlueSky could read one as anything but a distinct name."""
    names = [craft.callsign.upper() for craft in fleet]
    is_plain = all(re.fullmatch(r"[A-Z]{2,4}[0-9][A-Z0-9]{0,8}", name) for name in names)
    return (
        names
        if is_plain and len(set(names)) == len(names)
        else [f"AC{i:02d}" for i in range(len(fleet))]
    )


def _numbers(*values: float) -> str:
    """BlueSky drops a number that is written with an exponent."""
    return " ".join(f"{value:.12f}" for value in values)


def _airspace(scenario: Scenario) -> Iterator[str]:
    yield "DT 1"
    if scenario.wind_mps:
        wind = _numbers(compass_deg(scenario.wind_from_deg), scenario.wind_mps / MPS_PER_KT)
        yield f"WIND 0 0 {wind}"
    for number, (outline, holes) in scenario.outlines().items():
        shape, points = f"AREA{number}" if number else "SECTOR", _numbers(*np.ravel(outline))
        if number and (band_m := scenario.areas[number - 1].band_m) != (0, np.inf):
            top_and_bottom_ft = np.minimum(band_m[::-1], MAX_ALTITUDE_M) / M_PER_FT
            yield f"POLYALT {shape} {_numbers(*top_and_bottom_ft)} {points}"
        else:
            yield f"POLY {shape} {points}"
        for k, hole in enumerate(holes):
            yield f"POLYLINE {shape}HOLE{k} {_numbers(*np.ravel([*hole, hole[0]]))}"


def _flight(name: str, craft: Aircraft, flight: Flight, rules: Rules) -> Iterator[tuple[int, str]]:
    heading_deg = compass_deg(craft.heading_deg)
    start = (
        *craft.start_latlon,
        heading_deg,
        craft.altitude_m / M_PER_FT,
        craft.cas_mps / MPS_PER_KT,
    )
    yield flight.entry_s, f"CRE {name} {craft.type} {_numbers(*start)}"
    yield flight.entry_s, f"HDG {name} {_numbers(heading_deg)}"
    first_s = flight.first_decision_s + rules.pilot_delay_s * craft.cooperative
    held: dict[str, float] = {}
    for second, command in zip(
        range(first_s, flight.end_s, rules.decision_interval_s),
        flight.commands.tolist(),
        strict=False,
    ):
        for (word, unit), value in zip(_COMMANDS.items(), command, strict=False):
            # In a wind, the same heading can select another track.
            if word == "HDG" or value != held.get(word):
                yield second, f"{word} {name} {_numbers(value / unit)}"
            held[word] = value
    yield flight.end_s, f"DEL {name}"


def _commands(scene: Scene, names: list[str]) -> Iterator[tuple[int, str]]:
    yield from ((0, command) for command in _airspace(scene.chart.scenario))
    for i, craft, flight in scene.recording.entered():
        yield from _flight(names[i], craft, flight, scene.rules)


def write_scn(path: Path, title: str, scene: Scene) -> None:
    fleet = scene.chart.scenario.aircraft
    names = _identifiers(fleet)
    # As JSON, text stays on its comment line.
    lines = [f"# {json.dumps(scene.chart.scenario.name)} flown by {json.dumps(title)}"]
    renamed = ((name, craft.callsign) for name, craft in zip(names, fleet, strict=True))
    lines += [
        f"# {name} is {json.dumps(callsign)}" for name, callsign in renamed if name != callsign
    ]
    for second, command in sorted(_commands(scene, names), key=lambda timed: timed[0]):
        lines.append(f"{second // 3600:02d}:{second // 60 % 60:02d}:{second % 60:02d}.00>{command}")
    write_lines(path, lines)
