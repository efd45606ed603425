"""Reward terms: functions of `Traffic` that return [worlds, aircraft]."""

from atc_marl.rewards.catalogue import PENALTIES, REWARDS

__all__ = ["PENALTIES", "REWARDS"]
