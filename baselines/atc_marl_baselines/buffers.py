"""What the collector's rows are kept in, behind the interface of Tianshou's replay buffer."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from tianshou.data import Batch, ReplayBuffer
from torch import Tensor

from atc_marl.compute import Array


class _CheckedBuffer(ReplayBuffer):  # type: ignore[misc]
    def hasnull(self) -> bool:
        """The environment refuses NaN in actions and terms, so there is none to search for."""
        return False


class Rollout(_CheckedBuffer):
    """Rows of active aircraft only, each aircraft's together and in order.

    The last row of an unfinished flight is marked truncated. A row's next observation is that of
    the following row, so only the truncated rows keep theirs, in `bootstrap_obs`.
    """

    def __init__(self, rows: Batch, bootstrap_obs: Tensor) -> None:
        super().__init__(len(rows))
        self._meta, self._size, self.bootstrap_obs = rows, len(rows), bootstrap_obs

    def sample(self, batch_size: int | None) -> tuple[Batch, Array]:
        """All rows, without the copy that the stock buffer makes."""
        return self._meta, np.arange(self._size)


class Replay(_CheckedBuffer):
    """The latest rollouts, end to end in a ring.

    Every run of one aircraft's rows ends in a row that is `done`, and `next` stops there, so a
    return never reaches into another aircraft or episode.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self._head, self._size = 0, 0

    def extend(self, rollout: Rollout) -> None:
        rows, _ = rollout.sample(0)
        obs_next = rows.obs.roll(-1, 0)
        obs_next[rows.truncated] = rollout.bootstrap_obs
        obs_next[rows.terminated] = rows.obs[rows.terminated]  # never used, but its own
        new = {"obs_next": obs_next, "rew": rows.rew.astype(float)}
        new |= {name: rows[name] for name in ("obs", "act", "terminated", "done")}
        if not self._size:
            self._meta = Batch({name: _blank(self.maxsize, like) for name, like in new.items()})
        count = min(len(rows), self.maxsize)
        places = (self._head + np.arange(count)) % self.maxsize
        for name, values in new.items():
            self._meta[name][places] = values[-count:]
        self._head, self._size = places[-1] + 1, min(self._size + count, self.maxsize)

    def next(self, index: Array) -> Array:
        return np.asarray((index + ~self._meta.done[index]) % self.maxsize)

    def unfinished_index(self) -> Array:
        return np.zeros(0, int)

    def sample(self, batch_size: int) -> tuple[Batch, Array]:
        indices = np.random.randint(self._size, size=batch_size)  # noqa: NPY002 - seeded by the run
        return Batch(
            obs=_rows(self._meta.obs, indices), act=_rows(self._meta.act, indices)
        ), indices

    def __getitem__(self, indices: Array) -> Any:
        """The one field that Tianshou's targets read."""
        return SimpleNamespace(obs_next=_rows(self._meta.obs_next, indices))


def _blank(count: int, like: Any) -> Any:
    shape = (count, *like.shape[1:])
    return like.new_empty(shape) if isinstance(like, Tensor) else np.zeros(shape, like.dtype)


def _rows(table: Tensor, indices: Array) -> Tensor:
    return table.index_select(0, torch.from_numpy(indices).to(table.device))
