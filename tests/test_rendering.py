"""Pictures and exported flights."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import atc_marl
from atc_marl import InputError
from atc_marl.evaluation.rollout import fly
from atc_marl.rendering.curves import plot
from atc_marl.rendering.scene import Scene
from helpers import DATA, run_python, scenario

CALLSIGNS = ["</script><img src=x onerror=alert(1)>", "=1+1", "A;QUIT\n00:00:00>QUIT", "$\\oops$"]
ALARM = (0xD7, 0x19, 0x1C)


@pytest.fixture
def render(tmp_path):
    """Saves a head-on pair, one that crosses an area and one that leaves, across 180°."""
    legs = ((-14, 0), (14, 0)), ((14, 0), (-14, 0)), ((-9, 12), (9, 12)), ((0, -10), (0, -30))
    plain = scenario(*legs, areas=[(-2, 9, 2, 15)], sector=(-20, -20, 20, 20), origin=(-40, 180))
    renamed = [
        a.model_copy(update={"callsign": c}) for a, c in zip(plain.aircraft, CALLSIGNS, strict=True)
    ]
    hostile = plain.model_copy(update={"aircraft": tuple(renamed), "name": CALLSIGNS[0]})

    def save(name, policy="direct", **options):
        atc_marl.render(
            "sector", policy, out=tmp_path / name, scenarios=hostile, backend="compiled", **options
        )
        return tmp_path / name

    save.scenario = hostile
    return save


def alarm_pixels(image):
    return int((np.abs(np.asarray(image)[..., :3] - np.array(ALARM)).sum(axis=2) < 40).sum())


def test_the_picture_marks_violations_only_once_they_happen(render):
    assert alarm_pixels(Image.open(render("start.png", second=0))) == 0
    assert alarm_pixels(Image.open(render("end.png"))) > 100
    width, height = Image.open(render("two.png", ["direct", "mvp"])).size
    assert width == 2 * height


@pytest.mark.parametrize("suffix", ["png", "html", "kml", "geojson", "csv", "scn"])
def test_an_episode_that_ends_before_everyone_has_entered(tmp_path, suffix):
    out = tmp_path / f"flight.{suffix}"
    atc_marl.render("routes", "route", out=out, backend="compiled", time_limit_s=240)
    if suffix not in ("png", "html"):
        assert ("AC02" in out.read_text(), "AC29" in out.read_text()) == (True, False)
    assert out.stat().st_size > 1000


def test_a_gif_moves(render):
    with Image.open(render("flight.gif", second=20)) as gif:
        assert gif.n_frames == 21


def test_rgb_array_follows_the_episode_and_forgets_it_at_a_reset(render):
    env = atc_marl.make_env(scenarios=render.scenario, backend="compiled", render_mode="rgb_array")
    env.reset()
    first = env.render()
    for _ in range(16):
        env.step(dict.fromkeys(env.agents, 0))
    assert alarm_pixels(env.render()) > 50 > alarm_pixels(first)
    env.reset()
    np.testing.assert_array_equal(env.render(), first)


@pytest.mark.parametrize("options", [{}, {"preset": "3d", "entry_spread_s": 300, "n_agents": 8}])
def test_drawn_violations_are_the_scored_ones(options):
    direct = atc_marl.load_policy("direct")
    engine = atc_marl.make_env(backend="compiled", **direct.options, **options).engine
    for recording in fly(engine, direct, np.arange(10), record=True).recordings:
        violations = Scene(recording).violations
        for i, flight in enumerate(recording.flights):
            assert sum(i in v.aircraft for v in violations) == flight.score["safety_events"]


def test_kml_has_times_altitudes_and_plain_names(render):
    root = ElementTree.parse(render("flight.kml")).getroot()
    flights = root.findall(".//{*}Track/..")
    assert [flight.findtext("{*}name") for flight in flights] == CALLSIGNS
    times, points = (flights[2].findall(f".//{{*}}{tag}") for tag in ("when", "coord"))
    assert len(times) == len(points) == pytest.approx((18 * 1852 - 5000) / 152.4, abs=3)
    assert times[61].text == "2000-01-01T12:01:01Z"
    lat, lon = render.scenario.aircraft[2].start_latlon
    assert list(map(float, points[0].text.split())) == pytest.approx([lon, lat, 350])


def test_geojson_is_valid_and_cut_at_180_degrees(render):
    features = json.loads(render("flight.geojson").read_text())["features"]
    tracks = [f for f in features if f["properties"]["kind"] == "track"]
    assert [track["properties"]["callsign"] for track in tracks] == CALLSIGNS
    for feature in features:
        shape = shapely.geometry.shape(feature["geometry"])
        assert max(map(abs, shape.bounds)) <= 180
        assert shape.length < 5
    assert shapely.geometry.shape(features[0]["geometry"]).is_valid


def test_spreadsheets_get_text_and_no_formula(render, tmp_path):
    atc_marl.evaluate("sector", "direct", scenarios=render.scenario, csv=tmp_path / "scores.csv")
    for path in (render("flight.csv"), tmp_path / "scores.csv"):
        with path.open(newline="") as file:
            names = {row["callsign"] for row in csv.DictReader(file)}
        assert names == {*CALLSIGNS, "'=1+1"} - {"=1+1"}


def weave(observations):
    return np.sin(40 * observations[:, [5, 6, 7]])


WIDER = {"wind_mps": 30, "entry_spread_s": 100, "pilot_delay_s": 10, "n_agents": 3}


@pytest.mark.parametrize(
    "options",
    [{"policy": "mvp"}, {"policy": weave, "action": "continuous_3d", "time_limit_s": 300, **WIDER}],
)
def test_stock_bluesky_replays_the_scn_along_the_same_tracks(render, options):
    options = options | {"decision_interval_s": 7}
    path, tracks = render("flight.scn", **options), render("flight.csv", **options)
    assert not any("QUIT" in line for line in path.read_text().splitlines() if line[0] != "#")
    run_python(f"""
        import csv
        from atc_marl.backends.bluesky_runtime import started

        bs = started()
        rows = list(csv.DictReader(open({str(tracks)!r}, newline="")))
        bs.stack.stack("IC {path}")
        bs.stack.process()
        seen = {{}}
        while bs.traf.ntraf or not seen:
            bs.sim.step()
            table = bs.traf
            for name, lat, lon, altitude_m in zip(table.id, table.lat, table.lon, table.alt):
                seen[int(name[2:]), bs.sim.simt] = lat, lon, altitude_m
        assert len(seen) == len(rows) - 4 > 500
        for row in (row for last, row in zip(rows, rows[1:]) if last["agent"] == row["agent"]):
            lat, lon, altitude_m = seen[int(row["agent"][9:]), int(row["time_s"])]
            assert abs(altitude_m - float(row["altitude_m"])) < 0.1
            assert abs(lat - float(row["lat_deg"])) < 1e-6
            assert abs((lon - float(row["lon_deg"]) + 180) % 360 - 180) < 1e-6
    """)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_in_a_browser(render):
    address, faults, requests = render("flight.html").as_uri(), [], []
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_context(offline=True).new_page()
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        def picture():
            return page.evaluate("document.getElementById('map').toDataURL()")

        assert page.locator("#fleet button").all_text_contents() == CALLSIGNS
        assert page.locator("img").count() == 0
        start = picture()
        page.locator("#scrub").fill("100")
        expect(page.locator("#clock")).to_contain_text("1:40 /")
        scrubbed = picture()
        page.click("#zoom-in")
        assert len({start, scrubbed, picture()}) == 3
        page.click("#fit")
        assert picture() == scrubbed
        page.locator("#fleet button").nth(2).click()
        expect(page.locator("#details")).to_contain_text("Area entries1 (")
        assert page.locator("#violations button").count() == 3
        page.get_by_text("Too close").click()
        expect(page.locator("#clock")).to_contain_text("2:20 /")
        page.click("#play")
        expect(page.locator("#clock")).to_have_text("5:08 / 5:08", timeout=30_000)
        expect(page.locator("#play")).to_have_text("Play")
        browser.close()
    assert (faults, requests) == ([], [address])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("flight.mp4", {}, "format '.mp4'"),
        ("flight.kml", {"policy": ["direct", "mvp"]}, "one policy"),
        ("flight.png", {"episode": 1}, "from 0 to 0"),
    ],
)
def test_bad_requests_write_nothing(render, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        render(name, **options)
    assert not list(tmp_path.iterdir())


def test_curves_group_the_seeds_of_one_setup(tmp_path):
    other = {"algo": "sac", "epochs": 2}
    runs = {
        "a": {},
        "b": {"seed": 1},
        "c": {"algo": "mappo"},
        "d": other,
        "e": other | {"n_step": 1},
    }
    for name, changes in runs.items():
        shutil.copytree(DATA / "run_v1", tmp_path / name)
        config = json.loads((tmp_path / name / "config.json").read_text())
        config["learner"] |= changes
        (tmp_path / name / "config.json").write_text(json.dumps(config))
    plot([tmp_path / name for name in runs], tmp_path / "curves.svg")
    drawn = (tmp_path / "curves.svg").read_text()
    assert "PPO (2 seeds)" in drawn
    assert "MAPPO (1 seed)" in drawn
    assert "SAC n_step=1 (1 seed)" in drawn
    with pytest.raises(InputError, match="metric 'retrun'"):
        plot([tmp_path / "a"], tmp_path / "curves.svg", ["retrun"])
