"""BlueSky scenario files: their traffic, routes, shapes and wind."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from atc_marl.backends.bluesky_commands import RUNNABLE, Sandbox, sandbox
from atc_marl.backends.performance import performance_table, type_index
from atc_marl.errors import InputError, choose, validated
from atc_marl.geometry.sphere import moved, wrap_deg
from atc_marl.importers.goals import goal_ahead
from atc_marl.importers.scn_lines import Command, read_commands
from atc_marl.importers.shapes import SECTOR, Shape, airspace_fields, report, require_few_vertices
from atc_marl.scenarios import Aircraft, Airspace, Scenario
from atc_marl.scenarios.model import MAX_AIRCRAFT, MAX_ALTITUDE_M
from atc_marl.units import MPS_PER_KT

# Display, logging, conflict detection and running the simulator: no effect on any track.
_HARMLESS = """
    PAN ZOOM SWRAD SYMBOL LABEL TRAIL COLOUR LINE POLYLINE POS ND SSD SHOWTRAF SHOWPZ SHOWPOLY
    SHOWAPT SHOWWPT SHOWMAP FILTERALT LEGEND PLOT ECHO INSEDIT HELP DOC DIST LISTRTE LSVAR GETWIND
    MAGVAR AIRWAY PERFSTATS SCENARIO BLUESKY CRELOG SNAPLOG INSTLOG SKYLOG FLSTLOG CONFLOG
    CDMETHOD DTLOOK DTNOLOOK ZONER ZONEDH GROUP UNGROUP TAXI
    OP HOLD QUIT FF DT DTMULT FIXDT REALTIME TIME DATE SEED BENCHMARK
""".split()  # noqa: SIM905
# BlueSky's own ways of steering, which the agents take over.
_STEERING = """
    RESO RMETHH RMETHV RFACH RFACV RSZONER RSZONEDH PRIORULES NORESO RESOOFF NOISE
    LNAV VNAV SWTOC SWTOD ADDWPTMODE CRUISESPD RTA DIRECT HDG SPD ALT VS
""".split()  # noqa: SIM905
_SHAPES = ("POLY", "POLYALT", "BOX", "CIRCLE")
_CIRCLE_VERTICES = 48
# Commands this soon after an aircraft enters are taken to describe its start.
_START_S = 1.0
_MOST_LINES_LISTED = 12


def _outline(name: str, values: list[Any]) -> tuple[Any, list[Any]]:
    """A shape's points as (latitude, longitude), and its top and bottom if it has them."""
    if name == "BOX":
        lat, lon, other_lat, other_lon = values[:4]
        return [(lat, lon), (lat, other_lon), (other_lat, other_lon), (other_lat, lon)], values[4:]
    if name == "CIRCLE":
        bearings_deg = np.linspace(0, 360, _CIRCLE_VERTICES, endpoint=False)
        return np.transpose(moved(values[0], values[1], bearings_deg, values[2])), values[3:]
    band = values[:2] if name == "POLYALT" else []
    return np.reshape(values[len(band) :], (-1, 2)), band


