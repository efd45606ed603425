"""The JSON Lines scenario format."""

import json

import numpy as np
import pytest

import atc_marl
from atc_marl import InputError
from atc_marl.scenarios import read_jsonl, write_scenarios
from atc_marl.scenarios.jsonl import as_json_fields
from helpers import SHARED, needs_shared, play, scenario

ONE = scenario(((0, 0), (0, 10)), sector=(-20, -20, 20, 20), areas=[(3, 3, 5, 5)])
TWO = scenario(((0, 0), (0, 10)), ((9, 0), (9, 10)))


@pytest.mark.parametrize("file_name", ["s.jsonl", "s.jsonl.gz", "S.JSONL.GZ"])
def test_round_trip(tmp_path, file_name):
    write_scenarios(tmp_path / file_name, [ONE, TWO])
    assert read_jsonl(tmp_path / file_name) == [ONE, TWO]


def test_a_file_as_windows_saves_it(tmp_path):
    line = json.dumps(as_json_fields(ONE)).replace("A320", "a320")
    (tmp_path / "s.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n  \r\n{line}".encode())
    assert read_jsonl(tmp_path / "s.jsonl") == [ONE, ONE]


def test_episodes_come_in_file_order_and_may_differ_in_size(backend):
    env = atc_marl.make_env(backend=backend, scenarios=[ONE, TWO], action="command")
    sizes = [len(env.reset() and play(env)) for _ in range(3)]
    assert sizes == [1, 2, 1]
    assert env.reset(seed=1)
    assert env.scenario == TWO


def test_a_saved_scenario_replays_its_generated_episode(tmp_path):
    env = atc_marl.make_env(backend="compiled")
    expected, _ = env.reset(seed=8)
    write_scenarios(tmp_path / "s.jsonl", [env.scenario])
    found, _ = atc_marl.make_env(backend="compiled", scenarios=tmp_path / "s.jsonl").reset()
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"aircraft": []}, "aircraft.*at least 1"),
        ({"aircraft": [{"callsign": "A"}]}, "aircraft.0.type: Field required"),
        ({"aircraft": as_json_fields(ONE)["aircraft"] * 2}, "callsign 'AC0'"),
        (
            {"sector_latlon": [[0, 0], [1, 1], [0, 1], [1, 0]]},
            "sector is not a polygon: Self-inter",
        ),
        ({"sector_latlon": [[0, 0], [1, 1], [2, 2]]}, "sector is not a polygon"),
        ({"sector_latlon": [[0, 0], [95, 1], [0, 1]]}, "sector_latlon.1.0.*95"),
        ({"sector_latlon": [[0, 0], [float("nan"), 1], [0, 1]]}, "sector_latlon.1.0"),
        ({"areas": as_json_fields(ONE)["areas"] * 600}, "the limit is 2000"),
        ({"area": []}, "area: Extra inputs"),
        ({"format_version": 2}, "format_version"),
        ('{"aircraft": [', "not one whole JSON object"),
        ("[" * 100_000, "not one whole JSON object"),
        ("[1]", "dictionary"),
    ],
    ids=range(13),
)
def test_a_malformed_line_is_named(tmp_path, change, cause):
    bad = change if isinstance(change, str) else json.dumps(as_json_fields(ONE) | change)
    (tmp_path / "s.jsonl").write_text(f"{json.dumps(as_json_fields(ONE))}\n\n{bad}\n")
    with pytest.raises(InputError, match=rf"s\.jsonl, line 3: .*{cause}"):
        atc_marl.make_env(scenarios=tmp_path / "s.jsonl")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_scenarios(tmp_path / "s.jsonl", [ONE])
    with pytest.raises(AttributeError):
        write_scenarios(tmp_path / "s.jsonl", [TWO, None])
    assert read_jsonl(tmp_path / "s.jsonl") == [ONE]
    assert len(list(tmp_path.iterdir())) == 1


@needs_shared
def test_straight_flight_on_the_competitions_file_has_its_published_scores():
    path = SHARED / "sector10" / "seed42.jsonl.gz"
    means = atc_marl.evaluate("sector", "direct", backend="compiled", scenarios=path).means
    published = {"flight_time_s": 847.7, "safety_events": 1.676, "area_time_s": 121.68}
    assert {name: means[name] for name in published} == pytest.approx(published, rel=0.003)
