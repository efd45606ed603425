"""Altitude, mixed fleets, wind, delays, noise, uncooperative traffic, waypoints and late entry."""

import gymnasium
import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import test as official

import atc_marl
from atc_marl import Aircraft, Area, InputError, Scenario
from atc_marl.evaluation.rollout import fly
from atc_marl.geometry.sphere import distance_nm
from atc_marl.scenarios import read_jsonl, write_scenarios
from helpers import NM_PER_DEG, at, box, commanded, holding, play, scenario, trajectory

FT = 0.3048
TAS_MPS = 152.40358  # of 150 m/s CAS at 350 m
EVERYTHING = {
    "wind_mps": (5, 10),
    "entry_spread_s": 45,
    "pilot_delay_s": 13,
    "surveillance_delay_s": 7,
    "position_noise_m": 30,
    "altitude_noise_m": 5,
    "velocity_noise_mps": 1,
    "action": "continuous_3d",
}


def craft(name, start, goal, *via, **fields):
    waypoints = tuple(at(*point) for point in via)
    return Aircraft.between(name, at(*start), at(*goal), waypoints_latlon=waypoints, **fields)


def recorded(env_name, policy, seeds, **options):
    policy = atc_marl.load_policy(policy)
    engine = atc_marl.make_env(env_name, backend="compiled", **policy.options | options).engine
    return list(fly(engine, policy, np.array(seeds), record=True).recordings)


@pytest.mark.parametrize(
    ("env_name", "options"),
    [
        ("sector", {"preset": "3d", "n_agents": 8, **EVERYTHING, "wind_mps": (0, 60)}),
        ("routes", {"airways": "merge", "wind_mps": 40, "entry_gaps_s": [61, 77]}),
        ("urban", {**EVERYTHING, "wind_mps": (0, 12), "min_altitude_m": 0}),
    ],
)
def test_both_back_ends_stay_within_a_metre(env_name, options):
    stock, twin = (
        atc_marl.make_vec_env(env_name, 3, backend=backend, **options)
        for backend in ("bluesky", "compiled")
    )
    stock.reset(seed=0)
    twin.reset(seed=0)
    stock.action_space.seed(0)
    for _ in range(150):
        actions = stock.action_space.sample()
        infos = [vec.step(actions)[-1] for vec in (stock, twin)]
        a, b = stock.traffic, twin.traffic
        assert distance_nm(a.lat_deg, a.lon_deg, b.lat_deg, b.lon_deg).max() * 1852 < 1
        assert abs(a.altitude_m - b.altitude_m).max() < 1
        np.testing.assert_array_equal(*(info["safety_events"] for info in infos))
    assert a.scores["flight_time_s"].max() >= 250


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
def test_pettingzoo_accepts_every_option_at_once(backend):
    from atc_marl.envs import sector_v0

    options = {"backend": backend, "preset": "3d", "n_agents": 4, "time_limit_s": 120, **EVERYTHING}
    official.parallel_api_test(sector_v0.parallel_env(**options), num_cycles=20)
    official.api_test(sector_v0.env(**options), num_cycles=20)
    official.seed_test(lambda: sector_v0.env(**options), num_cycles=8)
    official.state_test(sector_v0.env(**options), sector_v0.parallel_env(**options))


@pytest.mark.parametrize(("above_ft", "events"), [(0, 1), (999, 1), (1000, 0), (-1000, 0)])
def test_separation_is_a_cylinder(above_ft, events):
    lower = craft("A", (-10, 0), (10, 0), altitude_m=7000 * FT)
    upper = craft("B", (10, 0), (-10, 0), altitude_m=(7000 + above_ft) * FT)
    results = play(commanded(Scenario(aircraft=[lower, upper])))
    assert [result["intrusion_events"] for result in results] == [events, events]


def test_climbing_through_an_area_is_an_entry_for_as_long_as_its_band(backend):
    area = Area(vertices_latlon=box(-50, -50, 50, 50), floor_m=1000, ceiling_m=1762)
    inside = Scenario(areas=[area], aircraft=[craft("A", (0, 0), (0, 30))])
    env = atc_marl.make_env(scenarios=inside, action="command_3d", backend=backend)
    assert env.reset()[1]["aircraft_0"]["area_events"] == 0
    (result,) = play(env, lambda _: {"aircraft_0": [0, 150, 2500]})
    assert (result["area_events"], result["area_time_s"]) == (1, 100)  # at 1,500 ft a minute
    assert env.traffic.altitude_m[0, 0] == 2500


