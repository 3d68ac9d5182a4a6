"""Functions, blocks, instructions and values. Each compares by identity, and no analysis changes one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mirtool.ir.operands import Constant, Integer, MemoryOperand, PhysicalRegister
from mirtool.ir.shape import OperandShape, Shape, Words
from mirtool.ir.source import InputError, Source, unquote
from mirtool.ir.types import OPAQUE, Type

if TYPE_CHECKING:
    from mirtool.ir.module import Definition


class Value:
    """An SSA value or a virtual register. An argument has no `definition`."""

    __slots__ = ("declared_type", "definition", "name", "register_class", "users")

    def __init__(self, name: str) -> None:
        self.name = name
        self.declared_type = OPAQUE
        self.register_class = ""
        self.definition: Instruction | None = None
        self.users: list[Instruction] = []

    @property
    def type(self) -> Type:
        """A type that takes some looking up is not declared, and is left to the definition."""
        if self.declared_type is OPAQUE and self.definition and not self.definition.function.is_machine:
            return self.definition.type
        return self.declared_type

    def __repr__(self) -> str:
        return self.name


class Instruction:
    """`results` and `reads` hold the values. All else is decoded from the shape and the words on demand."""

    __slots__ = ("block", "line", "reads", "results", "shape", "text", "words")

    def __init__(self, shape: Shape, words: Words, block: Block, line: int, text: str = "") -> None:
        self.shape = shape
        self.words = words
        self.text = text or shape.template.format(
            *words
        )  # As the file has it, on one line and without comments.
        self.block = block
        self.line = line
        self.results: tuple[Value, ...] = ()
        self.reads: list[Value] = []

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def opcode(self) -> str:
        return self.shape.opcode

    @property
    def callee(self) -> str:
        """The function or intrinsic that is called by name, without its `@`. Else empty."""
        callee = self.shape.callee
        return unquote(self.words[callee.slot][1:]) if callee else ""

    @property
    def flags(self) -> list[str]:
        """Such as `nuw`, a comparison's predicate, and a call's attributes."""
        return [flag.format(*self.words) for flag in self.shape.flags]

    def attachment(self, kind: str) -> str:
        """The node of `!dbg !7` or the number of `align 4`, by that word. Empty if it has none."""
        return next((text.format(*self.words) for own, text in self.shape.attachments if own == kind), "")

    @property
    def type(self) -> Type:
        """Of its first result."""
        if self.shape.opcode != "extractvalue":
            return self.resolve(self.shape.type)
        type = self.resolve(self.shape.operands[0].type)
        for index in self.operands[1:]:
            type = type.element(index.value) if isinstance(index, Integer) else OPAQUE
        return type

    @property
    def element_type(self) -> Type:
        """What a getelementptr steps over, or an alloca makes room for."""
        return self.resolve(self.shape.element_type)

    def resolve(self, type: Type) -> Type:
        """One of its shape's types, with the named structs in it looked up."""
        return self.function.definition.module.resolve(type, self.words)

    @property
    def operands(self) -> list[Operand]:
        """One for each of the shape's. A callee that is given by name is not among them."""
        return [self.decode(operand) for operand in self.shape.operands]

    def operand(self, index: int) -> Operand | None:
        """None if it has too few."""
        operands = self.shape.operands
        return self.decode(operands[index]) if -len(operands) <= index < len(operands) else None

    def decode(self, operand: OperandShape) -> Operand:
        function = self.block.function
        if operand.kind == "value":
            return function.values[self.words[operand.slot]]
        if operand.decode:
            module = function.definition.module
            return operand.decode(module.resolve(operand.type, self.words), self.words, module)
        return operand.register or function.block_named[self.words[operand.slot]]

    def bundle(self, tag: str) -> list[Operand]:
        """The operands of an operand bundle, such as `convergencectrl`."""
        bundled = (operand for operand in self.shape.operands if operand.bundle)
        return [self.decode(o) for o in bundled if unquote(o.bundle.format(*self.words)) == tag]

    @property
    def memory(self) -> tuple[MemoryOperand, ...]:
        return self.shape.decode_memory(self) if self.shape.decode_memory else ()

    @property
    def is_volatile_or_atomic(self) -> bool:
        return any(operand.is_volatile or operand.ordering for operand in self.memory)

    @property
    def physical_reads(self) -> list[PhysicalRegister]:
        """An operand that is marked `undef` reads nothing."""
        return [o.register for o in self.shape.operands if o.register and "undef" not in o.flags]

    @property
    def physical_writes(self) -> list[PhysicalRegister]:
        return [result.register for result in self.shape.results if result.register]

    @property
    def targets(self) -> list[Block]:
        """The blocks that it names."""
        named = self.block.function.block_named
        return [named[self.words[operand.slot]] for operand in self.shape.operands if operand.kind == "block"]

    @property
    def incoming(self) -> list[tuple[Operand, Block]]:
        """A phi's inputs, each with the predecessor that it comes from."""
        return list(zip(map(self.decode, self.shape.operands[::2]), self.targets, strict=False))

    def reading_blocks(self, value: Value) -> list[Block]:
        """Where it reads a value. A phi does so at the end of the predecessors that bring that value."""
        if not self.shape.is_phi:
            return [self.block]
        known = self.block.function.phi_edges
        if self not in known:
            known[self] = {}
            for source, block in self.incoming_values():
                known[self].setdefault(source, []).append(block)
        return known[self].get(value, [])

    def incoming_values(self) -> list[tuple[Value, Block]]:
        """Those of a phi's inputs that are not constants."""
        blocks = zip(self.shape.operands[::2], self.targets, strict=False)
        return list(zip(self.reads, (block for o, block in blocks if o.kind == "value"), strict=False))

    def error(self, message: str, *, word: str = "", hint: str = "") -> InputError:
        return self.block.function.source.error_on(self.line, message, word=word, hint=hint)

    def __repr__(self) -> str:
        return self.text


