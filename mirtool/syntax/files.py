"""Open a file, and pick its functions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import copy
from typing import BinaryIO

from mirtool.ir.model import Function
from mirtool.ir.module import Definition
from mirtool.ir.source import MAX_FILE_BYTES, InputError, Source
from mirtool.syntax import documents


class File:
    """LLVM IR, MIR or a log of either. A function's body is read only when the function is asked for."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.modules = documents.modules(source)

    def select(self, *, after: str | None = None, before: str | None = None) -> File:
        """The same log with only its dumps after, or before, the named pass."""
        selected = copy(self)
        for when, name in (("after", after), ("before", before)):
            if name is not None:
                from mirtool.syntax.logs import dumps_of_pass

                if not any(module.title for module in self.modules):
                    self.definitions()  # If it is no code at all, that is the thing to say.
                selected.modules = dumps_of_pass(selected.modules, when, name)
        return selected

    def each_module(self) -> Iterator[File]:
        for module in self.modules:
            part = copy(self)
            part.modules = [module]
            yield part

    @property
    def has_functions(self) -> bool:
        return any(module.definitions() for module in self.modules)

    def definitions(self, name: str | None = None) -> list[Definition]:
        """The functions, not yet read. There is at least one."""
        found = [definition for module in self.modules for definition in module.definitions()]
        if not found:
            raise documents.nothing_to_read(self.source)
        if name is None:
            return found
        named = [definition for definition in found if definition.name == name.removeprefix("@")]
        if not named:
            from mirtool.ir.names import has_name

            named = [definition for definition in found if has_name(definition.name, name)]
        if not named:
            raise self.source.unknown_name("function", name, (definition.name for definition in found))
        return named

    def functions(self, name: str | None = None) -> Iterator[Function]:
        return (definition.parse() for definition in self.definitions(name))

    def function(self, name: str | None = None) -> Function:
        """The one function of that name, or the file's only function."""
        return only_one(self.definitions(name)).parse()


def only_one(definitions: list[Definition]) -> Definition:
    first, *others = definitions
    if not others:
        return first
    names = list(dict.fromkeys(definition.name for definition in definitions))
    if len(names) == 1:
        raise InputError(
            f"there are several dumps of {first.name}", first.module.source, hint="pick one with --after"
        )
    hint = f"pick one with --function: {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
    raise InputError("several functions could be meant", first.module.source, hint=hint)


def parse(text: str | bytes, name: str = "<input>") -> File:
    """`name` stands for the file in messages."""
    return File(
        documents.source_from_text(text, name)
        if isinstance(text, str)
        else documents.source_from_bytes(text, name)
    )


def read(path: str | os.PathLike[str]) -> File:
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise documents.too_large(name)
            return read_stream(file, name)
    except OSError as error:
        problem = (
            "this is a folder, not a file" if os.path.isdir(name) else f"cannot read it: {error.strerror}"
        )
        raise InputError(problem, Source("", name)) from error


def read_stream(stream: BinaryIO, name: str) -> File:
    try:
        return File(documents.source_from_stream(stream, name))
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", Source("", name)) from error
