"""Scores, sampled every simulated second.

No term or back end has a say here: the same code scores every track.
"""

import numpy as np

from atc_marl.compute import Array, Record, helper, kernel
from atc_marl.geometry.plane import crosses_eastward, norm
from atc_marl.geometry.sphere import distance_nm, wrap_deg
from atc_marl.traffic.airspace import to_map
from atc_marl.traffic.places import follow_waypoints, locate, sort_northward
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
# `closest_nm` is exact up to this many separations, and stops there.
CLOSEST_HORIZON = 1.5
_SLACK_NM = 0.02
# The seconds of a step that an aircraft flew. The first is scored only if it entered then.
_SPELL = np.dtype(
    [("reach_nm", "f8"), ("first_s", "i8"), ("last_s", "i8"), ("has_entered", "?")], align=True
)


@helper
def _reach_nm(track: Array, spell: Record, shrink: float) -> float:
    """A bound on how far the track gets from its start, on the map and on the globe."""
    north = east = 0.0
    for t in range(spell.first_s + 1, spell.last_s + 1):
        north = max(north, abs(track[t, 0] - track[spell.first_s, 0]))
        east = max(east, abs(track[t, 1] - track[spell.first_s, 1]))
    return float(norm(north, east * min(1.0, shrink * 1.1)) * NM_PER_DEG + _SLACK_NM)


@helper
def _arrives(plan: Record, track: Array, spell: Record, radius_nm: float) -> bool:
    """If so, the spell ends in that second."""
    for t in range(spell.first_s, spell.last_s + 1):
        if distance_nm(track[t, 0], track[t, 1], plan.goal_lat_deg, plan.goal_lon_deg) < radius_nm:
            spell.last_s = t
            return True
    return False


@helper
def _gap_nm(tracks: Array, i: int, j: int, t: int, vertical_m: float) -> float:
    """The horizontal distance, or infinity for aircraft that are separated vertically."""
    if abs(tracks[i, t, 2] - tracks[j, t, 2]) >= vertical_m:
        return np.inf
    return float(distance_nm(tracks[i, t, 0], tracks[i, t, 1], tracks[j, t, 0], tracks[j, t, 1]))


@helper
def _is_inside(corners: Array, start: int, stop: int, x: float, y: float, height_m: float) -> bool:
    inside = False
    if corners[start].floor_m <= height_m <= corners[start].ceiling_m:
        for k in range(start, stop):
            a, b = corners[k], corners[corners[k].following]
            inside ^= crosses_eastward(x, y, a.x, a.y, b.x, b.y)
    return inside


@helper
def _score_regions(
    map_: Record,
    corners: Array,
    track: Array,
    spell: Record,
    place: Record,
    score: Record,
    in_any_area: Array,
) -> None:
    """Test every second against every region."""
    for t in range(spell.last_s + 1):
        in_any_area[t] = False
    place.areas_inside = start = 0
    while start < map_.edge_count:
        stop, is_area = start, corners[start].region > 0
        while stop < map_.edge_count and corners[stop].region == corners[start].region:
            stop += 1
        was_violating = False
        for t in range(spell.first_s, spell.last_s + 1):
            x, y = to_map(map_, track[t, 0], track[t, 1])
            is_violating = _is_inside(corners, start, stop, x, y, track[t, 2]) == is_area
            is_later = t > spell.first_s
            is_onset = is_violating and not was_violating and (is_later or spell.has_entered)
            if is_area:
                score.area_events += is_onset
                in_any_area[t] |= is_violating and is_later
            else:
                score.exit_events += is_onset
                score.outside_time_s += is_violating and is_later
            was_violating = is_violating
        if is_area:
            place.areas_inside += was_violating
        else:
            place.outside = was_violating
        start = stop
    for t in range(spell.last_s + 1):
        score.area_time_s += in_any_area[t]


