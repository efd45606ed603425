"""Scores, sampled every simulated second, and where each aircraft is after a step.

No term or back end has a say here: the same code scores every track.
"""

import math

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.edges import clearance
from atc_marl.geometry.plane import crosses_eastward, norm
from atc_marl.geometry.sphere import distance_nm, offset_nm, wrap_deg
from atc_marl.traffic.airspace import to_map
from atc_marl.units import NM_PER_DEG

SCORE_NAMES = (
    "arrived",
    "flight_time_s",
    "intrusion_events",
    "intrusion_time_s",
    "area_events",
    "area_time_s",
    "exit_events",
    "outside_time_s",
    "safety_events",
    "clean",
)
SCORE = np.dtype([(name, "i4") for name in SCORE_NAMES])
PLACE = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("stretch", "f8"),  # true NM per map NM, east-west
        ("forward_x", "f8"),
        ("forward_y", "f8"),
        ("goal_east_nm", "f8"),
        ("goal_north_nm", "f8"),
        ("goal_distance_nm", "f8"),
        ("clearance_nm", "f8"),
        ("closest_nm", "f8"),
        ("seconds", "i4"),  # flown in the last step
        ("areas_inside", "i4"),
        ("outside", "?"),
        ("in_step", "?"),  # was flying when the last step began
    ],
    align=True,
)
# `closest_nm` is exact up to this many separations, and stops there.
CLOSEST_HORIZON = 1.5
_SLACK_NM = 0.02


@helper
def _reach_nm(track: Array, seconds: int, shrink: float) -> float:
    """A bound on how far the track gets from its start, on the map and on the globe."""
    north = east = 0.0
    for t in range(1, seconds + 1):
        north = max(north, abs(track[t, 0] - track[0, 0]))
        east = max(east, abs(track[t, 1] - track[0, 1]))
    return float(norm(north, east * min(1.0, shrink * 1.1)) * NM_PER_DEG + _SLACK_NM)


@helper
def _arrival_second(plan: Record, track: Array, seconds: int, radius_nm: float) -> int:
    for t in range(seconds + 1):
        if distance_nm(track[t, 0], track[t, 1], plan.goal_lat_deg, plan.goal_lon_deg) < radius_nm:
            return t
    return seconds + 1


@helper
def _gap_nm(tracks: Array, i: int, j: int, t: int) -> float:
    return float(distance_nm(tracks[i, t, 0], tracks[i, t, 1], tracks[j, t, 0], tracks[j, t, 1]))


@helper
def _is_inside(corners: Array, start: int, stop: int, x: float, y: float) -> bool:
    inside = False
    for k in range(start, stop):
        a, b = corners[k], corners[corners[k].following]
        inside ^= crosses_eastward(x, y, a.x, a.y, b.x, b.y)
    return inside


@helper
def _score_regions(
    map_: Record,
    corners: Array,
    track: Array,
    is_start: bool,
    place: Record,
    score: Record,
    in_any_area: Array,
) -> None:
    """Test every second against every region."""
    for t in range(place.seconds + 1):
        in_any_area[t] = False
    place.areas_inside = start = 0
    while start < map_.edge_count:
        stop, is_area = start, corners[start].region > 0
        while stop < map_.edge_count and corners[stop].region == corners[start].region:
            stop += 1
        was_violating = False
        for t in range(place.seconds + 1):
            x, y = to_map(map_, track[t, 0], track[t, 1])
            is_violating = _is_inside(corners, start, stop, x, y) == is_area
            is_onset = is_violating and not was_violating and (t > 0 or is_start)
            if is_area:
                score.area_events += is_onset
                in_any_area[t] |= is_violating
            else:
                score.exit_events += is_onset
                score.outside_time_s += is_violating and t > 0
            was_violating = is_violating
        if is_area:
            place.areas_inside += was_violating
        else:
            place.outside = was_violating
        start = stop
    for t in range(1, place.seconds + 1):
        score.area_time_s += in_any_area[t]


@helper
def _locate(map_: Record, edges: Array, plan: Record, craft: Record, place: Record) -> None:
    place.x, place.y = to_map(map_, craft.lat_deg, craft.lon_deg)
    place.stretch = math.cos(math.radians(craft.lat_deg)) / map_.shrink
    heading_rad = math.radians(craft.heading_deg)
    place.forward_x, place.forward_y = math.sin(heading_rad), math.cos(heading_rad)
    place.goal_east_nm, place.goal_north_nm = offset_nm(
        craft.lat_deg, craft.lon_deg, plan.goal_lat_deg, plan.goal_lon_deg
    )
    place.goal_distance_nm = norm(place.goal_east_nm, place.goal_north_nm)
    place.clearance_nm = clearance(edges, map_.edge_count, place.x, place.y)


