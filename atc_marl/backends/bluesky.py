"""Stock BlueSky, with the flying aircraft of every world in its one traffic table."""

from typing import NamedTuple

import numpy as np

from atc_marl.backends.bluesky_runtime import installed, table_of
from atc_marl.backends.state import INTEGRATED
from atc_marl.compute import Array


class _WindAtEachAircraft(NamedTuple):
    """Stands in for BlueSky's `WindSim`, whose one field would blow through every world."""

    north_mps: Array
    east_mps: Array
    winddim: int

    def getdata(self, *positions: Array) -> tuple[Array, Array]:
        return self.north_mps, self.east_mps


def fly(aircraft: Array, track: Array) -> None:
    flying = aircraft["flying"] & (aircraft["first_s"] <= aircraft["last_s"])
    fleet = aircraft[flying]
    if not len(fleet):
        return
    durations_s = fleet["last_s"] - fleet["first_s"]
    stops = set(durations_s.tolist())
    everyone = np.arange(len(fleet))
    positions = np.zeros((max(stops) + 1, 3, len(fleet)))
    wind_mps = fleet["wind_north_mps"], fleet["wind_east_mps"]
    with installed(table_of(fleet["type_index"].astype(np.intp))) as traffic:
        for ours, theirs in INTEGRATED.items():
            getattr(traffic, theirs)[:] = fleet[ours]
        traffic.selalt[:] = fleet["selected_altitude_m"]
        traffic.ap.trk[:] = fleet["selected_track_deg"]
        traffic.ap.selspdcmd(everyone, fleet["selected_cas_mps"])
        traffic.wind = _WindAtEachAircraft(*wind_mps, int(np.any(wind_mps)))
        positions[0] = traffic.lat, traffic.lon, traffic.alt
        for second in range(1, len(positions)):
            # The two calls through which `sim.step` moves aircraft. The rest of it would run the
            # command stack and the clock, which belong to whoever else uses BlueSky here.
            traffic.perf.update(dt=1.0)
            traffic.update()
            positions[second] = traffic.lat, traffic.lon, traffic.alt
            if second in stops:
                for ours, theirs in INTEGRATED.items():
                    np.copyto(fleet[ours], getattr(traffic, theirs), where=durations_s == second)
    aircraft[flying] = fleet
    worlds, slots = np.nonzero(flying)
    for first_s in set(fleet["first_s"].tolist()):
        rows = fleet["first_s"] == first_s
        flown = positions[: track.shape[2] - first_s, :, rows].transpose(2, 0, 1)
        track[worlds[rows], slots[rows], first_s : first_s + flown.shape[1]] = flown
