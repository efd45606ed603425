"""A run's learning curve, for TensorBoard and as CSV."""

import csv
import math
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from atc_marl.files import write_csv
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl_baselines.run_folder import CURVE

_COLUMNS = ("steps", "seconds", "return", "entropy", "value_loss", *SCORE_NAMES)


class Logs:
    def __init__(self, folder: Path, steps: int) -> None:
        """What was logged after `steps` belongs to work that a kill lost, and is dropped."""
        self._path = folder / CURVE
        self._board = SummaryWriter(str(folder), purge_step=steps + 1 if steps else None)
        self._rows: list[list[float]] = []
        if self._path.exists():
            _, *rows = csv.reader(self._path.read_text(encoding="utf-8").splitlines())
            self._rows = [list(map(float, row)) for row in rows if float(row[0]) <= steps]

    def add(self, steps: int, seconds: float, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            group = "scores" if name in SCORE_NAMES else "train"
            if not math.isnan(value):  # not every algorithm has every figure
                self._board.add_scalar(f"{group}/{name}", value, steps)
        if "return" in figures:
            self._rows.append([steps, round(seconds, 2), *(figures[name] for name in _COLUMNS[2:])])

    def flush(self) -> None:
        self._board.flush()
        write_csv(self._path, [_COLUMNS, *self._rows])

    def close(self) -> None:
        self._board.close()
