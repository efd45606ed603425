"""Decisions per second of one bluesky-gym environment, resets included."""

import sys

import bluesky_gym
import gymnasium
import timing

bluesky_gym.register_envs()
env = gymnasium.make(sys.argv[1])
env.reset(seed=0)


def decide():
    if any(env.step(env.action_space.sample())[2:4]):
        env.reset()
    return 1


print(timing.rate(decide, 6))
