"""Episodes as plain data: their model, their generators and their files."""

from atc_marl.scenarios.jsonl import read_jsonl, write_scenarios
from atc_marl.scenarios.model import Aircraft, Area, Scenario

__all__ = ["Aircraft", "Area", "Scenario", "read_jsonl", "write_scenarios"]
