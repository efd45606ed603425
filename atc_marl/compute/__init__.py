"""Compilation and threading of the numba kernels."""

from atc_marl.compute.jit import Array, Record, helper, kernel, shared
from atc_marl.compute.threads import over_worlds, set_threads

__all__ = ["Array", "Record", "helper", "kernel", "over_worlds", "set_threads", "shared"]
