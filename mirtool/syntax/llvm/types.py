"""The rules of `grammars/llvm.lark` for types, and the type of each instruction's result."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from mirtool.ir.shape import OperandShape
from mirtool.ir.types import BOOLEAN, FLOATS, OPAQUE, TOKEN, VOID, Type, integer, pointer, struct, vector
from mirtool.syntax.lexer import Token
from mirtool.syntax.shapes import ShapeReader

TERMINATORS = {
    *("ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"),
    *("catchswitch", "catchret", "cleanupret"),
}
CALLS = ("call", "invoke", "callbr")
_WITHOUT_RESULT = (TERMINATORS - {"catchswitch", *CALLS}) | {"store", "fence"}


class TypedPointer(Type):
    """It equals the opaque pointer. Before LLVM 3.7, a load and a getelementptr gave no other type."""

    pointee = OPAQUE


def pointee(type: Type) -> Type:
    return type.pointee if isinstance(type, TypedPointer) else OPAQUE


def address_space_in(text: str) -> int | None:
    """From text such as `ptr addrspace(3)`."""
    space = text.partition("(")[2].partition(")")[0].strip() or "0"
    return int(space[:9]) if space.isdecimal() else None


def _length(token: str) -> int:
    return int("".join(filter(str.isdigit, token))[:18])


@cache
def _plain_type(text: str) -> Type:
    """From `i32`, or from a vector's `4 x float`."""
    count, _, name = text.rpartition(" x ")
    scalar = (
        integer(int(name[1:10])) if name[1:].isdigit() else TOKEN if name == "token" else FLOATS.get(name)
    )
    return vector(_length(count), scalar or OPAQUE) if count else scalar or OPAQUE


class TypeRules(ShapeReader):
    def plain_type(self, parts: list[Token]) -> Type:
        return _plain_type(parts[0].strip("<> "))

    def pointer_type(self, parts: list[Token]) -> Type:
        return pointer(address_space_in(parts[0]))

    def typed_pointer_type(self, parts: list[Any]) -> Type:
        type = TypedPointer(*pointer(address_space_in(parts[1])))
        type.pointee = parts[0]
        return type

    def vector_type(self, parts: list[Any]) -> Type:
        is_scalable = parts[0].startswith("vscale")
        return vector(_length(parts[0]), parts[1])._replace(name="scalable" * is_scalable)

    def array_type(self, parts: list[Any]) -> Type:
        return Type("array", length=_length(parts[0]), elements=(parts[1],))

    def struct_type(self, parts: list[Type]) -> Type:
        return struct(*parts)

    def packed_struct_type(self, parts: list[Type]) -> Type:
        return struct(*parts)._replace(is_packed=True)

    def named_type(self, parts: list[Token]) -> Type:
        return Type("named", name=f"{{{self.slot(parts[0])}}}")

    def target_type(self, _parts: list[Any]) -> Type:
        return OPAQUE

    def function_type(self, parts: list[Any]) -> Type:
        """It stands where a call gives its result's type, so that is all we keep."""
        return parts[0] if isinstance(parts[0], Type) else VOID


def result_type(kind: str, opcode: str, types: Sequence[Type], operands: Sequence[OperandShape]) -> Type:
    """`kind` is the opcode's terminal. An extractvalue's type depends on its words, so it is opaque here."""
    if opcode in _WITHOUT_RESULT:
        return VOID
    if opcode in CALLS:
        return types[0] if types else VOID
    if kind == "COMPARE":
        return types[0].with_scalar(BOOLEAN)
    if kind in ("BINARY", "CAST", "PHI", "LOAD", "VA_ARG", "LANDINGPAD"):
        return types[0] if types else pointee(operands[0].type)
    given = [operand.type for operand in operands]
    match opcode:
        case "select" | "atomicrmw":
            return given[1]
        case "fneg" | "freeze" | "insertelement" | "insertvalue":
            return given[0]
        case "extractelement":
            return given[0].scalar
        case "shufflevector":
            return given[2].with_scalar(given[0].scalar)
        case "cmpxchg":
            return struct(given[1], BOOLEAN)
        case "getelementptr":
            widest = next((type for type in given if type.kind == "vector"), given[0])
            return widest.with_scalar(pointer(given[0].scalar.address_space))
        case "catchpad" | "cleanuppad" | "catchswitch":
            return TOKEN
    return OPAQUE
