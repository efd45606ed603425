"""Reading and writing files."""

import gzip
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import platformdirs

from atc_marl.errors import InputError

AnyPath = str | PathLike[str]
MAX_LINE_CHARACTERS = 2**26


def cache_folder() -> Path:
    """Where we keep what is derived from this installation of BlueSky and OpenAP."""
    versions = "-".join(version(name) for name in ("bluesky-simulator", "openap", "numpy"))
    return platformdirs.user_cache_path("atc-marl") / versions


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        scratch = Path(folder) / target.name
        yield scratch
        scratch.replace(target)


def _is_gzipped(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def write_lines(path: AnyPath, lines: Iterable[str]) -> None:
    opener = gzip.open if _is_gzipped(path) else open
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)


def read_lines(path: AnyPath) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank."""
    opener = gzip.open if _is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
            for number, line in enumerate(lines, start=1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}, line {number}: longer than the limit of 64 MB.")
                if line.strip():
                    yield number, line
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
