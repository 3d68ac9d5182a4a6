"""A module's named types and global variables. Each is parsed when it is first asked for."""

import re
from functools import cached_property

from mirtool.ir.module import GlobalVariable, Module
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import MAX_NESTING, unquote
from mirtool.ir.types import OPAQUE, Type
from mirtool.syntax.llvm.shapes import llvm_shapes
from mirtool.syntax.llvm.types import address_space_in

_NAME = r'(?:"[^"\n]*+"|[^\s="]++)'
_DEFINITION = re.compile(rf"\n[ \t]*+(?:(@{_NAME})\s*=|(%{_NAME})\s*=\s*type\b(?!\s*opaque))")
_NEXT_ENTITY = re.compile(
    rf"\n[ \t]*+(?:[@%$!^]{_NAME}\s*=|"
    r"(?:declare|define|attributes|target \w+(?= =)|module|uselistorder)\b|[-.]{3})"
)


class Symbols:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._types: dict[str, Type] = {}
        self._variables: dict[str, GlobalVariable] = {}
        self._depth = 0

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        """By sigil and name: where the definition starts, and where the text after its `=` does."""
        module, places = self._module, {}
        text = "\n" + module.source.code[module.start : module.end]
        for found in _DEFINITION.finditer(text):
            name, shift = found[1] or found[2], module.start - 1
            places[name[0] + unquote(name[1:])] = (
                found.start(found.lastindex or 0) + shift,
                found.end() + shift,
            )
        return places

    def _text_from(self, start: int) -> str:
        code, end = self._module.source.code, self._module.end
        following = _NEXT_ENTITY.search(code, start, end)
        return code[start : following.start() if following else end]

    def _parse(self, start: int, text: str) -> tuple[Shape, Words]:
        (shape, words, _, _), *_ = llvm_shapes().statements(self._module.source, start, text, whole=True)
        return shape, words

    def parse_type(self, start: int, text: str) -> Type:
        shape, words = self._parse(start, f"type {text}")
        return self._module.resolve(shape.type, words)

    def named_type(self, spelling: str) -> Type:
        name = "%" + unquote(spelling[1:])
        if name not in self._types and name in self._places and self._depth < MAX_NESTING // 4:
            self._types[name] = OPAQUE  # For a struct that holds itself.
            start = self._places[name][1]
            self._depth += 1
            try:
                self._types[name] = self.parse_type(start - len("type "), self._text_from(start))
            finally:
                self._depth -= 1
        return self._types.get(name, OPAQUE)

    def variables(self) -> list[str]:
        return [name[1:] for name in self._places if name[0] == "@"]

    def variable(self, name: str) -> GlobalVariable | None:
        if name not in self._variables and f"@{name}" in self._places:
            start = self._places[f"@{name}"][0]
            shape, words = self._parse(start, self._text_from(start))
            module, initializer = self._module, None
            for operand in shape.operands:
                if operand.decode:
                    initializer = operand.decode(module.resolve(operand.type, words), words, module)
            attachments = {kind: template.format(*words) for kind, template in shape.attachments}
            space = next((flag for flag in shape.flags if flag.startswith("addrspace")), "")
            self._variables[name] = GlobalVariable(
                name,
                module.resolve(shape.type, words),
                address_space_in(space),
                frozenset(shape.flags),
                initializer,
                int(attachments.pop("align", "0")[:18]),
                attachments,
            )
        return self._variables.get(name)
