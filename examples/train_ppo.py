"""Shared-policy PPO on `conflict`, scored on BlueSky beside direct flight."""

import sys

import atc_marl
from atc_marl_baselines import train

minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 1
policy = train("conflict", minutes=minutes, out="runs/conflict-ppo")
print(atc_marl.evaluate("conflict", ["direct", policy], episodes=200))
