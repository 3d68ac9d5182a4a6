"""Divergence lowering on generic MIR: make what each lane reads survive the lanes that run after it.

- A scalar that is read after a divergent exit is copied to a vector register where it is defined.
- A boolean that is read there is merged, in each iteration, into a lane mask.
- A divergent boolean phi becomes a phi of lane masks. It needs a merge only in the predecessors that run
  while other lanes already wait at the phi, which is where we save on LLVM's pass.
"""

import re
from collections.abc import Collection, Container
from functools import cached_property

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.cfg.dominators import DominatorTree, Subtrees
from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.checks.registers import Registers
from mirtool.analysis.checks.stale_reads import StaleRead, stale_reads, unlowered_phis
from mirtool.analysis.divergence.sync_dependence import SyncDependence
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.analysis.divergence.waiting import WaitingLoop, waiting_loops_by_block
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.operands import Integer
from mirtool.ir.types import BOOLEAN
from mirtool.syntax.edits import Edits
from mirtool.transforms.lane_masks import Bit, plan_assignments
from mirtool.transforms.mask_code import MaskWriter

_MOST_SUBTREES = 4
HOW_TO_MAKE_MIR = (
    "make it with: llc -mtriple=amdgcn -mcpu=CPU -global-isel "
    "-stop-before=amdgpu-global-isel-divergence-lowering FILE.ll -o FILE.mir"
)

Region = tuple[Container[Block], list[Block]]  # Its blocks, and its entries.


def lower_divergence(uniformity: Uniformity, edits: Edits) -> None:
    registers = Registers(uniformity)
    reads, phis = list(stale_reads(registers)), unlowered_phis(registers)
    if reads or phis:
        _check_stage(registers, reads)
        _Lowering(registers, edits).run(reads, phis)


def _check_stage(registers: Registers, reads: list[StaleRead]) -> None:
    function = registers.uniformity.function
    for instruction in function.instructions():
        # Before the legalizer, divergent branches are still intrinsics that feed a plain branch.
        if instruction.shape.callee and registers.target.describe(instruction).control in (
            "if",
            "else",
            "loop",
        ):
            raise instruction.error(f"{function.name} is not legalized yet", hint=HOW_TO_MAKE_MIR)
    for read in reads:
        value = read.register
        if isinstance(value, Value) and not registers.is_generic(value):
            message = f"{value.name} already has its register, and only generic MIR can be lowered"
            raise read.definition.error(message, hint=HOW_TO_MAKE_MIR)


