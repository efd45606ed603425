"""What the learner is fed, against hand calculations."""

import numpy as np
import pytest
import torch

from atc_marl_baselines.collector import BatchedCollector
from atc_marl_baselines.config import Architecture, LearnerConfig
from atc_marl_baselines.failure_replay import FailureReplay
from atc_marl_baselines.learner import Learner
from atc_marl_baselines.networks import Body, Critic, sample
from atc_marl_baselines.run_folder import RunConfig
from helpers import scenario

GAMMA, LAMBDA = 0.5, 0.8


def make_learner(options, env="sector", **settings):
    config = LearnerConfig(steps=10**6, gamma=GAMMA, gae_lambda=LAMBDA, **settings)
    return Learner(RunConfig(env=env, options={}, learner=config), options, None)


def by_hand(rewards, values, last_value):
    advantages, advantage = [], 0.0
    for reward, value, following in reversed(
        list(zip(rewards, values, [*values[1:], last_value], strict=True))
    ):
        advantage = reward + GAMMA * following - value + GAMMA * LAMBDA * advantage
        advantages.insert(0, advantage)
    return advantages


@pytest.mark.parametrize("algo", ["ppo", "mappo"])
def test_advantages_equal_a_hand_calculation_and_padding_has_no_rows(algo):
    def north(traffic, action):
        return 0 * action[..., 0], 150

    # The first arrives in its second step; the other times out in its third. A third slot is
    # padding. The fourth step belongs to the next episode, and is cut off by the rollout's end.
    two = scenario(((0, 0), (0, 4)), ((20, 0), (20, 90)))
    three = scenario(*(((20 * k, 0), (20 * k, 90)) for k in range(3)))
    options = {
        "scenarios": [two, two, three],
        "time_limit_s": 30,
        "action": north,
        "observations": [lambda traffic: traffic.time_s + np.arange(3)],
        "state": [lambda traffic: traffic.time_s],
        "rewards": [lambda traffic: np.ones(traffic.shape) + np.arange(3)],
    }
    learner = make_learner(options, algo=algo, aircraft_per_batch=3)
    # Under MAPPO it adds the state of the second aircraft, which is the time once more.
    learner.algorithm.critic.value = lambda rows: (rows[:, 0] + rows[:, 2:3].sum(dim=1)).float()
    cpu = torch.device("cpu")
    collector = BatchedCollector(
        learner.algorithm, learner.env, 0, algo == "mappo", None, cpu, torch.float32
    )
    collector.collect(n_step=4)
    rollout = collector.buffer
    batch, indices = rollout.sample(0)
    fed = learner.algorithm._preprocess_batch(batch, rollout, indices)
    step = 20 if algo == "mappo" else 10
    expected = [
        *by_hand([1, 1], [0, step], last_value=0),
        *by_hand([1], [0], last_value=step),
        *by_hand([2, 2, 2], [1, 1 + step, 1 + 2 * step], last_value=1 + 3 * step),
        *by_hand([2], [1], last_value=1 + step),
    ]
    np.testing.assert_allclose(fed.adv, expected, rtol=1e-5)
    assert collector.episodes.take_means()["return"] == (2 + 6) / 2


def test_mappos_actor_sees_no_state_and_its_critic_does():
    learner = make_learner({}, algo="mappo", aircraft_per_batch=10)
    inputs = torch.rand(4, learner.actor.inputs + learner.env.state_space.shape[0])
    changed = inputs.clone()
    changed[:, learner.actor.inputs :] += 1
    assert torch.equal(learner.actor(inputs).logits, learner.actor(changed).logits)
    assert not torch.allclose(learner.algorithm.critic(inputs), learner.algorithm.critic(changed))


def test_attention_ignores_order_absent_aircraft_and_their_number():
    shape = Architecture(network="attention")
    few, many = (Body(shape, [("own", (3,)), ("others", (k, 4))], 5, 1.0) for k in (2, 6))
    many.load_state_dict(few.state_dict())
    own, a, b, absent = torch.rand(1, 3), torch.rand(1, 4), torch.rand(1, 4), -torch.rand(1, 4)
    expected = few(torch.cat([own, a, b], dim=1))
    torch.testing.assert_close(
        many(torch.cat([own, absent, b, absent, absent, a, absent], 1)), expected
    )
    assert not torch.allclose(few(torch.cat([own, a, absent], dim=1)), expected)


def test_value_normalisation_rescales_targets_and_changes_no_value():
    critic, inputs = Critic(Architecture(), [("own", (3,))]), torch.rand(5, 3)
    before = critic.value(inputs)
    targets = critic.normalise(torch.tensor([100.0, 300.0]))
    assert targets.tolist() == [-1, 1]
    torch.testing.assert_close(critic.value(inputs), before, atol=1e-4, rtol=0)


def test_sampling_follows_the_probabilities():
    torch.manual_seed(0)
    probabilities = torch.tensor([0.1, 0.0, 0.6, 0.3])
    drawn = sample(torch.distributions.Categorical(probabilities.expand(20_000, 4)))
    torch.testing.assert_close(drawn.bincount() / 20_000, probabilities, atol=0.01, rtol=0)


def test_the_penalty_schedule_scales_only_penalties():
    learner = make_learner({}, "conflict", penalty_scale=(0, 4), aircraft_per_batch=8)
    learner.steps = 500_000
    learner.improve()
    weights = dict(
        zip(learner.env.engine.rewarder.names, learner.env.engine.rewarder.weights, strict=True)
    )
    assert (weights["intrusion"], weights["arrival"]) == (-10, 1)


def test_failures_come_back_until_they_are_solved_or_given_up():
    replay, fresh = FailureReplay(0.5, 2.5, np.random.default_rng(0)), np.arange(10_000, 14_000)
    replay.report(np.arange(2000), np.arange(2000) % 2 == 1, np.ones(2000, bool))
    again = (chosen := replay.choose(fresh))[chosen != fresh]
    assert len(again) == pytest.approx(2000, rel=0.1)
    assert set(again) == set(range(1, 2000, 2))
    for _ in range(100):
        chosen = replay.choose(fresh)
        replay.report(chosen, chosen < 100, chosen == fresh)
    assert not replay.replays


def test_the_collector_replays_the_scenarios_that_failed():
    learner = make_learner({}, "conflict", failure_replay=1.0, aircraft_per_batch=4000)
    learner.collector.collect(n_step=12)
    assert len(set(learner.env.engine.seeds.tolist()) & learner._failures.replays.keys()) > 100
