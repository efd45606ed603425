"""An episode as a .scn file, which stock BlueSky flies along the same tracks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from atc_marl.files import write_lines
from atc_marl.geometry.sphere import compass_deg
from atc_marl.rendering.scene import Scene
from atc_marl.scenarios.model import Aircraft
from atc_marl.units import M_PER_FT, MPS_PER_KT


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


def _commands(scene: Scene, names: list[str]) -> Iterator[tuple[int, str]]:
    scenario = scene.chart.scenario
    yield 0, "DT 1"
    for number, (outline, holes) in scenario.outlines().items():
        shape = f"AREA{number}" if number else "SECTOR"
        yield 0, f"POLY {shape} " + " ".join(_numbers(*point) for point in outline)
        for k, hole in enumerate(holes):
            yield 0, f"POLYLINE {shape}HOLE{k} " + " ".join(_numbers(*p) for p in (*hole, hole[0]))
    for name, craft, flight in zip(names, scenario.aircraft, scene.recording.flights, strict=True):
        start = (
            compass_deg(craft.heading_deg),
            craft.altitude_m / M_PER_FT,
            craft.cas_mps / MPS_PER_KT,
        )
        yield 0, f"CRE {name} {craft.type} {_numbers(*craft.start_latlon, *start)}"
        held = None
        for decision, (heading_deg, cas_mps) in enumerate(flight.commands.tolist()):
            second = decision * scene.rules.decision_interval_s
            yield second, f"HDG {name} {_numbers(heading_deg)}"
            if cas_mps != held:
                yield second, f"SPD {name} {_numbers(cas_mps / MPS_PER_KT)}"
            held = cas_mps
        yield flight.score["flight_time_s"], f"DEL {name}"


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
