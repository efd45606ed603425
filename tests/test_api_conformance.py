"""PettingZoo's and Gymnasium's own checks."""

import importlib
from functools import partial
from types import SimpleNamespace

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as official

import atc_marl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


@pytest.fixture
def module(name, backend):
    module = importlib.import_module(f"atc_marl.envs.{name}_v0")
    return SimpleNamespace(
        env=partial(module.env, backend=backend),
        parallel_env=partial(module.parallel_env, backend=backend),
    )


def test_parallel_api(module):
    official.parallel_api_test(module.parallel_env(), num_cycles=25)


def test_aec_api(module):
    official.api_test(module.env(), num_cycles=25)


def test_apis_through_whole_episodes(name):
    module = importlib.import_module(f"atc_marl.envs.{name}_v0")
    official.parallel_api_test(module.parallel_env(backend="compiled"), num_cycles=1000)
    official.api_test(module.env(backend="compiled"), num_cycles=400)


def test_seeds(module):
    official.seed_test(module.env, num_cycles=8)
    official.parallel_seed_test(module.parallel_env, num_cycles=2)


def test_state(module):
    official.state_test(module.env(), module.parallel_env())


def test_max_cycles(module):
    official.max_cycles_test(module)


def test_render(module):
    official.render_test(module.env)


@pytest.mark.parametrize("preset", [None, "navarro2021"])
def test_gymnasium_checker(backend, preset):
    check_env(gymnasium.make("atc_marl/waypoint-v0", backend=backend, preset=preset).unwrapped)


def test_registry(name):
    env = pettingzoo.make("parallel", f"atc_marl/{name}_v0", backend="compiled", max_cycles=3)
    assert (env.metadata["name"], env.max_cycles) == (f"{name}_v0", 3)
    assert isinstance(pettingzoo.make("aec", f"atc_marl/{name}-v0"), pettingzoo.AECEnv)


def test_defaults_are_the_sector_on_bluesky():
    env = atc_marl.make_env()
    assert (env.metadata["name"], env.engine.backend) == ("sector_v0", "bluesky")
    assert env.possible_agents == [f"aircraft_{k}" for k in range(10)]
