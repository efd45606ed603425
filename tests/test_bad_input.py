"""Bad input names its cause and leaves the environment as it was."""

import copy

import numpy as np
import pytest

import atc_marl
from atc_marl import InputError
from helpers import scenario


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "sectr"}, "'sectr'. Did you mean 'sector'"),
        ({"n_aircrafts": 3}, "'n_aircrafts'. Did you mean 'n_aircraft'"),
        ({"name": "waypoint", "n_aircraft": 3}, "waypoint option 'n_aircraft'"),
        ({"backend": "numba"}, "backend 'numba'"),
        ({"render_mode": "ansi"}, "render_mode 'ansi'"),
        ({"preset": "navarro2021"}, "preset 'navarro2021'. Known: 3d"),
        ({"name": "conflict", "preset": "navarro"}, "Did you mean 'navarro2021'"),
        ({"action": "steer"}, "action 'steer'"),
        ({"action": 3}, "a name or a function"),
        ({"observations": ["goal", "radar"]}, "observation term 'radar'"),
        ({"observations": []}, "At least one"),
        ({"observations": [lambda traffic: None]}, "returned None"),
        ({"observations": [lambda traffic: np.zeros(3)]}, r"shape \(3,\)"),
        ({"rewards": {"arival": 1}}, "Did you mean 'arrival'"),
        ({"rewards": {"arrival": float("nan")}}, "'arrival' has nan"),
        ({"rewards": {"mine": lambda traffic: 1}}, "name or function to its weight"),
        ({"n_aircraft": 0}, "n_aircraft.*greater than or equal to 1"),
        ({"n_aircraft": 10**6}, "n_aircraft.*less than or equal to 2000"),
        ({"decision_interval_s": 2.5}, "decision_interval_s.*integer"),
        ({"separation_nm": float("nan")}, "separation_nm.*finite"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"scenarios": "absent.jsonl"}, "Cannot read absent.jsonl"),
        ({"scenarios": []}, "empty"),
        ({"scenarios": scenario(((0, 0), (0, 9))), "n_aircraft": 3}, "n_aircraft cannot be set"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        atc_marl.make_env(**options)


@pytest.mark.parametrize(
    ("action", "fault", "cause"),
    [
        ("continuous", {"aircraft_1": [0, 0, 0]}, r"aircraft_1.*shape \(3,\)"),
        ("continuous", {"aircraft_1": 0.5}, r"aircraft_1.*shape \(\)"),
        ("continuous", {"aircraft_1": [0, np.nan]}, "NaN.*aircraft_1"),
        ("continuous", {"aircraft_1": [np.inf, 0]}, "infinite.*aircraft_1"),
        ("continuous", {"aircraft_1": None}, "aircraft_1 is missing"),
        ("continuous", {"aircraft_1": "left"}, "aircraft_1, 'left'"),
        ("continuous", {"aircraft_7": [0, 0]}, "agent 'aircraft_7'"),
        ("route", {"aircraft_1": 1.5}, "whole numbers, not 1.5"),
        ("route", {"aircraft_1": np.nan}, "NaN.*aircraft_1"),
    ],
)
def test_bad_actions(backend, action, fault, cause):
    env = atc_marl.make_env(backend=backend, n_aircraft=2, action=action)
    env.reset(seed=0)
    untouched, good = copy.deepcopy(env), {a: env.action_space(a).sample() for a in env.agents}
    with pytest.raises(InputError, match=cause):
        env.step(good | fault)
    np.testing.assert_equal(env.step(good), untouched.step(good))


@pytest.mark.parametrize("option", ["extra_rewards", "extra_observations"])
def test_nan_from_a_term(backend, option):
    value = 0.0

    def flaky(traffic):
        return np.where(np.arange(10) == 4, value, np.zeros(traffic.shape))

    env = atc_marl.make_env(backend=backend, **{option: [flaky]})
    env.reset(seed=0)
    untouched, actions = copy.deepcopy(env), dict.fromkeys(env.agents, 3)
    value = np.nan
    with pytest.raises(InputError, match=r"'flaky' gave NaN.*aircraft_4"):
        env.step(actions)
    value = 0.0
    np.testing.assert_equal(env.step(actions), untouched.step(actions))


def test_use_before_reset():
    env, vec = atc_marl.make_env(render_mode="rgb_array"), atc_marl.make_vec_env()
    for use in (lambda: env.step({}), env.state, env.render, lambda: vec.step(np.zeros((1, 10)))):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            use()


def test_bad_batches():
    with pytest.raises(InputError, match="num_envs"):
        atc_marl.make_vec_env(num_envs=0)
    vec = atc_marl.make_vec_env(num_envs=2, backend="compiled")
    with pytest.raises(InputError, match="seed"):
        vec.reset(seed=-1)
    vec.reset(seed=0)
    with pytest.raises(InputError, match=r"shape \(10,\).*\(2, 10\)"):
        vec.step(np.zeros(10))


@pytest.mark.parametrize(
    ("action", "wild", "clipped"),
    [("continuous", [9, -9], [1, -1]), ("route", 99, 47), ("route", -3, 0)],
)
def test_out_of_range_actions_are_clipped(action, wild, clipped):
    env = atc_marl.make_env(backend="compiled", action=action)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    np.testing.assert_equal(
        env.step(dict.fromkeys(env.agents, wild)), twin.step(dict.fromkeys(env.agents, clipped))
    )


def test_actions_for_finished_agents_are_tolerated():
    env = atc_marl.make_env(backend="compiled", max_cycles=1)
    env.reset()
    actions = dict.fromkeys(env.agents, 0)
    env.step(actions)
    assert env.step(actions) == env.step({}) == ({}, {}, {}, {}, {})
