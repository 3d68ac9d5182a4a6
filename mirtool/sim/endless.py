"""See that a loop of LLVM IR never ends, long before the step bound does.

Take the blocks that a lane has run since it was last at this one. If the values that decide whether it leaves
them are as they were then, it never will. The visit to compare with is chosen as by Brent, "An improved Monte
Carlo factorization algorithm" (1980).
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from mirtool.ir.model import Block, Instruction
from mirtool.sim.program import Program
from mirtool.sim.values.bits import Bits


class Watch:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._left = self._period = 1  # In blocks, until it takes a later visit to compare with.
        self._block: Block | None = None
        self._lanes = 0
        self._registers: Mapping[str, Bits] = {}
        self._since: dict[Block, int] = {}  # The lanes that have run each.

    def is_endless(self, block: Block, lanes: int, registers: dict[str, Bits]) -> bool:
        """To be asked as lanes come to a block. Equal values are one object, so they are compared as such."""
        if block is self._block and (again := lanes & self._lanes):
            lane = again & -again
            path = frozenset([each for each, mask in self._since.items() if mask & lane])
            cells = _deciding_cells(self._program, path)
            if cells is not None and [*map(registers.get, cells)] == [*map(self._registers.get, cells)]:
                return True
        self._left -= 1
        if not self._left:
            self._left = self._period = 2 * self._period
            self._block, self._lanes, self._registers, self._since = block, lanes, registers.copy(), {}
        self._since[block] = self._since.get(block, 0) | lanes
        return False


@lru_cache(maxsize=64)
def _deciding_cells(program: Program, blocks: frozenset[Block]) -> list[str] | None:
    """None if more than registers decides, as memory may."""
    describe = program.target.describe
    controls = [each for block in blocks for each in block.instructions if describe(each).control]
    exits = [each for each in controls if not (each.targets and blocks.issuperset(each.targets))]
    deciding = _with_sources(exits, blocks)
    if any(each.shape.is_phi for each in deciding):  # Then the path inside matters too.
        deciding = _with_sources(controls, blocks)
    places = [program.places.get(value.name) for each in deciding for value in each.results]
    if not (all(places) and all(_is_pure(program, each) for each in deciding)):
        return None
    return [key for place in places if place for key in place.keys]


def _with_sources(instructions: Iterable[Instruction], blocks: frozenset[Block]) -> list[Instruction]:
    """Those in the blocks that their operands are computed by."""
    found = [*instructions]
    seen = set(found)
    for instruction in found:
        for source in (value.definition for value in instruction.reads):
            if source and source.block in blocks and source not in seen:
                seen.add(source)
                found.append(source)
    return found


def _is_pure(program: Program, instruction: Instruction) -> bool:
    """Whether the same operands have a lane do the same each time."""
    description = program.target.describe(instruction)
    is_plain = description.is_known and not (description.effects or instruction.memory)
    return description.control == "kill" or (is_plain and instruction.opcode != "alloca")