@helper
def _score_pair(
    tracks: Array,
    i: int,
    j: int,
    t: int,
    minima: tuple[float, float],
    spells: Array,
    places: Array,
    scores: Array,
) -> bool:
    """Score second `t` for two aircraft, and return whether it counts as time too close."""
    a, b, (separation_nm, vertical_m) = spells[i], spells[j], minima
    first_s = max(a.first_s, b.first_s)
    if not first_s <= t <= min(a.last_s, b.last_s):
        return False
    gap_nm = _gap_nm(tracks, i, j, t, vertical_m)
    is_close = gap_nm < separation_nm
    is_onset = is_close and (
        t == first_s or _gap_nm(tracks, i, j, t - 1, vertical_m) >= separation_nm
    )
    for k in (i, j):
        places[k].closest_nm = min(places[k].closest_nm, gap_nm)
        scores[k].intrusion_events += is_onset
        scores[k].intrusion_time_s += is_close and t > first_s
    return bool(is_close and t > first_s)


@kernel
def score_step(
    first: int,
    last: int,
    minima: tuple[float, float],
    goal_radius_nm: float,
    intrusion_ends_flight: bool,
    is_start: bool,
    layers_m: Array,
    seconds: Array,
    tracks: Array,
    plans: Array,
    envelopes: Array,
    waypoints: Array,
    maps: Array,
    corners: Array,
    edges: Array,
    time_s: Array,
    aircraft: Array,
    places: Array,
    scores: Array,
    orders: Array,
) -> None:
    """Score the step just flown, or with `is_start` second 0, and end the flights that are over."""
    count, horizon_nm = aircraft.shape[1], CLOSEST_HORIZON * minima[0]
    spells, in_any_area = np.zeros(count, _SPELL), np.zeros(tracks.shape[2], np.bool_)
    pairs = [(0, 0)]
    for w in range(first, last):
        map_, here, score, order, track = maps[w], places[w], scores[w], orders[w], tracks[w]
        if is_start:
            for i in range(count):
                craft, turn_mps2 = aircraft[w, i], envelopes[w, i].turn_mps2
                locate(map_, layers_m, edges[w], craft, here[i])
                follow_waypoints(plans[w, i], waypoints[w], turn_mps2, craft, here[i])
            sort_northward(here, order)

        longest_reach_nm = 0.0
        for i in range(count):
            place, craft, plan, spell = here[i], aircraft[w, i], plans[w, i], spells[i]
            place.in_step, place.closest_nm, place.seconds = craft.flying, horizon_nm, 0
            if not craft.flying:
                continue
            spell.first_s, spell.last_s = max(0, plan.entry_s - time_s[w] + seconds[w]), seconds[w]
            spell.has_entered = is_start or spell.first_s > 0
            spell.reach_nm = _reach_nm(track[i], spell, map_.shrink * max(1.0, place.stretch))
            longest_reach_nm = max(longest_reach_nm, spell.reach_nm)
            is_near = place.goal_distance_nm + place.onward_nm < goal_radius_nm + spell.reach_nm
            if is_near and not is_start and _arrives(plan, track[i], spell, goal_radius_nm):
                score[i].arrived, craft.flying = 1, False

        pairs.clear()
        window_nm = horizon_nm + 2 * longest_reach_nm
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
                is_close = _score_pair(track, i, j, t, minima, spells, here, score)
                if is_close and intrusion_ends_flight:
                    for k in (i, j):
                        score[k].arrived *= spells[k].last_s == t
                        spells[k].last_s, aircraft[w, k].flying = t, False

        for i in range(count):
            place, craft, own, spell = here[i], aircraft[w, i], score[i], spells[i]
            if not place.in_step:
                continue
            place.seconds = spell.last_s - spell.first_s
            # An area with a floor or a ceiling can be entered far from its outline.
            if spell.has_entered or map_.has_bands or place.clearance_nm < spell.reach_nm:
                _score_regions(map_, corners[w], track[i], spell, place, own, in_any_area)
            else:
                own.area_time_s += place.seconds * (place.areas_inside > 0)
                own.outside_time_s += place.seconds * place.outside
            own.flight_time_s += place.seconds
            own.safety_events = own.intrusion_events + own.area_events + own.exit_events
            own.clean = own.arrived and not own.safety_events
            craft.lat_deg, craft.altitude_m = track[i, spell.last_s, 0], track[i, spell.last_s, 2]
            craft.lon_deg = wrap_deg(track[i, spell.last_s, 1])
            locate(map_, layers_m, edges[w], craft, place)
            follow_waypoints(plans[w, i], waypoints[w], envelopes[w, i].turn_mps2, craft, place)
        sort_northward(here, order)
