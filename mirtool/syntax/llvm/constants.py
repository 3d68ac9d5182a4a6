"""The rules of `grammars/llvm.lark` for constants. Each leaves a function that decodes the constant later."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mirtool.ir.module import Module
from mirtool.ir.operands import Aggregate, Constant, Expression, Global, InlineAssembly, Symbol
from mirtool.ir.shape import ConstantDecoder, OperandShape, Words
from mirtool.ir.source import unquote
from mirtool.ir.types import OPAQUE, Type, integer
from mirtool.syntax.lexer import Token
from mirtool.syntax.literals import literal
from mirtool.syntax.llvm.types import TypeRules, pointee

LONG = 4000
_LONG_LINE = rf"\n[^\n]{{{LONG}}}.*"
_BRACKET = r'"[^"]*+"|;.*|[][<>]'
# What else stands in such brackets: a type, a packed struct, operand bundles, a phi's input, or blocks.
_NOT_ELEMENTS = r'.\s*(?:\d++\s*x\b|vscale\b|[{"]|.*(?:\blabel %|,\s*%(?:"[^"]*+"|[^\s,]+)\s*\]$))'


class Compound(NamedTuple):
    start: int
    end: int
    decode: ConstantDecoder


def long_aggregates(text: str) -> Iterator[tuple[int, int]]:
    """Where the outermost vectors and arrays of thousands of elements lie."""
    for line in re.compile(_LONG_LINE).finditer(text):
        opened, found = [], list[tuple[int, int]]()
        for bracket in re.compile(_BRACKET).finditer(text, *line.span()):
            if bracket[0] in "[<":
                opened.append(bracket.start())
            elif bracket[0] in "]>" and opened:
                start, end = opened.pop(), bracket.end()
                if end - start > LONG and not re.compile(_NOT_ELEMENTS).match(text, start, end):
                    while found and found[-1][0] > start:
                        found.pop()
                    found.append((start, end))
        yield from found


class ConstantRules(TypeRules):
    def mask(self, text: str) -> tuple[str, Words]:
        """A long aggregate is one word, with a global's stand-in. Lark would take seconds to parse it."""
        if len(text) <= LONG:
            return super().mask(text)
        pieces, words, done = list[str](), list[str](), 0
        for start, end in long_aggregates(text):
            masked, own = super().mask(text[done:start])
            pieces += masked, "@0"
            words += (*own, text[start:end])
            done = end
        masked, own = super().mask(text[done:])
        return ("".join([*pieces, masked]), (*words, *own)) if pieces else (masked, own)

    def constant(self, part: Token | Compound, type: Type = OPAQUE) -> OperandShape:
        if isinstance(part, Compound):
            return OperandShape(
                "constant", self.template(part.start, part.end), type=type, decode=part.decode
            )
        template = self.template(part.start_pos, part.end_pos)
        if part.type == "GLOBAL":
            slot = self.slot(part)

            def decode_global(type: Type, words: Words, module: Module) -> Constant:
                word = words[slot]
                return (
                    Global(unquote(word[1:])) if word[0] == "@" else self._long_aggregate(word, type, module)
                )

            return OperandShape("constant", template, slot, type, decode=decode_global)
        return OperandShape(
            "constant",
            template,
            type=type,
            decode=lambda type, words, _: literal(template.format(*words), type),
        )

    def _long_aggregate(self, word: str, type: Type, module: Module) -> Constant:
        text = f"ret {{}} {{ {word[1:-1]} }}"
        ((shape, words, _, _),) = self.statements(
            module.source, module.source.code.find(word), text, whole=True
        )
        return _decoded(shape.operands[0]._replace(type=type), words, module)

    def aggregate(self, parts: list[Any]) -> Compound:
        inside = [part for part in parts[1:-1] if not _is_comma(part)]
        elements = [self.constant(part, type) for type, part in zip(inside[::2], inside[1::2], strict=True)]

        def decode(type: Type, words: Words, module: Module) -> Constant:
            return Aggregate(tuple(_decoded(element, words, module) for element in elements), type)

        return Compound(parts[0].start_pos, parts[-1].end_pos, decode)

    def expression(self, parts: list[Any]) -> Compound:
        opcode = re.split(r"\W", parts[0])[0]
        operands: list[OperandShape] = []
        bare: list[Type] = []  # What a getelementptr steps over, or what a cast gives.
        for part in parts[1:-1]:
            if isinstance(part, Type):
                bare.append(part)
            elif isinstance(part, Compound) or part.type in ("NUMBER", "LITERAL", "GLOBAL", "BLOCK_ADDRESS"):
                operands.append(self.constant(part, bare.pop() if bare else integer(32)))
        stepped = bare[0] if bare else pointee(operands[0].type) if operands else OPAQUE

        def decode(type: Type, words: Words, module: Module) -> Constant:
            given = tuple((_decoded(o, words, module), module.resolve(o.type, words)) for o in operands)
            if opcode == "splat":
                return Aggregate(tuple(constant for constant, _ in given[:1]), type)
            return Expression(opcode, given, type, module.resolve(stepped, words))

        return Compound(parts[0].start_pos, parts[-1].end_pos, decode)

    def assembly(self, parts: Sequence[Token]) -> OperandShape:
        text, constraints = (self.slot(part) for part in parts if part.type == "STRING")
        flags = frozenset(str(part) for part in parts[1:] if part.isalpha())

        def decode(_type: Type, words: Words, _module: Module) -> Constant:
            listed = filter(None, unquote(words[constraints]).split(","))
            return InlineAssembly(unquote(words[text]), tuple(listed), flags)

        return OperandShape("constant", self.template(parts[0].start_pos, parts[-1].end_pos), decode=decode)

    def metadata_argument(self, parts: list[Any]) -> OperandShape:
        # A value wrapped in metadata is described, not read.
        is_node = bool(parts) and isinstance(parts[0], Token)
        template = self.template(parts[0].start_pos, parts[0].end_pos) if is_node else "metadata"
        return OperandShape(
            "constant", template, decode=lambda _, words, __: Symbol("metadata", template.format(*words))
        )


def _is_comma(part: object) -> bool:
    return isinstance(part, Token) and part.type == "_COMMA"


def _decoded(operand: OperandShape, words: Words, module: Module) -> Constant:
    assert operand.decode
    return operand.decode(module.resolve(operand.type, words), words, module)
