"""Running chosen BlueSky commands on a private traffic table, with BlueSky's own parsers."""

import contextlib
import copy
import importlib
import io
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from atc_marl.backends.bluesky_runtime import installed, started, table_of, without_side_effects
from atc_marl.errors import InputError

# The only commands that are ever executed. Each changes the traffic table or the waypoint list
# and nothing else: none takes a file name, an expression or another command.
RUNNABLE = frozenset(
    (
        "CRE",
        "MOVE",
        "DEFWPT",
        "DEST",
        "ORIG",
        "ADDWPT",
        "ADDWAYPOINTS",
        "AFTER",
        "BEFORE",
        "DELWPT",
        "DELRTE",
    )
)


class Sandbox:
    def __init__(self, traffic: Any) -> None:
        self.traffic = traffic
        self._commands = importlib.import_module("bluesky.stack.cmdparser").Command.cmddict
        self._arguments = importlib.import_module("bluesky.stack.argparser")

    def next_word(self, text: str) -> tuple[str, str]:
        word, rest = self._arguments.getnextarg(text)
        return word.upper(), rest

    def split(self, line: str) -> tuple[str, str]:
        """A command's main name and its arguments, also where the callsign comes first."""
        word, rest = self.next_word(line)
        if word not in self._commands and word in self.traffic.id:
            (word, rest), callsign = self.next_word(rest), word
            word, rest = word or "POS", f"{callsign} {rest}"
        return self._commands[word].name if word in self._commands else word, rest

    def parse(self, name: str, arguments: str) -> list[Any]:
        """The arguments in SI units and degrees, without running the command."""
        command, parsed = self._commands[name], []
        stand_in = SimpleNamespace(
            name=name, params=command.params, callback=lambda *a: parsed.extend(a)
        )
        self._call(lambda: type(command).__call__(stand_in, arguments))
        return parsed

    def run(self, name: str, arguments: str) -> None:
        assert name in RUNNABLE
        self._call(lambda: self._commands[name](arguments))

    def _call(self, command: Any) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                succeeded, message = command()
            except Exception as error:  # BlueSky's parsers raise whatever Python raises in them
                succeeded, message = False, str(error)
        # A bad latitude is printed, and then taken as 0.
        if "value error" in printed.getvalue():
            succeeded, message = False, printed.getvalue()
        if not succeeded:
            raise InputError(" ".join(str(message).split()) or "BlueSky refuses it")


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    """An empty simulation. The waypoints and routes that commands define end with it."""
    bluesky, empty = started(), table_of(np.zeros(0, np.intp))
    route = importlib.import_module("bluesky.traffic.route").Route
    kept = (vars(bluesky.navdb), bluesky.ref, route._routes)
    with without_side_effects(), installed(empty) as traffic:
        try:
            lists = {k: v[:] for k, v in kept[0].items() if k.startswith("wp") and type(v) is list}
            bluesky.navdb.__dict__ = kept[0] | lists
            bluesky.ref, route._routes = copy.copy(bluesky.ref), {}
            bluesky.ref.reset()
            yield Sandbox(traffic)
        finally:
            bluesky.navdb.__dict__, bluesky.ref, route._routes = kept
