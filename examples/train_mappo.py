"""MAPPO with attention on `sector`, then flown among twice as many aircraft."""

import sys

import atc_marl
from atc_marl_baselines import train

minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 5
policy = train(
    "sector", algo="mappo", network="attention", minutes=minutes, out="runs/sector-mappo"
)
print(atc_marl.evaluate("sector", ["mvp", policy], n_aircraft=20, episodes=20, backend="compiled"))
