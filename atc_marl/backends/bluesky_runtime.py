"""Starting BlueSky without side effects, and lending its traffic table to one caller at a time."""

import contextlib
import copy
import functools
import io
import os
import shutil
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from filelock import FileLock

from atc_marl.compute import Array
from atc_marl.files import cache_folder

# BlueSky's traffic is a tree of singletons. A table is one `__dict__` for each of them.
Table = list[dict[str, Any]]

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


@contextlib.contextmanager
def without_side_effects() -> Iterator[None]:
    random_state = np.random.get_state()  # noqa: NPY002
    try:
        with (
            _lock,
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            yield
    finally:
        np.random.set_state(random_state)  # noqa: NPY002


@functools.cache
def started() -> Any:
    """The `bluesky` module, initialised. One that the user has started is used as it is."""
    with without_side_effects():
        import bluesky

        if bluesky.sim is not None:
            return bluesky
        folder = cache_folder() / "bluesky"
        folder.parent.mkdir(parents=True, exist_ok=True)
        complete = folder / "complete"
        with FileLock(folder.with_suffix(".lock")) as lock:
            if complete.exists():
                lock.release()
            else:
                # BlueSky never repairs a cache that an interrupted first start left behind.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                defaults = bluesky.resource("default.cfg").read_text(encoding="utf-8")
                # The default plugins open a socket and start a thread.
                settings = defaults + "\nenabled_plugins = []\n"
                (folder / "settings.cfg").write_text(settings, encoding="utf-8")
            bluesky.init(mode="sim", detached=True, workdir=folder)
            complete.touch()
        return bluesky


@functools.cache
def _parts() -> list[Any]:
    parts = [started().traf]
    for part in parts:
        parts.extend(part._children)
    return parts


@contextlib.contextmanager
def installed(table: Table) -> Iterator[Any]:
    """Make `table` BlueSky's traffic, at a step of 1 s, and put back what was there afterwards."""
    simulation, parts = started().sim, _parts()
    with _lock, np.errstate(all="ignore"):
        previous, previous_step_s = [vars(part) for part in parts], simulation.simdt
        try:
            simulation.simdt = 1.0
            for part, attributes in zip(parts, table, strict=True):
                part.__dict__ = attributes
            yield parts[0]
        finally:
            simulation.simdt = previous_step_s
            for part, attributes in zip(parts, previous, strict=True):
                part.__dict__ = attributes


@functools.cache
def one_of_each_type() -> Table:
    """A table in which BlueSky has created one aircraft of every type that it can fly."""
    table = [
        {name: copy.copy(v) if isinstance(v, list | dict | set) else v for name, v in items}
        for items in (vars(part).items() for part in _parts())
    ]
    with without_side_effects(), installed(table) as traffic:
        _require_stock_models(traffic)
        traffic.reset()
        traffic.crecmdlist, traffic.cond = [], type(traffic.cond)()
        known = traffic.perf.coeff
        for name in sorted({*map(str.upper, known.actypes_fixwing), *known.actypes_rotor}):
            traffic.cre(f"ATC-MARL-{name}", name, 0.0, 0.0, 0.0, 1000.0, 100.0)
    return table


def _require_stock_models(traffic: Any) -> None:
    stock = {"perf": "OpenAP", "ap": "Autopilot", "cd": "ConflictDetection"}
    for attribute, name in stock.items():
        if (selected := getattr(traffic, attribute).selected().__name__) != name:
            raise RuntimeError(
                f"BlueSky is already running in this process with {selected} in place of {name}. "
                "Use backend='compiled', or another process."
            )


def table_of(type_indices: Array) -> Table:
    """A table of newly created aircraft, copied from `one_of_each_type` since `cre` is slow."""
    rows = type_indices.tolist()
    table = [dict(attributes) for attributes in one_of_each_type()]
    for attributes in table:
        for name in attributes["_ArrVars"]:
            attributes[name] = attributes[name][type_indices]
        for name in attributes["_LstVars"]:
            attributes[name] = list(map(attributes[name].__getitem__, rows))
    table[0]["ntraf"] = len(rows)
    return table
