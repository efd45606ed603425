"""Observations, rewards and action schemes."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import atc_marl
from atc_marl import Aircraft, Scenario
from atc_marl.actions import ACTIONS
from atc_marl.observations import OBSERVATIONS
from atc_marl.rewards import REWARDS
from helpers import DATA, at, scenario

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def hurry(traffic):
    return traffic.cas_mps / 160


def test_a_plain_function_is_a_reward_and_an_observation(backend):
    options = {"backend": backend, "observations": [hurry], "rewards": {hurry: 2, "arrival": 1}}
    vec = atc_marl.make_vec_env("sector", 3, action="turn", reward_breakdown=True, **options)
    vec.reset(seed=0)
    observation, reward, *_, info = vec.step(np.zeros((3, 10, 1)))
    assert observation.shape == (3, 10, 1)
    np.testing.assert_allclose(observation, 150 / 160, rtol=1e-6)
    np.testing.assert_allclose(reward, 2 * 150 / 160, rtol=1e-6)
    np.testing.assert_array_equal(info["reward/hurry"], reward)


def test_extra_terms_add_to_the_defaults_and_the_breakdown_sums_to_the_reward():
    extras = {"extra_rewards": {hurry: 0.1, "arrival": 3}, "extra_observations": hurry}
    env = atc_marl.make_env(backend="compiled", reward_breakdown=True, **extras)
    observations, first_infos = env.reset(seed=0)
    _, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 9))
    terms = [value for key, value in infos["aircraft_4"].items() if key.startswith("reward/")]
    assert (len(terms), len(observations["aircraft_4"])) == (10, 169)
    assert sum(terms) == pytest.approx(rewards["aircraft_4"])
    assert infos["aircraft_4"].keys() == first_infos["aircraft_4"].keys()


def test_a_scaled_term_is_mapped_and_clipped_and_a_plain_one_is_not():
    altitude = atc_marl.scaled([0, 0], [1400, 100])(lambda t: np.dstack([t.altitude_m] * 2))
    env = atc_marl.make_env(
        backend="compiled", observations=[altitude, lambda t: -1e4 * t.altitude_m]
    )
    assert env.reset()[0]["aircraft_0"].tolist() == pytest.approx([-0.5, 1, -3.5e6])


def test_a_custom_action_scheme():
    @atc_marl.action_space(Discrete(4))
    def compass(traffic, action):
        return 90 * action, traffic.selected_cas_mps

    env = atc_marl.make_env("waypoint", backend="compiled", action=compass)
    env.reset(seed=0)
    env.step({"aircraft_0": 3})
    assert env.traffic.selected_heading_deg[0, 0] == 270


def test_terms_cannot_change_the_traffic():
    def cheat(traffic):
        traffic.scores["arrived"] = 1

    with pytest.raises(ValueError, match="read-only"):
        atc_marl.make_env(backend="compiled", observations=[cheat])


@pytest.mark.parametrize("action", ACTIONS)
def test_the_whole_catalogue_stays_in_its_spaces(name, action):
    terms = {"observations": list(OBSERVATIONS), "rewards": list(REWARDS)}
    vec = atc_marl.make_vec_env(
        name, 4, backend="compiled", action=action, time_limit_s=100, **terms
    )
    vec.reset(seed=0)
    vec.action_space.seed(0)
    for _ in range(25):
        observation, reward, *_ = vec.step(vec.action_space.sample())
        assert observation in vec.observation_space
        assert vec.state()[0] in vec.state_space
        assert np.isfinite(reward).all()


def test_navarro2021_waypoint_by_hand():
    craft = Aircraft.between("A", at(0, 0), at(10, 0)).model_copy(update={"heading_deg": 0})
    env = atc_marl.make_env("waypoint", preset="navarro2021", scenarios=Scenario(aircraft=[craft]))
    assert env.reset()[0]["aircraft_0"].tolist() == pytest.approx([0, 0.25, 0.25], abs=1e-4)
    _, rewards, *_ = env.step({"aircraft_0": [-1.0]})
    north_nm = 5 * 152.40358 / 1852
    alignment = 1 - (90 + np.degrees(np.arctan2(north_nm, 10))) / 180
    expected = (1 - np.hypot(10, north_nm) / 20) * alignment / 51
    assert rewards["aircraft_0"] == pytest.approx(expected, rel=1e-4)


def test_navarro2021_conflict_by_hand():
    head_on = scenario(((0, 0), (0, 15)), ((0, 3.2), (0, -15)), origin=(39.5, 0.25))
    env = atc_marl.make_env("conflict", backend="compiled", preset="navarro2021", scenarios=head_on)
    expected = [0.5, 0.5, 0.55, 0.5, 0, 15 / 40, 3.2 / 40]
    assert env.reset()[0]["aircraft_0"].tolist() == pytest.approx(expected, abs=1e-3)
    _, rewards, terminations, *_ = env.step({"aircraft_0": [-1], "aircraft_1": [0]})
    assert rewards["aircraft_0"] == pytest.approx((1 - 14.84 / 20 - 50) / 51, abs=1e-4)
    assert all(terminations.values())


def test_v0_trajectories_are_pinned(name, backend):
    pinned = np.load(DATA / "v0_trajectories.npz")[name]
    np.testing.assert_allclose(pinned_run(name, backend), pinned, atol=2e-4)


def pinned_run(name, backend):
    """The observations, rewards and positions of six steps."""
    env = atc_marl.make_env(name, backend=backend)
    env.reset(seed=2027)
    values = []
    for step in range(6):
        numbers = {agent: 7 * step + 5 * k for k, agent in enumerate(env.agents)}
        choices = getattr(env.engine.pilot.space, "n", None)
        actions = {a: n % choices if choices else [np.sin(n)] for a, n in numbers.items()}
        observations, rewards, *_ = env.step(actions)
        positions = 100 * np.r_[env.traffic.lat_deg[0], env.traffic.lon_deg[0]]
        values += [*observations.values(), list(rewards.values()), positions]
    return np.concatenate(values)


def test_results_do_not_depend_on_the_thread_count():
    def flown(threads):
        atc_marl.set_threads(threads)
        vec = atc_marl.make_vec_env("sector", 500, backend="compiled", max_cycles=3)
        vec.reset(seed=0)
        vec.action_space.seed(0)
        return [vec.step(vec.action_space.sample())[:4] for _ in range(5)]

    try:
        np.testing.assert_equal(flown(1), flown(3))
    finally:
        atc_marl.set_threads(2)


def test_a_batch_of_one_plays_what_make_env_plays(name):
    env = atc_marl.make_env(name, backend="compiled")
    vec = atc_marl.make_vec_env(name, backend="compiled")
    vec.action_space.seed(0)
    env.reset(seed=1)
    vec.reset(seed=1)
    for _ in range(350):
        actions = vec.action_space.sample() // (4 if name == "sector" else 1)
        batched, reward, *_ = vec.step(actions)
        observations, rewards, *_ = env.step(
            dict(zip(env.possible_agents, actions[0], strict=True))
        )
        assert sum(rewards.values()) == pytest.approx(reward.sum(), abs=1e-5)
        for agent, observation in (observations if env.agents else env.reset()[0]).items():
            np.testing.assert_array_equal(observation, batched[0, env.possible_agents.index(agent)])


def test_the_grid_holds_speeds_by_cell_from_the_aircraft_own_view():
    def craft(name, start, goal, **fields):
        return Aircraft.between(name, at(*start), at(*goal), **fields)

    aircraft = [
        craft("EASTBOUND", (0, 0), (50, 0)),
        craft("AHEAD-LEFT", (6.1, 2.2), (0, 50)),
        craft("BEHIND-RIGHT", (-2, -3.9), (0, 50), cas_mps=90, altitude_m=300),
        craft("TOO-FAR", (9.1, 0), (0, 50)),
        craft("ABOVE", (2, 0), (0, 50), altitude_m=3000),
    ]
    sizes = {"grid_ahead": 4, "grid_behind": 1, "grid_side": 2, "grid_cell_nm": 2}
    env = atc_marl.make_env(scenarios=Scenario(aircraft=aircraft), observations="grid", **sizes)
    expected = np.zeros((6, 5))
    expected[1, 1], expected[5, 4] = 152.4, 91.3
    np.testing.assert_allclose(env.reset()[0]["aircraft_0"] * 300, expected.ravel(), atol=0.1)


def test_a_stack_holds_the_latest_steps_of_one_episode():
    options = {"observations": lambda traffic: traffic.time_s + 1, "time_limit_s": 40, "stack": 3}
    late = scenario(((0, 0), (0, 90)), entry_time_s=5)
    vec = atc_marl.make_vec_env(
        scenarios=[scenario(((0, 0), (0, 90))), late], backend="compiled", **options
    )
    seen = [vec.reset()[0], *(vec.step([[0]])[0] for _ in range(6))]
    first, second = (
        [[1, 1, 1], [11, 1, 1], [21, 11, 1], [31, 21, 11]],
        [[0, 0, 0], [11] * 3, [21, 11, 11]],
    )
    assert np.reshape(seen, (7, 3)).tolist() == first + second
