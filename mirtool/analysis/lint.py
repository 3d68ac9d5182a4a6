"""The damage in a function of Machine IR: stale reads, of physical registers too, and unlowered phis."""

from collections.abc import Iterator
from typing import NamedTuple

from mirtool.analysis.cycles import Cycle
from mirtool.analysis.graph import reachable
from mirtool.analysis.stale_reads import StaleRead, changing_values, stale_reads, unlowered_phis
from mirtool.analysis.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.amdgpu import masks, registers


class Findings(NamedTuple):
    uniformity: Uniformity
    reads: list[StaleRead]
    phis: list[Instruction]

    def __bool__(self) -> bool:
        return bool(self.reads or self.phis)

    @property
    def awaits_lowering(self) -> bool:
        """Whether it is generic MIR, where these are work for divergence lowering and not yet damage."""
        values = [*(read.register for read in self.reads), *(phi.results[0] for phi in self.phis)]
        return all(isinstance(value, Value) and masks.is_generic(value) for value in values)


def find_damage(uniformity: Uniformity) -> Findings:
    reads = [*stale_reads(uniformity), *_stale_physical_reads(uniformity)]
    return Findings(uniformity, sorted(reads, key=lambda read: read.user.line), unlowered_phis(uniformity))


def _stale_physical_reads(uniformity: Uniformity) -> Iterator[StaleRead]:
    """Follow each physical scalar that a loop writes out of the loop, until it is written again."""
    instructions = uniformity.function.instructions() if uniformity.divergent_exits else ()
    ever_read = {
        name for instruction in instructions for name in registers.physical_scalars_read(instruction)
    }
    for cycle in uniformity.divergent_exits:
        for register, (writer, *others) in _writers(cycle).items():
            # A later write may replace only a part of a wide register.
            units = [
                unit for unit in sorted(registers.units(register)) if registers.overlaps(unit, ever_read)
            ]
            readers = [*{reader: None for unit in units for reader in _readers_after(cycle, unit)}]
            if readers and not others and _is_invariant(writer, cycle):
                readers = [r for r in readers if not uniformity.dominators.dominates(writer.block, r.block)]
            yield from (StaleRead("scalar", register, writer, reader, (cycle,)) for reader in readers)


def _writers(cycle: Cycle) -> dict[str, list[Instruction]]:
    writers: dict[str, list[Instruction]] = {}
    for instruction in cycle.instructions():
        for register in registers.physical_results(instruction):
            if not registers.is_reserved(register) and not masks.restores(instruction, register):
                writers.setdefault(register, []).append(instruction)
    return writers


def _is_invariant(instruction: Instruction, cycle: Cycle) -> bool:
    return masks.is_pure(instruction) and changing_values(cycle).keys().isdisjoint(instruction.reads)


def _readers_after(cycle: Cycle, register: str) -> list[Instruction]:
    readers = []

    def passes_through(block: Block) -> list[Block]:
        for instruction in block.instructions:
            if registers.overlaps(register, registers.physical_scalars_read(instruction)):
                readers.append(instruction)
            if registers.overlaps(register, registers.physical_results(instruction)):
                return []
        return [successor for successor in block.successors if successor not in cycle]

    reachable(cycle.exit_blocks, passes_through)
    return readers
