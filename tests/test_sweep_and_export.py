"""Sweeps, and policies as ONNX."""

import csv
import json
import pickle
import subprocess
import sys
import time

import numpy as np
import onnx
import onnxruntime
import optuna
import pytest
import torch

import atc_marl
from atc_marl import InputError
from atc_marl.cli.commands import app
from atc_marl_baselines import export, sweep, train
from helpers import ROOT, run_python

TINY = {"steps": 1500, "aircraft_per_batch": 20, "minibatch": 256}


def trials_of(folder):
    return optuna.load_study(study_name="sweep", storage=f"sqlite:///{folder}/study.db").trials


def test_a_killed_sweep_resumes_with_every_finished_trial(tmp_path):
    flags = "--trials 5 --steps 6000 --episodes 10 --set aircraft_per_batch=20 --out"
    command = [sys.executable, "-m", "atc_marl", "sweep", "waypoint", *flags.split(), tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "trial-1").exists() or len(trials_of(tmp_path)) < 3:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    before = trials_of(tmp_path)
    finished = [trial for trial in before if trial.state.is_finished()]
    assert 2 <= len(finished) < 5
    with pytest.raises(InputError, match="--resume"):
        sweep("waypoint", out=tmp_path)
    with pytest.raises(InputError, match="steps=6000, and cannot be resumed"):
        sweep("waypoint", out=tmp_path, resume=True, steps=5)
    best = sweep("waypoint", out=tmp_path, resume=True)
    after = trials_of(tmp_path)
    assert after[: len(finished)] == finished
    done = [trial for trial in after if trial.state.name in ("COMPLETE", "PRUNED")]
    assert len({str(trial.params) for trial in done}) == len(done) == 5
    assert best.settings.keys() == {"gamma", "entropy", "width", "depth"}
    config = json.loads((best.folder / "config.json").read_text())
    assert config["learner"]["width"] == best.settings["width"]


def test_a_sweep_prunes_and_varies_the_environment(tmp_path):
    folder = tmp_path / "100% odd?"
    vary = {"grid_ahead": "1:9", "learning_rate": [1e-9, 0.02]}
    task = {"observations": ["goal", "grid"], "metric": "flight_time_s", "episodes": 30}
    settings = {"steps": 16_000, "aircraft_per_batch": 100, "minibatch": 200}
    best = sweep("waypoint", out=folder, trials=9, vary=vary, **task, **settings)
    with (folder / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    complete = [float(row["flight_time_s"]) for row in rows if row["state"] == "complete"]
    assert (best.score, best.settings["learning_rate"]) == (min(complete), 0.02)
    assert 4 <= len(complete) < len(rows) == 9
    layout = atc_marl.load_policy(best.folder).interface["observations"]
    assert layout[1][1] == [1, best.settings["grid_ahead"] + 3, 9]
    assert {"scores.png", "study.db"} < {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"vary": {"gama": "0:1"}}, "Did you mean 'gamma'"),
        ({"vary": {"gamma": "0.5:1.5"}}, "gamma"),
        ({"vary": {"gamma": "high"}}, "LOW:HIGH"),
        ({"vary": {"entropy": "0:0.1:log"}}, "entropy must vary"),
        ({"vary": {"width": [8]}, "width": 4}, "both set and varied"),
        ({"metric": "cleen"}, "Did you mean 'clean'"),
        ({"trials": 0}, "trials"),
        ({"resume": True}, "to resume"),
    ],
)
def test_a_bad_sweep_leaves_nothing_behind(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        sweep("waypoint", out=tmp_path / "sweep", **settings)
    assert not list(tmp_path.iterdir())


def test_the_exported_sector_policy_matches_and_flies_without_torch(tmp_path):
    app(["export", "sector", "--out", str(path := tmp_path / "sector.onnx")], standalone_mode=False)
    onnx.checker.check_model(path)
    assert str(ROOT).encode() not in path.read_bytes()
    policy, session = atc_marl.load_policy(), onnxruntime.InferenceSession(path)
    vec = atc_marl.make_vec_env("sector", 100, backend="compiled")
    observations, _ = vec.reset(seed=0)
    for _ in range(20):
        observations, *_ = vec.step(policy(observations))
    rows = observations.reshape(1000, -1)
    with torch.no_grad():
        expected = policy.network.greedy(torch.tensor(rows))
    actions, outputs = session.run(None, {"observations": rows})
    np.testing.assert_array_equal(actions, expected[0])
    np.testing.assert_allclose(outputs, expected[1], atol=1e-5, rtol=0)

    header = json.loads(session.get_modelmeta().custom_metadata_map["atc-marl"])
    assert header["interface"]["observations"] == [
        ["route", [16]],
        ["outlook", [80]],
        ["threats", [3, 24]],
    ]
    gain, offset, low, high = (
        np.array(values)[16:96] for values in header["normalisation"].values()
    )
    measured = vec.traffic.outlook.reshape(1000, -1)
    np.testing.assert_allclose(
        np.clip(gain * measured + offset, low, high), rows[:, 16:96], atol=1e-5
    )

    expected = atc_marl.evaluate(episodes=5, backend="compiled").means
    run_python(f"""
        import sys
        sys.modules["torch"] = None
        import atc_marl
        report = atc_marl.evaluate("sector", {str(path)!r}, episodes=5, backend="compiled")
        assert report.means == {expected}
    """)
    with pytest.raises(InputError, match="trained on sector, not conflict"):
        atc_marl.evaluate("conflict", path)


@pytest.mark.parametrize(
    "settings", [{"network": "lstm"}, {"algo": "sac", "network": "attention", "stack": 2}]
)
def test_other_networks_export(tmp_path, settings):
    policy = train("conflict", out=tmp_path / "run", progress=False, **TINY, **settings)
    app(
        ["export", str(tmp_path / "run"), "--out", str(path := tmp_path / "a.onnx")],
        standalone_mode=False,
    )
    exported = pickle.loads(pickle.dumps(atc_marl.load_policy(path)))
    env = atc_marl.make_env("conflict", **exported.options)
    memories = [None, None]
    for rows in np.random.default_rng(0).uniform(-1, 1, (4, 7, *env.engine.observer.space.shape)):
        results = [
            each.step(rows, kept) for each, kept in zip((policy, exported), memories, strict=True)
        ]
        np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-5)
        memories = [memory for _, memory in results]
    np.testing.assert_allclose(*memories, atol=1e-5)


def test_what_is_not_our_onnx_is_refused(tmp_path):
    (path := tmp_path / "a.onnx").write_bytes(pickle.dumps(print))
    with pytest.raises(InputError, match="not an ONNX file"):
        atc_marl.load_policy(path)
    with pytest.raises(InputError, match="can be exported, not mvp"):
        export("sector", "mvp", out=path)
    with pytest.raises(InputError, match=r"must be an \.onnx file"):
        export(out=tmp_path / "policy.safetensors")
