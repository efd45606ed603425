"""Runs and policy files."""

import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import atc_marl
from atc_marl import InputError
from atc_marl.envs.options import ENVIRONMENTS
from atc_marl.policies import variant
from atc_marl_baselines import policy_file, train
from helpers import DATA, cli

TINY = {"steps": 2000, "aircraft_per_batch": 40, "minibatch": 256, "width": 16, "progress": False}


def steps_saved(folder):
    path = folder / "checkpoint.safetensors"
    return json.loads(policy_file.read_tensors(path)[1])["steps"] if path.exists() else 0


def weights(folder):
    return policy_file.read_tensors(folder / "policy.safetensors")[0]


def test_ppo_learns_the_conflict(tmp_path):
    policy = train("conflict", out=tmp_path, steps=1_000_000, progress=False)
    report = atc_marl.evaluate("conflict", [policy, "direct"], episodes=200)
    assert report[0].means["clean"] > 0.95 > 0.5 > report[1].means["clean"]
    tags = EventAccumulator(str(tmp_path)).Reload().Tags()["scalars"]
    assert {"train/return", "train/entropy", "scores/clean"} <= set(tags)
    assert json.loads((tmp_path / "config.json").read_text())["versions"]["tianshou"]


@pytest.mark.parametrize("algo", ["ppo", "mappo"])
@pytest.mark.parametrize("network", ["mlp", "attention"])
def test_a_sector_policy_flies_any_number_of_aircraft(tmp_path, algo, network):
    policy = train("sector", out=tmp_path, algo=algo, network=network, **TINY)
    env = atc_marl.make_env(backend="compiled", n_aircraft=23)
    actions = policy(env.reset(seed=0)[0])
    assert all(actions[agent] in env.action_space(agent) for agent in env.possible_agents)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("env", ["conflict", "sector"])
def test_training_on_cuda_resumes_on_the_cpu(tmp_path, env):
    train(env, out=tmp_path, device="cuda", algo="mappo", network="attention", **TINY)
    train(env, out=tmp_path, resume=True, device="cpu", steps=6000)
    assert steps_saved(tmp_path) >= 6000


