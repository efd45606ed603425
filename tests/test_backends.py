"""Both back ends against BlueSky as anyone would drive it, and against each other."""

import os

import numpy as np
import pytest

import atc_marl
from atc_marl import Aircraft, Scenario
from atc_marl.backends.performance import performance_table
from atc_marl.geometry.sphere import distance_nm
from helpers import ROOT, SHARED, needs_shared, read_json_lines, run_python

REFERENCE = SHARED / "sector10" / "reference-flights.jsonl.gz"


@needs_shared
def test_reference_flights_get_their_recorded_scores(backend):
    episodes = read_json_lines(REFERENCE)
    flights = [flight for episode in episodes for flight in episode["flights"].values()]
    commands = [np.pad(f["commands"], ((0, 300 - len(f["commands"])), (0, 0))) for f in flights]
    vec = atc_marl.make_vec_env(
        "sector", 16, backend=backend, scenarios=REFERENCE, action="command"
    )
    engine = vec.engine
    engine.reset(np.arange(16))
    for actions in np.reshape(commands, (16, 10, 300, 2)).transpose(2, 0, 1, 3):
        engine.step(actions)
    scores = engine.traffic.scores.ravel()
    assert len(flights) == 160
    for flight, score in zip(flights, scores, strict=True):
        assert {name: score[name] for name in flight["score"]} == flight["score"]


def test_compiled_stays_within_a_metre_for_every_type_and_altitude():
    generator = np.random.default_rng(0)
    # On the ground, in each thrust band, in the stratosphere and above every ceiling.
    altitudes_m = (10, 200, 350, 5000, 10_800, 11_500, 14_000)
    aircraft = [
        Aircraft.between(
            f"{name}{altitude_m}",
            (lat := generator.uniform(-70, 70), lon := generator.uniform(-180, 180)),
            (-np.sign(lat) * 80, lon),
            type=name,
            cas_mps=15 if is_rotorcraft else 130,
            altitude_m=altitude_m,
        )
        for name, is_rotorcraft in performance_table()[["name", "is_rotorcraft"]].tolist()
        for altitude_m in altitudes_m
    ]
    options = {"action": "command", "observations": "speed", "rewards": {}}
    engines = [
        atc_marl.make_env(backend=backend, scenarios=Scenario(aircraft=aircraft), **options).engine
        for backend in ("bluesky", "compiled")
    ]
    for engine in engines:
        engine.reset(np.zeros(1, int))
    actions = np.tile([0.0, 130.0], (1, len(aircraft), 1))
    for _ in range(300):
        fresh = generator.uniform([0, 2], [360, 260], actions.shape)
        actions = np.where(generator.random(actions.shape) < 0.2, fresh, actions)
        stock, twin = (engine.step(actions).track for engine in engines)
        assert distance_nm(*stock.T[:2], *twin.T[:2]).max() * 1852 < 1
    assert engines[0].traffic.time_s.min() == 3000
    for field in ("altitude_m", "cas_mps", "heading_deg"):
        stock, twin = (getattr(engine.traffic, field) for engine in engines)
        np.testing.assert_allclose(twin, stock, atol=1e-3)
    assert engines[0].traffic.altitude_m.max() < 14_000


def test_matches_and_leaves_alone_a_bluesky_that_the_user_runs(tmp_path):
    run_python(f"""
        import bluesky as bs, numpy as np, atc_marl
        bs.init(mode="sim", detached=True, workdir={str(tmp_path)!r})
        bs.stack.stack("DT 1")
        bs.stack.process()
        fleet = [("A320", 350.0, 150.0), ("B744", 9000.0, 160.0), ("M600", 100.0, 10.0)]
        aircraft = [
            atc_marl.Aircraft.between(t, (50, k), (60, 9), type=t, altitude_m=h, cas_mps=v)
            for k, (t, h, v) in enumerate(fleet)
        ]
        for a in aircraft:
            bs.traf.cre(a.callsign, a.type, *a.start_latlon, a.heading_deg, a.altitude_m, a.cas_mps)
        env = atc_marl.make_env(scenarios=atc_marl.Scenario(aircraft=aircraft), action="command")
        env.reset()
        for commands in np.random.default_rng(0).uniform([0, 5], [360, 200], (30, 3, 2)):
            env.step(dict(zip(env.agents, commands)))
            bs.traf.ap.selhdgcmd(np.arange(3), commands[:, 0])
            bs.traf.ap.selspdcmd(np.arange(3), commands[:, 1])
            for _ in range(10):
                bs.sim.step()
            np.testing.assert_allclose(env.traffic.lat_deg[0], bs.traf.lat, rtol=0, atol=1e-10)
            np.testing.assert_allclose(env.traffic.lon_deg[0], bs.traf.lon, rtol=0, atol=1e-10)
        assert bs.sim.simt == 300 and bs.traf.id == ["A320", "B744", "M600"]
    """)


def test_a_first_start_after_an_interrupted_one_has_no_side_effects(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / ".cache")}
    done = run_python(
        """
        import os, random, socket, sys, threading, warnings
        import numpy as np
        import atc_marl
        from atc_marl.files import cache_folder

        (cache_folder() / "bluesky/cache").mkdir(parents=True)
        (cache_folder() / "bluesky/cache/navdata.p").write_bytes(b"")
        atc_marl.make_env, socket.socket.__init__
        sys.addaudithook(lambda event, _: event == "socket.__new__" and print("socket"))

        def process_state():
            numpy_state = np.random.get_state()
            return (warnings.filters[:], random.getstate(), numpy_state[1].tolist(), numpy_state[2],
                    os.getcwd(), np.geterr(), threading.active_count())

        before = process_state()
        env = atc_marl.make_env("conflict")
        env.reset()
        env.step(dict.fromkeys(env.agents, [0.5]))
        assert process_state() == before
        assert "torch" not in sys.modules
        """,
        cwd=tmp_path,
        env=os.environ | home | {"PYTHONPATH": str(ROOT)},
    )
    assert (done.stdout, done.stderr) == ("", "")
    assert {path.name for path in tmp_path.iterdir()} <= {".cache", ".config"}


def test_each_aircraft_of_a_batch_has_its_own_types_envelope(backend):
    scenarios = [
        Scenario(aircraft=[Aircraft.between("A", (0, 0), (9, 0), type=name, altitude_m=3000)])
        for name in ("A320", "B744")
    ]
    vec = atc_marl.make_vec_env("sector", 2, backend=backend, scenarios=scenarios, action="command")
    vec.reset()
    for _ in range(10):
        vec.step(np.tile([0.0, 400.0], (2, 1, 1)))
    assert vec.traffic.cas_mps[0, 0] == pytest.approx(163)
    assert vec.traffic.cas_mps[1, 0] == pytest.approx(vec.traffic.max_cas_mps[1, 0])
    assert vec.traffic.cas_mps[1, 0] > 170
