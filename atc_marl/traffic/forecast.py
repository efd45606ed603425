"""The kernel that looks ahead for every aircraft: its threats and its candidate headings."""

import numpy as np

from atc_marl.compute import Array, kernel
from atc_marl.compute.lanes import WIDTH
from atc_marl.traffic.headings import look_at_airspace, look_at_traffic, plan_turns
from atc_marl.traffic.neighbours import list_nearest
from atc_marl.traffic.paths import plan_path, store_path
from atc_marl.traffic.threats import THREATS, describe_threats, rank_threats

_RANGE_NM = 60.0
_MOST_NEIGHBOURS = 12


@kernel
def look_ahead(
    first: int,
    last: int,
    separation_nm: float,
    table: Array,
    maps: Array,
    all_edges: Array,
    envelopes: Array,
    aircraft: Array,
    all_places: Array,
    orders: Array,
    all_routes: Array,
    threats: Array,
    outlooks: Array,
) -> None:
    paths = np.empty((aircraft.shape[1], 4, WIDTH), np.float32)
    keys, nearest = np.empty(_MOST_NEIGHBOURS), np.empty(_MOST_NEIGHBOURS, np.int64)
    worst, nearby = np.empty(THREATS, np.int64), np.empty(all_edges.shape[2] + 1, np.int64)
    misses = np.empty((_MOST_NEIGHBOURS, 5))
    for w in range(first, last):
        fleet, places, routes, order = aircraft[w], all_places[w], all_routes[w], orders[w]
        edges, edge_count = all_edges[w], maps[w].edge_count
        for i in range(len(fleet)):
            if places[i].in_step:
                tas_mps = fleet[i].tas_mps
                store_path(paths, i, plan_path(places[i], routes[i], tas_mps, tas_mps))
        for rank in range(len(order)):
            i = order[rank]
            place, route, envelope, outlook = places[i], routes[i], envelopes[w, i], outlooks[w, i]
            if not place.in_step:
                continue
            count = list_nearest(fleet, places, order, rank, _RANGE_NM, keys, nearest)
            turns = plan_turns(table, fleet[i], place, route, envelope.turn_mps2)
            look_at_airspace(table, edges, edge_count, nearby, place, route, turns, outlook)
            look_at_traffic(
                separation_nm, fleet, places, routes, paths, i, nearest, count, turns, outlook
            )
            count = rank_threats(
                fleet, places, routes, paths, i, nearest, count, keys, worst, misses
            )
            describe_threats(
                edges, edge_count, fleet, places, routes, paths, envelope, i,
                nearest, misses, worst, count, threats[w, i],
            )  # fmt: skip
