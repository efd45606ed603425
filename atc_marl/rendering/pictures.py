"""Still and moving pictures of whole episodes."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from atc_marl.rendering.radar import Radar
from atc_marl.rendering.scene import Scene
from atc_marl.rendering.screen import Frames

_PANEL_IN = 5.5
_GIF_FRAMES = 120
_FRAME_MS, _LAST_FRAME_MS = 70, 1500


def write_still(path: Path, scenes: Mapping[str, Scene], second: int | None) -> None:
    """A panel for each scene, at `second` or at its end."""
    figure = Figure((_PANEL_IN * len(scenes), _PANEL_IN), dpi=170, facecolor="white")
    for place, (title, scene) in enumerate(scenes.items()):
        axes = figure.add_axes((place / len(scenes), 0, 1 / len(scenes), 1))
        shown_s = scene.duration_s if second is None else min(second, scene.duration_s)
        Radar(axes, scene, scenes.values()).draw_traffic(scene, shown_s, title)
    figure.savefig(path)


def write_gif(path: Path, scenes: Mapping[str, Scene], second: int | None) -> None:
    """The scenes side by side, up to `second` or to their end."""
    panels = [(Frames(scene, scenes.values()), scene, title) for title, scene in scenes.items()]
    end_s = max(scene.duration_s for scene in scenes.values())
    end_s = end_s if second is None else min(second, end_s)
    images = [
        Image.fromarray(np.hstack([f.at(s, min(shown_s, s.duration_s), t) for f, s, t in panels]))
        for shown_s in np.unique(np.linspace(0, end_s, _GIF_FRAMES, dtype=int)).tolist()
    ]
    # One palette for all frames is faster, and stops colours from flickering.
    palette = images[-1].quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