def test_routes_go_over_low_areas_and_around_high_ones():
    areas = [Area(vertices_latlon=box(-5, -5, 5, 5), ceiling_m=1000)]
    aircraft = [craft(f"A{h}", (-20, 0), (20, 0), altitude_m=h) for h in (500, 1500)]
    env = atc_marl.make_env(scenarios=Scenario(areas=areas, aircraft=aircraft), backend="compiled")
    env.reset()
    low_deg, high_deg = env.traffic.route_bearing_deg[0]
    assert (abs(low_deg - 90) > 15, high_deg) == (True, pytest.approx(90))
    assert [r["clean"] for r in play(env, lambda e: dict.fromkeys(e.agents, 0))] == [1, 1]


def test_levels_are_taken_one_at_a_time_and_within_the_limits():
    options = {"action": "route_3d", "min_altitude_m": 350, "max_altitude_m": 350 + 2000 * FT}
    env = atc_marl.make_env(scenarios=scenario(((0, 0), (0, 90))), backend="compiled", **options)
    env.reset()
    selected_ft = []
    for action in [48, 49, 49, *[49] * 10, 48]:
        env.step({"aircraft_0": action})
        selected_ft.append(round((env.traffic.selected_altitude_m[0, 0] - 350) / FT))
    assert (selected_ft[:3], selected_ft[-2:]) == ([0, 1000, 1000], [2000, 1000])


def test_the_levels_term_sees_a_conflict_only_on_its_own_level():
    pair = [
        craft("A", (-15, 0), (15, 0)),
        craft("B", (15, 1), (-15, 1), altitude_m=350 + 1000 * FT),
    ]
    env = atc_marl.make_env(scenarios=Scenario(aircraft=pair), backend="compiled")
    env.reset()
    below, own, above = env.traffic.levels[0, 0]["meeting_miss_nm"]
    assert (min(below, own) > 100, above) == (True, pytest.approx(1, abs=0.01))
    assert not env.traffic.threats["present"].any()


def test_a_mixed_fleet_starts_and_stays_within_each_envelope(backend):
    vec = atc_marl.make_vec_env("urban", 2, backend=backend, action="command")
    vec.reset(seed=0)
    types = [a.type for seed in (0, 1) for a in vec.engine.task.source.scenario(seed).aircraft]
    top_mps = np.array([{"HORSEFLY": 22.3, "M200": 23, "M600": 18, "MNET": 11}[t] for t in types])
    assert len(set(types)) == 4
    assert (vec.traffic.tas_mps.ravel() <= top_mps + 1e-6).all()
    for _ in range(3):
        vec.step(np.dstack([vec.traffic.heading_deg, np.full((2, 20), 100)]))
    np.testing.assert_allclose(vec.traffic.tas_mps.ravel(), top_mps, atol=1e-6)


def test_each_world_drifts_in_its_own_wind(backend):
    calm = scenario(((0, 0), (0, 90)))
    windy = calm.model_copy(update={"wind_from_deg": 270, "wind_mps": 20})
    vec = atc_marl.make_vec_env(
        "sector", 2, backend=backend, scenarios=[calm, windy], action="turn"
    )
    vec.reset()
    vec.step(np.zeros((2, 1, 1)))
    flown_m = np.hstack([vec.traffic.lon_deg, vec.traffic.lat_deg]) * NM_PER_DEG * 1852
    np.testing.assert_allclose(flown_m, [(0, 10 * TAS_MPS), (200, 10 * TAS_MPS)], atol=0.01)
    assert vec.traffic.ground_speed_mps[1, 0] == pytest.approx(np.hypot(20, TAS_MPS))


def test_controllers_allow_for_the_wind():
    crosswind = scenario(((0, 0), (0, 40))).model_copy(update={"wind_from_deg": 90, "wind_mps": 40})
    for policy in ("direct", "route", "mvp"):
        (recording,) = recorded("sector", policy, [0], scenarios=crosswind)
        assert abs(recording.flights[0].track[:, 1]).max() * NM_PER_DEG < 0.15