class _Reader:
    def __init__(self, path: Path, bluesky: Sandbox) -> None:
        self._path, self._bluesky = path, bluesky
        self.shapes: dict[str, Shape] = {}
        self.wind: dict[str, float] = {}
        self.remarks: dict[str, list[int]] = defaultdict(list)
        self._created_on: dict[str, Command] = {}
        self._vertices = 0

    def take(self, command: Command) -> None:
        name, arguments = self._bluesky.split(command.text)
        if name in _HARMLESS or re.fullmatch(r"[+=-]+", name):
            return
        if name in _STEERING:
            self.remarks[f"{name} is skipped, since the agents do the steering"].append(
                command.line
            )
        elif name in _SHAPES:
            self._add_shape(name, *self._bluesky.parse(name, arguments))
        elif name == "AREA":
            self._set_experiment_area(arguments)
        elif name == "WIND":
            self._set_wind(command.time_s, *self._bluesky.parse(name, arguments)[2:])
        elif name == "DEL" and command.time_s >= _START_S:
            self.remarks["DEL is skipped, since a flight ends at its goal"].append(command.line)
        elif name not in RUNNABLE:
            raise InputError("it would change the traffic or is unknown, and is not supported")
        elif name == "CRE":
            self._create(arguments, command)
        else:
            self._bluesky.run(name, arguments)
            created = self._created_on.get(self._bluesky.next_word(arguments)[0], command)
            if command.time_s >= created.time_s + _START_S and name != "DEFWPT":
                if name == "MOVE":
                    raise InputError("an aircraft can be moved only when it enters")
                self.remarks[f"{name} is applied at the entry, not later"].append(command.line)

    def _set_wind(self, time_s: float, *values: float | None) -> None:
        given = [value for value in values if value is not None]
        if self.wind or time_s >= _START_S or len(given) != 2:
            raise InputError("wind that differs by place, altitude or time is not supported")
        self.wind = {"wind_from_deg": given[0], "wind_mps": given[1] * MPS_PER_KT}

    def _create(self, arguments: str, command: Command) -> None:
        if self._bluesky.traffic.ntraf == MAX_AIRCRAFT:
            raise InputError(f"a scenario holds at most {MAX_AIRCRAFT} aircraft")
        callsign, aircraft_type, *_ = self._bluesky.parse("CRE", arguments)
        type_index(aircraft_type)
        self._bluesky.run("CRE", arguments)
        self._created_on[callsign] = command

    def _add_shape(self, command: str, name: str, *values: Any) -> None:
        try:
            points, band = _outline(command, list(values))
            polygon = shapely.Polygon(np.array(points, float)[:, ::-1])
        except (TypeError, ValueError, IndexError):
            raise InputError("it has too few coordinates") from None
        if polygon.is_empty:
            raise InputError("it has no coordinates")
        self._vertices += len(points)
        require_few_vertices(self._path, self._vertices)
        heights_m = sorted(np.clip([h for h in band if h is not None], 0, MAX_ALTITUDE_M).tolist())
        floor_m, ceiling_m = [0, *heights_m][-2:] if heights_m else (0, None)
        kind = SECTOR if name.lower() == SECTOR else None
        self.shapes[name] = Shape(name, polygon, kind, floor_m, ceiling_m)

    def _set_experiment_area(self, arguments: str) -> None:
        """BlueSky deletes aircraft that leave it, so it is the sector."""
        name, rest = self._bluesky.next_word(arguments)
        if name in ("", "OFF"):
            return
        if rest:
            name = "AREA"
            self._add_shape("BOX", *self._bluesky.parse("BOX", f"{name} {arguments}")[:5])
        self.shapes[name] = choose("shape", name, self.shapes)._replace(kind=SECTOR)

    def aircraft(self) -> list[Aircraft]:
        traffic, fleet = self._bluesky.traffic, []
        for i, callsign in enumerate(traffic.id):
            created, route = self._created_on[callsign], traffic.ap.route[i]
            ahead = [k for k in range(route.nwp) if route.wptype[k] != route.orig]
            start = (traffic.lat[i], wrap_deg(traffic.lon[i]))
            points = [(route.wplat[k], route.wplon[k]) for k in ahead]
            *waypoints, goal = points or [goal_ahead(start, traffic.hdg[i], traffic.selspd[i])]
            if any(
                route.wpspd[k] > 0 or route.wpalt[k] > 0
                for k in ahead
                if route.wptype[k] != route.dest
            ):
                remark = "A route's speeds and altitudes are skipped, since the agents choose them"
                self.remarks[remark].append(created.line)
            fields = {
                "callsign": callsign,
                "type": traffic.type[i],
                "start_latlon": start,
                "goal_latlon": goal,
                "heading_deg": traffic.hdg[i],
                "cas_mps": traffic.selspd[i],
                "altitude_m": traffic.alt[i],
                "waypoints_latlon": waypoints,
                "entry_time_s": int(created.time_s),
            }
            fleet.append(
                validated(Aircraft, f"aircraft in {self._path}, line {created.line}", fields)
            )
        return fleet


def _lines(numbers: list[int]) -> str:
    more = len(numbers) - _MOST_LINES_LISTED
    listed = ", ".join(map(str, numbers[:_MOST_LINES_LISTED]))
    return f"line {listed}" + (f" and {more} more" if more > 0 else "")


def read_scn(path: Path, sector: str | None) -> list[Scenario] | Airspace:
    commands = read_commands(path)
    performance_table()  # reading it needs BlueSky's traffic table, which the sandbox takes
    with sandbox() as bluesky:
        reader = _Reader(path, bluesky)
        for command in commands:
            try:
                reader.take(command)
            except InputError as error:
                raise InputError(
                    f"{path}, line {command.line}: {command.text!r:.70}: {error}"
                ) from None
        aircraft = reader.aircraft()
    remarks = [f"{remark} ({_lines(lines)})." for remark, lines in reader.remarks.items()]
    if reader.wind and not aircraft:
        remarks.append("WIND is skipped, since the traffic is generated. Set wind_mps instead.")
    if not aircraft and not reader.shapes:
        raise InputError(f"{path} creates no aircraft and no shape.")
    report(path, remarks)
    fields = airspace_fields(path, list(reader.shapes.values()), aircraft, sector)
    if not aircraft:
        return validated(Airspace, f"airspace in {path}", fields)
    return [
        validated(Scenario, f"scenario in {path}", fields | reader.wind | {"aircraft": aircraft})
    ]
