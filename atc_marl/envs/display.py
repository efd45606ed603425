"""`render()` for an environment with one world."""

from typing import TYPE_CHECKING

from atc_marl.compute import Array
from atc_marl.engine import Engine, ResetNeededError, Step
from atc_marl.errors import unknown
from atc_marl.recording import Recorder

if TYPE_CHECKING:
    from atc_marl.rendering.screen import Screen

RENDER_MODES = ["human", "rgb_array"]
RENDER_FPS = 10


class Display:
    def __init__(self, mode: str) -> None:
        if mode not in RENDER_MODES:
            raise unknown("render_mode", mode, RENDER_MODES)
        self._is_window = mode == "human"
        self._recorder: Recorder | None = None
        self._screen: Screen | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_screen": None}

    def after_reset(self, engine: Engine) -> None:
        self._recorder = Recorder(engine)
        if self._is_window:
            self.render()

    def after_step(self, step: Step) -> None:
        assert self._recorder is not None
        self._recorder.add(step)
        if self._is_window:
            self.render()

    def render(self) -> Array | None:
        if self._recorder is None:
            raise ResetNeededError("Call reset() before render().")
        if self._screen is None:
            from atc_marl.rendering.screen import Screen  # matplotlib is slow to import

            self._screen = Screen(self._is_window, RENDER_FPS)
        return self._screen.show(self._recorder.recording(0))

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None
