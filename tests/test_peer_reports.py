"""Faults that users of similar projects have reported. The learner's is in test_ppo.py."""

import copy
import csv
import pickle
import random

import numpy as np
import pytest

import atc_marl
from atc_marl import InputError
from atc_marl.cli import commands
from helpers import (
    ROOT,
    commanded,
    holding,
    play,
    random_steps,
    run_python,
    scenario,
    trajectory,
)


def test_interleaved_environments_match_their_solo_runs(backend):
    names = ("sector", "conflict", "sector")
    envs = [atc_marl.make_env(name, backend=backend) for name in names]
    solo = [trajectory(env, seed) for seed, env in enumerate(envs)]
    mixed = list(zip(*(random_steps(env, seed, 8) for seed, env in enumerate(envs)), strict=True))
    for k in range(3):
        np.testing.assert_array_equal(np.concatenate([step[k] for step in mixed]), solo[k])
    envs[0].close()
    np.testing.assert_array_equal(trajectory(envs[1], 1), solo[1])


def test_nothing_survives_a_reset(name, backend):
    expected = trajectory(atc_marl.make_env(name, backend=backend), 3)
    used = atc_marl.make_env(name, backend=backend)
    trajectory(used, 4)
    used.reset(seed=3)
    np.testing.assert_array_equal(trajectory(used, 3), expected)


def test_a_seed_reproduces_across_processes(backend):
    code = f"""
        import atc_marl, helpers
        print(helpers.trajectory(atc_marl.make_env(backend={backend!r}), 5).tolist())
    """
    there = run_python(code, cwd=ROOT / "tests").stdout.strip()
    assert there == str(trajectory(atc_marl.make_env(backend=backend), 5).tolist())


def test_unseeded_copies_differ_and_global_generators_are_untouched(backend):
    before = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    env = atc_marl.make_env(backend=backend)
    first, second = (pickle.loads(pickle.dumps(env)).reset()[0]["aircraft_0"] for _ in range(2))
    trajectory(env, 0, steps=2)
    assert not np.array_equal(first, second)
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before  # noqa: NPY002


def test_a_copy_in_mid_episode_continues_alike(backend):
    env = atc_marl.make_env(backend=backend)
    trajectory(env, 0, steps=3)
    twin, actions = copy.deepcopy(env), dict.fromkeys(env.agents, 20)
    np.testing.assert_equal(env.step(actions), twin.step(actions))


@pytest.mark.parametrize("altitude_m", [350, 5000, 10_500])
@pytest.mark.parametrize(("action", "neutral"), [("continuous", [0, 0]), ("discrete", 0)])
def test_the_neutral_action_holds_speed(backend, altitude_m, action, neutral):
    options = {"altitude_m": altitude_m, "cas_mps": 120, "n_aircraft": 1}
    env = atc_marl.make_env(backend=backend, action=action, **options)
    env.reset(seed=0)
    heading_deg = env.traffic.heading_deg[0, 0]
    for _ in range(5):
        env.step({"aircraft_0": neutral})
    assert env.traffic.cas_mps[0, 0] == pytest.approx(120, abs=1e-6)
    assert env.traffic.heading_deg[0, 0] == pytest.approx(heading_deg)


@pytest.mark.parametrize(("push", "limit_mps"), [(1, 163), (-1, 67)])
def test_speed_saturates_at_the_envelope_and_comes_straight_back(backend, push, limit_mps):
    env = atc_marl.make_env(backend=backend, action="continuous", n_aircraft=1)
    env.reset(seed=0)
    for _ in range(15):
        env.step({"aircraft_0": [0.3, push]})
    assert env.traffic.cas_mps[0, 0] == pytest.approx(limit_mps)
    env.step({"aircraft_0": [0, -push]})
    assert abs(env.traffic.cas_mps[0, 0] - limit_mps) > 4


def test_a_tiny_heading_is_applied(backend):
    env = commanded(scenario(((0, 0), (1, 50))), backend=backend)
    env.step({"aircraft_0": [0.00001, 150]})
    assert env.traffic.heading_deg[0, 0] == pytest.approx(0.00001, rel=1e-6)


def test_an_unknown_aircraft_type_is_named(backend):
    with pytest.raises(InputError, match=r"'B747'.*B74"):
        atc_marl.make_env(backend=backend, aircraft_type="B747")
    with pytest.raises(InputError, match="'X999'"):
        commanded(scenario(((0, 0), (0, 9)), type="X999"), backend=backend)


def test_an_aircraft_leaving_or_entering_changes_no_other_track(backend):
    far, near = ((0, 0), (0, 50)), ((20, 0), (20, 4))
    options = {"backend": backend, "action": "command"}
    alone = atc_marl.make_vec_env("sector", 1, scenarios=[scenario(far)], **options)
    # The first aircraft leaves world 0, and world 1 keeps restarting.
    crowd = [scenario(near, far), scenario(near)]
    together = atc_marl.make_vec_env("sector", 2, scenarios=crowd, **options)
    alone.reset()
    together.reset()
    for step in range(10):
        alone.step([[[7.0 * step, 120]]])
        *_, info = together.step([[[0, 150], [7.0 * step, 120]], [[0, 150], [0, 150]]])
        assert together.traffic.lat_deg[0, 1] == alone.traffic.lat_deg[0, 0]
        assert together.traffic.lon_deg[0, 1] == alone.traffic.lon_deg[0, 0]
    assert info["active"][0].tolist() == [False, True]


