"""A function as the simulator sees it: the same few kinds of step for LLVM IR and for MIR."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from mirtool.ir.model import Block, Function, Instruction, Value

# What one lane holds. None is undefined or garbage: it spreads, so a fault shows without luck.
Cell = int | None
Operation = Callable[..., Cell]

# Whether something that we make up is one value for the wave, follows the operands, or is each lane's own.
Variation = Literal["wave", "operands", "lane"]

Kind = Literal[
    "constant",
    "undefined",
    "copy",
    "phi",
    "compute",  # Exact arithmetic.
    "mask",  # A scalar instruction on whole lane masks, such as S_AND_B32.
    "opaque",  # A pure instruction or a load, whose result we make up from its inputs.
    "effect",  # A store, a call or anything else that can be observed.
    "lane_id",
    "first_lane",
    "ballot",
    "wake",  # end.cf, and the first half of SI_ELSE.
    "break",  # if.break
    "if",
    "else",
    "loop",
    "branch",
    "jump",
    "return",
]
CONTROL: frozenset[Kind] = frozenset(("if", "else", "loop", "branch", "jump", "return"))


class CannotRun(Exception):
    """The simulator has no meaning for this instruction."""

    def __init__(self, instruction: Instruction, reason: str) -> None:
        super().__init__(reason)
        self.instruction = instruction
        self.reason = reason


@dataclass(eq=False, slots=True)
class Register:
    """Anything that a step reads or writes. A literal is a register that starts with its `number`."""

    name: str
    bits: int
    origin: Literal["virtual", "argument", "physical", "literal", "arbitrary", "exec"]
    value: Value | None = None
    number: Cell = None
    variation: Variation = "operands"
    is_vector: bool = False  # The target or its class keeps it out of scalar registers.
    element_bits: int = 0  # How wide each number in it is.


@dataclass(eq=False, slots=True)
class Step:
    kind: Kind
    instruction: Instruction
    inputs: list[Register] = field(default_factory=list)
    outputs: list[Register] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)  # One for each output.
    blocks: list[Block] = field(default_factory=list)
    cases: dict[Cell, Block] = field(default_factory=dict)  # Of a branch.
    default: Block | None = None  # For any other number. With none, the lane goes on in the block.
    input_from: dict[Block, Register] = field(default_factory=dict)  # Of a phi.
    label: str = ""  # What it does, whatever its registers and blocks are called.


@dataclass(slots=True)
class Program:
    function: Function
    steps: dict[Block, list[Step]]  # Of reachable blocks only, in the order that they run.
    phis: dict[Block, list[Step]]
    registers: dict[str, Register]  # The virtual and the physical ones, by name.
    exec: Register
    literals: list[int]  # The numbers that the code mentions, which make telling inputs.

    def all_steps(self) -> Iterator[Step]:
        for steps in self.steps.values():
            yield from steps

    @property
    def size(self) -> int:
        return sum(len(steps) + 1 for steps in self.steps.values())

    @property
    def steers_exec(self) -> bool:
        return any(step.kind in ("if", "else", "loop") for step in self.all_steps())

    def block_after(self, block: Block) -> Block | None:
        """Where a MIR block goes when none of its conditional branches is taken."""
        for step in self.steps[block]:
            if step.kind == "jump":
                return step.blocks[0]
        following = self.function.blocks[block.index + 1 : block.index + 2]
        return following[0] if following and following[0] in block.successors else None