class Block:
    """`name` is `entry` or `bb.3`. `label` adds what MIR writes after that, as in `bb.3.entry`."""

    __slots__ = ("function", "index", "instructions", "label", "line", "name", "predecessors", "successors")

    def __init__(self, function: Function, name: str, label: str, line: int) -> None:
        self.function = function
        self.name = name
        self.label = label
        self.line = line
        self.index = len(function.blocks)
        self.instructions: list[Instruction] = []
        # No block is listed twice. Both are in LLVM's order, which decides how cycles are printed.
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []

    @property
    def phis(self) -> list[Instruction]:
        phis = []
        for instruction in self.instructions:
            if not instruction.shape.is_phi:
                break
            phis.append(instruction)
        return phis

    @property
    def terminators(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if instruction.shape.is_terminator]

    def __repr__(self) -> str:
        return self.name


Operand = Value | Block | PhysicalRegister | Constant


class Function:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.name = definition.name
        self.is_machine = definition.module.is_machine
        self.source: Source = definition.module.source
        self.arguments: list[Value] = []
        self.blocks: list[Block] = []
        # Both are keyed by each spelling that operands use, such as `%x` and `%bb.3`.
        self.values: dict[str, Value] = {}
        self.block_named: dict[str, Block] = {}
        self.phi_edges: dict[Instruction, dict[Value, list[Block]]] = {}  # Filled on demand.
        self.live_ins: dict[Block, list[PhysicalRegister]] = {}  # As far as MIR lists them.
        self.not_ssa: InputError | None = None  # Why it is not in SSA form, if it is not.

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def discard(self) -> None:
        """Cut the reference cycles of a function that is no longer needed, and leave it empty.

        Its memory is then freed at once. Python's cycle collector would take a quarter of a long run.
        """
        for value in self.values.values():
            value.definition = None
            value.users.clear()
        for block in self.blocks:
            block.instructions, block.successors, block.predecessors = [], [], []
        self.blocks, self.values, self.block_named, self.phi_edges, self.live_ins = [], {}, {}, {}, {}

    def value(self, name: str) -> Value:
        """By its name, with or without the `%`."""
        found = self.find(name)
        if not isinstance(found, Value):
            raise self.source.unknown_name("value", name, self.values)
        return found

    def block(self, name: str) -> Block:
        found = self.find(name, values=False)
        if not isinstance(found, Block):
            raise self.source.unknown_name("block", name, (block.name for block in self.blocks))
        return found

    def find(self, name: str, *, values: bool = True) -> Value | Block | None:
        bare = name.removeprefix("%")
        for key in (f"%{bare}", f'%"{bare}"', "%" + bare.strip('"')):
            if values and key in self.values:
                return self.values[key]
            if key in self.block_named:
                return self.block_named[key]
        return next((block for block in self.blocks if block.label.partition(" ")[0] == bare), None)

    def instruction_at(self, line: int) -> Instruction:
        found = next((instruction for instruction in self.instructions() if instruction.line == line), None)
        if found is None:
            raise InputError(f"no instruction of {self.name} starts on line {line}", self.source)
        return found

    def __repr__(self) -> str:
        return self.name
