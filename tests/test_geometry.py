"""Routes, neighbours and forecasts against shapely, hand calculations and actual flight."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import atc_marl
from atc_marl.geometry.sphere import distance_nm
from atc_marl.traffic import headings
from helpers import commanded, play, scenario

GOAL_RADIUS_NM = 5000 / 1852


def test_the_route_round_a_box_by_hand():
    traffic = commanded(scenario(((0, 0), (0, 60)), areas=[(-20, 20, 10, 40)])).traffic
    first_leg_nm = np.hypot(10.9, 19.1)
    assert traffic.route_bearing_deg[0, 0] == pytest.approx(
        np.degrees(np.arctan2(10.9, 19.1)), abs=0.01
    )
    assert traffic.route_length_nm[0, 0] == pytest.approx(
        2 * first_leg_nm + 21.8 - GOAL_RADIUS_NM, abs=0.01
    )
    assert traffic.route_turn_sine[0, 0] < 0


def test_the_route_stays_in_the_sector_even_if_that_is_longer():
    blocked = scenario(((0, 0), (0, 60)), areas=[(-20, 20, 10, 40)], sector=(-40, -9, 9, 70))
    assert commanded(blocked).traffic.route_bearing_deg[0, 0] > 270


@pytest.mark.parametrize(("goal_north_nm", "entries"), [(21, 0), (30, 1)])
def test_a_goal_in_an_area_costs_an_entry_only_if_it_must(goal_north_nm, entries):
    inside = scenario(((0, 0), (0, goal_north_nm)), areas=[(-20, 20, 20, 40)])
    assert commanded(inside).traffic.route_entries[0, 0] == entries


def test_following_routes_almost_never_enters_an_area():
    means = atc_marl.evaluate("sector", "route", backend="compiled", episodes=300).means
    assert means["arrived"] == 1
    assert means["area_events"] + means["exit_events"] < 0.02


@given(st.integers(0, 2**40), st.integers(2, 80))
def test_neighbours_and_clearance_equal_a_brute_force_search(seed, aircraft):
    env = atc_marl.make_env(backend="compiled", n_aircraft=aircraft)
    env.reset(seed=seed)
    env.step(dict.fromkeys(env.agents, 11))
    traffic = env.traffic
    lat, lon, found = traffic.lat_deg[0], traffic.lon_deg[0], traffic.neighbours(3)[0]
    gaps_nm = np.sort(distance_nm(lat[:, None], lon[:, None], lat, lon))[:, 1:4]
    np.testing.assert_allclose(found["distance_nm"][:, : aircraft - 1], gaps_nm, rtol=1e-3)
    assert (found["present"].sum(axis=1) == min(3, aircraft - 1)).all()

    airspace = env.scenario
    rings = [airspace.sector_latlon, *(area.vertices_latlon for area in airspace.areas)]
    scale = 60.04 * np.array([1, np.cos(np.radians(52))])
    edges = shapely.union_all([shapely.LinearRing(np.array(ring) * scale) for ring in rings])
    expected_nm = shapely.distance(edges, shapely.points(np.c_[lat, lon] * scale))
    np.testing.assert_allclose(traffic.clearance_nm[0], expected_nm, rtol=0.02)


def test_a_crossing_by_hand():
    traffic = commanded(scenario(((0, 0), (0, 60)), ((20, 24), (-40, 24)))).traffic
    seen, threat = traffic.neighbours(1)[0, 0, 0], traffic.threats[0, 0, 0]
    closest_s, miss_nm = 22 * 1852 / 152.40358, np.hypot(2, 2)
    assert (seen["ahead_nm"], seen["right_nm"]) == pytest.approx((24, 20), abs=0.01)
    assert (seen["time_to_closest_s"], seen["miss_nm"]) == pytest.approx(
        (closest_s, -miss_nm), abs=0.1
    )
    assert threat["meeting_time_s"] == pytest.approx(closest_s, abs=0.1)
    assert (threat["meeting_ahead_nm"], threat["meeting_right_nm"]) == pytest.approx(
        (2, -2), abs=0.01
    )
    assert threat["slowest_miss_nm"] > 5
    assert not traffic.threats[0, 0, 1]["present"]


@pytest.mark.parametrize("option", range(1, 16))
def test_the_outlook_foretells_the_distance_flown_before_leaving_the_sector(option):
    walled = scenario(((0, 0), (0, 14)), sector=(-5, -12, 9, 15))
    env = commanded(walled, decision_interval_s=1, goal_radius_nm=0.001, time_limit_s=600)
    foretold_nm = env.traffic.outlook[0, 0, headings.FREE_NM, option]
    command = [float(headings.HEADING_OFFSETS_DEG[option]) - 1e-3, 150]
    while not env.traffic.outside[0, 0]:
        env.step({"aircraft_0": command})
    assert env.traffic.time_s[0, 0] * 152.40358 / 1852 == pytest.approx(foretold_nm, abs=0.25)


@pytest.mark.parametrize("option", range(9))
def test_the_outlook_foretells_the_miss_distance(option):
    env = commanded(
        scenario(((0, 0), (0, 60)), ((3, 20), (3, -60))), separation_nm=20, time_limit_s=300
    )
    foretold_nm = env.traffic.outlook[
        0, 0, [headings.STRAIGHT_MISS_NM, headings.ROUTE_MISS_NM], option
    ]
    closest_nm = []

    def turn(env):
        closest_nm.append(env.traffic.closest_nm[0, 0])
        return {"aircraft_0": [headings.HEADING_OFFSETS_DEG[option], 150], "aircraft_1": [180, 150]}

    play(env, turn)
    assert foretold_nm == pytest.approx(min(closest_nm), abs=0.1)
