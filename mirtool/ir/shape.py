"""What all instructions that differ only in their names and numbers have in common.

The names and numbers themselves are an instruction's *words*. A shape refers to one by its *slot*, an index
into the words, and spells text with *templates* for `str.format`. What depends on the words, such as a
constant's value, is decoded only when it is asked for.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from mirtool.ir.operands import Constant, MemoryOperand, PhysicalRegister
from mirtool.ir.types import OPAQUE, Type

if TYPE_CHECKING:
    from mirtool.ir.model import Instruction
    from mirtool.ir.module import Module

Words = tuple[str, ...]
ConstantDecoder = Callable[[Type, Words, "Module"], Constant]
MemoryDecoder = Callable[["Instruction"], tuple[MemoryOperand, ...]]


class OperandShape(NamedTuple):
    """One place for an operand or a result."""

    kind: Literal["value", "block", "physical", "constant"]
    template: str
    slot: int = -1
    type: Type = OPAQUE
    flags: tuple[str, ...] = ()  # Templates, such as `inreg`, `implicit` and `undef`.
    register_class: str = ""  # Or a register bank.
    subregister: str = ""
    register: PhysicalRegister | None = None
    decode: ConstantDecoder | None = None
    bundle: str = ""  # The template of the tag of the operand bundle that it is in.

    @property
    def is_implicit(self) -> bool:
        return "implicit" in self.flags or "implicit-def" in self.flags

    @property
    def is_exec(self) -> bool:
        return self.register is not None and self.register.role == "exec"


class Shape:
    """One statement: an instruction, or with a role such as "label" some other part of a module."""

    __slots__ = (
        "attachments",
        "callee",
        "decode_memory",
        "element_type",
        "flags",
        "is_phi",
        "is_terminator",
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
        role: Literal["instruction", "label", "successors", "live-ins", "header", "global", "type"],
        opcode: str = "",
        results: tuple[OperandShape, ...] = (),
        operands: tuple[OperandShape, ...] = (),
        *,
        type: Type = OPAQUE,
        element_type: Type = OPAQUE,
        flags: tuple[str, ...] = (),
        attachments: tuple[tuple[str, str], ...] = (),
        callee: OperandShape | None = None,
        decode_memory: MemoryDecoder | None = None,
        is_phi: bool = False,
        is_terminator: bool = False,
        is_debug: bool = False,
    ) -> None:
        self.role = role
        self.opcode = opcode
        self.results = results
        self.operands = operands
        self.type = type
        self.element_type = element_type
        self.flags = flags
        self.attachments = attachments  # Each kind, such as `dbg` or `align`, with a template.
        self.callee = callee
        self.decode_memory = decode_memory
        self.is_phi = is_phi
        self.is_terminator = is_terminator
        self.names_blocks = any(operand.kind == "block" for operand in operands)
        self.template = ""
        self.written = tuple(result for result in results if result.kind == "value")
        # A debug instruction must not change any answer, so it reads nothing.
        self.read_slots = () if is_debug else tuple(o.slot for o in operands if o.kind == "value")
