"""Which values and branches are the same in all converged lanes. `solver` works that out."""

from functools import cached_property

from mirtool.analysis.cfg.cycles import Cycle, Cycles
from mirtool.analysis.cfg.dominators import DominatorTree, dominator_tree
from mirtool.analysis.divergence.causes import Cause, TemporalUse
from mirtool.analysis.divergence.sync_dependence import Join
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.targets.base import Target
from mirtool.targets.rules import Rule


class Uniformity:
    """The verdicts on one function, each with the first cause that was found for it."""

    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        # llc's own tests have these in MIR, and its passes make them. They are for `lint` to report.
        self.undominated_uses: list[tuple[Value, Instruction]] = []
        self.divergent_values: set[Value] = set()
        self.divergent_branches: dict[Block, Instruction] = {}
        self.causes: dict[Instruction, Cause] = {}
        self.always_uniform: dict[Instruction, Rule] = {}
        self.divergent_exits: dict[Cycle, Block] = {}  # With the block whose branch is to blame.
        self.assumed_divergent: dict[Cycle, Join] = {}
        self.crossings: dict[tuple[Value, Instruction], list[Cycle]] = {}
        self.mixed_by_origin: set[Value] = set()  # Scalars whose bits may differ whatever their operands are.

    @cached_property
    def dominators(self) -> DominatorTree:
        return dominator_tree(self.function)

    @cached_property
    def cycles(self) -> Cycles:
        return Cycles(self.function)

    def is_divergent(self, subject: Value | Instruction | Block) -> bool:
        """Of a value at its definition, of an instruction, or of a block's branch."""
        if isinstance(subject, Block):
            return subject in self.divergent_branches
        if isinstance(subject, Value):
            return subject in self.divergent_values
        if subject.results and not subject.shape.is_terminator:
            return not self.divergent_values.isdisjoint(subject.results)
        return subject in self.causes

    def is_divergent_use(self, value: Value, user: Instruction) -> bool:
        """A value that is uniform where it is defined is still divergent after a divergent exit."""
        return value in self.divergent_values or (value, user) in self.crossings

    @property
    def is_all_uniform(self) -> bool:
        if self.divergent_values or self.divergent_branches or self.divergent_exits:
            return False
        return self.function.is_machine or not self.causes

    @cached_property
    def temporal_uses(self) -> list[TemporalUse]:
        """In the order of the file."""
        uses = [
            TemporalUse(value, user, tuple(sorted(cycles, key=lambda cycle: len(cycle.blocks))))
            for (value, user), cycles in self.crossings.items()
        ]
        return sorted(
            uses, key=lambda use: (use.value.definition.line if use.value.definition else 0, use.user.line)
        )


def has_one_input(phi: Instruction, target: Target) -> bool:
    """Whether a phi gives the same whichever edge a lane comes by. Undefined inputs may take any value."""
    ignores_undefined = target.phi_may_ignore_undefined(phi)
    inputs = set()
    for operand in phi.shape.operands[::2]:
        input = phi.decode(operand)
        if input is not phi.results[0] and not (ignores_undefined and target.is_undefined(input)):
            inputs.add((input, operand.subregister))
    return len(inputs) <= 1
