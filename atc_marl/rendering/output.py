"""Writing recorded episodes in the format that a file's name asks for."""

from collections.abc import Callable, Mapping
from pathlib import Path

from atc_marl.errors import choose
from atc_marl.files import AnyPath, atomic
from atc_marl.recording import Recording
from atc_marl.rendering.pictures import write_gif, write_still
from atc_marl.rendering.scene import Scene

Writer = Callable[[Path, Mapping[str, Scene], int | None], None]
WRITERS: dict[str, Writer] = {
    ".png": write_still,
    ".pdf": write_still,
    ".svg": write_still,
    ".gif": write_gif,
}


def writer_for(path: AnyPath) -> Writer:
    return choose("output format", Path(path).suffix.lower(), WRITERS)


def write(path: AnyPath, recordings: Mapping[str, Recording], second: int | None = None) -> None:
    """`recordings` are of one scenario, by the title of each."""
    scenes = {title: Scene(recording) for title, recording in recordings.items()}
    with atomic(path) as scratch:
        writer_for(path)(scratch, scenes, second)
