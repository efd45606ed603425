"""Reading and writing files."""

import csv
import gzip
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TextIO

import platformdirs

from atc_marl.errors import InputError

AnyPath = str | PathLike[str]
_MAX_CHARACTERS = 2**26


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


@contextmanager
def text_writer(path: AnyPath) -> Iterator[TextIO]:
    opener = gzip.open if _is_gzipped(path) else open
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as file:
        yield file


def write_lines(path: AnyPath, lines: Iterable[str]) -> None:
    with text_writer(path) as file:
        file.writelines(line + "\n" for line in lines)


def _as_cell(value: object) -> object:
    """An apostrophe stops a spreadsheet from reading text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def write_csv(path: AnyPath, rows: Iterable[Iterable[object]]) -> None:
    with text_writer(path) as file:
        # Quoting all text keeps it in one cell where the spreadsheet splits on semicolons.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_as_cell, row) for row in rows)


@contextmanager
def _text_reader(path: AnyPath, errors: str = "strict") -> Iterator[TextIO]:
    opener = gzip.open if _is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def read_text(path: AnyPath, errors: str = "strict") -> str:
    with _text_reader(path, errors) as file:
        text = file.read(_MAX_CHARACTERS)
    if len(text) == _MAX_CHARACTERS:
        raise InputError(f"{path} is larger than the limit of 64 MB.")
    return text


def read_lines(path: AnyPath) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank."""
    with _text_reader(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_CHARACTERS), ""), start=1):
            if len(line) == _MAX_CHARACTERS:
                raise InputError(f"{path}, line {number}: longer than the limit of 64 MB.")
            if line.strip():
                yield number, line
