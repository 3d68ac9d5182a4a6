"""An instruction while it is being decoded, and the table of what decodes each operation."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from mirtool.ir.model import Instruction
from mirtool.ir.operands import Integer, Symbol
from mirtool.ir.shape import OperandShape, Shape
from mirtool.ir.types import OPAQUE
from mirtool.sim.program import Action, CannotRun, Place, Program, StepKind
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import ones
from mirtool.sim.wave import Wave
from mirtool.targets.description import Description
from mirtool.targets.machine import MachineTarget

if TYPE_CHECKING:
    from mirtool.sim.decode.function import FunctionDecoder


class Site:
    """A handler may replace `inputs` and `outputs`, which are what a trace shows."""

    def __init__(self, decoder: "FunctionDecoder", instruction: Instruction) -> None:
        self.decoder = decoder
        self.program: Program = decoder.program
        self.places = decoder.places
        self.instruction = instruction
        self.description: Description = self.program.target.describe(instruction)
        self.operation = self.description.operation
        if self.operation.startswith("constrained.") and not re.search(
            r"round\.(?!dynamic|tonearest\b)", instruction.text
        ):
            self.operation = self.operation.removeprefix("constrained.").replace("fcmps", "fcmp")
        self.layout = self.program.target.layout
        self.kind: StepKind = "compute"
        self.is_machine = self.program.function.is_machine
        # Only then is there poison and undefined behaviour. A machine just goes on.
        self.is_strict = self.program.mode.is_reference or not self.is_machine

    @property
    def machine(self) -> MachineTarget:
        target = self.program.target
        if not isinstance(target, MachineTarget):
            raise self.cannot_run("only Machine IR has this operation")
        return target

    def cannot_run(self, reason: str) -> CannotRun:
        return CannotRun(self.instruction, reason)

    @cached_property
    def explicit(self) -> list[OperandShape]:
        """Without blocks, and symbols such as a predicate."""
        operands = _explicit(self.instruction.shape)
        return [o for o in operands if o.kind != "constant" or o.type is not OPAQUE or not self._is_symbol(o)]

    def _is_symbol(self, operand: OperandShape) -> bool:
        constant = self.instruction.decode(operand)
        return isinstance(constant, Symbol) and (self.is_machine or constant.kind == "metadata")

    @property
    def symbols(self) -> list[str]:
        return [operand.name for operand in self.instruction.operands if isinstance(operand, Symbol)]

    def place(self, operand: OperandShape) -> Place:
        return self.places.of_operand(self.instruction, operand)

    @cached_property
    def inputs(self) -> list[Place]:
        return [*map(self.place, self.explicit)]

    @cached_property
    def outputs(self) -> list[Place]:
        if not self.is_machine:
            return [*map(self.places.of_value, self.instruction.results)]
        return [
            self.places.of_result(self.instruction, r)
            for r in self.instruction.shape.results
            if not r.is_implicit
        ]

    @property
    def output(self) -> Place:
        return self.outputs[0]

    def number(self, position: int) -> int:
        """The explicit operand there, which has to be an integer."""
        constant = self.instruction.decode(self.explicit[position])
        if not isinstance(constant, Integer):
            raise self.cannot_run("an operand that should be a number is not")
        return constant.value & ones(constant.type.bits) if constant.type.bits == 1 else constant.value

    @property
    def implicitly_written(self) -> frozenset[str]:
        """The roles of those registers."""
        return _implicitly_written(self.instruction.shape)

    def computing(self, function: Callable[[Wave], Sequence[Bits]]) -> Action:
        """The action that writes these scalars to the one result."""
        output = self.output
        return lambda wave: output.write_all(wave, function(wave))


@lru_cache(maxsize=4096)
def _explicit(shape: Shape) -> list[OperandShape]:
    return [o for o in shape.operands if not (o.is_implicit or o.bundle or o.kind == "block")]


@lru_cache(maxsize=4096)
def _implicitly_written(shape: Shape) -> frozenset[str]:
    return frozenset(r.register.role for r in shape.results if r.register and r.is_implicit)


Handler = Callable[[Site], Action | None]  # None leaves it to the next that may know it.
HANDLERS: dict[str, Handler] = {}


def handles(operations: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(operations.split(), handler))
        return handler

    return register


def nothing(_wave: Wave) -> None:
    """The action of what has no effect that we model."""
