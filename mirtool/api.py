"""mirtool for Python programs. The commands use these same functions.

Any fault in the input raises `InputError`. See docs/python-api.md.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mirtool.analysis.cycles import Cycle, Cycles
from mirtool.analysis.uniformity import Uniformity, analyze_uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.module import Definition, Module
from mirtool.ir.source import MAX_FILE_BYTES, InputError, Source
from mirtool.syntax import documents
from mirtool.targets.base import TargetOptions
from mirtool.targets.select import target_for

if TYPE_CHECKING:
    from mirtool.syntax.edits import Edits

__all__ = [
    "Block",
    "Cycle",
    "Cycles",
    "File",
    "Function",
    "InputError",
    "Instruction",
    "TargetOptions",
    "Uniformity",
    "Value",
    "cycles",
    "parse",
    "read",
    "uniformity",
]

FROM_FILE = TargetOptions()


class File:
    """LLVM IR, MIR or a log of either. A function's body is read only when the function is asked for."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.modules = documents.modules(source)

    def dumps(self, after: str | None = None) -> list[Module]:
        """All modules, or those that a log prints after the named pass."""
        return self.modules if after is None else documents.dumps_after(self.modules, after)

    def definitions(self, name: str | None = None, *, after: str | None = None) -> list[Definition]:
        """The functions, not yet read. There is at least one."""
        found = [definition for module in self.dumps(after) for definition in module.definitions()]
        if not found:
            raise documents.nothing_to_read(self.source)
        if name is None:
            return found
        named = [definition for definition in found if definition.name == name.removeprefix("@")]
        if not named:
            raise self.source.unknown_name("function", name, (definition.name for definition in found))
        return named

    def functions(self, name: str | None = None, *, after: str | None = None) -> Iterator[Function]:
        return (definition.parse() for definition in self.definitions(name, after=after))

    def function(self, name: str | None = None, *, after: str | None = None) -> Function:
        """The one function of that name, or the file's only function."""
        first, *others = self.definitions(name, after=after)
        if others:
            names = list(dict.fromkeys(definition.name for definition in (first, *others)))
            if len(names) == 1:
                raise InputError(
                    f"there are {len(others) + 1} dumps of {first.name}",
                    self.source,
                    hint="pick one with --after",
                )
            hint = f"pick one with --function: {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
            raise InputError(f"the file has {len(names)} functions", self.source, hint=hint)
        return first.parse()


def parse(text: str | bytes, name: str = "<input>") -> File:
    """`name` stands for the file in messages."""
    return File(Source(text, name) if isinstance(text, str) else documents.source_from_bytes(text, name))


def read(path: str | os.PathLike[str]) -> File:
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise documents.too_large(name)
            return File(documents.source_from_stream(file, name))
    except OSError as error:
        problem = (
            "this is a folder, not a file" if os.path.isdir(name) else f"cannot read it: {error.strerror}"
        )
        raise InputError(problem, Source("", name)) from error


def cycles(function: Function) -> Cycles:
    return Cycles(function)


def uniformity(function: Function, target: TargetOptions = FROM_FILE) -> Uniformity:
    return analyze_uniformity(function, target_for(function, target))


def lower(file: File, target: TargetOptions = FROM_FILE, *, function: str | None = None) -> str:
    """The whole file with divergence lowered in each function, or in the named one."""
    from mirtool.syntax.edits import Edits

    edits = Edits(file.source)
    for each in file.functions(function):
        lower_into(edits, each, target)
    return edits.apply()


def lower_into(edits: Edits, function: Function, target: TargetOptions) -> Function:
    from mirtool.transforms.lowering import HOW_TO_MAKE_MIR, lower_divergence

    _require_machine(function, HOW_TO_MAKE_MIR)
    lower_divergence(uniformity(function, target), edits)
    return function


def _require_machine(function: Function, hint: str) -> None:
    if not function.is_machine:
        raise InputError("this is LLVM IR, and the command works on Machine IR", function.source, hint=hint)
