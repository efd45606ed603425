"""A task says what to play: the scenarios, the rules, and what agents see, do and earn."""

from dataclasses import dataclass

from atc_marl.actions import ActionScheme
from atc_marl.scenarios.sources import ScenarioSource
from atc_marl.terms import Term
from atc_marl.traffic.rules import Rules


@dataclass(frozen=True)
class Task:
    name: str
    preset: str | None
    source: ScenarioSource
    rules: Rules
    action: str | ActionScheme
    observations: tuple[Term, ...]
    stack: int
    rewards: tuple[tuple[Term, float], ...]
    state: tuple[Term, ...]
