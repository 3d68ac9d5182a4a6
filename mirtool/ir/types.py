"""The types of LLVM IR. Machine IR's low-level types are a few of them: `s32` is an integer."""

from collections.abc import Callable
from typing import Literal, NamedTuple

Kind = Literal["integer", "float", "pointer", "vector", "array", "struct", "void", "token", "named", "opaque"]


class Type(NamedTuple):
    """The sizes of pointers and aggregates are the data layout's to say."""

    kind: Kind
    bits: int = 0  # Of an integer or a float.
    address_space: int | None = None  # None also for a pointer into a space that has no number.
    length: int = 0  # Of a vector or an array.
    elements: tuple["Type", ...] = ()  # A struct's fields, or the one type of a vector's or array's.
    name: str = ""  # A float's format, or what a "named" type still has to be looked up by.
    is_packed: bool = False

    @property
    def scalar(self) -> "Type":
        """A vector's element, and any other type itself."""
        return self.elements[0] if self.kind == "vector" else self

    @property
    def size(self) -> int:
        """How many elements or fields it has."""
        return len(self.elements) if self.kind == "struct" else self.length

    @property
    def has_names(self) -> bool:
        return self.kind == "named" or any(element.has_names for element in self.elements)

    def element(self, index: int) -> "Type":
        if self.kind == "struct":
            return self.elements[index] if 0 <= index < len(self.elements) else OPAQUE
        return self.elements[0] if self.elements else OPAQUE

    def with_scalar(self, scalar: "Type") -> "Type":
        """`scalar`, or a vector of it if this is a vector."""
        return vector(self.length, scalar) if self.kind == "vector" else scalar

    def resolved(self, look_up: Callable[[str], "Type"]) -> "Type":
        if self.kind == "named":
            return look_up(self.name)
        if not self.elements:
            return self
        return self._replace(elements=tuple(element.resolved(look_up) for element in self.elements))


def integer(bits: int) -> Type:
    return Type("integer", bits)


def pointer(address_space: int | None) -> Type:
    return Type("pointer", address_space=address_space)


def vector(length: int, element: Type) -> Type:
    return Type("vector", length=length, elements=(element,))


def struct(*fields: Type) -> Type:
    return Type("struct", elements=fields)


BOOLEAN = integer(1)
VOID = Type("void")
TOKEN = Type("token")
OPAQUE = Type("opaque")  # Also of a machine register that has only a class.

FLOATS = {
    name: Type("float", bits, name=name)
    for name, bits in {
        **{"half": 16, "bfloat": 16, "float": 32, "double": 64},
        **{"x86_fp80": 80, "fp128": 128, "ppc_fp128": 128},
    }.items()
}
