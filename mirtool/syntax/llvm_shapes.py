"""Turn the rules of `grammars/llvm.lark` into shapes."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from lark import Token
from lark.exceptions import UnexpectedToken

from mirtool.ir.shape import BOOLEAN, OTHER, VOID, Operand, Shape, Type
from mirtool.syntax.shapes import Malformed, ShapeReader

_TERMINATORS = {
    *("ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"),
    *("catchswitch", "catchret", "cleanupret"),
}
_CALLS = ("call", "invoke", "callbr")
_WITHOUT_RESULT = (_TERMINATORS - {"catchswitch", *_CALLS}) | {"store", "fence"}
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_FLAG_TOKENS = ("WORD", "WORD_WITH_ARGUMENTS", "LITERAL", "BINARY")

# A line break ends a statement unless the next line starts with something that only continues one.
_CONTINUES = (
    "to|unwind|catch|filter|cleanup|personality|align"
    r"|label|metadata|void|ptr|token|target|i\d+|half|b?float|double|fp128|x86_\w+|ppc_fp128"
)
_BREAK = (
    rf"\n(?=[ \t]*+(?:%0[ \t]*=|0:|#dbg_|(?!(?:{_CONTINUES})\b)[A-Za-z_]\w*+(?![ \t]*(?:inbounds )?[(,\])])))"
)


class Span(NamedTuple):
    start: int
    end: int


def _span(part: Token | Span) -> Span:
    return part if isinstance(part, Span) else Span(part.start_pos or 0, part.end_pos or 0)


class LlvmShapes(ShapeReader):
    def __init__(self) -> None:
        super().__init__("llvm")
        self._break = re.compile(_BREAK)

    def stand_ins(self) -> Mapping[str, str]:
        terminal = self.terminals
        return {
            terminal["LOCAL"]: "%0",
            terminal["GLOBAL"]: "@0",
            terminal["METADATA_ID"]: "!0",
            terminal["ATTRIBUTE_GROUP"]: "#0",
            terminal["STRING"]: '""',
            terminal["COMMENT"]: ";",
            r"x(?<= f0.)[0-9A-Fa-f]++\b": "x0",  # The digits of a float such as f0x3F800000.
            rf"\n[ \t]*+{terminal['LABEL']}": "\n0:",
        }

    def split(self, masked: str) -> list[str]:
        return self._break.split(masked)

    def describe(self, error: UnexpectedToken) -> Malformed:
        if error.token.type.startswith("WORD") and "UNREACHABLE" in error.expected:
            return Malformed(error.token.start_pos or 0, "unknown instruction '{}'")
        return super().describe(error)

    # Statements

    def start(self, statements: list[tuple[Shape, int] | None]) -> list[tuple[Shape, int]]:
        return [statement for statement in statements if statement]

    def header(self, parts: list[Any]) -> tuple[Shape, int]:
        """Each parameter's template spells all of it: type, attributes and name."""
        parameters = []
        for before, part, after in zip(parts, parts[1:], parts[2:], strict=False):
            if isinstance(part, Operand):
                parameters.append(part._replace(template=self.template(before.end_pos, after.start_pos)))
        tokens = [part for part in parts if isinstance(part, Token) and part.strip() not in "(,)"]
        flags = tuple(self.template(*_span(token)) for token in tokens)
        return Shape("header", operands=tuple(parameters), flags=flags), 0

    def parameter(self, parts: list[Any]) -> Operand | None:
        if not parts:
            return None
        slot = self.slot(parts[-1]) if len(parts) > 1 and parts[-1].type == "LOCAL" else -1
        return Operand("value", "", slot, parts[0], tuple(map(str, parts[1:])))

    def label(self, parts: list[Token]) -> tuple[Shape, int]:
        return Shape("label"), _span(parts[0]).start

    def directive(self, _parts: list[Any]) -> None:
        return None

    def instruction(self, parts: list[Any]) -> tuple[Shape, int]:
        start = parts[0].start_pos
        name = parts.pop(0) if parts[0].type == "LOCAL" else None
        kind, opcode = parts[0].type, parts[0].split()[-1]
        operands = [part for part in parts if isinstance(part, Operand)]
        types = [part for part in parts if isinstance(part, Type)]
        if kind in ("BINARY", "COMPARE", "PHI"):
            operands = [o if o.kind == "block" else o._replace(type=types[0]) for o in operands]
        result_type = _result_type(kind, opcode, types, operands)
        if name and result_type is VOID:
            raise Malformed(start, f"this {opcode} has no result to name")
        callee = None
        if opcode in _CALLS and operands[0].flags == ("global",):
            callee = operands.pop(0)
        results: tuple[Operand, ...] = ()
        if result_type is not VOID:
            slot = self.slot(name) if name else -1
            results = (Operand("value", f"{{{slot}}}", slot, result_type),)
        flags = tuple(
            str(part) for part in parts[1:] if isinstance(part, Token) and part.type in _FLAG_TOKENS
        )
        shape = Shape(
            "instruction",
            opcode,
            results,
            tuple(operands),
            type=result_type,
            flags=flags,
            callee=callee,
            is_terminator=opcode in _TERMINATORS,
        )
        return shape, start

    # Operands

    def operand(self, parts: list[Token | Span]) -> Operand:
        (part,) = parts
        if isinstance(part, Token) and part.type in ("LOCAL", "GLOBAL"):
            slot = self.slot(part)
            if part.type == "LOCAL":
                return Operand("value", f"{{{slot}}}", slot)
            return Operand("constant", f"{{{slot}}}", slot, flags=("global",))
        return Operand("constant", self.template(*_span(part)))

    index = operand

    def typed(self, parts: list[Any]) -> Operand:
        operand = parts[-1]
        return Operand(operand.kind, operand.template, operand.slot, parts[0])

    argument = typed

    def metadata_argument(self, parts: list[Any]) -> Operand:
        # A value wrapped in metadata is described, not read.
        is_node = bool(parts) and isinstance(parts[0], Token)
        return Operand("constant", self.template(*_span(parts[0])) if is_node else "metadata")

    def block(self, parts: list[Token]) -> Operand:
        slot = self.slot(parts[0])
        return Operand("block", f"{{{slot}}}", slot)

    predecessor = block

    def assembly(self, parts: list[Token]) -> Operand:
        """Only the constraints say anything about the results."""
        return Operand("constant", self.template(*_span(parts[-1])), flags=("asm",))

    def compound(self, parts: list[Any]) -> Span:
        return Span(parts[0].start_pos, parts[-1].end_pos)

    # Types

    def type(self, _parts: list[Any]) -> Type:
        return OTHER

    def plain_type(self, parts: list[Token]) -> Type:
        return _plain_type(parts[0].strip("<> "))

    def pointer_type(self, parts: list[Any]) -> Type:
        space = parts[-1].partition("(")[2].partition(")")[0].strip() or "0"
        return Type("pointer", 64, int(space[:9]) if space.isdecimal() else None)

    def vector_type(self, parts: list[Any]) -> Type:
        element: Type = parts[1]
        return element._replace(length=int("".join(filter(str.isdigit, parts[0]))[:9]))

    def function_type(self, parts: list[Any]) -> Type:
        """It stands where a call gives its result's type, so that is all we keep."""
        return parts[0] if isinstance(parts[0], Type) else VOID


@cache
def _plain_type(text: str) -> Type:
    """From `i32`, or from a vector's `4 x float`."""
    count, _, name = text.rpartition(" x ")
    length = int(count[:9] or 0)
    if name[1:].isdigit():
        return Type("integer", int(name[1:10]), None, length)
    return (
        Type("float", _FLOAT_BITS[name], None, length)
        if name in _FLOAT_BITS
        else OTHER._replace(length=length)
    )


def _result_type(kind: str, opcode: str, types: list[Type], operands: list[Operand]) -> Type:
    if opcode in _WITHOUT_RESULT:
        return VOID
    if opcode in _CALLS:
        return types[0] if types else VOID
    if kind == "COMPARE":
        return BOOLEAN._replace(length=types[0].length)
    if kind in ("BINARY", "CAST", "PHI", "LOAD", "VA_ARG") and types:
        return types[0]
    if opcode in ("select", "atomicrmw"):
        return operands[1].type
    if opcode == "extractelement":
        return operands[0].type._replace(length=0)
    return operands[0].type if opcode in ("fneg", "freeze", "getelementptr", "insertelement") else OTHER


@cache
def llvm_shapes() -> LlvmShapes:
    return LlvmShapes()
