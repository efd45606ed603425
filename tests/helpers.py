import gzip
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import atc_marl
from atc_marl import Aircraft, Area, Scenario

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).with_name("data")
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference files are absent")
NM_PER_DEG = 6_371_000 * np.pi / 180 / 1852


def at(east_nm, north_nm, origin=(0.0, 0.0)):
    """Latitude and longitude of a point near the origin."""
    lon = origin[1] + east_nm / NM_PER_DEG / np.cos(np.radians(origin[0]))
    return origin[0] + north_nm / NM_PER_DEG, (lon + 180) % 360 - 180


def box(west, south, east, north, origin=(0.0, 0.0)):
    corners = [(west, south), (east, south), (east, north), (west, north)]
    return [at(*corner, origin) for corner in corners]


def scenario(*legs, areas=(), sector=None, origin=(0.0, 0.0), **craft):
    """Aircraft that fly legs ((east, north), (east, north)) in NM, among boxes."""
    return Scenario(
        sector_latlon=sector and box(*sector, origin),
        areas=[Area(vertices_latlon=box(*area, origin)) for area in areas],
        aircraft=[
            Aircraft.between(f"AC{k}", at(*start, origin), at(*goal, origin), **craft)
            for k, (start, goal) in enumerate(legs)
        ],
    )


def commanded(*scenarios, backend="compiled", **options):
    env = atc_marl.make_env(scenarios=scenarios, action="command", backend=backend, **options)
    env.reset()
    return env


def holding(env):
    """Commands that keep every aircraft's heading and speed."""
    held = np.stack([env.traffic.selected_heading_deg[0], env.traffic.selected_cas_mps[0]], axis=1)
    return dict(zip(env.possible_agents, held, strict=True))


def play(env, choose=holding):
    """Finish the episode; returns each agent's last info, with its return."""
    results = {agent: {"return": 0.0} for agent in env.agents}
    while env.agents:
        _, rewards, _, _, infos = env.step(choose(env))
        for agent, reward in rewards.items():
            results[agent] = infos[agent] | {"return": results[agent]["return"] + reward}
    return list(results.values())


def random_steps(env, seed, steps):
    """Yields the observations of an episode with seeded random actions."""
    observations, _ = env.reset(seed=seed)
    for k, agent in enumerate(env.agents):
        env.action_space(agent).seed(seed + k)
    for _ in range(steps):
        yield np.concatenate([np.zeros(0), *observations.values()])
        observations, *_ = env.step({a: env.action_space(a).sample() for a in env.agents})


def trajectory(env, seed, steps=8):
    return np.concatenate(list(random_steps(env, seed, steps)))


def read_json_lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def run_python(code, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done


def cli(*arguments, **options):
    command = [sys.executable, "-m", "atc_marl", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