def test_wind_is_drawn_for_each_episode_and_changes_no_other_draw():
    plain, windy = (atc_marl.make_env(**o).engine.task.source for o in ({}, {"wind_mps": (5, 25)}))
    drawn = windy.draw(np.arange(2000)).plans[:, 0]
    assert np.percentile(drawn["wind_mps"], [0, 50, 100]) == pytest.approx([5, 15, 25], abs=0.6)
    assert abs(np.exp(1j * np.radians(drawn["wind_from_deg"])).mean()) < 0.05
    assert plain.scenario(3).aircraft == windy.scenario(3).aircraft


@given(st.integers(0, 35))
def test_a_pilot_starts_to_turn_after_exactly_the_delay(delay_s):
    env = commanded(scenario(((0, 0), (0, 90))), pilot_delay_s=delay_s)
    steps = [env.engine.step([[[90, 150]]]).track[0, 0, 1:, 1] for _ in range(4)]
    assert np.flatnonzero(np.concatenate(steps))[0] == delay_s


@given(st.integers(0, 35))
def test_surveillance_shows_where_the_aircraft_was(delay_s):
    options = {"surveillance_delay_s": delay_s, "observations": lambda traffic: traffic.lat_deg}
    env = commanded(scenario(((0, 0), (0, 90))), **options)
    for step in range(1, 6):
        seen_m = env.step(holding(env))[0]["aircraft_0"][0] * NM_PER_DEG * 1852
        assert seen_m == pytest.approx(TAS_MPS * max(0, 10 * step - delay_s), abs=0.01)


def test_noise_has_the_stated_size_and_leaves_flights_and_scores_alone():
    def position(traffic):
        return np.dstack([traffic.north_nm * 1852, traffic.altitude_m, traffic.tas_mps])

    noise = {"position_noise_m": 300, "altitude_noise_m": 20, "velocity_noise_mps": 2}
    results = []
    for options in ({}, noise):
        vec = atc_marl.make_vec_env(
            "sector", 200, backend="compiled", observations=position, **options
        )
        vec.reset(seed=0)
        results.append([vec.step(np.zeros((200, 10))) for _ in range(20)][-2:])
    (true_before, true), (seen_before, seen) = results
    errors, earlier = (seen[0] - true[0]).reshape(-1, 3), (seen_before[0] - true_before[0])[..., 0]
    np.testing.assert_allclose(errors.std(axis=0), [300, 20, 2], rtol=0.06)
    assert abs(np.corrcoef(errors[:, 0], earlier.ravel())[0, 1]) < 0.1
    np.testing.assert_array_equal(seen[1], true[1])
    np.testing.assert_array_equal(seen[4]["intrusion_time_s"], true[4]["intrusion_time_s"])
    assert true[4]["intrusion_time_s"].any()


def test_noise_depends_on_the_seed_and_not_on_the_batch():
    options = {"backend": "compiled", **EVERYTHING}
    env, vec = atc_marl.make_env(**options), atc_marl.make_vec_env("sector", 4, **options)
    np.testing.assert_array_equal(trajectory(env, 5), trajectory(env, 5))
    env.reset(seed=2)
    vec.reset(seed=0)
    for _ in range(8):
        alone = env.step(dict.fromkeys(env.agents, np.zeros(3)))[0]
        batched = vec.step(np.zeros((4, 10, 3)))[0]
        np.testing.assert_array_equal(list(alone.values()), batched[2])


def test_uncooperative_aircraft_fly_their_routes_and_count_against_the_agents(backend):
    intruder = craft("B", (20, 20), (-30, 0), (20, 0), cooperative=False)
    both = Scenario(aircraft=[intruder, craft("A", (-40, 0), (10, 0))])
    env = commanded(both, backend=backend)
    assert env.possible_agents == env.agents == ["aircraft_1"]
    (result,) = play(env, lambda _: {"aircraft_1": [90, 150]})
    assert (result["intrusion_events"], result["arrived"]) == (1, 1)
    report = atc_marl.evaluate("sector", "direct", scenarios=both, backend=backend)
    assert (report[0].present.sum(), report.means["flight_time_s"]) == (1, result["flight_time_s"])


