"""Shared-policy learners for atc-marl, on Tianshou."""

from typing import TYPE_CHECKING, Any

from atc_marl.errors import import_extra

if TYPE_CHECKING:
    from atc_marl_baselines.exporting import export as export
    from atc_marl_baselines.seeds import train_seeds as train_seeds
    from atc_marl_baselines.sweeping import sweep as sweep
    from atc_marl_baselines.training import train as train

# Imported on first use, so that loading a policy does not wait for Tianshou.
_HOMES = {"train": "training", "train_seeds": "seeds", "sweep": "sweeping", "export": "exporting"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'atc_marl_baselines' has no attribute {name!r}")
    extra = name if name in ("sweep", "export") else "baselines"
    return getattr(import_extra(f"atc_marl_baselines.{_HOMES[name]}", extra), name)
