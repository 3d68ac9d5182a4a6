"""A function as a graph of dependences, which the solver for uniformity can run on.

It is a private copy of the function. Its instructions' `reads` are changed to what each really depends on,
and `Node`s are added for what LLVM IR does not spell out, such as the versions of a variable in memory.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.analysis.cfg.dominators import DominatorTree, dominator_tree
from mirtool.analysis.cfg.wellformed import check_ssa
from mirtool.ir.model import Block, Instruction, Operand, Value
from mirtool.ir.module import Definition
from mirtool.ir.shape import Shape
from mirtool.targets.base import TargetOptions
from mirtool.targets.builtins import Builtin
from mirtool.targets.select import is_entry_point, target_for

if TYPE_CHECKING:
    from mirtool.analysis.divergence.uniformity import Uniformity


class Level(IntEnum):
    """Between whom a value may differ, among the threads that are converged."""

    WORKGROUP = 0  # Nobody.
    WAVE = 1  # Only threads of different waves.
    ROW = 2  # The same as `WAVE` if the rows of the work-group fill whole waves, which is not known.
    UNKNOWN = 3  # Any two threads, for a cause that is only suspected.
    DIVERGENT = 4

    @property
    def verdict(self) -> str:
        return "unknown" if self is Level.ROW else self.name.lower()


class Origin(NamedTuple):
    """A source of divergence."""

    instruction: Instruction
    reason: str
    is_certain: bool = True
    gives: str = ""  # The id that it is, if it is one.


class Elsewhere(NamedTuple):
    """It gets its divergence from that instruction of a caller or a callee."""

    result: "Uniformity"
    instruction: Instruction


Source = tuple[Level, Origin | Elsewhere]
Role = Literal["input", "output", "version", "phi", "use", "one lane"]

_PHI = Shape("instruction", "phi", is_phi=True)
_PLAIN = Shape("instruction", "node")


class Node(Instruction):
    """It has the text and the line of the instruction that it is a part of, if there is one."""

    __slots__ = ("role",)
    role: Role

    @property
    def value(self) -> Value:
        return self.results[0]


class Call:
    """Of a function that has a body. The lists match the callee's `inputs` and `outputs`."""

    def __init__(self, instruction: Instruction, caller: "Body", callee: "Body") -> None:
        self.instruction, self.caller, self.callee = instruction, caller, callee
        self.is_recursive = False  # The callee has not been dealt with yet when the caller is.
        self.inputs: list[Node] = []
        self.outputs: list[Instruction] = []


class Body:
    def __init__(self, definition: Definition, options: TargetOptions) -> None:
        self.function = function = definition.parse()
        self.target = target_for(function, options)
        check_ssa(function, lambda: self.dominators)
        self.is_entry_point = is_entry_point(definition)
        self.is_recursive = False
        self.has_unknown_callers = False
        self.calls: dict[Instruction, Call] = {}
        self.callers: list[Call] = []
        self.output_of: dict[Instruction, Call] = {}
        self.asks_for_id = False  # Itself, or in a callee.
        self.builtins: dict[Instruction, Builtin] = {}
        self.guards: dict[Instruction, Node] = {}  # What threads must agree on, to meet at this call.
        self.sources: dict[Instruction, Source] = {}
        self.doubts: set[Instruction] = set()  # These may well be uniform though what they read is not.
        self.explained: set[Instruction] = set()  # These depend on just what their forms do.
        self.same: dict[Value, Operand | None] = {}  # Each is just a copy. None is undefined.
        self.incoming: dict[Instruction, list[tuple[Operand | None, Block]]] = {}  # Of the added phis.
        self._count = 0
        self.blocks = self._blocks_in_order()
        self.instructions = [each for block in self.blocks for each in block.instructions]
        self.forks = [block.instructions[-1] for block in self.blocks if len(block.successors) > 1]
        self.returns = [each for each in self.instructions if each.opcode == "ret"]
        self.inputs = [self._argument(value) for value in function.arguments]
        self.outputs: list[Node] = []

    def _blocks_in_order(self) -> list[Block]:
        """Those that the entry reaches, each after those that dominate it."""
        if len(self.function.blocks) == 1:
            return [*self.function.blocks]
        return sorted(self.cycles.reverse_postorder, key=self.cycles.reverse_postorder.__getitem__)

    @cached_property
    def dominators(self) -> DominatorTree:
        return dominator_tree(self.function)

    @cached_property
    def cycles(self) -> Cycles:
        return Cycles(self.function)

    @cached_property
    def exit(self) -> Block | None:
        """Where threads that have returned at different places meet. There is none if none ever returns."""
        if len(self.returns) < 2:
            return self.returns[0].block if self.returns else None
        block = Block(self.function, "the return", "the return", self.returns[-1].line)
        self.function.blocks.append(block)
        for each in self.returns:
            each.block.successors.append(block)
            block.predecessors.append(each.block)
        del self.dominators, self.cycles
        return block

    def _argument(self, value: Value) -> Node:
        node = self.add("input", self.function.entry)
        node.results, value.definition, node.line = (value,), node, self.function.definition.line
        return node

    def add(self, role: Role, at: Instruction | Block, reads: Iterable[Operand | None] = ()) -> Node:
        if isinstance(at, Block):
            node = Node(_PHI if role == "phi" else _PLAIN, (), at, at.line)
        else:
            node = Node(_PLAIN if at.shape.is_terminator else at.shape, at.words, at.block, at.line)
        self._count += 1
        value = Value(f"#{self._count}")
        node.role, node.results, value.definition = role, (value,), node
        node.block.instructions.insert(0 if node.shape.is_phi else len(node.block.instructions), node)
        self.depend(node, reads)
        return node

    def add_phi(self, block: Block, incoming: list[tuple[Operand | None, Block]]) -> Node:
        node = self.add("phi", block, (operand for operand, _ in incoming))
        self.incoming[node] = incoming
        return node

    def depend(self, instruction: Instruction, reads: Iterable[Operand | None]) -> None:
        """On these too."""
        for value in reads:
            if type(value) is Value:
                instruction.reads.append(value)
                value.users.append(instruction)

    def depend_only(self, instruction: Instruction, reads: Iterable[Operand | None]) -> None:
        """Its old operands go on listing it among their users until `settle_users`."""
        instruction.reads = [value for value in reads if type(value) is Value]

    def settle_users(self) -> None:
        instructions = [*self.function.instructions()]
        for instruction in instructions:
            for value in instruction.results:
                value.users.clear()
        for instruction in instructions:
            for value in instruction.reads:
                value.users.append(instruction)

    def incoming_of(self, phi: Instruction) -> list[tuple[Operand | None, Block]]:
        return self.incoming[phi] if isinstance(phi, Node) else [*phi.incoming]
