"""Read the source files that debug info names, and quote them."""

import hashlib
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mirtool.analysis.kernels.places import own_location
from mirtool.ir.model import Function, Instruction
from mirtool.ir.module import SourceLocation
from mirtool.ir.source import Source, decode, encode
from mirtool.render.plain import printable, shorten
from mirtool.render.spelling import excerpt

_MAX_BYTES = 1 << 24
LONGEST_LINE = 160


class SourceFile(NamedTuple):
    lines: list[str]  # Empty if it cannot be read.
    has_changed: bool = False  # Since it was compiled.

    def line(self, number: int) -> str | None:
        return self.lines[number - 1] if number <= len(self.lines) else None


@lru_cache(maxsize=64)
def _read(path: str, checksum: str, _modified: int) -> SourceFile:
    data = Path(path).read_bytes()
    has_changed = len(checksum) == 32 and hashlib.md5(data, usedforsecurity=False).hexdigest() != checksum
    return SourceFile(Source(decode(data), path).lines, has_changed)


def source_file(place: SourceLocation, ir: Source) -> SourceFile:
    """Where it was compiled, or else beside the IR."""
    beside = os.path.dirname(ir.name)
    for folder, name in (
        (place.folder, place.file),
        (beside, place.file),
        (beside, os.path.basename(place.file)),
    ):
        with suppress(OSError, ValueError):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (status := os.stat(path)).st_size <= _MAX_BYTES:
                return _read(path, place.checksum, status.st_mtime_ns)
    return SourceFile([])


def parameter_names(function: Function) -> dict[str, str]:
    """From the source, since optimised CUDA and Triton have only line tables. Empty unless the counts
    agree."""
    place, parameters = function.definition.location, [*function.definition.signature.parameters]
    lines = source_file(place, function.source).lines if place else []
    text = "\n".join(lines[place.line - 1 : place.line + 60]) if place else ""
    found = place and re.search(rf"{re.escape(place.function.partition('<')[0])}\s*\(([^()]*)\)", text)
    declared = re.sub(r"<.*?>|\[.*?\]|(?://|#).*|/\*.*?\*/", "", found[1]).split(",") if found else []
    names = [
        name[1]
        for each in declared
        if "constexpr" not in each and (name := re.search(r"(\w+)\s*(?:[:=]|$)", each))
    ]
    while len(parameters) > len(names) and "readnone" in parameters[-1].attributes:
        parameters.pop()  # Triton adds its own.
    return (
        {value.name: name for value, name in zip(function.arguments, names, strict=False)}
        if len(names) == len(parameters)
        else {}
    )


def place_text(instruction: Instruction) -> str:
    """In the source if debug info tells, and else in the IR."""
    place = own_location(instruction)
    if place is None:
        return f"{instruction.function.source.name}:{instruction.line}"
    return f"{place.file}:{place.line}" + f":{place.column}" * bool(place.column)


def line_of(instruction: Instruction) -> str | None:
    place = own_location(instruction)
    return source_file(place, instruction.function.source).line(place.line) if place else None


def ir_text(instruction: Instruction) -> str:
    text = excerpt(instruction) or instruction.function.source.lines[instruction.line - 1]
    return shorten(
        re.sub(r"(?:, align \d+)?(?:,? ![\w.]+ !\d+| #\d+)*(?: \{)?$", "", text.strip()), LONGEST_LINE
    )


def quotation(instruction: Instruction) -> list[str]:
    """Its line of the source with a caret, or else the instruction itself."""
    place, text = own_location(instruction), line_of(instruction)
    if text is None or place is None:
        return [
            f"    line {instruction.line} of the IR: {ir_text(instruction)}"
            if place
            else f"    {ir_text(instruction)}"
        ]
    before = decode(encode(text)[: max(place.column - 1, 0)])  # A column counts bytes.
    start = max(
        len(text) - len(text.lstrip()), len(before) - LONGEST_LINE // 2 if len(text) > LONGEST_LINE else 0
    )
    caret = re.sub(r"[^\t]", " ", printable(before[start:])) + "^"
    return [f"    {text[start : start + LONGEST_LINE].rstrip()}", *[f"    {caret}"] * bool(place.column)]
