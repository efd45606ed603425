"""The kernel that looks ahead for every aircraft: its threats and its candidate headings."""

import numpy as np

from atc_marl.compute import Array, kernel
from atc_marl.compute.lanes import WIDTH
from atc_marl.traffic.headings import look_at_airspace, look_at_traffic, plan_turns
from atc_marl.traffic.neighbours import band_m, list_nearest
from atc_marl.traffic.paths import horizon_at, plan_paths
from atc_marl.traffic.threats import THREATS, describe_threats, rank_threats

MOST_NEIGHBOURS = 12


@kernel
def look_ahead(
    first: int,
    last: int,
    minima: tuple[float, float],
    scale: float,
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
    keys, nearest = np.empty(MOST_NEIGHBOURS), np.empty(MOST_NEIGHBOURS, np.int64)
    worst, nearby = np.empty(THREATS, np.int64), np.empty(all_edges.shape[3] + 1, np.int64)
    misses, horizon = np.empty((MOST_NEIGHBOURS, 5)), horizon_at(scale)
    for w in range(first, last):
        fleet, places, routes, order = aircraft[w], all_places[w], all_routes[w], orders[w]
        plan_paths(places, routes, horizon.segment_s, paths)
        for rank in range(len(order)):
            i = order[rank]
            place, route, envelope, outlook = places[i], routes[i], envelopes[w, i], outlooks[w, i]
            if not place.in_step:
                outlook[:] = 0
                continue
            edges, edge_count = all_edges[w, place.layer], maps[w].edge_count
            band = band_m(fleet[i], fleet[i].selected_altitude_m, minima[1])
            count = list_nearest(
                fleet, places, order, rank, horizon.traffic_nm, band, keys, nearest
            )
            turns = plan_turns(table, place, route, envelope.turn_mps2)
            look_at_airspace(
                horizon, table, edges, edge_count, nearby, place, route, turns, outlook
            )
            look_at_traffic(
                horizon, minima[0], places, routes, paths, i, nearest, count, turns, outlook
            )
            count = rank_threats(
                horizon, places, routes, paths, i, nearest, count, keys, worst, misses
            )
            describe_threats(
                horizon, edges, edge_count, fleet, places, routes, paths, envelope, i,
                nearest, misses, worst, count, threats[w, i],
            )  # fmt: skip
