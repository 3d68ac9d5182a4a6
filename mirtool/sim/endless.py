"""See that a loop never ends, long before the step bound does.

A lane's path depends only on the values that its branches are computed from. If it is back at a block with
all of those as they were, it will be back for ever. Repeats are found as by Brent, "An improved Monte Carlo
factorization algorithm" (1980).
"""

from collections.abc import Mapping, Sequence

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.sim.flow import Nesting
from mirtool.sim.values.bits import Bits
from mirtool.targets.base import Target
from mirtool.targets.description import Description


def steering_values(function: Function, target: Target, nesting: Nesting) -> list[Value] | None:
    """The values that cycles compute and branch on. None if a lane's path rests on more than those."""
    if function.is_machine:
        return None
    in_cycles = {block for block in nesting.search.preorder if nesting.is_in_cycle(block)}
    work = [
        each
        for block in in_cycles
        for each in block.instructions
        if each.shape.is_terminator or target.describe(each).control
    ]
    seen: set[Instruction] = set(work)
    for instruction in work:
        description = target.describe(instruction)
        if not (description.control == "kill" or _is_pure(instruction, description)):
            return None
        for definition in (value.definition for value in instruction.reads):
            if definition and definition.block in in_cycles and definition not in seen:
                seen.add(definition)
                work.append(definition)
    return [value for instruction in work for value in instruction.results]


def _is_pure(instruction: Instruction, description: Description) -> bool:
    """Whether the same operands have a lane do the same each time."""
    return description.is_known and not (
        description.effects or instruction.memory or instruction.opcode == "alloca"
    )


class Watch:
    """It keeps one visit, and replaces that after twice as many blocks each time."""

    def __init__(self, cells: Sequence[str]) -> None:
        self._cells = cells
        self._block: Block | None = None
        self._lanes = 0
        self._state: list[Bits | None] = []
        self._left = self._period = 1

    def has_seen(self, block: Block, lanes: int, registers: Mapping[str, Bits]) -> bool:
        """Equal values are one object, so they are compared as such."""
        if block is self._block and lanes & self._lanes and [*map(registers.get, self._cells)] == self._state:
            return True
        self._left -= 1
        if not self._left:
            self._left = self._period = 2 * self._period
            self._block, self._lanes, self._state = block, lanes, [*map(registers.get, self._cells)]
        return False
