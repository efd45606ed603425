"""Flight physics, and nothing else.

A back end is a function `fly(aircraft, seconds, track)`. It advances each flying aircraft of a
[worlds, aircraft] AIRCRAFT array by its world's number of seconds, and writes its latitude and
longitude at every second, from the start, into `track[world, aircraft, second]`. It keeps no
state, so environments cannot disturb each other and can be copied and pickled.
"""

from collections.abc import Callable

from atc_marl.backends import bluesky, compiled
from atc_marl.compute import Array

Backend = Callable[[Array, Array, Array], None]
BACKENDS: dict[str, Backend] = {"bluesky": bluesky.fly, "compiled": compiled.fly}
