"""Writing recorded episodes in the format that a file's name asks for."""

from collections.abc import Mapping
from pathlib import Path

from atc_marl.errors import InputError, unknown
from atc_marl.files import AnyPath, atomic
from atc_marl.recording import Recording
from atc_marl.rendering.maps import write_geojson, write_kml, write_tracks_csv
from atc_marl.rendering.page import write_page
from atc_marl.rendering.pictures import write_gif, write_still
from atc_marl.rendering.replay import write_scn
from atc_marl.rendering.scene import Scene

_PICTURES = {".png": write_still, ".pdf": write_still, ".svg": write_still, ".gif": write_gif}
_WHOLE_FLIGHTS = {
    ".html": write_page,
    ".kml": write_kml,
    ".geojson": write_geojson,
    ".csv": write_tracks_csv,
    ".scn": write_scn,
}


def checked_format(path: AnyPath, policies: int, second: int | None) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _PICTURES and suffix not in _WHOLE_FLIGHTS:
        raise unknown("output format", suffix, [*_PICTURES, *_WHOLE_FLIGHTS])
    if suffix in _WHOLE_FLIGHTS and (policies > 1 or second is not None):
        raise InputError(f"A {suffix} file holds the whole episode of one policy.")
    if second is not None and second < 0:
        raise InputError(f"The second to show cannot be negative, but is {second}.")
    return suffix


def write(path: AnyPath, recordings: Mapping[str, Recording], second: int | None = None) -> None:
    """`recordings` are of one scenario, by the title of each."""
    suffix = checked_format(path, len(recordings), second)
    scenes = {title: Scene(recording) for title, recording in recordings.items()}
    with atomic(path) as scratch:
        if suffix in _PICTURES:
            _PICTURES[suffix](scratch, scenes, second)
        else:
            _WHOLE_FLIGHTS[suffix](scratch, *scenes.popitem())