@pytest.mark.parametrize("env_name", ["conflict", "sector", "routes", "urban"])
def test_one_agent_among_traffic_is_a_gymnasium_env(env_name):
    env = gymnasium.make(f"atc_marl/{env_name}-v0", backend="compiled").unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert env.parallel_env.traffic.flying.sum() > 1


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=3, max_size=6, unique=True)
)
def test_every_waypoint_is_flown_by_in_order(corners):
    start, *via, goal = 15 * np.array(corners)
    only = Scenario(aircraft=[craft("A", start, goal, *via)])
    (recording,) = recorded("sector", "route", [0], scenarios=only, time_limit_s=20_000)
    (flight,) = recording.flights
    track = flight.track
    for point in via:
        near = np.flatnonzero(distance_nm(*track[:, :2].T, *at(*point)) < 4)
        track = track[near[0] :]
    assert flight.score["arrived"]


def test_passing_the_goal_before_the_waypoints_is_no_arrival():
    there_and_back = Scenario(aircraft=[craft("A", (0, 0), (0, 15), (0, 40))])
    (recording,) = recorded("sector", "direct", [0], scenarios=there_and_back)
    assert recording.flights[0].score["flight_time_s"] > 55 * 1852 / TAS_MPS


@pytest.mark.parametrize("entry_s", [1, 10, 23])
def test_a_late_aircraft_waits_and_then_flies_as_if_it_began_the_episode(backend, entry_s):
    early = craft("A", (0, 0), (0, 9))
    late = craft("B", (1, 0), (1, -9), entry_time_s=entry_s)
    env = atc_marl.make_env(
        scenarios=Scenario(aircraft=[early, late]), action="turn", backend=backend
    )
    observations, infos = env.reset()
    assert (env.agents, infos["aircraft_1"]["waiting"]) == (env.possible_agents, 1)
    assert not observations["aircraft_1"].any()
    env.step({"aircraft_0": [0]})
    first, second = play(env, lambda e: dict.fromkeys(e.agents, (0,)))
    assert first["flight_time_s"] == second["flight_time_s"]
    # They part at twice their speed until they are 5 NM apart, and the first second adds no time.
    close_s = int((24**0.5 * 1852 / TAS_MPS - entry_s) / 2)
    for result in (first, second):
        assert (result["intrusion_events"], result["intrusion_time_s"]) == (1, close_s)


def test_the_default_time_limit_counts_from_the_last_entry():
    late = Scenario(aircraft=[craft("A", (0, 0), (0, 9), entry_time_s=4000)])
    options = {"scenarios": late, "backend": "compiled"}
    assert atc_marl.evaluate("sector", "direct", **options).means["arrived"] == 1
    env = atc_marl.make_env(time_limit_s=10, **options)
    env.reset()
    assert env.step({})[2:4] == ({"aircraft_0": False}, {"aircraft_0": True})


def test_a_batch_restarts_only_when_the_last_aircraft_has_flown():
    pair = [craft("A", (0, 0), (0, 4)), craft("B", (0, 0), (0, 4), entry_time_s=60)]
    vec = atc_marl.make_vec_env("sector", backend="compiled", scenarios=Scenario(aircraft=pair))
    vec.reset()
    infos = [vec.step(np.zeros((1, 2)))[-1] for _ in range(8)]
    assert [info["active"].sum() for info in infos] == [1, 0, 0, 0, 0, 1, 1, 1]
    assert [info["_final_obs"][0] for info in infos] == [False] * 7 + [True]


@pytest.mark.parametrize(
    ("env_name", "options"),
    [("sector", {"preset": "3d", "n_agents": 5}), ("routes", {"airways": "merge"}), ("urban", {})],
)
def test_a_saved_scenario_plays_as_the_generated_one(tmp_path, env_name, options):
    generated = atc_marl.make_env(env_name, backend="compiled", time_limit_s=900, **options)
    write_scenarios(path := tmp_path / "a.jsonl", [generated.engine.task.source.scenario(0)])
    assert read_jsonl(path) == [generated.engine.task.source.scenario(0)]
    kept = {"preset": options.get("preset"), "time_limit_s": 900}
    saved = atc_marl.make_env(env_name, backend="compiled", scenarios=path, **kept)
    np.testing.assert_allclose(trajectory(saved, 0, 30), trajectory(generated, 0, 30), atol=1e-3)


