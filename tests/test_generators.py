"""Generated scenarios against their stated distributions."""

import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import atc_marl
from atc_marl.envs.tasks import make_task
from atc_marl.geometry.sphere import bearing_deg, distance_nm, wrap_deg
from atc_marl.scenarios.seeds import derived_seeds, suite_seeds

seeds = st.integers(0, 2**63 - 1)


def flat(latlon):
    return (np.array(latlon) - (52, 4)) * (60, 60 * np.cos(np.radians(52)))


@given(seeds)
def test_a_sector_keeps_the_competitions_rules(seed):
    drawn = make_task("sector", {}).source.scenario(seed)
    sector = shapely.Polygon(flat(drawn.sector_latlon))
    areas = [shapely.Polygon(flat(area.vertices_latlon)) for area in drawn.areas]
    assert 15_000 <= sector.area < 23_000
    assert len(areas) == 5
    assert all(sector.contains(area) for area in areas)
    assert all(3 <= len(area.vertices_latlon) <= 8 for area in drawn.areas)
    starts = shapely.points(flat([craft.start_latlon for craft in drawn.aircraft]))
    goals = shapely.points(flat([craft.goal_latlon for craft in drawn.aircraft]))
    free = sector.difference(shapely.union_all(areas))
    for point in (*starts, *goals):
        assert free.contains(point)
        assert free.boundary.distance(point) > 9.999
    assert all(100 <= leg_nm * 1.852 <= 170 for leg_nm in shapely.distance(starts, goals))
    assert all(a.distance(b) >= 10 for a, b in itertools.combinations(starts, 2))


def test_straight_flight_scores_as_in_the_competition():
    means = atc_marl.evaluate("sector", "direct", backend="compiled").means
    assert means["flight_time_s"] == pytest.approx(847.7, rel=0.02)
    assert means["safety_events"] == pytest.approx(1.676, rel=0.10)


@pytest.mark.parametrize("aircraft", [2, 60, 600])
def test_sectors_grow_to_hold_their_aircraft(aircraft):
    env = atc_marl.make_env(backend="compiled", n_aircraft=aircraft)
    _, infos = env.reset(seed=0)
    assert len(infos) == aircraft
    assert not any(info["safety_events"] for info in infos.values())
    assert len(env.step(dict.fromkeys(env.agents, 0))[0]) == aircraft


def test_blocked_placements_are_an_option():
    vec = atc_marl.make_vec_env("sector", 3000, backend="compiled", allow_blocked=True)
    vec.reset(seed=0)
    assert 0.0015 < (vec.traffic.areas_inside > 0).mean() < 0.005
    assert not vec.traffic.outside.any()


@given(seeds)
def test_a_conflict_is_as_described(seed):
    own, other = make_task("conflict", {}).source.scenario(seed).aircraft
    towards_deg = bearing_deg(*own.start_latlon, *other.start_latlon)
    assert distance_nm(*own.start_latlon, *other.start_latlon) == pytest.approx(10)
    assert abs(wrap_deg(towards_deg - own.heading_deg)) <= 30
    assert abs(wrap_deg(towards_deg + 180 - other.heading_deg)) <= 15
    for craft in (own, other):
        leg = (*craft.start_latlon, *craft.goal_latlon)
        assert distance_nm(*leg) == pytest.approx(15)
        assert abs(wrap_deg(bearing_deg(*leg) - craft.heading_deg)) <= 50
        assert (craft.type, craft.altitude_m, round(craft.cas_mps, 1)) == ("B737", 5000, 128.6)


def test_any_crossing_angle_covers_the_circle():
    vec = atc_marl.make_vec_env("conflict", 2000, backend="compiled", any_crossing_angle=True)
    vec.reset(seed=0)
    angles_deg = np.diff(vec.traffic.heading_deg, axis=1) % 360
    assert np.histogram(angles_deg, bins=12, range=(0, 360))[0].min() > 5


def test_a_scenario_depends_on_its_seed_alone(name):
    env = atc_marl.make_env(name)
    vec = atc_marl.make_vec_env(name, 7, backend="compiled", max_cycles=1)
    env.reset(seed=23)
    vec.reset(seed=20)
    for _ in range(3):
        assert vec.traffic.lat_deg[3].tolist() == env.traffic.lat_deg[0].tolist()
        vec.step(vec.action_space.sample())
        env.reset()


def test_training_seeds_and_scoring_suites_never_meet():
    assert derived_seeds(np.arange(10_000)).min() > suite_seeds(2**30 - 1, 10**6).max()
    assert not set(suite_seeds(0, 1000)) & set(suite_seeds(1, 1000))
