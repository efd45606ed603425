"""Shared-policy PPO and MAPPO for atc-marl, on Tianshou."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atc_marl_baselines.training import train

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that loading a policy does not wait for Tianshou."""
    if name != "train":
        raise AttributeError(f"module 'atc_marl_baselines' has no attribute {name!r}")
    from atc_marl.errors import import_extra

    return import_extra("atc_marl_baselines.training", "baselines").train
