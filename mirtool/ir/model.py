"""Functions, blocks, instructions and values. Each compares by identity, and no analysis changes one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mirtool.ir.shape import OTHER, Operand, Shape, Words
from mirtool.ir.source import InputError, Source

if TYPE_CHECKING:
    from mirtool.ir.module import Definition


class Value:
    """An SSA value or a virtual register. An argument has no `definition`."""

    __slots__ = ("definition", "name", "register_class", "type", "users")

    def __init__(self, name: str) -> None:
        self.name = name
        self.type = OTHER
        self.register_class = ""
        self.definition: Instruction | None = None
        self.users: list[Instruction] = []

    def __repr__(self) -> str:
        return self.name


class Instruction:
    """`results` and `reads` hold values only. Constants, blocks and physical registers are in the shape."""

    __slots__ = ("block", "line", "reads", "results", "shape", "words")

    def __init__(self, shape: Shape, words: Words, block: Block, line: int) -> None:
        self.shape = shape
        self.words = words
        self.block = block
        self.line = line
        self.results: tuple[Value, ...] = ()
        self.reads: list[Value] = []

    @property
    def opcode(self) -> str:
        return self.shape.opcode

    @property
    def text(self) -> str:
        """As the file spells it, on one line and without comments."""
        return self.shape.template.format(*self.words)

    @property
    def callee(self) -> str:
        """The function or intrinsic that is called by name, without its `@`. Else empty."""
        callee = self.shape.callee
        return self.words[callee.slot][1:].strip('"') if callee else ""

    @property
    def targets(self) -> list[Block]:
        """The blocks that it names."""
        return [self.block_of(operand) for operand in self.shape.operands if operand.kind == "block"]

    @property
    def incoming(self) -> list[tuple[Value | str, Block]]:
        """A phi's inputs, each with the predecessor that it comes from."""
        operands = self.shape.operands
        pairs = zip(operands[::2], operands[1::2], strict=False)
        return [(self.resolve(operand), self.block_of(block)) for operand, block in pairs]

    def reading_blocks(self, value: Value) -> list[Block]:
        """Where it reads a value. A phi does so at the end of the predecessors that bring that value."""
        if not self.shape.is_phi:
            return [self.block]
        known = self.block.function.phi_edges
        if self not in known:
            known[self] = {}
            for source, block in self.incoming:
                known[self].setdefault(source, []).append(block)
        return known[self].get(value, [])

    def spell(self, operand: Operand) -> str:
        return operand.template.format(*self.words).strip()

    def resolve(self, operand: Operand) -> Value | str:
        """The value that an operand names, or else its spelling."""
        if operand.kind == "value":
            return self.block.function.values[self.words[operand.slot]]
        return self.spell(operand)

    def operand(self, index: int) -> Value | str:
        """An operand by its position. Empty if the instruction has too few."""
        operands = self.shape.operands
        return self.resolve(operands[index]) if -len(operands) <= index < len(operands) else ""

    def block_of(self, operand: Operand) -> Block:
        return self.block.function.block_named[self.words[operand.slot]]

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
        self.phi_edges: dict[Instruction, dict[Value | str, list[Block]]] = {}  # Filled on demand.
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
        self.blocks, self.values, self.block_named, self.phi_edges = [], {}, {}, {}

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
