"""Episodes as plain data: their model, their generators and their files."""

from atc_marl.scenarios.jsonl import read_jsonl, write_scenarios
from atc_marl.scenarios.model import Aircraft, Airspace, Area, Scenario

__all__ = ["Aircraft", "Airspace", "Area", "Scenario", "read_jsonl", "write_scenarios"]
