"""May an instruction move to a later block? This is LLVM's isSafeToSink question.

It judges divergence only. Memory, and physical registers that are written on the way, are not looked at.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mirtool.analysis.cycles import Cycle
from mirtool.analysis.dominators import DominatorTree, post_dominator_tree
from mirtool.analysis.stale_reads import Storage
from mirtool.analysis.uniformity import Uniformity
from mirtool.analysis.waiting import waiting_loops_by_block
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.amdgpu import masks, registers
from mirtool.targets.amdgpu.convergence import why_convergent


class ScalarLeavesCycle(NamedTuple):
    """At the target, `register` would hold the last iteration's value and not each lane's own."""

    register: Value | str
    definition: Instruction
    cycle: Cycle
    branch: Instruction


class OtherLanes(NamedTuple):
    """Which lanes run the instruction matters to it, and the target may be run by others."""

    reason: str


class Pinned(NamedTuple):
    """A phi or a terminator belongs to its block."""


class TargetNotDominated(NamedTuple):
    """A path reaches the target without passing the instruction."""


class UseNotDominated(NamedTuple):
    value: Value
    user: Instruction


Obstacle = ScalarLeavesCycle | OtherLanes | Pinned | TargetNotDominated | UseNotDominated


class SinkVerdict(NamedTuple):
    instruction: Instruction
    target: Block
    obstacles: list[Obstacle]

    @property
    def is_safe(self) -> bool:
        return not self.obstacles


class Sinking:
    def __init__(self, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self._cycles = uniformity.cycles
        self._storage = Storage(uniformity)
        self._writes: dict[Cycle, dict[str, Instruction]] = {}
        self._waiting_loops = waiting_loops_by_block(uniformity.divergent_exits)

    def check(self, instruction: Instruction, target: Block) -> SinkVerdict:
        if target is instruction.block:
            raise instruction.error(f"this instruction is in {target.name} already")
        obstacles = [*self._against_divergence(instruction, target), *self._against_ssa(instruction, target)]
        return SinkVerdict(instruction, target, obstacles)

    def candidates(self) -> Iterator[SinkVerdict]:
        """Each instruction in a cycle whose uses all lie outside it, judged for a move to those uses."""
        for instruction in self._uniformity.function.instructions():
            block = instruction.block
            if (
                block not in self._cycles.innermost
                or instruction.shape.is_phi
                or instruction.shape.is_terminator
            ):
                continue
            loops = [self._cycles.innermost[block], *self._waiting_loops.get(block, ())]
            targets = dict.fromkeys(
                # A phi reads on its edge. If that leaves the cycle, the move would split it.
                user.block
                if user.shape.is_phi and reader in loops[0] and user.block not in loops[0]
                else reader
                for value in instruction.results
                for user in value.users
                for reader in user.reading_blocks(value)
            )
            if targets and any(loop.blocks.keys().isdisjoint(targets) for loop in loops):
                verdicts = [
                    SinkVerdict(instruction, t, [*self._against_divergence(instruction, t)]) for t in targets
                ]
                yield min(verdicts, key=lambda verdict: verdict.is_safe)

    def _against_divergence(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        if masks.is_break(instruction):
            return  # It only adds the active lanes to a mask that keeps all earlier ones.
        for value in dict.fromkeys(instruction.reads):
            if value.definition and self._storage.of(value) != "vector":
                for cycle, branch in self._left_divergently(value.definition.block, target):
                    yield ScalarLeavesCycle(value, value.definition, cycle, branch)
                    break
        for register in dict.fromkeys(registers.physical_scalars_read(instruction)):
            for cycle, branch in self._left_divergently(instruction.block, target):
                if writer := self._writer(cycle, register):
                    yield ScalarLeavesCycle(register, writer, cycle, branch)
                    break
        if (reason := why_convergent(instruction)) and not self._runs_same_lanes(instruction.block, target):
            yield OtherLanes(reason)
        elif any(self._loses_bits(value, target) for value in instruction.results):
            yield OtherLanes("each iteration there would clear the bits of lanes that have left")

    def _loses_bits(self, value: Value, target: Block) -> bool:
        """A lane mask that is written in a loop is wrong for the uses after a divergent exit."""
        if self._storage.of(value) != "mask" and not masks.is_written_by_lane(value):
            return False
        return any(next(self._left_divergently(target, user.block), None) for user in value.users)

    def _against_ssa(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        dominates = self._uniformity.dominators.dominates
        if instruction.shape.is_phi or instruction.shape.is_terminator:
            yield Pinned()
        if not dominates(instruction.block, target):
            yield TargetNotDominated()
        for value in instruction.results:
            for user in dict.fromkeys(value.users):
                if not all(dominates(target, block) for block in user.reading_blocks(value)):
                    yield UseNotDominated(value, user)

    def _left_divergently(self, inside: Block, outside: Block) -> Iterator[tuple[Cycle, Instruction]]:
        waiting = (loop for loop in self._waiting_loops.get(inside, ()) if outside not in loop)
        for cycle in (*waiting, *self._cycles.left_between(inside, outside)):
            if block := self._divergent_exits.get(cycle):
                yield cycle, self._uniformity.divergent_branches[block]

    @cached_property
    def _divergent_exits(self) -> dict[Cycle, Block]:
        """Uniformity marks only the outermost cycle that an edge leaves. As in LLVM, here they all count."""
        exits = dict(self._uniformity.divergent_exits)
        for block in self._uniformity.divergent_branches:
            for successor in block.successors:
                for cycle in self._cycles.left_between(block, successor):
                    exits.setdefault(cycle, block)
        return exits

    def _writer(self, cycle: Cycle, register: str) -> Instruction | None:
        if cycle not in self._writes:
            writes = ((name, i) for i in cycle.instructions() for name in registers.physical_results(i))
            self._writes[cycle] = {unit: writer for name, writer in writes for unit in registers.units(name)}
        return next(filter(None, map(self._writes[cycle].get, sorted(registers.units(register)))), None)

    def _runs_same_lanes(self, block: Block, target: Block) -> bool:
        """Each lane that runs one runs the other as often, and nothing but control flow turns lanes off."""
        same_cycle = self._cycles.innermost.get(block) is self._cycles.innermost.get(target)
        same_loops = self._waiting_loops.get(block) == self._waiting_loops.get(target)
        return (
            same_cycle
            and same_loops
            and self._post_dominators.dominates(target, block)
            and not self._sets_exec
        )

    @cached_property
    def _post_dominators(self) -> DominatorTree:
        return post_dominator_tree(self._uniformity.function)

    @cached_property
    def _sets_exec(self) -> bool:
        return any(map(masks.changes_lanes_unseen, self._uniformity.function.instructions()))