@helper
def sort_northward(places: Array, order: Array) -> None:
    """Insertion sort, which is linear because aircraft barely change order in one step."""
    for k in range(1, len(order)):
        moving = order[k]
        while k > 0 and places[order[k - 1]].y > places[moving].y:
            order[k] = order[k - 1]
            k -= 1
        order[k] = moving


@helper
def _score_pair(
    tracks: Array, i: int, j: int, t: int, separation_nm: float, places: Array, scores: Array
) -> bool:
    """Score second `t` for two aircraft, and return whether they are too close in it."""
    gap_nm = _gap_nm(tracks, i, j, t)
    is_close = gap_nm < separation_nm
    is_onset = is_close and (t == 0 or _gap_nm(tracks, i, j, t - 1) >= separation_nm)
    for k in (i, j):
        places[k].closest_nm = min(places[k].closest_nm, gap_nm)
        scores[k].intrusion_events += is_onset
        scores[k].intrusion_time_s += is_close and t > 0
    return is_close


@kernel
def score_step(
    first: int,
    last: int,
    separation_nm: float,
    goal_radius_nm: float,
    intrusion_ends_flight: bool,
    is_start: bool,
    seconds: Array,
    tracks: Array,
    plans: Array,
    maps: Array,
    corners: Array,
    edges: Array,
    aircraft: Array,
    places: Array,
    scores: Array,
    orders: Array,
) -> None:
    """Score the step just flown, or with `is_start` second 0, and end the flights that are over."""
    count = aircraft.shape[1]
    reach_nm, in_any_area = np.zeros(count), np.zeros(tracks.shape[2], np.bool_)
    pairs = [(0, 0)]
    for w in range(first, last):
        map_, here, score, order, track = maps[w], places[w], scores[w], orders[w], tracks[w]
        if is_start:
            for i in range(count):
                _locate(map_, edges[w], plans[w, i], aircraft[w, i], here[i])
            sort_northward(here, order)

        longest_reach_nm = 0.0
        for i in range(count):
            place, craft = here[i], aircraft[w, i]
            place.in_step, place.closest_nm = craft.flying, CLOSEST_HORIZON * separation_nm
            place.seconds = seconds[w] if craft.flying else 0
            if craft.flying:
                shrink = map_.shrink * max(1.0, place.stretch)
                reach_nm[i] = _reach_nm(track[i], place.seconds, shrink)
                longest_reach_nm = max(longest_reach_nm, reach_nm[i])
                if not is_start and place.goal_distance_nm < goal_radius_nm + reach_nm[i]:
                    arrival = _arrival_second(plans[w, i], track[i], seconds[w], goal_radius_nm)
                    if arrival <= seconds[w]:
                        place.seconds, score[i].arrived, craft.flying = arrival, 1, False

        pairs.clear()
        window_nm = CLOSEST_HORIZON * separation_nm + 2 * longest_reach_nm
        for a in range(count):
            i = order[a]
            for b in range(a + 1, count if here[i].in_step else 0):
                j = order[b]
                if here[j].y - here[i].y > window_nm:
                    break
                east_nm = abs(here[j].x - here[i].x) * min(here[i].stretch, here[j].stretch)
                if here[j].in_step and east_nm < window_nm:
                    pairs.append((i, j))
        for t in range(0 if is_start else 1, seconds[w] + 1):
            for i, j in pairs:
                if t > min(here[i].seconds, here[j].seconds):
                    continue
                is_close = _score_pair(track, i, j, t, separation_nm, here, score)
                if is_close and intrusion_ends_flight and not is_start:
                    for k in (i, j):
                        score[k].arrived *= here[k].seconds == t
                        here[k].seconds, aircraft[w, k].flying = t, False

        for i in range(count):
            place, craft, own = here[i], aircraft[w, i], score[i]
            if not place.in_step:
                continue
            if is_start or place.clearance_nm < reach_nm[i]:
                _score_regions(map_, corners[w], track[i], is_start, place, own, in_any_area)
            else:
                own.area_time_s += place.seconds * (place.areas_inside > 0)
                own.outside_time_s += place.seconds * place.outside
            own.flight_time_s += place.seconds
            own.safety_events = own.intrusion_events + own.area_events + own.exit_events
            own.clean = own.arrived and not own.safety_events
            craft.lat_deg = track[i, place.seconds, 0]
            craft.lon_deg = wrap_deg(track[i, place.seconds, 1])
            _locate(map_, edges[w], plans[w, i], craft, place)
        sort_northward(here, order)
