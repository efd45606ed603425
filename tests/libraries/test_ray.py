"""Work on Ray equals the same work in one process, also when a worker is killed."""

import csv
import os
import signal

import numpy as np
import pytest
import torch

import atc_marl
from atc_marl import InputError
from atc_marl_baselines import policy_file, sweep, train, train_seeds

pytestmark = pytest.mark.usefixtures("local_ray")
TINY = {"steps": 5000, "aircraft_per_batch": 40, "minibatch": 256, "width": 16}


def killer(marker):
    """A function that kills the first worker to call it."""
    driver = os.getpid()

    def kill_once():
        if os.getpid() != driver and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    return kill_once


def test_evaluation_shards(tmp_path):
    kill_once = killer(tmp_path / "killed")

    def towards_the_goal(observations):
        kill_once()
        return 10 * observations[:, 1]

    def scores(ray):
        log = tmp_path / f"{ray}.jsonl"
        options = {"episodes": 2600, "backend": "compiled", "flights": log, "ray": ray}
        return atc_marl.evaluate("conflict", towards_the_goal, **options)[
            0
        ].scores, log.read_bytes()

    np.testing.assert_equal(scores("local"), scores(None))
    assert (tmp_path / "killed").exists()


def test_training_seeds(tmp_path):
    kill_once = killer(tmp_path / "killed")

    def fatal(traffic):
        if traffic.time_s.max() > 100:
            kill_once()
        return 0

    folders = train_seeds("conflict", seeds=[3, 4], out=tmp_path, extra_rewards=[fatal], **TINY)
    assert (tmp_path / "killed").exists()
    torch.set_num_threads(1)
    for seed, folder in zip([3, 4], folders, strict=True):
        train("conflict", seed=seed, out=tmp_path / f"here-{seed}", extra_rewards=[fatal], **TINY)
        there, here = (
            policy_file.read_tensors(run / policy_file.FILE_NAME)[0]
            for run in (folder, tmp_path / f"here-{seed}")
        )
        torch.testing.assert_close(there, here, rtol=0, atol=0)
    with pytest.raises(InputError, match="not empty"):
        train_seeds("conflict", seeds=[4], out=tmp_path, **TINY)
    with pytest.raises(InputError, match="widht"):
        train_seeds("conflict", seeds=[3, 5], out=tmp_path, resume=True, widht=3)


def test_a_sweep_gives_the_scores_of_one_process(tmp_path):
    kill_once = killer(tmp_path / "killed")

    def fatal(traffic):
        if traffic.time_s.max() > 100:
            kill_once()
        return 0

    def scores(ray):
        search = {"trials": 3, "vary": {"gamma": "0.9:0.99"}, "metric": "flight_time_s"}
        out = tmp_path / str(ray)
        sweep("conflict", out=out, ray=ray, episodes=20, extra_rewards=[fatal], **search, **TINY)
        with (out / "trials.csv").open() as table:
            return sorted((row["gamma"], row["flight_time_s"]) for row in csv.DictReader(table))

    torch.set_num_threads(1)
    there = scores("local")
    assert len(there) == 3
    assert there == scores(None)
    assert (tmp_path / "killed").exists()