class _Lowering:
    def __init__(self, registers: Registers, edits: Edits) -> None:
        self.registers = registers
        self.target = target = registers.target
        self.uniformity = uniformity = registers.uniformity
        self.edits = edits
        self.writer = MaskWriter(uniformity.function, edits, target.mask_syntax(target.agreed_wave_size()))
        self.renamed: dict[Instruction, dict[Value, str]] = {}
        self.merged_inputs: dict[tuple[Value, Instruction], StaleRead] = {}
        self.regions: dict[Block, Region] = {}
        self.waiting_loops = waiting_loops_by_block(uniformity.divergent_exits)

    def run(self, reads: list[StaleRead], phis: list[Instruction]) -> None:
        plain_phis = {phi: read for phi in phis if (read := self.only_input(phi))}
        reads = [read for read in reads if read.user not in plain_phis]
        reads += [read for read in plain_phis.values() if read.cycles]
        by_value: dict[Value, list[StaleRead]] = {}
        for read in reads:
            assert isinstance(read.register, Value)
            by_value.setdefault(read.register, []).append(read)
        for value, own in by_value.items():
            keep = self.merge_in_loop if own[0].kind == "mask" else self.copy_to_vector
            name = keep(value, own)
            for read in own:
                self.renamed.setdefault(read.user, {})[value] = name
                self.merged_inputs[value, read.user] = read
        for phi in phis:
            self.lower_phi(phi, phi in plain_phis)
        for user, names in self.renamed.items():
            self.edits.replace(user, _with_names(user, names))
        if self.writer.wrote_phi:
            self.allow_phis()

    def only_input(self, phi: Instruction) -> StaleRead | None:
        """A phi with one input is a plain read of it, and can share the merge of the other reads."""
        value, *others = set(phi.reads) or [phi.results[0]]
        if (
            others
            or value.definition is None
            or value.definition.block is phi.block
            or self.registers.is_constant(value)
        ):
            return None
        cycles = tuple(self.uniformity.crossings.get((value, phi), ()))
        return StaleRead("mask", value, value.definition, phi, cycles)

    def copy_to_vector(self, value: Value, reads: list[StaleRead]) -> str:
        name = self.writer.new_register()
        low_level_type = _spelled_type(value, reads[0].definition)
        copy = f"{name}:_{low_level_type} = COPY {value.name}{low_level_type}"
        self.edits.add_after(reads[0].definition, f"{copy}, implicit {self.writer.syntax.exec}")
        return name

    def merge_in_loop(self, value: Value, reads: list[StaleRead]) -> str:
        block = reads[0].definition.block
        region = _union(dict.fromkeys(cycle for read in reads for cycle in read.cycles))
        planned = plan_assignments(self.uniformity.dominators, *region, {block: value.name})
        return self.writer.register(planned[block], block)

    def lower_phi(self, phi: Instruction, has_one_input: bool) -> None:
        names = self.renamed.pop(phi, {})
        if has_one_input:
            mask = names.get(phi.reads[0], phi.reads[0].name)
            self.edits.replace(phi, "")
        else:
            bits = {block: self.bit(phi, source, block, names) for source, block in phi.incoming_values()}
            self.check_structurized(phi, bits)
            planned = plan_assignments(self.uniformity.dominators, *self.waiting_region(phi.block), bits)
            inputs = {block: self.writer.register(planned[block], block) for block in bits}
            mask = self.writer.new_register()
            self.edits.replace(phi, self.writer.phi(mask, inputs))
        # The result keeps its spelling, so that its uses and the `registers:` table stay as they are.
        result = phi.text.partition("=")[0].strip()
        self.edits.add_after_phis(phi.block, f"{result} = COPY {mask}(s1)")

    def check_structurized(self, phi: Instruction, bits: dict[Block, Bit]) -> None:
        """Neither arm of a divergent diamond runs first, so neither could merge the other's bits."""
        if len({bit for bit in bits.values() if bit is not None}) > 1:
            for branch in self.diamonds.get(phi.block, ()):
                joins = f"{phi.results[0].name} joins the two arms of this divergent branch"
                raise branch.error(f"{phi.function.name} is not structurized: {joins}", hint=HOW_TO_MAKE_MIR)

    @cached_property
    def diamonds(self) -> dict[Block, list[Instruction]]:
        """By their joins: the plain divergent branches that neither leave a loop nor skip to the join."""
        result, found = self.uniformity, dict[Block, list[Instruction]]()
        plain = [
            b
            for b, branch in result.divergent_branches.items()
            if self.target.describe(branch).control == "branch"
        ]
        forks = [block for block in plain if not any(self.loops_left(block, to) for to in block.successors)]
        for block, join in SyncDependence(result.cycles, result.dominators).joins(forks):
            if isinstance(join, Block) and join not in block.successors:
                found.setdefault(join, []).append(result.divergent_branches[block])
        return found

    def bit(self, phi: Instruction, source: Value, block: Block, names: dict[Value, str]) -> Bit:
        """What the lanes that go from `block` to the phi give it."""
        if self.target.is_undefined(self.registers.original(source)):
            return None
        if isinstance(constant := self.registers.constant(source), Integer) and constant.type == BOOLEAN:
            return constant.value != 0
        read = self.merged_inputs.get((source, phi))
        return names[source] if read and any(block not in cycle for cycle in read.cycles) else source.name

    def waiting_region(self, join: Block) -> Region:
        """The blocks that may run while lanes wait on an edge into `join`."""
        if join not in self.regions:
            loops = {loop: None for source in join.predecessors for loop in self.loops_left(source, join)}
            # The lanes that do not wait take a branch's other edges, or a loop's other exits.
            starts = [target for loop in loops for target in loop.exit_blocks]
            starts += [
                s for source in join.predecessors if self.skips_to(source, join) for s in source.successors
            ]
            starts = [start for start in starts if start is not join]
            subtrees = None if loops else _as_subtrees(self.uniformity.dominators, join, starts)
            self.regions[join] = subtrees or _union(loops, _run_before(join, starts))
        return self.regions[join]

    def loops_left(self, source: Block, join: Block) -> list[Cycle]:
        """Those that lanes leave by this edge at different times."""
        loops = [*self.uniformity.cycles.left_between(source, join), *self.waiting_loops.get(source, ())]
        return [loop for loop in loops if loop in self.uniformity.divergent_exits and join not in loop]

    def skips_to(self, source: Block, join: Block) -> bool:
        """Whether lanes that take this edge wait while the others run what the edge skips."""
        for terminator in source.terminators:
            control = self.target.describe(terminator).control
            if control in ("if", "else") and terminator.targets[:1] == [join]:
                return True
            if control == "branch" and self.uniformity.is_divergent(terminator):
                is_exit = bool(self.loops_left(source, join))
                return not is_exit and not self.uniformity.dominators.dominates(join, source)
        return False

    def allow_phis(self) -> None:
        """llc refuses a function that has phis and says that it has none."""
        function, lines = self.uniformity.function, self.edits.source.lines
        for number in range(function.definition.line, function.entry.line):
            if re.match(r"noPhis: *true", lines[number - 1]):
                self.edits.set_line(number, lines[number - 1].replace("true", "false"))


