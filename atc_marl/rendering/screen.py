"""Successive radar frames, as arrays or in a window."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from atc_marl.compute import Array
from atc_marl.recording import Recording
from atc_marl.rendering.radar import Radar
from atc_marl.rendering.scene import Scene

_SIZE_IN = (6.4, 6.4)
_DPI = 100


class Frames:
    """Draws the airspace once, and for each frame only the traffic over it."""

    def __init__(self, scene: Scene, beside: Iterable[Scene] = ()) -> None:
        self._canvas = cast(Any, FigureCanvasAgg(Figure(_SIZE_IN, _DPI, facecolor="white")))
        self.radar = Radar(self._canvas.figure.add_axes((0, 0, 1, 1)), scene, beside)
        self._canvas.draw()
        self._airspace = self._canvas.copy_from_bbox(self._canvas.figure.bbox)

    def at(self, scene: Scene, second: int, title: str = "") -> Array:
        self._canvas.restore_region(self._airspace)
        for artist in sorted(self.radar.draw_traffic(scene, second, title), key=Artist.get_zorder):
            self.radar.axes.draw_artist(artist)
            artist.remove()
        return np.array(np.asarray(self._canvas.buffer_rgba())[..., :3])


class Screen:
    """The latest moment of an episode that is still being flown."""

    def __init__(self, is_window: bool, frames_per_s: int) -> None:
        self._is_window, self._pause_s = is_window, 1 / frames_per_s
        self._last: tuple[Scene, Frames] | None = None
        self._image: Any = None

    def show(self, recording: Recording) -> Array | None:
        if self._last and self._last[0].recording.scenario == recording.scenario:
            scene, frames = Scene(recording, self._last[0].chart), self._last[1]
            if scene.duration_s < self._last[0].duration_s or not frames.radar.shows(scene):
                frames = Frames(scene)
        else:
            frames = Frames(scene := Scene(recording))
        self._last = scene, frames
        frame = frames.at(scene, scene.duration_s)
        if not self._is_window:
            return frame
        self._present(frame)
        return None

    def _present(self, frame: Array) -> None:
        from matplotlib import pyplot  # picks a window system, so only for "human"

        if self._image is None:
            self._image = pyplot.figure(figsize=_SIZE_IN, dpi=_DPI).figimage(frame)
        self._image.set_data(frame)
        canvas = self._image.figure.canvas
        if canvas.required_interactive_framework:
            canvas.manager.show()
            canvas.draw_idle()
            canvas.start_event_loop(self._pause_s)

    def close(self) -> None:
        if self._image is not None:
            from matplotlib import pyplot

            pyplot.close(self._image.figure)
