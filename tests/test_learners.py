"""SAC, DDPG, DQN, REINFORCE and memory."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from hypothesis import given
from hypothesis import strategies as st

import atc_marl
from atc_marl import InputError
from atc_marl_baselines import policy_file, train
from atc_marl_baselines.config import LearnerConfig
from atc_marl_baselines.learner import Learner
from atc_marl_baselines.run_folder import RunConfig
from helpers import read_json_lines

LEARNERS = [{"algo": algo} for algo in ("sac", "ddpg", "dqn", "reinforce")] + [{"network": "lstm"}]
TINY = {"aircraft_per_batch": 60, "rollout_steps": 8, "minibatch": 128, "width": 16}


def named(settings):
    return "-".join(map(str, settings.values()))


def make_learner(env, options, **settings):
    config = LearnerConfig(steps=10**6, **settings)
    return Learner(RunConfig(env=env, options={}, learner=config), options, None)


@pytest.mark.parametrize("settings", LEARNERS, ids=named)
def test_every_learner_learns_the_waypoint(tmp_path, settings):
    # REINFORCE goes on well past learning, to show that it keeps what it has learned.
    steps = {"reinforce": 2_000_000, "dqn": 400_000}.get(settings.get("algo"), 200_000)
    policy = train("waypoint", out=tmp_path, steps=steps, progress=False, **settings)
    # Holding the heading arrives in under a tenth of episodes.
    assert atc_marl.evaluate("waypoint", policy, episodes=200).means["arrived"] > 0.9


@pytest.mark.parametrize("settings", LEARNERS, ids=named)
def test_a_checkpoint_restores_every_network_and_optimiser(tmp_path, settings):
    train("sector", out=tmp_path, steps=1500, progress=False, **TINY, **settings)
    run = RunConfig.model_validate_json((tmp_path / "config.json").read_text())
    (again := tmp_path / "again").mkdir()
    Learner(run, run.options, tmp_path / "checkpoint.safetensors").save(again)
    saved, restored = (
        policy_file.read_tensors(f / "checkpoint.safetensors")[0] for f in (tmp_path, again)
    )
    torch.testing.assert_close(restored, saved, atol=0, rtol=0)
    is_off_policy = settings.get("algo") in ("sac", "ddpg", "dqn")
    assert any("_old" in name for name in saved) == is_off_policy
    train("sector", out=tmp_path, resume=True, steps=3000, progress=False)


@pytest.mark.parametrize(
    "settings", [{"algo": "mappo", "network": "lstm"}, {"algo": "dqn"}], ids=named
)
def test_training_skips_aircraft_that_wait(tmp_path, settings):
    options = {"n_aircraft": 4, "entry_gaps_s": 2000, "time_limit_s": 1900}
    train(
        "routes",
        out=tmp_path,
        steps=900,
        progress=False,
        **TINY | {"aircraft_per_batch": 4},
        **options,
        **settings,
    )
    assert (tmp_path / "progress.csv").read_text().count("\n") > 1


def who_and_when(traffic):
    """Differs between aircraft and episodes, and counts the steps."""
    return np.dstack([traffic.goal_lat_deg, traffic.goal_lon_deg, traffic.time_s / 5])


@given(st.integers(30, 400), st.integers(1, 9), st.integers(1, 5))
def test_n_step_returns_stay_with_one_aircraft_and_episode(capacity, rollout_steps, n_step):
    options = {"observations": who_and_when, "action": "discrete", "time_limit_s": 85}
    options |= {"rewards": lambda traffic: traffic.time_s / 5}
    settings = {"buffer_rows": capacity, "n_step": n_step, "aircraft_per_batch": 8, "gamma": 0.5}
    learner = make_learner("conflict", options, algo="dqn", **settings)
    for _ in range(40 // rollout_steps):
        learner.collector.collect(n_step=rollout_steps)
    replay = learner.collector.buffer
    batch, indices = replay.sample(100)
    last = indices
    for _ in range(n_step - 1):
        last = replay.next(last)
    final, ends = replay[last].obs_next.numpy(), replay.terminated[last]
    np.testing.assert_array_equal(final[:, :2], batch.obs[:, :2])
    learner.algorithm._target_q = lambda buffer, rows: 100 * buffer[rows].obs_next[:, 2]
    returns = learner.algorithm._preprocess_batch(batch, replay, indices).returns
    for first, stop, has_ended, found in zip(
        batch.obs[:, 2].int().tolist(), final[:, 2].astype(int) + ends, ends, returns, strict=True
    ):
        assert 1 <= stop - first <= n_step
        rewards = [*range(first + 1, stop + 1), 0 if has_ended else 100 * stop]
        assert found.item() == pytest.approx(sum(r * 0.5**k for k, r in enumerate(rewards)))


def test_memory_is_per_aircraft_reset_between_episodes_and_replayed_exactly():
    options = {"observations": who_and_when, "time_limit_s": 85}
    learner = make_learner("conflict", options, network="lstm", aircraft_per_batch=20, algo="mappo")
    for _ in range(3):
        learner.collector.collect(n_step=12)
        rollout = learner.collector.buffer
        batch, indices = rollout.sample(0)
        is_first = batch.obs[:, 2] == 0
        assert is_first.any()
        assert torch.equal(batch.memory.any(dim=1), ~is_first)
        minibatches = list(
            learner.algorithm._preprocess_batch(batch, rollout, indices).split(64, True)
        )
        assert sum(map(len, minibatches)) == len(batch)
        for minibatch in minibatches:
            logp = learner.algorithm.policy(minibatch).dist.log_prob(minibatch.act)
            torch.testing.assert_close(logp, minibatch.logp_old)


def cue(traffic):
    """Left or right, at random, and shown in the first observation only."""
    side = np.where(traffic.goal_lat_deg * 1e6 % 2 < 1, -1, 1)
    return np.dstack([side * (traffic.time_s == 0), traffic.time_s / 30])


@atc_marl.action_space(Discrete(2))
def answer(traffic, action):
    return traffic.heading_deg, 100 + action


def recalled(traffic):
    """Whether the answer in the sixth and last step matches the cue."""
    is_right = (traffic.goal_lat_deg * 1e6 % 2 >= 1) == (traffic.selected_cas_mps == 101)
    return is_right & (traffic.time_s == 30)


@pytest.mark.parametrize(
    ("settings", "lowest", "highest"),
    [({}, 0.4, 0.6), ({"network": "lstm"}, 0.99, 1), ({"stack": 6}, 0.99, 1)],
)
def test_only_a_memory_or_a_stack_recalls_a_cue(tmp_path, settings, lowest, highest):
    task = {"observations": cue, "action": answer, "rewards": recalled, "time_limit_s": 30}
    sizes = {"aircraft_per_batch": 256, "minibatch": 512, "width": 16, "gamma": 0.8}
    policy = train(
        "waypoint", out=tmp_path, steps=150_000, progress=False, **task, **sizes, **settings
    )
    vec = atc_marl.make_vec_env(
        "waypoint", 1000, backend="compiled", stack=settings.get("stack", 1), **task
    )
    (observations, _), memory = vec.reset(seed=0), None
    for _ in range(6):
        actions, memory = policy.step(observations, memory)
        observations, rewards, *_ = vec.step(actions)
    assert lowest <= rewards.mean() <= highest


def test_a_recurrent_policy_flies_the_same_by_hand_as_in_evaluate(tmp_path):
    policy = train("conflict", out=tmp_path, network="lstm", steps=20_000, progress=False, **TINY)
    env = atc_marl.make_env("conflict", backend="compiled", time_limit_s=50)
    (observations, _), memory, headings_deg = env.reset(seed=0), None, []
    with pytest.raises(InputError, match=r"has a memory.*policy\.step"):
        policy(observations)
    while env.agents:
        actions, memory = policy.step(observations, memory)
        observations, *_ = env.step(actions)
        headings_deg.append(env.traffic.selected_heading_deg[0, 1])
    log = tmp_path / "log.jsonl"
    atc_marl.evaluate(
        "conflict", policy, episodes=3, backend="compiled", time_limit_s=50, flights=log
    )
    logged = read_json_lines(log)[0]["flights"]["AC01"]["commands"]
    np.testing.assert_allclose(np.array(logged)[:, 0], headings_deg, atol=1e-3)
