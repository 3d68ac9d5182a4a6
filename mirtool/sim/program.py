"""A function as the simulator runs it: for each block, a list of steps on places."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.types import OPAQUE, Type
from mirtool.sim.flow import Nesting
from mirtool.sim.values.bits import Bits, concatenate, reshape
from mirtool.targets.base import Target
from mirtool.targets.launch import LaunchBounds

if TYPE_CHECKING:
    from mirtool.sim.wave import Wave

Bank = Literal["scalar", "vector", "mask"]
# "source" takes its result from outside, "effect" can be seen outside, and "wake" turns lanes back on.
StepKind = Literal["compute", "constant", "copy", "phi", "source", "effect", "control", "wake"]
Check = Callable[["Wave", Sequence[Bits]], Sequence[Bits]]  # What an attribute makes of a value.


class CannotRun(Exception):
    """The simulator has no meaning for this instruction."""

    def __init__(self, instruction: Instruction, reason: str) -> None:
        super().__init__(reason)
        self.instruction = instruction
        self.reason = reason


class Unsupported(Exception):
    """The same, where the instruction is not at hand."""


# We check no types, so this is what comes of an instruction that lacks the operands of its operation.
MALFORMED = (
    IndexError,
    KeyError,
    ValueError,
    StopIteration,
    AssertionError,
    TypeError,
    OverflowError,
    ZeroDivisionError,
)


def why_not(error: Exception) -> str:
    return (
        str(error)
        if isinstance(error, CannotRun | Unsupported)
        else "its operands are not those of its operation"
    )


class Place(ABC):
    """What a step reads or writes: a register, a part of one, or a constant. It holds a list of scalars."""

    name = ""
    type: Type = OPAQUE
    widths: Sequence[int] = ()
    bank: Bank = "vector"
    keys: Sequence[str] = ()  # Of the cells behind it.
    value: Value | None = None
    width = 0  # The sum of `widths`.
    cell = ""  # The key of the one cell that has all of it, if there is such.
    constant: Bits | None = None  # All of it, if that is one scalar that never changes.

    @abstractmethod
    def read_all(self, wave: "Wave") -> Sequence[Bits]: ...

    def write_all(self, wave: "Wave", scalars: Sequence[Bits]) -> None:
        raise CannotRun(wave.step.instruction, f"it writes {self.name}, which cannot be written")

    def read(self, wave: "Wave") -> Bits:
        """All of it as one number."""
        return concatenate(self.read_all(wave))

    def read_active(self, wave: "Wave") -> Bits:
        """The same, for a reader that has no use for what the inactive lanes hold."""
        return self.read(wave)

    def write(self, wave: "Wave", whole: Bits) -> None:
        self.write_all(wave, reshape([whole], self.widths))


class Call(NamedTuple):
    """Each group of lanes runs the callee by itself. `enter` gives its registers, and `leave` takes its
    result."""

    program: "Program"
    lanes: int
    enter: Callable[["Wave"], dict[str, Bits]]
    leave: Callable[["Wave"], None]


# What a step asks of the scheduler: to jump, to send some lanes to each block, to call, or one of the words.
Request = Block | dict[Block, int] | list[Call] | Literal["return", "barrier"]
Action = Callable[["Wave"], Request | None]


@dataclass(eq=False, slots=True)
class Step:
    instruction: Instruction
    action: Action
    inputs: Sequence[Place] = ()
    outputs: Sequence[Place] = ()
    kind: StepKind = "compute"


class Move(NamedTuple):
    """What a phi does on one edge, or a copy."""

    source: Place
    result: Place
    read: Callable[["Wave"], Any]
    write: Callable[["Wave", Any], None]


def move(source: Place, result: Place) -> Move:
    if len(result.widths) == 1 == len(source.widths):
        return Move(source, result, source.read, result.write)
    return Move(source, result, source.read_all, result.write_all)


class Mode(NamedTuple):
    wave_size: int
    is_reference: bool  # Undefined bits are marked, and not just garbage. Undefined behaviour ends the run.
    infers_banks: bool = False  # A generic register with no bank gets the one that llc would give it.
    checks_exec: bool = True  # If not, lanes go their own ways in MIR that never changes EXEC.
    has_prologue: bool = False  # It is known to be past the pass that saves its caller's registers.


@dataclass(eq=False)
class Program:
    function: Function
    target: Target
    mode: Mode
    steers_exec: bool  # The wave has one program counter. Else lanes go their own ways and converge.
    steps: dict[Block, list[Step]] = field(default_factory=dict)  # Of the blocks that the entry reaches.
    moves: dict[tuple[Block, Block], list[Move]] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)  # The registers, by name.
    constants: set[int] = field(default_factory=set)
    features: set[str] = field(default_factory=set)  # Such as "barrier", in it or in what it calls.
    callees: dict[str, "Program"] = field(default_factory=dict)  # Direct or not, as far as they have bodies.
    parameters: list[Place] = field(default_factory=list)  # In LLVM IR.
    checks: list[Check | None] = field(default_factory=list)  # One for each of those.
    frame_size: int = 0
    register_types: dict[str, tuple[Type, int]] = field(
        default_factory=dict
    )  # What an input unit is part of.

    def mentions(self, words: Sequence[str]) -> bool:
        """Whether it, a function that it calls or the declaration of one has any of them."""
        module = self.function.definition.module.ir
        if not any(map(module.mentions, words)):
            return False
        functions = [self.function, *(each.function for each in self.callees.values())]
        called = {each.callee for function in functions for each in function.instructions()} - {""}
        declared = (module.declaration(name) for name in called if not name.startswith("llvm."))
        texts = [function.definition.text for function in functions]
        texts += [parameter.text for each in declared if each for parameter in each.parameters]
        return any(word in text for text in texts for word in words)

    def discard(self) -> None:
        """Cut its reference cycles, which lead through the decoder of each step. It cannot run afterwards."""
        for program in (self, *self.callees.values()):
            program.steps, program.moves, program.places = {}, {}, {}
            vars(program).pop("working_steps", None)

    def all_steps(self) -> Iterator[Step]:
        for steps in self.steps.values():
            yield from steps

    @cached_property
    def working_steps(self) -> dict[Block, list[Step]]:
        """Without those that are there only for the trace."""
        return {block: [each for each in steps if each.kind != "phi"] for block, steps in self.steps.items()}

    @cached_property
    def bounds(self) -> LaunchBounds:
        return self.target.launch_bounds()

    @cached_property
    def nesting(self) -> Nesting:
        return Nesting(self.function)

    @cached_property
    def size(self) -> int:
        return sum(len(steps) + 1 for steps in self.steps.values())
