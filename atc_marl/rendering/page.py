"""One self-contained HTML page that plays an episode."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from atc_marl.compute import Array
from atc_marl.rendering.scene import Scene, rings_of
from atc_marl.units import M_PER_FT, MPS_PER_KT

# Beyond this many positions, tracks keep every second or third one, and so on.
_MOST_POINTS = 300_000
_PLOTTED_SEPARATIONS = 4


def _rounded(values: Array, digits: int) -> Any:
    return np.round(values, digits).tolist()


def _data(title: str, scene: Scene) -> dict[str, Any]:
    chart, rules = scene.chart, scene.rules
    stride_s = 1 + sum(map(len, scene.tracks)) // _MOST_POINTS
    digits = 3 if rules.scale >= 1 else 5
    flights = zip(chart.scenario.aircraft, scene.recording.flights, scene.tracks, strict=True)
    return {
        "title": f"{chart.scenario.name}: {title}",
        "duration_s": scene.duration_s,
        "stride_s": stride_s,
        "interval_s": rules.decision_interval_s,
        "separation_nm": rules.separation_nm,
        "goal_radius_nm": rules.goal_radius_nm,
        "wind": chart.wind,
        "routes": [_rounded(route, digits) for route in chart.routes],
        "regions": [
            {
                "is_sector": number == 0,
                "rings": [_rounded(ring, digits) for ring in rings_of(region)],
                "heights": chart.heights(number),
                "middle": _rounded(np.array(region.point_on_surface().coords[0]), digits),
            }
            for number, region in chart.regions.items()
        ],
        "aircraft": [
            {
                "callsign": craft.callsign,
                "type": craft.type,
                "colour": chart.colours[i],
                "entry_s": flight.entry_s,
                "first_decision_s": flight.first_decision_s,
                "goal": _rounded(chart.goals[i], digits),
                "track": _rounded(np.r_[track[:-1:stride_s], track[-1:]], digits),
                # Heading in degrees, TAS in knots and altitude in feet, at each decision.
                "states": _rounded(flight.states[:, 2:] / (1, MPS_PER_KT, M_PER_FT), 0),
                "commands": _rounded(flight.commands[:, :2] / (1, MPS_PER_KT), 0),
                "score": flight.score,
            }
            for i, (craft, flight, track) in enumerate(flights)
        ],
        "violations": [
            violation._asdict() | {"aircraft": list(map(int, violation.aircraft))}
            for violation in scene.violations
        ],
        "plotted_nm": _PLOTTED_SEPARATIONS * rules.separation_nm,
        "closest_nm": _rounded(
            scene.closest_nm(_PLOTTED_SEPARATIONS * rules.separation_nm), digits
        ),
    }


def write_page(path: Path, title: str, scene: Scene) -> None:
    def asset(name: str) -> str:
        return (files("atc_marl.rendering") / name).read_text(encoding="utf-8")

    # With no "<" in it, nothing in the data can end its script element.
    data = json.dumps(_data(title, scene), separators=(",", ":")).replace("<", "\\u003c")
    page = asset("page.html").replace("/*SCRIPT*/", asset("page.js")).replace("/*DATA*/", data)
    path.write_text(page, encoding="utf-8")