@pytest.mark.parametrize("origin", [(-40.0, 180.0), (40.0, -179.9), (-40.0, -60.0)])
def test_geometry_is_the_same_anywhere_on_the_globe(backend, origin):
    def flown(origin):
        legs = ((-14, 0), (14, 0)), ((14, 0), (-14, 0))
        there = scenario(*legs, areas=[(-2, -3, 2, 3)], sector=(-9, -9, 20, 9), origin=origin)
        env = commanded(there, backend=backend)
        return env.traffic.route_length_nm[0].copy(), play(env)

    (lengths_nm, scores), (home_nm, home_scores) = flown(origin), flown((40.0, 4.0))
    np.testing.assert_allclose(lengths_nm, home_nm, atol=0.01)
    for score, home in zip(scores, home_scores, strict=True):
        assert score == pytest.approx(home, abs=0.01)
        assert (score["intrusion_events"], score["area_events"], score["exit_events"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sector", {}),
        ("sector", {"n_aircraft": 30, "separation_nm": 7}),
        ("conflict", {"any_crossing_angle": True}),
    ],
)
def test_generated_episodes_start_safe_and_in_the_envelope(name, options):
    vec = atc_marl.make_vec_env(name, 500, backend="compiled", **options)
    _, info = vec.reset(seed=0)
    traffic = vec.traffic
    assert not info["safety_events"].any()
    assert (
        (traffic.min_cas_mps <= traffic.cas_mps) & (traffic.cas_mps <= traffic.max_cas_mps)
    ).all()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("sector", {"n_aircraft": 400, "sector_area_nm2": 15_000}, "no room for n_aircraft=400"),
        ("sector", {"cas_mps": 300}, "outside the A320's envelope"),
        ("sector", {"altitude_m": 15_000}, "ceiling"),
        ("conflict", {"separation_nm": 12}, "separation_nm=12 is impossible"),
    ],
)
def test_impossible_settings_are_an_error(name, options, cause):
    with pytest.raises(InputError, match=cause):
        atc_marl.make_env(name, **options)


@pytest.mark.parametrize("interval_s", [7, 10, 64])
def test_every_interval_stops_at_exactly_the_time_limit(backend, interval_s):
    limit_s = 3000 if backend == "compiled" else 200
    options = {"decision_interval_s": interval_s, "time_limit_s": limit_s}
    env = commanded(scenario(((0, 0), (0, 900))), backend=backend, **options)
    assert play(env)[0]["flight_time_s"] == limit_s
    assert env.traffic.lat_deg[0, 0] == pytest.approx(np.degrees(152.40358 * limit_s / 6_371_000))


def test_results_are_on_disk_before_they_are_printed(tmp_path, monkeypatch):
    def closed_pipe(text):
        raise BrokenPipeError

    path = tmp_path / "scores.csv"
    monkeypatch.setattr("builtins.print", closed_pipe)
    with pytest.raises(BrokenPipeError):
        commands.evaluate("conflict", ["direct"], episodes=2, backend="compiled", csv=path)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    expected = [(episode, f"aircraft_{k}") for episode in "01" for k in (0, 1)]
    assert [(row["episode"], row["agent"]) for row in rows] == expected


def steering(offset_deg, until_nm=0.0):
    """Fly at an angle to the goal; within `until_nm` of it, turn away."""

    def choose(env):
        traffic = env.traffic
        is_near = traffic.goal_distance_nm[0] < until_nm
        headings = traffic.goal_bearing_deg[0] + np.where(is_near, 180, offset_deg)
        speed = traffic.start_cas_mps[0, 0]
        return {a: [h, speed] for a, h in zip(env.possible_agents, headings, strict=True)}

    return choose


def test_arriving_out_earns_retreating_loitering_and_circling(name):
    distance_nm = 1 if name == "urban" else 15

    def circling(env):
        return {agent: command + np.array([60, 0]) for agent, command in holding(env).items()}

    def earned(choose):
        drone = {"type": "M600", "cas_mps": 15, "altitude_m": 90} if name == "urban" else {}
        ahead = scenario(((0, 0), (0, distance_nm)), **drone)
        env = atc_marl.make_env(name, backend="compiled", scenarios=ahead, action="command")
        env.reset()
        return play(env, choose)[0]

    arriving, slowly, retreating = (earned(steering(*how)) for how in [(0,), (40,), (180,)])
    assert arriving["arrived"] == slowly["arrived"] == 1
    assert arriving["return"] > slowly["return"] > retreating["return"]
    for choose in (steering(0, until_nm=0.6 * distance_nm), circling):
        idle = earned(choose)
        assert not idle["arrived"]
        assert idle["return"] < slowly["return"]


@pytest.mark.parametrize("name", ["conflict", "sector"])
def test_colliding_never_out_earns_arriving(name):
    def passing_right(env):
        return steering(35 if env.traffic.time_s[0, 0] < 90 else 0)(env)

    head_on = scenario(((0, 0), (0, 18)), ((0, 16), (0, -2)))
    env = atc_marl.make_env(name, backend="compiled", scenarios=head_on, action="command")
    (collided, _), (avoided, _) = (
        env.reset() and play(env, how) for how in (holding, passing_right)
    )
    assert (collided["intrusion_events"], avoided["clean"]) == (1, 1)
    assert avoided["return"] > collided["return"]


def test_the_final_observation_survives_an_automatic_reset(backend):
    options = {"backend": backend, "max_cycles": 2}
    vec, env = atc_marl.make_vec_env("sector", 3, **options), atc_marl.make_env(**options)
    vec.reset(seed=10)
    env.reset(seed=11)
    for _ in range(2):
        observation, _, _, truncated, info = vec.step(np.full((3, 10), 5))
        final, *_ = env.step(dict.fromkeys(env.agents, 5))
    assert truncated.all()
    assert info["active"].all()
    assert (info["flight_time_s"] == 20).all()
    np.testing.assert_allclose(info["final_obs"][1], list(final.values()), atol=1e-6)
    np.testing.assert_allclose(observation[1], list(env.reset()[0].values()), atol=1e-6)
