"""Training several seeds at once, as Ray tasks."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from atc_marl import cluster
from atc_marl.errors import InputError
from atc_marl.files import AnyPath
from atc_marl_baselines import policy_file, run_folder
from atc_marl_baselines.training import train


def _train_elsewhere(env: AnyPath | None, seed: int, settings: dict[str, Any]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        train(env, out=folder, seed=seed, progress=False, **settings)
        return run_folder.files_of(Path(folder))


def train_seeds(
    env: AnyPath | None = None,
    *,
    seeds: Sequence[int],
    out: AnyPath,
    ray: str = cluster.LOCAL,
    resume: bool = False,
    **settings: Any,
) -> list[Path]:
    """`train` for each seed, on one core each, into `out`/seed-N. Returns those folders.

    A folder appears when its run is complete. With `resume`, the missing ones are trained.
    """
    if "seed" in settings or not seeds or len(set(seeds)) < len(seeds):
        raise InputError("Give distinct `seeds`, and no `seed`.")
    folders = {seed: Path(out) / f"seed-{seed}" for seed in seeds}
    missing = [s for s in seeds if not (resume and (folders[s] / policy_file.FILE_NAME).exists())]
    for seed in missing:
        run_folder.require_unused(folders[seed])
    jobs = [(env, seed, settings) for seed in missing]
    for seed, files in zip(missing, cluster.results(ray, _train_elsewhere, jobs), strict=True):
        run_folder.write_files(folders[seed], files)
    return list(folders.values())