def _run_before(join: Block, starts: list[Block]) -> dict[Block, None]:
    return reachable(starts, lambda block: [each for each in block.successors if each is not join])


def _as_subtrees(dominators: DominatorTree, join: Block, starts: list[Block]) -> Region | None:
    """The same without a search, if the starts dominate it all. To list nested regions would be quadratic."""
    if len(starts) > _MOST_SUBTREES or not all(
        start in dominators
        and {*dominators.frontiers[start]} <= {join, start}
        and not dominators.dominates(start, join)
        for start in starts
    ):
        return None
    region = Subtrees(dominators, starts)
    return region, [
        start for start in dict.fromkeys(starts) if any(each not in region for each in start.predecessors)
    ]


def _union(cycles: Collection[Cycle], extra: Collection[Block] = ()) -> Region:
    largest = max(cycles, key=lambda cycle: len(cycle.blocks), default=None)
    if largest and not extra and all(c is largest or _is_nested(c, largest) for c in cycles):
        return largest.blocks, largest.entries
    blocks = dict.fromkeys(extra)
    for cycle in cycles:
        blocks |= cycle.blocks
    return blocks, [block for block in blocks if any(source not in blocks for source in block.predecessors)]


def _is_nested(inner: Cycle, outer: Cycle) -> bool:
    return not isinstance(inner, WaitingLoop) and not isinstance(outer, WaitingLoop) and inner.header in outer


def _spelled_type(value: Value, definition: Instruction) -> str:
    """As the file has it, since releases of LLVM spell types differently."""
    pattern = re.compile(re.escape(value.name) + r"\s*(?::\s*\w+\s*)?(\([^()]*\))")
    for instruction in (definition, *value.users):
        if found := pattern.search(instruction.text):
            return found[1]
    raise definition.error(f"cannot read the type of {value.name}", word=value.name)


def _with_names(user: Instruction, names: dict[Value, str]) -> str:
    words, template = list(user.words), user.shape.template
    for operand in user.shape.operands:
        if isinstance(value := user.decode(operand), Value) and value in names:
            words[operand.slot] = names[value]
            template = template.replace(f"{operand.template}:{operand.register_class}", operand.template)
    return template.format(*words)
