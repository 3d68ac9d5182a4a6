"""What an instruction would have to cross on its way to a later block, and which of that it depends on."""

from collections.abc import Iterator
from functools import cache

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.analysis.divergence.waiting import waiting_loops_by_block
from mirtool.ir.model import Block, Instruction
from mirtool.ir.operands import PhysicalRegister
from mirtool.targets.description import Effect
from mirtool.targets.machine import MachineTarget, writes_exec


class Dependences:
    def __init__(self, uniformity: Uniformity, target: MachineTarget) -> None:
        self._uniformity = uniformity
        self._target = target
        self._waiting_loops = waiting_loops_by_block(uniformity.divergent_exits)
        self._live_in = cache(self._blocks_with_live_in)

    def landing(self, block: Block) -> int:
        """Where a sunk instruction goes: after the phis, and after what turns lanes back on."""
        for position, instruction in enumerate(block.instructions):
            description = self._target.describe(instruction)
            restores_exec = description.operation in ("copy", "or") and writes_exec(instruction)
            is_prologue = instruction.shape.is_phi or description.control == "end_cf" or restores_exec
            if instruction.shape.is_terminator or not (is_prologue or description.operation == "debug"):
                return position
        return len(block.instructions)

    def crossed(self, instruction: Instruction, target: Block) -> Iterator[Instruction]:
        """All that may run between its old place and its new one, in lanes that are still in a loop too."""
        home = instruction.block
        blocks = reachable(target.predecessors, lambda block: () if block is home else block.predecessors)
        blocks.pop(home, None)
        for loop in (*self._uniformity.cycles.left_between(home, target), *self._waiting_loops.get(home, ())):
            if target not in loop:
                blocks |= loop.blocks
        yield from home.instructions[home.instructions.index(instruction) + 1 :]
        yield from (other for block in blocks for other in block.instructions if other is not instruction)
        yield from target.instructions[: self.landing(target)]

    # Memory

    def effects(self, instruction: Instruction) -> Effect:
        """A volatile or atomic access keeps its place among all other effects. Control flow has none."""
        description, memory = self._target.describe(instruction), instruction.memory
        if description.control not in ("", "call", "kill", "return") and description.is_known:
            return Effect.NONE
        effects = description.effects & ~Effect.CONVERGENT
        if description.control == "kill" or instruction.is_volatile_or_atomic:
            return effects | Effect.OTHER
        return (
            effects & ~Effect.READS if memory and all(access.is_invariant for access in memory) else effects
        )

    def conflict(self, first: Instruction, second: Instruction) -> bool:
        own, other = self.effects(first), self.effects(second)
        if not own or not other:
            return False
        if Effect.OTHER in own | other:
            return True
        spaces = [self._spaces(each) for each in (first, second)]
        may_alias = any(self._target.may_alias(one, another) for one in spaces[0] for another in spaces[1])
        return Effect.WRITES in own | other and may_alias

    def _spaces(self, instruction: Instruction) -> list[int | None]:
        """A load straight into local memory may list only what it reads."""
        memory = instruction.memory
        hides_store = Effect.WRITES in self.effects(instruction) and not any(each.stores for each in memory)
        return [None] if hides_store or not memory else [each.address_space for each in memory]

    # Physical registers

    def clobbers(self, instruction: Instruction, register: PhysicalRegister) -> bool:
        description = self._target.describe(instruction)
        if description.control == "call" or not description.is_known:
            return register.role not in ("exec", "stack")
        return any(map(register.overlaps, instruction.physical_writes))

    def is_live(self, register: PhysicalRegister, block: Block, position: int) -> bool:
        """Whether anything may read what it holds before that instruction of the block."""
        if register.role in ("exec", "stack", "mode"):
            return True
        for unit in register.units:
            first = _first_access(block.instructions[position:], unit)
            if first == "read" or (not first and not self._live_in(unit).keys().isdisjoint(block.successors)):
                return True
        return False

    def _blocks_with_live_in(self, unit: str) -> dict[Block, None]:
        function = self._uniformity.function
        first = {block: _first_access(block.instructions, unit) for block in function.blocks}
        listed = [
            block for block, live in function.live_ins.items() if any(unit in each.units for each in live)
        ]
        reading = [block for block, access in first.items() if access == "read"]
        return reachable([*reading, *listed], lambda block: [b for b in block.predecessors if not first[b]])


def _first_access(instructions: list[Instruction], unit: str) -> str:
    for instruction in instructions:
        if any(unit in register.units for register in instruction.physical_reads):
            return "read"
        if any(unit in register.units for register in instruction.physical_writes):
            return "write"
    return ""
