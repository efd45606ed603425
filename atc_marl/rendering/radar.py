"""The radar picture, drawn with matplotlib."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from atc_marl.compute import Array
from atc_marl.rendering.scene import Scene, rings_of, scale_bar
from atc_marl.units import M_PER_FT

ALARM = "#d7191c"
_INK = "#333333"
_MOST_LABELS = 40
_DART = np.array([(0, 1), (0.65, -0.8), (0, -0.4), (-0.65, -0.8), (0, 1)])


def _circles(axes: Any, centres: Array, radius_nm: float, **style: Any) -> Artist:
    size = 2 * radius_nm
    circles = EllipseCollection(
        size, size, 0, units="xy", offsets=centres, offset_transform=axes.transData, **style
    )
    axes.add_collection(circles, autolim=False)
    return circles


class Radar:
    """The airspace is drawn once; `draw_traffic` adds the artists of one moment."""

    def __init__(self, axes: Any, scene: Scene, beside: Iterable[Scene] = ()) -> None:
        """The view also covers the scenes `beside` it, so that panels share a scale."""
        self.axes, chart = axes, scene.chart
        self._colours = chart.colours
        points = np.concatenate([chart.points, *(t for s in (scene, *beside) for t in s.tracks)])
        low, high = points.min(axis=0), points.max(axis=0)
        self._middle = (low + high) / 2
        rules = scene.rules
        self._reach_nm = 0.54 * max(high - low) + max(rules.separation_nm, rules.goal_radius_nm)
        (west, south), (east, north) = self._middle - self._reach_nm, self._middle + self._reach_nm
        axes.set(xlim=(west, east), ylim=(south, north), aspect="equal")
        axes.set_axis_off()
        for number, region in chart.regions.items():
            outline = Path.make_compound_path(
                *(Path(ring, closed=True) for ring in rings_of(region))
            )
            face, edge = ("#c9ced6b0", "#8a919c") if number else ("#f6f8fb", _INK)
            if (heights := chart.heights(number)) and len(chart.regions) <= _MOST_LABELS:
                middle = region.point_on_surface().coords[0]
                self._text(middle, heights, (0, 0), ha="center", va="center", fontsize=5.5)
            face = "#dfe3e890" if heights else face
            axes.add_patch(PathPatch(outline, facecolor=face, edgecolor=edge, linewidth=0.8))
        axes.add_collection(
            LineCollection(chart.routes, colors="#8a919c", linewidths=0.6, linestyles=":")
        )
        if chart.wind:
            self._text(
                self._middle + 0.97 * self._reach_nm, chart.wind, (0, 0), ha="right", va="top"
            )
        # Many aircraft may share a goal, whose disc would then be opaque.
        distinct = np.unique(chart.goals, axis=0, return_index=True)[1]
        style = {"facecolors": np.take(self._colours, distinct), "alpha": 0.22, "linewidths": 0}
        _circles(axes, chart.goals[distinct], rules.goal_radius_nm, **style)
        axes.scatter(*chart.goals.T, s=22, c=self._colours, marker="+", linewidths=0.9)
        axes.scatter(*chart.starts.T, s=7, c=self._colours, linewidths=0)
        length_nm, length = scale_bar(0.45 * self._reach_nm)
        x, y = self._middle - 0.95 * self._reach_nm
        axes.plot([x, x + length_nm], [y, y], color=_INK, linewidth=1.2, marker="|", markersize=5)
        self._text((x + length_nm / 2, y), length, (0, 3), ha="center")

    def _text(self, at: Any, text: str, offset: tuple[int, int], **style: Any) -> Any:
        style = {"color": _INK, "fontsize": 8, "va": "bottom"} | style
        # Without parse_math, a callsign with dollar signs would be read as a formula.
        return self.axes.annotate(
            text, at, offset, textcoords="offset points", parse_math=False, **style
        )

    def shows(self, scene: Scene) -> bool:
        """Whether every aircraft's latest position is in view."""
        latest = np.array([track[-1] for track in scene.tracks])
        return bool(np.abs(latest - self._middle).max() < self._reach_nm)

    def draw_traffic(self, scene: Scene, second: int, title: str = "") -> list[Artist]:
        axes, flights = self.axes, scene.recording.flights
        trails = [scene.stretch(i, 0, second) for i in range(len(flights))]
        so_far = [violation for violation in scene.violations if violation.first_s <= second]
        marked = [
            scene.stretch(i, v.first_s, min(v.last_s, second)) for v in so_far for i in v.aircraft
        ]
        alarmed = {i for v in so_far if second <= v.last_s for i in v.aircraft}
        flying = [i for i, flight in enumerate(flights) if flight.entry_s <= second <= flight.end_s]
        here = np.reshape([trails[i][-1] for i in flying], (-1, 2))
        colours = [ALARM if i in alarmed else self._colours[i] for i in flying]
        dart_pt2 = 130 if len(flights) <= _MOST_LABELS else 35
        darts = axes.scatter(*here.T, s=dart_pt2, c=colours, linewidths=0, zorder=5)
        darts.set_paths([Path(_turned(_DART / 2, _course_rad(scene, i, second))) for i in flying])
        onsets = np.reshape([stretch[0] for stretch in marked], (-1, 2))
        minutes, seconds = divmod(second, 60)
        corner = self._middle + self._reach_nm * np.array([-0.97, 0.97])
        artists = [
            axes.add_collection(LineCollection(trails, colors=self._colours, linewidths=1.1)),
            axes.add_collection(LineCollection(marked, colors=ALARM, linewidths=2.6, alpha=0.75)),
            axes.scatter(*onsets.T, s=30, c=ALARM, marker="x", linewidths=1.2, zorder=4),
            # Two rings of half the minimum touch exactly when separation is lost.
            _circles(
                axes,
                here,
                scene.rules.separation_nm / 2,
                facecolors="none",
                edgecolors=colours,
                linewidths=0.7,
            ),
            darts,
            self._text(
                corner, f"{title}  {minutes}:{seconds:02d}".strip(), (0, 0), va="top", fontsize=9
            ),
        ]
        return artists + self._labels(scene, second, flying)

    def _labels(self, scene: Scene, second: int, flying: list[int]) -> list[Artist]:
        """Callsigns, and the altitudes of those in flight unless all keep to one."""
        flights, labels = scene.recording.flights, []
        has_levels = np.ptp(np.concatenate([flight.track[:, 2] for flight in flights])) > 1
        # Flights that follow each other would pile their labels up at the same goal.
        is_stream = any(flight.entry_s for flight in flights)
        shown = flying if is_stream else range(len(flights))
        for i in shown if len(shown) <= _MOST_LABELS else ():
            text = " ".join(scene.chart.scenario.aircraft[i].callsign.split())
            now = min(second, flights[i].end_s) - flights[i].entry_s
            if has_levels and i in flying:
                text += f"\n{flights[i].track[now, 2] / M_PER_FT:,.0f} ft"
            style = {"color": self._colours[i], "zorder": 6, "fontsize": 6 if has_levels else 8}
            labels.append(self._text(scene.tracks[i][now], text, (6, 5), **style))
        return labels


def _course_rad(scene: Scene, i: int, second: int) -> float:
    if (second := second - scene.recording.flights[i].entry_s) == 0:
        return math.radians(scene.chart.scenario.aircraft[i].heading_deg)
    return math.atan2(*(scene.tracks[i][second] - scene.tracks[i][second - 1]))


def _turned(shape: Array, clockwise_rad: float) -> Array:
    sine, cosine = math.sin(clockwise_rad), math.cos(clockwise_rad)
    return np.asarray(shape @ [(cosine, -sine), (sine, cosine)])
