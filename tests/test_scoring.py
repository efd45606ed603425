"""Scores against hand calculations and against shapely."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import atc_marl
from atc_marl import Aircraft, Area, Scenario
from atc_marl.evaluation.rollout import fly
from helpers import NM_PER_DEG, at, box, commanded, play, scenario

NM_PER_S = 152.40358 / 1852  # the TAS of 150 m/s CAS at 350 m


def test_a_head_on_pair_by_hand():
    legs = ((0, 0), (0, 40)), ((0, 30), (0, -10))
    first, _ = play(commanded(scenario(*legs, areas=[(-1, 5, 1, 10), (-1, 8, 1, 12)])))
    assert first["flight_time_s"] == np.ceil((40 - 5000 / 1852) / NM_PER_S)
    assert first["intrusion_time_s"] == pytest.approx(10 / (2 * NM_PER_S), abs=1)
    assert first["area_time_s"] == pytest.approx(7 / NM_PER_S, abs=1)
    assert (first["intrusion_events"], first["area_events"], first["safety_events"]) == (1, 2, 3)
    assert (first["arrived"], first["clean"]) == (1, 0)


def test_a_violation_at_the_start_is_an_event_without_time():
    env = commanded(scenario(((0, 0), (0, 40)), ((1, 0), (1, 40)), areas=[(-5, -5, 5, 5)]))
    info = env.reset()[1]["aircraft_0"]
    assert (info["intrusion_events"], info["area_events"]) == (1, 1)
    assert (info["intrusion_time_s"], info["area_time_s"]) == (0, 0)


def test_an_aircraft_that_starts_at_its_goal_arrives_at_second_0():
    (score,) = play(commanded(scenario(((0, 0), (0, 1)))))
    assert (score["arrived"], score["flight_time_s"]) == (1, 0)


def test_a_collision_ends_both_flights_in_its_second_and_no_other():
    legs = ((0, 0), (0, 15)), ((0, 10), (0, -5)), ((30, 0), (30, 15))
    scores = play(commanded(scenario(*legs), intrusion_ends_flight=True, separation_nm=3))
    assert [s["arrived"] for s in scores] == [0, 0, 1]
    assert [s["flight_time_s"] for s in scores[:2]] == [np.ceil(7 / (2 * NM_PER_S))] * 2


def test_a_hole_is_free_in_an_area_and_outside_in_the_sector():
    with_holes = Scenario(
        sector_latlon=box(-50, -50, 50, 50),
        sector_holes_latlon=[box(-2, 25, 2, 30)],
        areas=[Area(vertices_latlon=box(-9, 2, 9, 20), holes_latlon=[box(-5, 4, 5, 18)])],
        aircraft=[Aircraft.between("A", at(0, 0), at(0, 40))],
    )
    (score,) = play(commanded(with_holes))
    assert (score["area_events"], score["exit_events"]) == (2, 1)
    assert score["area_time_s"] == pytest.approx(4 / NM_PER_S, abs=2)
    assert score["outside_time_s"] == pytest.approx(5 / NM_PER_S, abs=1)


def brute_force_scores(recording):
    def onsets(state):
        return int(state[0]) + int((state[1:] & ~state[:-1]).sum())

    def gap_nm(a, b):
        east = (a[..., 1] - b[..., 1]) * np.cos(np.radians(a[..., 0] + b[..., 0]) / 2)
        return np.hypot(a[..., 0] - b[..., 0], east) * NM_PER_DEG

    airspace, tracks = recording.scenario, [flight.track for flight in recording.flights]
    for craft, track in zip(airspace.aircraft, tracks, strict=True):
        captured = gap_nm(track, np.array(craft.goal_latlon)) * 1852 < 5000
        assert not captured[:-1].any()
        close = [gap_nm(track[: len(t)], t[: len(track)]) < 5 for t in tracks if t is not track]
        inside = [
            shapely.contains_xy(shapely.Polygon(a.vertices_latlon), track) for a in airspace.areas
        ]
        outside = ~shapely.contains_xy(shapely.Polygon(airspace.sector_latlon), track)
        yield {
            "arrived": captured[-1],
            "intrusion_events": sum(map(onsets, close)),
            "intrusion_time_s": sum(state[1:].sum() for state in close),
            "area_events": sum(map(onsets, inside)),
            "area_time_s": np.any(inside, axis=0)[1:].sum(),
            "exit_events": onsets(outside),
            "outside_time_s": outside[1:].sum(),
        }


@given(st.integers(0, 2**40), st.integers(2, 25), st.sampled_from([3, 10, 64]))
def test_scores_equal_a_brute_force_count(seed, aircraft, interval_s):
    options = {"n_aircraft": aircraft, "decision_interval_s": interval_s, "time_limit_s": 1200}
    engine = atc_marl.make_env(backend="compiled", allow_blocked=True, **options).engine
    generator = np.random.default_rng(seed)
    wandering = atc_marl.load_policy(lambda rows: generator.integers(0, 15, len(rows)))
    recording = next(fly(engine, wandering, np.array([seed]), record=True).recordings)
    for flight, expected in zip(recording.flights, brute_force_scores(recording), strict=True):
        assert {name: flight.score[name] for name in expected} == expected
