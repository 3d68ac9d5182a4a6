"""What an operand can be, besides a value or a block, and what an instruction says of the memory it uses."""

from typing import Literal, NamedTuple

from mirtool.ir.types import Type


class PhysicalRegister(NamedTuple):
    """Two registers overlap if they share a unit. The units are in order, lowest first."""

    name: str
    units: tuple[str, ...] = ()
    is_vector: bool = False  # Each lane has its own.
    role: Literal["", "exec", "lane mask", "condition", "stack", "mode"] = ""
    half: str = ""  # "lo" or "hi" if it is only 16 bits of its one unit.

    def overlaps(self, other: "PhysicalRegister") -> bool:
        return any(unit in other.units for unit in self.units)


class Integer(NamedTuple):
    """`value` is signed if the file spells it so. A null pointer is the integer 0."""

    value: int
    type: Type


class Float(NamedTuple):
    bits: int
    type: Type


class Undefined(NamedTuple):
    """`undef` or `poison`."""

    type: Type
    is_poison: bool


class Aggregate(NamedTuple):
    """A vector, an array or a struct. With no elements it is all zeros, and with one a splat."""

    elements: tuple["Constant", ...]
    type: Type


class Global(NamedTuple):
    """The address of a variable or a function. `relocation` is MIR's, such as `amdgpu-rel32-lo`."""

    name: str
    offset: int = 0
    relocation: str = ""


class FrameIndex(NamedTuple):
    number: int
    is_fixed: bool


class Expression(NamedTuple):
    """A constant expression. Each operand comes with its type."""

    opcode: str
    operands: tuple[tuple["Constant", Type], ...]
    type: Type
    element_type: Type  # What a getelementptr steps over.


class InlineAssembly(NamedTuple):
    text: str
    constraints: tuple[str, ...]
    flags: frozenset[str]  # Such as `sideeffect`.


class Symbol(NamedTuple):
    """Any other constant. It is the same as another just if both are spelled alike."""

    kind: Literal["predicate", "subregister", "metadata", "external", "other"]
    name: str


Constant = (
    Integer | Float | Undefined | Aggregate | Global | FrameIndex | Expression | InlineAssembly | Symbol
)


class MemoryOperand(NamedTuple):
    loads: bool
    stores: bool
    type: Type  # Opaque if the size is not known.
    address_space: int | None  # None when only the IR value that is its `base` could tell.
    alignment: int = 0  # 0 is the type's own.
    ordering: tuple[str, ...] = ()  # Empty unless it is atomic. A compare-exchange has two.
    scope: str = ""
    is_volatile: bool = False
    is_invariant: bool = False
    base: FrameIndex | Symbol | None = None  # What MIR says that the address is an offset from.
    offset: int = 0


def globals_in(constant: object) -> list[Global]:
    """Those whose addresses it is made from."""
    if isinstance(constant, Expression):
        return [found for operand, _ in constant.operands for found in globals_in(operand)]
    if isinstance(constant, Aggregate):
        return [found for element in constant.elements for found in globals_in(element)]
    return [constant] if isinstance(constant, Global) else []