def test_the_crossing_has_the_papers_traffic():
    source = atc_marl.make_env("routes").engine.task.source
    gaps_s = []
    for seed in range(20):
        aircraft = source.scenario(seed).aircraft
        starts = {a.start_latlon for a in aircraft}
        assert (len(aircraft), len(starts), (42.2628, -93.79429) in starts) == (30, 3, True)
        for start in starts:
            times_s = [a.entry_time_s for a in aircraft if a.start_latlon == start]
            assert times_s[0] == 0
            gaps_s += np.diff(times_s).tolist()
    values, counts = np.unique(gaps_s, return_counts=True)
    assert (values.tolist(), counts.min() > 140) == ([240, 300, 360], True)


def test_routes_that_start_together_take_turns():
    fork = [[at(0, 0), at(40, 10)], [at(1, 0), at(40, -10)]]
    aircraft = atc_marl.make_env("routes", airways=fork).engine.task.source.scenario(0).aircraft
    assert len({a.entry_time_s for a in aircraft}) == 30
    assert len({a.goal_latlon for a in aircraft}) == 2


def test_holding_speed_keeps_to_the_merge_within_a_mile():
    def hold(observations):
        return np.ones(len(observations), int)

    (recording,) = recorded("routes", hold, [0], airways="merge", intrusion_ends_flight=False)
    for planned, flight in zip(recording.scenario.aircraft, recording.flights, strict=True):
        line = shapely.LineString(
            [planned.start_latlon, *planned.waypoints_latlon, planned.goal_latlon]
        )
        assert shapely.distance(line, shapely.points(flight.track[:, :2])).max() * NM_PER_DEG < 1
        assert flight.commands[:, 1] == pytest.approx(251 * 0.514444)


@given(st.integers(0, 2**62), st.integers(1, 60), st.integers(0, 60))
def test_pads_are_clear_of_buildings_and_of_each_other(seed, drones, buildings):
    env = atc_marl.make_env("urban", backend="compiled", n_aircraft=drones, n_buildings=buildings)
    city = env.engine.task.source.scenario(seed)
    blocked = shapely.MultiPolygon([shapely.Polygon(area.vertices_latlon) for area in city.areas])
    pads = shapely.points([p for a in city.aircraft for p in (a.start_latlon, a.goal_latlon)])
    assert blocked.is_valid
    assert shapely.contains(shapely.Polygon(city.sector_latlon), pads).all()
    assert shapely.distance(blocked, pads).min() * NM_PER_DEG * 1852 > 100
    assert not any(info["safety_events"] for info in env.reset(seed=seed)[1].values())


@pytest.mark.parametrize(
    ("env_name", "options", "cause"),
    [
        ("sector", {"wind_mps": [1, 2, 3]}, "wind_mps"),
        ("sector", {"wind_mps": -1}, "wind_mps"),
        ("sector", {"aircraft_type": ["A320", "A3200"]}, "'A3200'"),
        ("sector", {"aircraft_type": []}, "aircraft_type"),
        ("sector", {"aircraft_type": ["A320", "M600"], "altitude_m": 5000}, "M600's ceiling"),
        ("sector", {"min_altitude_m": 900, "max_altitude_m": 500}, "below min_altitude_m"),
        ("sector", {"n_agents": 0}, "n_agents"),
        ("routes", {"airways": "merg"}, "Did you mean 'merge'"),
        ("routes", {"airways": [[(52, 4)]]}, "airways"),
        ("routes", {"airways": []}, "airways"),
        ("routes", {"n_aircraft": 2000}, "after the longest episode"),
        ("urban", {"separation_nm": 1}, "impossible"),
    ],
)
def test_bad_options(env_name, options, cause):
    with pytest.raises(InputError, match=cause):
        atc_marl.make_env(env_name, **options)
