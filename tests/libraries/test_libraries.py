"""The examples and adapters against the real libraries. `make test-libraries` runs these."""

import runpy
import sys

import numpy as np
import pytest

from atc_marl.libraries.rllib import AtcMultiAgentEnv
from atc_marl.libraries.sb3 import AtcVecEnv
from helpers import ROOT, scenario

NEAR_AND_FAR = scenario(((0, 0), (0, 4)), ((20, 0), (20, 90)))


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_sb3s_stock_ppo_learns_the_conflict(monkeypatch):
    assert run_example(monkeypatch, "with_sb3.py")["report"].means["clean"] >= 0.95


@pytest.mark.parametrize(("name", "slots"), [("conflict", 7), ("sector", 25)])
def test_sb3_slots_follow_live_aircraft_through_whole_flights(name, slots):
    def identity(traffic):
        return np.dstack([traffic.time_s, traffic.goal_lat_deg, traffic.flying])

    env = AtcVecEnv(name, slots, observations=[identity])
    env.seed(0)
    before, flights = env.reset(), []
    interval_s = env.engine.task.rules.decision_interval_s
    for _ in range(300):
        after, _, dones, infos = env.step(np.zeros((slots, *env.action_space.shape)))
        assert after[:, 2].all()
        assert env.engine.active.sum() == slots
        assert not after[dones, 0].any()
        last = np.array(
            [info.get("terminal_observation", row) for info, row in zip(infos, after, strict=True)]
        )
        np.testing.assert_array_equal(last[:, :2], before[:, :2] + (interval_s, 0))
        # It is a timeout exactly when the aircraft would have flown on.
        assert [info.get("TimeLimit.truncated", True) for info in infos] == (
            last[:, 2] == 1
        ).tolist()
        flights += [info for info in infos if "episode" in info]
        before = after
    assert len(flights) > slots
    assert all(f["episode"]["l"] == np.ceil(f["flight_time_s"] / interval_s) for f in flights)


def test_sb3_tells_a_timeout_from_an_arrival():
    env = AtcVecEnv("sector", 2, scenarios=NEAR_AND_FAR, time_limit_s=20)
    env.reset()
    *_, dones, infos = [env.step(np.zeros(2)) for _ in range(2)][-1]
    assert dones.all()
    assert [(info["arrived"], info["TimeLimit.truncated"]) for info in infos] == [
        (1, False),
        (0, True),
    ]


def test_supersuit_example(monkeypatch):
    assert run_example(monkeypatch, "with_supersuit.py")["observations"].shape == (4, 39)


@pytest.mark.parametrize(
    ("copies", "workers", "seed"), [(4, 0, None), (4, 0, 0), (4, 2, None), (2, 2, 0)]
)
def test_supersuits_copies_play_different_episodes(copies, workers, seed):
    make_batch = runpy.run_path(str(ROOT / "examples" / "with_supersuit.py"))["make_batch"]
    batch = make_batch(copies, workers)
    assert len(np.unique(batch.reset(seed=seed)[0], axis=0)) == 2 * copies
    batch.close()


@pytest.mark.usefixtures("local_ray")
def test_rllib_example(monkeypatch):
    assert run_example(monkeypatch, "with_rllib.py")["report"].means["clean"] > 0.9


def test_rllib_ends_an_episode_with_an_arrival_and_a_timeout():
    env = AtcMultiAgentEnv({"scenarios": NEAR_AND_FAR, "time_limit_s": 20, "backend": "compiled"})
    env.reset()
    *_, terminations, truncations, _ = [env.step(dict.fromkeys(env.agents, 0)) for _ in range(2)][
        -1
    ]
    assert terminations == {"aircraft_0": True, "aircraft_1": False, "__all__": False}
    assert truncations == {"aircraft_0": False, "aircraft_1": True, "__all__": True}


def test_torchrl_example(monkeypatch):
    episode = run_example(monkeypatch, "with_torchrl.py")["episode"]
    assert episode["next", "done"].squeeze(-1).nonzero().flatten().tolist() == [len(episode) - 1]
    assert episode["aircraft", "observation"].shape[1:] == (2, 13)
