"""Loops that EXEC makes: lanes that leave an SI_LOOP or a waterfall loop wait until none is left.

Such a loop is most often a cycle. But it can be a part of one, as when two loops share a header. Lanes
then wait inside the cycle, and a value crosses iterations there although it leaves no cycle.
"""

from collections.abc import Iterable, Iterator

from mirtool.analysis.cfg.cycles import Cycle, Cycles
from mirtool.analysis.cfg.graph import reachable
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.base import Target


class WaitingLoop(Cycle):
    """The part of a cycle that runs while lanes wait at `latch`'s exit. It is not in the hierarchy."""

    def __init__(self, latch: Block, start: Block, blocks: dict[Block, None], parent: Cycle) -> None:
        super().__init__(start)
        self.latch = latch
        self.blocks = blocks
        self.entries = [b for b in blocks if any(source not in blocks for source in b.predecessors)] or [
            start
        ]
        self.header = self.entries[0]
        self.parent = parent
        self.depth = parent.depth + 1


def waiting_loops(cycles: Cycles, target: Target) -> Iterator[tuple[Instruction, Cycle]]:
    """Each terminator after which lanes wait, with the blocks that the others run meanwhile."""
    for latch in cycles.function.blocks:
        if latch not in cycles.innermost or len(latch.successors) < 2:
            continue
        for terminator in latch.terminators:
            start = next(iter(terminator.targets), None) if target.waits_for_loop(terminator) else None
            if start and (cycle := cycles.smallest_holding(latch, start)):
                yield terminator, _loop(latch, start, cycle)


def _loop(latch: Block, start: Block, cycle: Cycle) -> Cycle:
    if start is cycle.header and all(block is latch or block not in cycle for block in start.predecessors):
        return cycle
    ahead = reachable([start], lambda b: () if b is latch else filter(cycle.__contains__, b.successors))
    behind = reachable([latch], lambda block: filter(ahead.__contains__, block.predecessors))
    blocks = {block: None for block in ahead if block in behind}
    return cycle if len(blocks) == len(cycle.blocks) else WaitingLoop(latch, start, blocks, cycle)


def waiting_loops_by_block(loops: Iterable[Cycle]) -> dict[Block, list[Cycle]]:
    """For each block, those of `loops` that hold it and are not in the cycle hierarchy."""
    holding: dict[Block, list[Cycle]] = {}
    for loop in loops:
        for block in loop.blocks if isinstance(loop, WaitingLoop) else ():
            holding.setdefault(block, []).append(loop)
    return holding


def reads_outside(loop: WaitingLoop, user: Instruction, value: Value) -> bool:
    """A phi inside the loop counts too, if it takes the value from lanes that come back after waiting."""
    return any(block not in loop for block in (user.block, *user.reading_blocks(value)))


def steering_conditions(branch: Instruction, target: Target) -> list[Value]:
    """The conditions that decide which lanes an `if`, an `else` or a `loop` turns off."""
    conditions: list[Value] = []

    def masks_behind(instruction: Instruction) -> list[Instruction]:
        description = target.describe(instruction)
        masks = instruction.reads
        if description.mask_operand is not None:
            conditions.extend(masks[:1])
            masks = masks[1:]
        elif not description.control and description.operation not in ("phi", "copy", "extractvalue"):
            return []
        return [mask.definition for mask in masks if mask.definition]

    reachable([branch], masks_behind)
    return conditions
