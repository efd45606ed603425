"""Stock BlueSky, with the flying aircraft of every world in its one traffic table."""

import numpy as np

from atc_marl.backends.bluesky_runtime import installed, table_of
from atc_marl.backends.state import INTEGRATED
from atc_marl.compute import Array


def fly(aircraft: Array, seconds: Array, track: Array) -> None:
    flying = aircraft["flying"] & (seconds > 0)[:, None]
    fleet = aircraft[flying]
    if not len(fleet):
        return
    last_second = seconds[np.nonzero(flying)[0]]
    stops = set(seconds.tolist())
    everyone = np.arange(len(fleet))
    positions = np.zeros((*track.shape[2:], len(fleet)))
    with installed(table_of(fleet["type_index"].astype(np.intp))) as traffic:
        for ours, theirs in INTEGRATED.items():
            getattr(traffic, theirs)[:] = fleet[ours]
        traffic.selalt[:] = fleet["selected_altitude_m"]
        traffic.ap.selhdgcmd(everyone, fleet["selected_heading_deg"])
        traffic.ap.selspdcmd(everyone, fleet["selected_cas_mps"])
        positions[0] = traffic.lat, traffic.lon
        for second in range(1, max(stops) + 1):
            # The two calls through which `sim.step` moves aircraft. The rest of it would run the
            # command stack and the clock, which belong to whoever else uses BlueSky here.
            traffic.perf.update(dt=1.0)
            traffic.update()
            positions[second] = traffic.lat, traffic.lon
            if second in stops:
                for ours, theirs in INTEGRATED.items():
                    np.copyto(fleet[ours], getattr(traffic, theirs), where=last_second == second)
    aircraft[flying] = fleet
    track[flying] = positions.transpose(2, 0, 1)
