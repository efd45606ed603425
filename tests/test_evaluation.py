"""Reports, flight logs and the classical controllers."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atc_marl
from atc_marl import InputError
from atc_marl.backends.bluesky_runtime import started
from atc_marl.controllers import mvp_change_mps
from atc_marl.evaluation.result import Result
from atc_marl.traffic.scoring import SCORE, SCORE_NAMES
from helpers import SHARED, cli, needs_shared, read_json_lines, scenario


@needs_shared
def test_the_referee_confirms_a_flight_log(tmp_path, backend):
    log = tmp_path / "flights.jsonl.gz"
    means = atc_marl.evaluate("sector", "mvp", episodes=5, backend=backend, flights=log).means
    referee = [sys.executable, SHARED / "sector10" / "referee.py", log]
    verdict = json.loads(subprocess.run(referee, capture_output=True, check=True).stdout)
    assert verdict["aircraft_scored_differently"] == 0
    assert verdict["worst_position_error_m"] < 0.01
    assert {name: verdict[name] for name in SCORE_NAMES} == pytest.approx(means)


def test_a_flight_log_replays_to_its_scores(tmp_path):
    options = {"backend": "compiled", "decision_interval_s": 7}
    atc_marl.evaluate("conflict", "mvp", episodes=3, flights=tmp_path / "f.jsonl", **options)
    env = atc_marl.make_env("conflict", scenarios=tmp_path / "f.jsonl", action="command", **options)
    for episode in read_json_lines(tmp_path / "f.jsonl"):
        _, infos = env.reset()
        flights = dict(zip(env.agents, episode["flights"].values(), strict=True))
        while env.agents:
            infos |= env.step({a: flights[a]["commands"].pop(0) for a in env.agents})[4]
        assert infos == {agent: flight["score"] for agent, flight in flights.items()}
        assert not any(flight["commands"] for flight in flights.values())


def test_json_is_one_object_and_the_table_has_intervals():
    command = ("evaluate", "conflict", "--policy", "direct", "--episodes", 50, "--seed", 3)
    summary = json.loads(cli(*command, "--json").stdout)
    assert (summary["backend"], summary["aircraft"]) == ("bluesky", 100)
    low, high = summary["ci95"]["clean"]
    assert low < summary["clean"] < high
    table = cli(*command, "--backend", "compiled").stdout
    assert f"{summary['clean']:.2%} [{low:.2%}, {high:.2%}]" in table


def test_intervals_resample_episodes_and_not_aircraft():
    scores = np.zeros((400, 10), SCORE)
    scores["arrived"][::2] = 1
    result = Result("half", np.arange(400), scores, np.ones((400, 10), bool))
    margin = 1.96 * np.sqrt(0.25 / 400)
    assert result.intervals["arrived"] == pytest.approx((0.5 - margin, 0.5 + margin), abs=0.005)


def test_means_are_per_aircraft_and_the_worst_episode_comes_first():
    safe = scenario(((0, 0), (0, 20)))
    blocked = scenario(((0, 0), (0, 20)), areas=[(-5, 5, 5, 9)])
    head_on = scenario(((0, 0), (0, 20)), ((0, 20), (0, 0)))
    (result,) = atc_marl.evaluate("sector", "direct", scenarios=[safe, blocked, head_on]).results
    assert result.means["safety_events"] == 3 / 4
    assert [episode["episode"] for episode in result.worst(5)] == [2, 1]


def test_any_function_is_a_policy():
    def towards_the_goal(observations):
        return 10 * observations[:, 1]

    quick = {"episodes": 30, "backend": "compiled"}
    assert atc_marl.evaluate("waypoint", towards_the_goal, **quick).means["arrived"] == 1
    with pytest.raises(InputError, match=r"returned shape \(5,\), not \(30, 1\)"):
        atc_marl.evaluate("waypoint", lambda observations: observations[0], **quick)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policy": "drect"}, "Did you mean 'direct'"),
        ({"policy": "mvp", "episodes": 0}, "episodes"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(InputError, match=cause):
        atc_marl.evaluate("sector", **options)


def test_each_controller_beats_the_simpler_one():
    report = atc_marl.evaluate(
        "sector", ["direct", "route", "mvp"], episodes=100, backend="compiled"
    )
    direct, route, mvp = (result.means for result in report.results)
    assert route["area_events"] < direct["area_events"] / 20
    assert mvp["intrusion_events"] < route["intrusion_events"] / 20


@given(st.floats(0, 360), st.floats(7000, 40_000), st.floats(-12, 12), st.floats(140, 400))
def test_mvp_equals_blueskys(bearing_deg, distance_m, off_deg, closing_mps):
    mvp_module = sys.modules[started().__name__ + ".traffic.asas.mvp"]
    position_m = distance_m * np.exp(1j * np.radians(bearing_deg))
    velocity_mps = -closing_mps * np.exp(1j * np.radians(bearing_deg + off_deg))
    closest_s = distance_m * np.cos(np.radians(off_deg)) / closing_mps
    pair, zero = np.ones(2), np.zeros(2)
    fleet = SimpleNamespace(
        alt=zero, vs=zero, gsnorth=[0, velocity_mps.real], gseast=[0, velocity_mps.imag]
    )
    zones = SimpleNamespace(rpz=9260 * pair, hpz=300 * pair, dtlookahead=300 * pair)
    settings = SimpleNamespace(resofach=1.05, resofacv=1.05)
    with np.errstate(all="ignore"):
        (east, north, _), _ = mvp_module.MVP.MVP(
            settings, fleet, fleet, zones, bearing_deg, distance_m, closest_s, 1.0, 0, 1
        )
    ours = mvp_change_mps(np.array(position_m), np.array(velocity_mps), 9260)
    assert ours == pytest.approx(-(north + 1j * east), rel=1e-6 if abs(off_deg) > 0.1 else 2e-3)
