"""Which temporal uses in Machine IR read a register that later iterations have overwritten.

A vector register is written in active lanes only, so a lane that has left a loop keeps its value. A scalar
register and a lane mask are written whole. `lower-divergence` mends these reads, and `lint` reports them.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.checks.registers import Registers
from mirtool.analysis.divergence.causes import TemporalUse
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.operands import PhysicalRegister
from mirtool.ir.types import BOOLEAN


class StaleRead(NamedTuple):
    """`user` reads `register` after lanes left `cycles`, smallest first, at different times."""

    kind: Literal["scalar", "mask"]
    register: Value | PhysicalRegister
    definition: Instruction
    user: Instruction
    cycles: tuple[Cycle, ...]


def stale_reads(registers: Registers) -> Iterator[StaleRead]:
    """Those of virtual registers."""
    target = registers.target
    changing_in = cache(lambda cycle: _changing_values(cycle, registers))
    for use in registers.uniformity.temporal_uses:
        value, user, bank = use.value, use.user, registers.bank(use.value)
        is_control = value in target.control_masks or registers.reads_as_control_mask(user, value)
        if bank == "vector" or is_control or registers.is_constant(value) or not value.definition:
            continue
        if target.describe(value.definition).is_token:
            continue
        cycles = _cycles_that_overwrite(use, registers)
        if cycles and target.bank(value) == "scalar":
            if value not in changing_in(cycles[-1]):
                continue
            bank = "mask" if registers.is_lane_mask(value) else bank
        if cycles:
            yield StaleRead(
                "mask" if bank == "mask" else "scalar", value, value.definition, user, tuple(cycles)
            )


def _cycles_that_overwrite(use: TemporalUse, registers: Registers) -> list[Cycle]:
    value, user, cycles, target = use.value, use.user, list(use.cycles), registers.target
    if user.shape.is_phi and (registers.is_boolean_phi(user) or target.bank(user.results[0]) == "vector"):
        # Such a phi takes its value on the edge, while the lane is still active.
        cycles = [
            cycle for cycle in cycles if any(block not in cycle for block in user.reading_blocks(value))
        ]
    # A merge keeps each lane's own bit. That does not help a user that takes the mask as a number.
    gives_vector = any(target.bank(result) == "vector" for result in user.results)
    reads_whole = gives_vector and value.type != BOOLEAN and not target.reads_lane_bits(user, value)
    if target.bank(value) == "generic" or reads_whole:
        return cycles
    return [cycle for cycle in cycles if not registers.is_merged(value, cycle.blocks, cycle.entries)]


def _changing_values(cycle: Cycle, registers: Registers) -> dict[Value, None]:
    """Those that may differ from one iteration to the next. Overwriting the others does no harm."""

    def computed_from(value: Value) -> list[Value]:
        return [result for user in value.users if user.block in cycle for result in user.results]

    impure = (instruction for instruction in cycle.instructions() if not registers.is_pure(instruction))
    return reachable((value for instruction in impure for value in instruction.results), computed_from)


def unlowered_phis(registers: Registers) -> list[Instruction]:
    """Divergent booleans live in lane masks, which a plain phi would take whole from one predecessor."""
    result = registers.uniformity
    phis = (phi for block in result.function.blocks for phi in block.phis)
    return [phi for phi in phis if registers.is_boolean_phi(phi) and result.is_divergent(phi)]


def scalars_read(instruction: Instruction) -> list[PhysicalRegister]:
    """The physical ones, without an implicit EXEC: that only says which lanes run the instruction."""
    operands = (
        o for o in instruction.shape.operands if not (o.is_implicit and o.is_exec) and "undef" not in o.flags
    )
    return [o.register for o in operands if o.register and o.register.units and not o.register.is_vector]


def stale_physical_reads(registers: Registers) -> Iterator[StaleRead]:
    """Follow each physical scalar that a loop writes out of the loop, until it is written again."""
    result, describe = registers.uniformity, registers.target.describe
    instructions = result.function.instructions() if result.divergent_exits else ()
    ever_read = {unit for each in instructions for register in scalars_read(each) for unit in register.units}
    if ever_read:
        ever_read -= registers.target.unused_mask_units
    for cycle in result.divergent_exits:
        for register, (writer, *others) in _writers(cycle, registers).items():
            # A later write may replace only a part of a wide register.
            units = (unit for unit in register.units if unit in ever_read)
            readers = [*{reader: None for unit in units for reader in _readers_after(cycle, unit)}]
            readers = [reader for reader in readers if describe(reader).operation != "debug"]
            if readers and not others and _is_invariant(writer, cycle, registers):
                readers = [r for r in readers if not result.dominators.dominates(writer.block, r.block)]
            for reader in readers:
                mask = registers.mask_read_by(reader)
                is_mask = isinstance(mask, PhysicalRegister) and mask.overlaps(register)
                is_mask |= describe(writer).writes_mask or any(map(registers.is_lane_mask, reader.results))
                yield StaleRead("mask" if is_mask else "scalar", register, writer, reader, (cycle,))


def _writers(cycle: Cycle, registers: Registers) -> dict[PhysicalRegister, list[Instruction]]:
    """Each iteration leaves EXEC and the stack pointer as it found them."""
    writers: dict[PhysicalRegister, list[Instruction]] = {}
    for instruction in cycle.instructions():
        for register in (
            o.register for o in instruction.shape.results if o.register and "dead" not in o.flags
        ):
            if register.role not in ("exec", "stack") and not registers.restores(instruction, register):
                writers.setdefault(register, []).append(instruction)
    return writers


def _is_invariant(instruction: Instruction, cycle: Cycle, registers: Registers) -> bool:
    return registers.is_pure(instruction) and _changing_values(cycle, registers).keys().isdisjoint(
        instruction.reads
    )


def _readers_after(cycle: Cycle, unit: str) -> list[Instruction]:
    readers = []

    def passes_through(block: Block) -> list[Block]:
        for instruction in block.instructions:
            if any(unit in register.units for register in scalars_read(instruction)):
                readers.append(instruction)
            if any(unit in register.units for register in instruction.physical_writes):
                return []
        return [successor for successor in block.successors if successor not in cycle]

    reachable(cycle.exit_blocks, passes_through)
    return readers
