"""Flight physics, and nothing else.

A back end is a function `fly(aircraft, track)`. It advances each flying aircraft of a
[worlds, aircraft] AIRCRAFT array from its `first_s` to its `last_s`, and writes its latitude,
longitude and altitude at each of those seconds into `track[world, aircraft, second]`. It keeps no
state, so environments cannot disturb each other and can be copied and pickled.
"""

from collections.abc import Callable

from atc_marl.backends import bluesky, compiled
from atc_marl.compute import Array

Backend = Callable[[Array, Array], None]
BACKENDS: dict[str, Backend] = {"bluesky": bluesky.fly, "compiled": compiled.fly}
