"""The parts of `--format json` that all commands share. docs/json.md describes the schema."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.ir.model import Function, Instruction
from mirtool.ir.module import SourceLocation
from mirtool.render.spelling import excerpt

SCHEMA_VERSION = 1
END = "\n]}\n"
Json = dict[str, Any]


def document(command: str, functions: Iterable[Json]) -> Iterator[str]:
    """One JSON object, in pieces, so that each function's part goes out as soon as it is ready."""
    yield f'{{"schema": {SCHEMA_VERSION}, "command": {json.dumps(command)}, "functions": ['
    for position, function in enumerate(functions):
        yield f"{',' * bool(position)}\n{json.dumps(function)}"
    yield END


def function_fields(function: Function) -> Json:
    return {
        "file": function.source.name,
        "dump": function.definition.module.title or None,
        "name": function.name,
        "line": function.definition.line,
        "dialect": "mir" if function.is_machine else "llvm",
    }


def instruction_fields(instruction: Instruction) -> Json:
    return {"line": instruction.line, "block": instruction.block.name, "text": excerpt(instruction)}


def cycle_reference(cycle: Cycle) -> Json:
    return {"header": cycle.header.name, "depth": cycle.depth, "line": cycle.header.line}


def location_fields(place: SourceLocation) -> Json:
    return {"file": place.file, "line": place.line, "function": place.function, "column": place.column}


def located_fields(instruction: Instruction) -> Json:
    places = instruction.function.definition.module.locations(instruction)
    return instruction_fields(instruction) | {"locations": [*map(location_fields, places)]}
