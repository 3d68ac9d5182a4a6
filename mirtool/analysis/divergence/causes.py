"""Why an instruction is divergent. A cause names only facts that were known before it."""

from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.rules import Rank, Rule


class AtJoin(NamedTuple):
    """It is a phi, and lanes that parted at the end of `branch` reach it by different edges."""

    branch: Block


class LeavesCycle(NamedTuple):
    """Lanes leave `cycle` in different iterations, each with its own last `value`."""

    value: Value
    cycle: Cycle


class LeavesRegion(NamedTuple):
    """A token from `cycle` kept the lanes of different iterations apart, and each group has its own
    `value`."""

    value: Value
    cycle: Cycle


class SteeredBy(NamedTuple):
    """It steers EXEC by a mask that was gathered from the condition `value`."""

    value: Value


class InAssumedCycle(NamedTuple):
    """Which lanes run it together depends on which entry of `cycle` is taken for the header."""

    cycle: Cycle


# A `Rule` makes it a source of divergence. A `Value` is an operand that is divergent.
Cause = Rule | Value | SteeredBy | AtJoin | LeavesCycle | LeavesRegion | InAssumedCycle


def is_beyond_llvm(cause: Cause) -> bool:
    """Whether LLVM, which does not see it, may keep the result in a scalar register."""
    return isinstance(cause, LeavesRegion) or (isinstance(cause, Rule) and cause.rank is Rank.CAUTIOUS)


class TemporalUse(NamedTuple):
    """`user` reads `value` after lanes have left each of `cycles`, smallest first, at different times."""

    value: Value
    user: Instruction
    cycles: tuple[Cycle, ...]

    @property
    def cycle(self) -> Cycle:
        """The largest relevant cycle."""
        return self.cycles[-1]