def test_a_budget_of_steps_reproduces_and_seeds_differ(tmp_path):
    for folder, seed in {"a": 1, "b": 1, "c": 2}.items():
        train("conflict", out=tmp_path / folder, seed=seed, **TINY)
    a, b, c = (weights(tmp_path / folder)["body.0.weight"] for folder in "abc")
    assert torch.equal(a, b)
    assert not torch.equal(a, c)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(tmp_path, stop):
    settings = "--minutes 5 --set checkpoint_s=0.2 --set aircraft_per_batch=64 --out"
    command = [sys.executable, "-m", "atc_marl", "train", "waypoint", *settings.split(), tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while not (seen := steps_saved(tmp_path)):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(stop)
        said = process.communicate()[0]
    assert (b"--resume" in said) == (stop == signal.SIGINT)
    saved, before = steps_saved(tmp_path), weights(tmp_path)["body.0.weight"]
    assert saved >= seen
    train("waypoint", out=tmp_path, resume=True, steps=saved + 1, progress=False)
    assert steps_saved(tmp_path) == saved + 64 * 16
    # One update at a learning rate near zero: it went on from the saved weights.
    torch.testing.assert_close(weights(tmp_path)["body.0.weight"], before, atol=0.05, rtol=0)


def test_a_run_is_never_overwritten_or_resumed_as_something_else(tmp_path):
    train("waypoint", out=tmp_path, **TINY)
    saved = (tmp_path / "policy.safetensors").read_bytes()
    done = cli("train", "waypoint", "--steps", 10, "--out", tmp_path)
    assert (done.returncode, "--resume" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    )
    for change in ({"env": "conflict"}, {"seed": 4}, {"decision_interval_s": 9}):
        with pytest.raises(InputError, match=f"{next(iter(change))}=.*cannot be resumed"):
            train(**{"env": "waypoint"} | change, out=tmp_path, resume=True)
    assert (tmp_path / "policy.safetensors").read_bytes() == saved


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algo": "ppx"}, "'ppo', 'mappo', .* or 'dqn'"),
        ({"algo": "dqn", "action": "turn"}, "needs discrete.*: discrete, route, speed, route_3d"),
        (
            {"algo": "sac", "action": "discrete"},
            "needs continuous.*turn.*ppo, mappo, reinforce, dqn",
        ),
        ({"algo": "ddpg", "network": "lstm"}, "is for ppo and mappo"),
        ({"widht": 3}, "Did you mean 'width'"),
        ({"minutes": 1, "steps": 5}, "not both"),
        ({"minutes": -1}, "minutes"),
        ({"device": "abacus"}, "device 'abacus'"),
        ({"network": "attention"}, "row for each other aircraft"),
        ({"training_options": {"action": "discrete"}}, "action must be the same"),
        ({"resume": True}, "no run to resume"),
    ],
)
def test_bad_settings_leave_nothing_behind(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        train("waypoint", out=tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_policy_carries_its_task_and_refuses_another(tmp_path):
    train("conflict", out=tmp_path, preset="navarro2021", any_crossing_angle=True, **TINY)
    assert json.loads((tmp_path / "config.json").read_text())["learner"]["penalty_scale"] == [1, 1]
    quick = {"episodes": 20, "backend": "compiled"}
    beside = atc_marl.evaluate("conflict", [tmp_path, "direct"], **quick)[1].means
    assert beside == atc_marl.evaluate("conflict", "direct", any_crossing_angle=True, **quick).means
    with pytest.raises(InputError, match="trained on conflict, not sector"):
        atc_marl.evaluate("sector", tmp_path, **quick)
    with pytest.raises(InputError, match="decision_interval_s 5"):
        atc_marl.evaluate("conflict", tmp_path, decision_interval_s=9, **quick)
    with pytest.raises(InputError, match="trained with observations"):
        atc_marl.load_policy(tmp_path, atc_marl.make_env("conflict"))


def test_users_functions_are_saved_by_name_only(tmp_path):
    def hurry(traffic):
        return traffic.cas_mps / 160

    quick = {"episodes": 2, "backend": "compiled"}
    train("waypoint", out=tmp_path / "reward", extra_rewards={hurry: 0.1}, **TINY)
    assert atc_marl.evaluate("waypoint", tmp_path / "reward", **quick).means["flight_time_s"] > 0
    train("waypoint", out=tmp_path / "sight", extra_observations=[hurry], **TINY)
    with pytest.raises(InputError, match="your own observation term 'hurry'"):
        atc_marl.evaluate("waypoint", tmp_path / "sight", **quick)
    report = atc_marl.evaluate("waypoint", tmp_path / "sight", extra_observations=[hurry], **quick)
    assert report.means["flight_time_s"] > 0


def test_a_pickle_is_not_loaded_as_a_policy(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match="not saved by atc-marl"):
        atc_marl.load_policy(tmp_path)


def test_a_run_saved_in_format_1_opens_and_resumes(tmp_path):
    shutil.copytree(DATA / "run_v1", tmp_path, dirs_exist_ok=True)
    expected = np.loadtxt(tmp_path / "expected_actions.txt")
    actions = atc_marl.load_policy(tmp_path, "conflict")(np.linspace(-1, 1, 39).reshape(3, 13))
    np.testing.assert_allclose(actions[:, 0], expected, atol=1e-5)
    train("conflict", out=tmp_path, resume=True, steps=5000, progress=False)
    assert steps_saved(tmp_path) >= 5000


@pytest.mark.parametrize(
    ("env", "preset"), [*((env, None) for env in ENVIRONMENTS), ("sector", "3d")]
)
def test_the_pretrained_policies_fly_well_and_say_how_they_were_made(env, preset):
    path = policy_file.pretrained_path(variant(env, preset))
    assert path.stat().st_size < 2_000_000
    command = json.loads(policy_file.read_tensors(path)[1])["training"]["command"]
    assert command.startswith(f"atc-marl train {env} ")
    report = atc_marl.evaluate(env, episodes=100, seed=5, backend="compiled", preset=preset)
    assert report.means["clean"] > 0.98
