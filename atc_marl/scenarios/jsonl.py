"""Scenarios as JSON Lines, optionally gzipped."""

from collections.abc import Iterable, Iterator
from typing import Any

import pydantic
import pydantic_core

from atc_marl.errors import InputError, describe
from atc_marl.files import AnyPath, read_lines, write_lines
from atc_marl.scenarios.model import Scenario


def _scenarios(path: AnyPath) -> Iterator[Scenario]:
    for number, line in read_lines(path):
        try:
            fields: Any = pydantic_core.from_json(line)
            is_flight_log = isinstance(fields, dict) and {"scenario", "flights"} <= fields.keys()
            yield Scenario.model_validate(fields["scenario"] if is_flight_log else fields)
        except pydantic.ValidationError as error:
            raise InputError(f"{path}, line {number}: {describe(error)}") from None
        except ValueError as error:
            reason = str(error).replace("line 1 column", "column")
            raise InputError(
                f"{path}, line {number}: not one whole JSON object ({reason})"
            ) from None


def read_jsonl(path: AnyPath) -> list[Scenario]:
    """The scenarios of a scenario file or of a flight log."""
    scenarios = list(_scenarios(path))
    if not scenarios:
        raise InputError(f"{path} holds no scenario.")
    return scenarios


def as_json_fields(scenario: Scenario) -> dict[str, Any]:
    fields = scenario.model_dump(mode="json", exclude_defaults=True)
    # Readers of the competition's format expect these keys whatever their values.
    areas = [
        {"kind": area.kind} | written
        for area, written in zip(scenario.areas, fields.get("areas", ()), strict=True)
    ]
    return (
        {"format_version": scenario.format_version, "name": scenario.name}
        | fields
        | {"areas": areas}
    )


def write_scenarios(path: AnyPath, scenarios: Iterable[Scenario]) -> None:
    write_lines(path, (pydantic_core.to_json(as_json_fields(s)).decode() for s in scenarios))
