"""Users' own airspace and traffic."""

import json
import warnings

import numpy as np
import pytest
import shapely

import atc_marl
from atc_marl import Airspace, InputError, importers
from atc_marl.backends.bluesky_runtime import started
from atc_marl.importers.shapes import LeftOutWarning
from atc_marl.scenarios import read_jsonl
from helpers import SHARED, cli, needs_shared

pytestmark = pytest.mark.filterwarnings("error::atc_marl.importers.shapes.LeftOutWarning")
KT, FT = 0.514444, 0.3048


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text, **options):
        (tmp_path / name).write_bytes(text.encode())
        return importers.read(tmp_path / name, **options)

    return write_and_read


def at_start(*commands):
    return "".join(f"00:00:00.00>{command}\r\n" for command in commands)


def test_scn_spellings(read):
    (found,) = read(
        "a.SCN",
        " # a comment\n"
        + at_start(
            "pan EHAM; ++",
            "cre kl1, b738, N52'30'00, W004'15'00, 090, FL100, 250 # inline",
            "DEFWPT HOME 51 3",
            "KL1 addwpt home",
            "CREATE KL2 A320 EHAM 180 5000 M0.4",
            "DEST KL2 EHRD",
            "CRE KL3 A320 0 179.9 90 1000 200",
            "POLY ZONE 52 4 \\\n# skipped\n 52 5 53 5",
            "CIRCLE RING 50 0 10",
            "BOX SQUARE 49 1 50 2",
        ),
    )
    first, second, third = found.aircraft
    assert (first.callsign, first.type, first.start_latlon) == ("KL1", "B738", (52.5, -4.25))
    assert (first.heading_deg, first.goal_latlon) == (90, (51, 3))
    assert (first.altitude_m, first.cas_mps) == pytest.approx((10_000 * FT, 250 * KT))
    assert (*second.start_latlon, *second.goal_latlon) == pytest.approx(
        (52.31, 4.76, 51.96, 4.44), abs=0.02
    )
    assert second.cas_mps == pytest.approx(124.4, abs=0.3)
    assert third.goal_latlon == pytest.approx((0, -179.267), abs=1e-3)
    zone, ring, square = (shapely.Polygon(area.vertices_latlon) for area in found.areas)
    assert (found.sector_latlon, zone.area, square.area) == (None, 0.5, 1)
    assert ring.bounds[2] == pytest.approx(50 + 10 / 60, abs=1e-3)
    assert "HOME" not in started().navdb.wpid[-3:]
    assert started().traf.ntraf == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("00:00:00>WIND 52 4 FL100 270 50 FL200 280 60", "WIND.*not supported"),
        ("00:00:00>KL1 BANK 60", "BANK.*not supported"),
        ("00:05:00>MOVE KL1 53 4", "only when it enters"),
        ("00:00:00>CRE KL1 A320 52 4 0 1000 200", "already exists"),
        ("00:00:00>CRE KL2 B747 52 4 0 1000 200", "'B747'. Did you mean 'B74"),
        ("00:00:00>CRE KL2 A320 52'x 4 0 1000 200", "52'x"),
        ("00:00:00>CRE KL2 A320 95 4 0 1000 200", "start_latlon"),
        ("00:00:00>DEST KL1 NOWHERE", "NOWHERE not found"),
        ("00:00:00>DEST KL9 EHAM", "KL9 not found"),
        ("00:00:00>POLY A 52 4", "too few"),
        ("CRE KL2 A320 52 4 0 1000 200", "HH:MM:SS"),
    ],
)
def test_scn_faults_name_their_line(read, line, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read("a.scn", at_start("CRE KL1 A320 52 4 0 1000 200") + line)


@pytest.mark.parametrize(
    "command",
    [
        "CALC open('{}','w')",
        "SAVEIC {}",
        "PCALL {}",
        "PLUGIN LOAD {}",
        "KL1 AT EHAM DO SAVEIC {}",
        "OP;SAVEIC {}",
    ],
)
def test_scn_runs_no_code_and_writes_no_file(read, tmp_path, command):
    with pytest.raises(InputError, match=r"line 2: .*not supported"):
        read("a.scn", at_start("CRE KL1 A320 52 4 0 1000 200", command.format(tmp_path / "made")))
    assert [path.name for path in tmp_path.iterdir()] == ["a.scn"]


def test_scn_reports_what_it_leaves_out(read):
    commands = ["CRE A1 A320 52 4 0 1000 200", "RESO MVP", "ADDWPT A1 53 4 FL100", "A1 ALT FL90"]
    with pytest.warns(LeftOutWarning, match=r"(?s)RESO.*line 2.*ALT.*line 4.*altitudes.*line 1"):
        read("a.scn", at_start(*commands))


def test_scn_keeps_entry_times_routes_heights_and_wind(read):
    later = ["CRE A2 A320 51 4 0 1000 200", "ADDWPT A2 53 4", "ADDWPT A2 53 5", "ADDWPT A2 54 5"]
    start = ["CRE A1 A320 50 4 0 1000 200", "POLYALT HIGH FL300 FL200 52 4 52 5 53 5"]
    text = at_start(*start, "WIND 52 4 270 50") + "".join(f"01:05:07>{line}\n" for line in later)
    (found,) = read("a.scn", text)
    first, second = found.aircraft
    assert (first.entry_time_s, second.entry_time_s) == (0, 3907)
    assert (second.waypoints_latlon, second.goal_latlon) == (((53, 4), (53, 5)), (54, 5))
    assert found.areas[0].band_m == pytest.approx((20_000 * FT, 30_000 * FT))
    assert (found.wind_from_deg, found.wind_mps) == pytest.approx((270, 50 * KT))


@needs_shared
def test_real_scn_files():
    warnings.simplefilter("ignore", LeftOutWarning)
    counts = {
        "nosyn-super-8.scn": 8,
        "WALL.SCN": 12,
        "testdateline.scn": 2,
        "KL204.scn": 1,
        "test_cre.scn": 1,
    }
    for name, count in counts.items():
        (result,) = atc_marl.evaluate(
            "sector", "direct", scenarios=SHARED / "scn" / name, backend="compiled"
        ).results
        assert (result.present.sum(), result.means["arrived"]) == (count, 1)
    for sector in (None, "tma1_eham"):
        env = atc_marl.make_env(scenarios=SHARED / "scn" / "tma.scn", sector=sector, n_aircraft=4)
        assert not any(info["safety_events"] for info in env.reset(seed=0)[1].values())
    for name, cause in {
        "ASAS-SUPER8.scn": "line 4: 'SYN",
        "test_1_on_1_90_deg.scn": "B747.*B744",
    }.items():
        with pytest.raises(InputError, match=cause):
            importers.read(SHARED / "scn" / name)


def collection(*features):
    listed = [
        {"type": "Feature", "properties": p, "geometry": g.__geo_interface__} for p, g in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": listed})


HORSESHOE = (
    shapely.box(0, 40, 3, 42) - shapely.box(1.2, 41, 1.8, 43) - shapely.box(0.3, 40.3, 0.6, 40.6)
)
RING = shapely.box(2, 40.2, 2.8, 41) - shapely.box(2.3, 40.5, 2.5, 40.7)


@pytest.mark.parametrize("marks", [({}, {}), ({"Kind": "Sector"}, {"type": "Danger area"})])
def test_traffic_is_generated_inside_a_concave_sector_with_holes(tmp_path, marks):
    path = tmp_path / "a.geojson"
    path.write_text(collection((marks[1], RING), (marks[0], HORSESHOE)))
    vec = atc_marl.make_vec_env("sector", 50, backend="compiled", scenarios=path, n_aircraft=6)
    _, info = vec.reset(seed=0)
    traffic, free = vec.traffic, HORSESHOE - RING
    assert shapely.contains_xy(free, traffic.lon_deg, traffic.lat_deg).all()
    assert shapely.contains_xy(free, traffic.goal_lon_deg, traffic.goal_lat_deg).all()
    assert not info["safety_events"].any()
    options = {"scenarios": path, "episodes": 30, "backend": "compiled"}
    direct, route = (
        r.means for r in atc_marl.evaluate("sector", ["direct", "route"], **options).results
    )
    assert direct["exit_events"] > 0.1 > 0.02 > route["exit_events"] + route["area_events"]


def test_areas_without_a_sector_and_a_sector_across_180_degrees(read):
    only_area = read("a.json", collection(({"kind": "restricted"}, RING)))
    assert (only_area.sector_latlon, len(only_area.areas[0].holes_latlon)) == (None, 1)
    halves = shapely.MultiPolygon(
        [shapely.box(179, -41, 180, -40), shapely.box(-180, -41, -179, -40)]
    )
    with pytest.warns(LeftOutWarning, match="merged"):
        across = read("b.json", collection(({"kind": "sector"}, halves)))
    for airspace in (only_area, across):
        assert isinstance(airspace, Airspace)
        assert (
            atc_marl.evaluate(
                "sector", "route", scenarios=airspace, episodes=5, backend="compiled"
            ).means["exit_events"]
            == 0
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "not GeoJSON"),
        (collection(), "no polygon"),
        ('{"type": "Polygon", "coordinates": 3}', "bad geometry"),
        (collection(({}, shapely.box(0, 0, 5e5, 5e6))), r"\[longitude, latitude\]"),
        (
            collection(({"name": "bow"}, shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]))),
            "'bow'.*Self-inter",
        ),
        (collection(({}, shapely.Point(0, 0).buffer(1, quad_segs=600))), "2000 polygon vertices"),
    ],
    ids=range(8),
)
def test_bad_geojson(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read("a.geojson", text)


CLEAN = """callsign,type,lat_deg,lon_deg,goal_lat_deg,goal_lon_deg,cas_kt,altitude_ft
KL1,A320,52.125,-4.5,53,-4.5,250,10000
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy flights\r\n\r\n" + CLEAN.upper().replace("\n", ",,\r\n") + ",,,\r\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("10000", "10.000"),
        CLEAN.replace(",", "\t").replace("10000", "10 000"),
        CLEAN.replace("10000", '"10,000"').replace("-4.5", "4.5°W"),
        "Call sign, Aircraft type, Start latitude, Start longitude, Destination lat,"
        " Destination lon, Speed (m/s), FL\nKL1, a320, 52.125, −4.5, 53, -4.5, 128.611, 100",
    ],
    ids=range(6),
)
def test_a_flight_list_as_spreadsheets_save_it(read, text):
    ((craft,),) = (found.aircraft for found in read("a.csv", text))
    assert (craft.callsign, craft.type, craft.heading_deg) == ("KL1", "A320", 0)
    assert (craft.start_latlon, craft.goal_latlon) == ((52.125, -4.5), (53, -4.5))
    assert (craft.cas_mps, craft.altitude_m) == pytest.approx((250 * KT, 10_000 * FT))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cas_kt", "speed", "'speed' needs its unit"),
        ("type,", "kind,", "needs a column type"),
        ("goal_lat_deg", "latitude", "'lat_deg' and 'latitude' are the same"),
        ("250", "fast", "line 2: cas_kt 'fast' is not a number"),
        ("250", "nan", "line 2: cas_kt 'nan' is not a number"),
        ("250", "", "line 2: the cas is missing"),
        ("53,", ",", "line 2: a flight needs goal_lat_deg"),
        ("goal_lon_deg", "waypoints", "line 2: .*not latitudes and longitudes"),
        ("A320", "A3200", "line 2: Unknown aircraft type"),
        ("10000", "10,000", "line 2: it has 9 cells"),
        ("52.125,-4.5,53,-4.5,250,10000", "52,4,53,4,250,10.000", "line 2: .*thousands separator"),
    ],
)
def test_bad_flight_lists(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read("a.csv", CLEAN.replace(old, new))


def flights_entering(*times):
    rows = (f'A{k},A320,0,0,90,100,1000,"{time}"\n' for k, time in enumerate(times))
    return "callsign,type,lat,lon,heading_deg,cas_mps,altitude_m,Entry time (s)\n" + "".join(rows)


@pytest.mark.parametrize(
    "times",
    [
        ("0", "5400"),
        ("", "5 400"),
        ("11:00", "12:30"),
        ("11:00:00 AM", "12:30:00 pm"),
        ("03/01/2027 9:15", "03/01/2027 10:45"),
        ("2027-01-31T23:00:00Z", "2027-02-01 00:30"),
        ("31.01.2027 23:00", "01.02.2027 00:30"),
        ("1/31/27 11:00 PM", "2/1/27 12:30 AM"),
        ("31 Jan 2027 23:00", "1 Feb 2027 00:30"),
    ],
)
def test_entry_times_in_any_spelling(read, times):
    (found,) = read("a.csv", flights_entering(*times))
    assert [craft.entry_time_s for craft in found.aircraft] == [0, 5400]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (("23:50", "00:10"), "cross midnight"),
        (("01/02/2027 23:50", "02/02/2027 00:10"), "several days"),
        (("10:00", "300"), "only some"),
        (("10:61", "10:00"), "line 2: .*not a time"),
        (("0", "5,400"), "thousands separator"),
        (("0", "-5"), "entry_time_s"),
    ],
)
def test_unclear_entry_times(read, times, cause):
    with pytest.raises(InputError, match=cause):
        read("a.csv", flights_entering(*times))


@pytest.mark.parametrize("cell", ["1405", "46418.99861"])
def test_an_entry_time_that_is_a_number_needs_its_unit(read, cell):
    text = f"callsign,type,lat,lon,hdg,cas_mps,altitude_m,time\nA,A320,0,2,0,100,900,{cell}"
    with pytest.raises(InputError, match=r"line 2: time .* no unit"):
        read("a.csv", text)


@pytest.mark.parametrize("cell", ["1.5 2; 3 -4", '"(1.5, 2), (3, -4)"', "1.5N 2E / 3N 4W"])
def test_a_route_column_ends_at_the_goal(read, cell):
    header = "callsign,type,lat,lon,cas_mps,altitude_m,cooperative,route\n"
    (found,) = read("a.csv", f"{header}A,A320,0,2,100,900,,1 1\nB,A320,0,2,100,900,No,{cell}")
    craft = found.aircraft[1]
    assert (craft.waypoints_latlon, craft.goal_latlon) == (((1.5, 2),), (3, -4))
    assert (craft.heading_deg, craft.cooperative) == (0, False)


def test_buildings_from_geojson_keep_their_heights_and_get_drones(tmp_path):
    tags = [{"height": "85 m"}, {"building": "yes", "building:levels": 10}, {"Height_ft": 100}]
    tags += [{"building": "yes"}, {"kind": "no-fly", "floor_m": 50}]
    blocks = [shapely.box(0.004 * k, 0, 0.004 * k + 0.001, 0.001) for k in range(5)]
    (path := tmp_path / "city.geojson").write_text(collection(*zip(tags, blocks, strict=True)))
    env = atc_marl.make_env("urban", scenarios=path, backend="compiled")
    _, infos = env.reset(seed=0)
    bands_m = [(0, 85), (0, 30), (0, 30.48), (0, np.inf), (50, np.inf)]
    np.testing.assert_allclose([area.band_m for area in env.scenario.areas], bands_m)
    assert (len(infos), sum(info["safety_events"] for info in infos.values())) == (20, 0)
    assert env.traffic.goal_distance_nm.max() < 1


def test_a_network_from_geojson_lines(tmp_path):
    lines = [[(4, 52), (5, 52), (6, 53)], [(5, 51), (5, 53)]]
    (path := tmp_path / "net.geojson").write_text(
        collection(*(({}, shapely.LineString(p)) for p in lines))
    )
    env = atc_marl.make_env("routes", airways=path, backend="compiled")
    env.reset(seed=0)
    flown = {(a.start_latlon, *a.waypoints_latlon, a.goal_latlon) for a in env.scenario.aircraft}
    assert flown == {((52, 4), (52, 5), (53, 6)), ((51, 5), (53, 5))}


def test_a_scenario_column_groups_flights_and_a_heading_stands_for_a_goal(read):
    rows = "".join(f"{s},{c},A320,0,0,90,100,1000\n" for s, c in ["xA", "yA", "xB"])
    found = read("a.csv", "scenario,callsign,type,lat,lon,heading_deg,cas_mps,altitude_m\n" + rows)
    assert [(s.name, len(s.aircraft)) for s in found] == [("x", 2), ("y", 1)]
    assert found[1].aircraft[0].goal_latlon == pytest.approx((0, np.degrees(90 / 6371)))


def test_a_task_file_and_convert(tmp_path):
    (tmp_path / "a.geojson").write_text(collection(({}, HORSESHOE)))
    task = tmp_path / "task.toml"
    task.write_text(
        'scenarios = "a.geojson"\nn_aircraft = 3\n[rewards]\narrival = 2\n[train]\nwidth = 8\n'
    )
    for env in (atc_marl.make_env(task), atc_marl.make_env(scenarios=task)):
        assert (len(env.possible_agents), env.engine.rewarder.weights.tolist()) == (3, [2])
    assert len(atc_marl.make_env(task, n_aircraft=4).possible_agents) == 4
    (tmp_path / "b.toml").write_text('env = "conflict"')
    with pytest.raises(InputError, match="a task for conflict, not for sector"):
        atc_marl.make_env("sector", scenarios=tmp_path / "b.toml")
    done = cli("convert", task, tmp_path / "out.jsonl", "--episodes", 2)
    assert done.returncode == 0, done.stderr
    env.reset(seed=1)
    assert read_jsonl(tmp_path / "out.jsonl")[1] == env.scenario
