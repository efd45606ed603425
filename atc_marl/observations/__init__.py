"""Observation terms: functions of `Traffic` that return [worlds, aircraft, ...]."""

from atc_marl.observations.catalogue import OBSERVATIONS, neighbours
from atc_marl.observations.scaling import scaled

__all__ = ["OBSERVATIONS", "neighbours", "scaled"]
