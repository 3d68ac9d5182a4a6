"""What all instructions that differ only in their names and numbers have in common.

The names and numbers themselves are an instruction's *words*. A shape refers to one by its *slot*,
an index into the words, and spells text with *templates* for `str.format`.
"""

from typing import Literal, NamedTuple

Words = tuple[str, ...]


class Type(NamedTuple):
    """As much of a type as any answer depends on. A vector describes its element."""

    kind: Literal["integer", "float", "pointer", "void", "other"]
    bits: int = 0
    address_space: int | None = None  # None also for a pointer into a space that has no number.
    length: int = 0  # 0 unless it is a vector.


BOOLEAN = Type("integer", 1)
VOID = Type("void")
OTHER = Type("other")


class Operand(NamedTuple):
    kind: Literal["value", "block", "physical", "constant"]
    template: str
    slot: int = -1
    type: Type = OTHER
    flags: tuple[str, ...] = ()  # Such as `inreg`, `implicit` and `undef`.
    register_class: str = ""  # Or a register bank.
    subregister: str = ""

    @property
    def is_implicit(self) -> bool:
        return "implicit" in self.flags or "implicit-def" in self.flags


class MemoryAccess(NamedTuple):
    """A memory operand of Machine IR."""

    loads: bool
    is_invariant: bool
    address_space: int | None  # None when only the IR value that it names could tell.


class Shape:
    """One statement: an instruction, or with a role such as "label" some other part of a function."""

    __slots__ = (
        "callee",
        "flags",
        "is_phi",
        "is_terminator",
        "memory",
        "names_blocks",
        "opcode",
        "operands",
        "read_slots",
        "results",
        "role",
        "template",
        "type",
        "written",
    )

    def __init__(
        self,
        role: Literal["instruction", "label", "successors", "header"],
        opcode: str = "",
        results: tuple[Operand, ...] = (),
        operands: tuple[Operand, ...] = (),
        *,
        type: Type = OTHER,
        flags: tuple[str, ...] = (),
        callee: Operand | None = None,
        memory: tuple[MemoryAccess, ...] = (),
        is_terminator: bool = False,
        is_debug: bool = False,
    ) -> None:
        self.role = role
        self.opcode = opcode
        self.results = results
        self.operands = operands
        self.type = type
        self.flags = flags
        self.callee = callee
        self.memory = memory
        self.is_terminator = is_terminator
        self.is_phi = opcode in ("phi", "PHI", "G_PHI")
        self.names_blocks = any(operand.kind == "block" for operand in operands)
        self.template = ""
        self.written = tuple(result for result in results if result.kind == "value")
        # A debug instruction must not change any answer, so it reads nothing.
        self.read_slots = () if is_debug else tuple(o.slot for o in operands if o.kind == "value")
