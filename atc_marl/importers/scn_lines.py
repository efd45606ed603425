"""The timed commands of a BlueSky scenario file, with their line numbers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from atc_marl.errors import InputError
from atc_marl.files import read_text

MAX_COMMANDS = 100_000
# BlueSky's parser takes time with the square of a command's length.
_MAX_COMMAND_CHARACTERS = 100_000
_TIMED = re.compile(r"(\d+):(\d+):(\d+(?:\.\d*)?)\s*>(.*)")


class Command(NamedTuple):
    time_s: float
    line: int
    text: str


def _joined_lines(path: Path) -> Iterator[tuple[int, str]]:
    first = 0
    parts: list[str] = []
    # Old files have comments in any encoding; a command with a bad byte fails when it is parsed.
    for number, line in enumerate(read_text(path, errors="replace").split("\n"), start=1):
        if (line := line.strip()) and not line.startswith("#"):
            first = first if parts else number
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield first, " ".join(parts)
                parts = []
    if parts:
        yield first, " ".join(parts)


def read_commands(path: Path) -> list[Command]:
    """In the order in which BlueSky runs them."""
    commands: list[Command] = []
    for number, line in _joined_lines(path):
        if not (match := _TIMED.fullmatch(line.partition("#")[0].strip())):
            raise InputError(f"{path}, line {number}: {line!r:.60} does not start with HH:MM:SS>")
        time_s = 3600 * float(match[1]) + 60 * float(match[2]) + float(match[3])
        texts = filter(None, map(str.strip, match[4].split(";")))
        commands += [Command(time_s, number, text) for text in texts]
        if len(commands) > MAX_COMMANDS or len(line) > _MAX_COMMAND_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: the limits are {MAX_COMMANDS:,} commands "
                f"of {_MAX_COMMAND_CHARACTERS:,} characters."
            )
    return sorted(commands, key=lambda command: command.time_s)
