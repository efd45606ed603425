"""Reading users' own airspace and traffic: .jsonl, .scn, .geojson and .csv."""

from pathlib import Path

from atc_marl.errors import InputError, unknown
from atc_marl.files import AnyPath
from atc_marl.importers.flight_list import read_flight_list
from atc_marl.importers.geojson import read_geojson
from atc_marl.importers.scn import read_scn
from atc_marl.scenarios import Airspace, Scenario, read_jsonl

_WITH_SHAPES = {".scn": read_scn, ".geojson": read_geojson, ".json": read_geojson}
_OTHERS = {
    ".jsonl": read_jsonl,
    ".csv": read_flight_list,
    ".tsv": read_flight_list,
    ".txt": read_flight_list,
}


def read(path: AnyPath, sector: str | None = None) -> list[Scenario] | Airspace:
    """A file's scenarios, or its airspace if it has no traffic.

    `sector` names the shape that is the sector, where the file does not make that clear.
    """
    path = Path(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _WITH_SHAPES:
        return _WITH_SHAPES[suffix](path, sector)
    if suffix not in _OTHERS:
        raise unknown("scenario file type", suffix, [*_WITH_SHAPES, *_OTHERS, ".toml"])
    if sector is not None:
        raise InputError(f"`sector` picks a shape of a .scn or GeoJSON file, not of {path}.")
    return _OTHERS[suffix](path)
