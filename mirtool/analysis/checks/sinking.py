"""May an instruction move to a later block? `ScalarLeavesCycle` alone is LLVM's isSafeToSink question."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.cfg.dominators import DominatorTree, post_dominator_tree
from mirtool.analysis.checks.dependences import Dependences
from mirtool.analysis.checks.registers import Registers
from mirtool.analysis.checks.stale_reads import scalars_read
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.analysis.divergence.waiting import waiting_loops_by_block
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.operands import PhysicalRegister
from mirtool.targets import lane_bits
from mirtool.targets.description import Effect
from mirtool.targets.machine import writes_exec


class ScalarLeavesCycle(NamedTuple):
    """At the target, `register` would hold the last iteration's value and not each lane's own."""

    register: Value | PhysicalRegister
    definition: Instruction
    cycle: Cycle
    branch: Instruction


class OtherLanes(NamedTuple):
    """Which lanes run the instruction matters to it, and the target may be run by others."""

    reason: Literal[
        "convergent", "unknown", "reads exec", "writes exec", "mask as data", "mask in loop", "exec"
    ]


class SideEffect(NamedTuple):
    """It would have its effect in other lanes, or more or less often."""


class MemoryDependence(NamedTuple):
    """It would change places with `other`, and one of them may change what the other sees."""

    other: Instruction


class Clobbered(NamedTuple):
    """`writer` changes a register that it reads, on the way."""

    register: PhysicalRegister
    writer: Instruction


class LiveRegister(NamedTuple):
    """It writes a register that is read after its old place, or holds something else at its new one."""

    register: PhysicalRegister


class Pinned(NamedTuple):
    """A phi or a terminator belongs to its block."""


class TargetNotDominated(NamedTuple):
    """A path reaches the target without passing the instruction."""


class UseNotDominated(NamedTuple):
    value: Value
    user: Instruction


Obstacle = (
    ScalarLeavesCycle
    | OtherLanes
    | SideEffect
    | MemoryDependence
    | Clobbered
    | LiveRegister
    | Pinned
    | TargetNotDominated
    | UseNotDominated
)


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
        self._registers = Registers(uniformity)
        self._target = self._registers.target
        self._dependences = Dependences(uniformity, self._target)
        self._writes: dict[Cycle, dict[str, Instruction]] = {}
        self._waiting_loops = waiting_loops_by_block(uniformity.divergent_exits)

    def check(self, instruction: Instruction, target: Block) -> SinkVerdict:
        if target is instruction.block:
            raise instruction.error(f"this instruction is in {target.name} already")
        obstacles = [*self._against_move(instruction, target), *self._against_ssa(instruction, target)]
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
                    SinkVerdict(instruction, t, [*self._against_move(instruction, t)]) for t in targets
                ]
                yield min(verdicts, key=lambda verdict: verdict.is_safe)

    def _against_move(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        yield from self._stale_scalars(instruction, target)
        yield from self._other_lanes(instruction, target)
        yield from self._broken_dependences(instruction, target)

    def _stale_scalars(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        is_break = self._target.describe(instruction).control == "break"
        for value in dict.fromkeys(instruction.reads):
            if value.definition and self._registers.bank(value) != "vector":
                for cycle, branch in self._left_divergently(value.definition.block, target):
                    # An outer loop's break needs each lane's own bit, which a merged condition still has.
                    is_condition = is_break and self._registers.mask_read_by(instruction) is value
                    if not (is_condition and self._registers.is_merged(value, cycle.blocks, cycle.entries)):
                        yield ScalarLeavesCycle(value, value.definition, cycle, branch)
                        break
        for register in dict.fromkeys(scalars_read(instruction)):
            for cycle, branch in self._left_divergently(instruction.block, target):
                if writer := self._writer(cycle, register):
                    yield ScalarLeavesCycle(register, writer, cycle, branch)
                    break

    def _other_lanes(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        description = self._target.describe(instruction)
        if not self._runs_same_lanes(instruction.block, target):
            if (
                self._dependences.effects(instruction) & (Effect.WRITES | Effect.OTHER)
                and description.is_known
            ):
                yield SideEffect()
            leaves_loop = next(self._left_divergently(instruction.block, target), None)
            if not description.is_known:
                yield OtherLanes("unknown")
            elif description.is_convergent and not (description.control == "break" and leaves_loop):
                yield OtherLanes("convergent")
            elif lane_bits.reads_exec_explicitly(instruction):
                yield OtherLanes("reads exec")
            elif writes_exec(instruction):
                yield OtherLanes("writes exec")
            elif any(map(self._is_read_as_data, instruction.results)):
                yield OtherLanes("mask as data")
            elif any(self._loses_bits(value, target) for value in instruction.results):
                yield OtherLanes("mask in loop")
            elif self._lands_under_other_exec(instruction, target):
                yield OtherLanes("exec")

    def _is_read_as_data(self, value: Value) -> bool:
        """Whether it has a zero for each inactive lane, and those bits may be read."""
        if not self._registers.is_written_by_lane(value):
            return False
        for user in value.users:
            description = self._target.describe(user)
            is_masked = description.operation == "and" and lane_bits.reads_exec_explicitly(user)
            if not is_masked and (
                user.reads.count(value) > 1 or self._registers.mask_read_by(user) is not value
            ):
                return True
        return False

    def _loses_bits(self, value: Value, target: Block) -> bool:
        """A lane mask that is written in a loop is wrong for the uses after a divergent exit."""
        if self._registers.bank(value) != "mask" and not self._registers.is_written_by_lane(value):
            return False
        return any(next(self._left_divergently(target, user.block), None) for user in value.users)

    def _lands_under_other_exec(self, instruction: Instruction, target: Block) -> bool:
        """Whether code that sets EXEC itself could turn lanes off before the target, and on before a use."""
        is_per_lane = any(self._registers.bank(value) != "scalar" for value in instruction.results)
        if not self._sets_exec or not (is_per_lane or any(o.is_exec for o in instruction.shape.operands)):
            return False
        users = [user for value in instruction.results for user in value.users]
        later = [*target.instructions[self._dependences.landing(target) :]]
        later = later[: max((later.index(user) for user in users if user in later), default=0)]
        for user in users:
            if user.block is not target:
                later += (
                    self._dependences.crossed(target.instructions[0], user.block)
                    if target.instructions
                    else []
                )
                later += user.block.instructions[: user.block.instructions.index(user)]
        earlier = self._dependences.crossed(instruction, target)
        return any(map(self._changes_lanes_unseen, earlier)) and any(map(self._changes_lanes_unseen, later))

    def _broken_dependences(self, instruction: Instruction, target: Block) -> Iterator[Obstacle]:
        dependences, home = self._dependences, instruction.block
        read = [register for register in dict.fromkeys(instruction.physical_reads) if register.role != "exec"]
        has_effects = bool(dependences.effects(instruction))
        crossed = list(dependences.crossed(instruction, target)) if read or has_effects else []
        if other := next((other for other in crossed if dependences.conflict(instruction, other)), None):
            yield MemoryDependence(other)
        for register in read:
            if writer := next((other for other in crossed if dependences.clobbers(other, register)), None):
                yield Clobbered(register, writer)
        for register in dict.fromkeys(instruction.physical_writes):
            places = (home, home.instructions.index(instruction) + 1), (target, dependences.landing(target))
            if any(dependences.is_live(register, *place) for place in places):
                yield LiveRegister(register)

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

    def _writer(self, cycle: Cycle, register: PhysicalRegister) -> Instruction | None:
        if cycle not in self._writes:
            writes = ((written, each) for each in cycle.instructions() for written in each.physical_writes)
            self._writes[cycle] = {unit: writer for written, writer in writes for unit in written.units}
        return next(filter(None, map(self._writes[cycle].get, register.units)), None)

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
        return any(map(self._changes_lanes_unseen, self._uniformity.function.instructions()))

    def _changes_lanes_unseen(self, instruction: Instruction) -> bool:
        """Whether it turns lanes on or off in a way that the control flow graph does not show."""
        control = self._target.describe(instruction).control
        return control == "kill" or (
            writes_exec(instruction) and control not in ("if", "else", "loop", "end_cf")
        )
