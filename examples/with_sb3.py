"""Stable-Baselines3's stock PPO, as one policy for every aircraft. Needs the [sb3] extra."""

import sys

from stable_baselines3 import PPO

import atc_marl
from atc_marl.libraries.sb3 import AtcVecEnv

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_500_000
env = AtcVecEnv("conflict", num_envs=256)
model = PPO("MlpPolicy", env, n_steps=64, batch_size=1024, n_epochs=4, learning_rate=1e-3, seed=0)
model.learn(steps)


def sb3_ppo(observations):
    return model.predict(observations, deterministic=True)[0]


report = atc_marl.evaluate("conflict", sb3_ppo)
print(report)
