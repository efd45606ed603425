"""The three ways in which a function is compiled."""

import functools
import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy.typing as npt
from numba.core import event
from numba.extending import register_jitable

Array: TypeAlias = npt.NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_COMPILED = re.compile(rb"^@(helper|shared|_intrinsic)", re.MULTILINE)


@functools.cache
def _source_digest(path: Path) -> str:
    """A hash of a module, and of the compiled code and the constants that it imports."""
    source = path.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for module in re.findall(r"^from atc_marl\.([\w.]+) import", source, re.MULTILINE):
        imported = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
        if module == "units" or (imported.exists() and _COMPILED.search(imported.read_bytes())):
            digest.update(_source_digest(imported).encode())
    return digest.hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # numba checks only the kernel's own file, so would keep stale code when a helper changes.
    function.__qualname__ += "_" + _source_digest(Path(inspect.getfile(function)))
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first use is slow: on a terminal, or wherever our log is shown."""

    _is_due = True

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if self._is_due and module.startswith("atc_marl."):
            self._is_due = False
            level = logging.WARNING if sys.stderr and sys.stderr.isatty() else logging.INFO
            message = (
                "atc-marl is compiling its kernels. This happens once, and takes up to a minute."
            )
            logging.getLogger("atc_marl").log(level, message)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and counts no references."""
    compile_ = numba.njit(
        _nrt=False,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compile_(function))


def shared(function: Function) -> Function:
    """Let kernels call, on scalars, a function that Python calls on arrays."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))
