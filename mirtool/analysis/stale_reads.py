"""Which temporal uses in Machine IR read a register that later iterations have overwritten.

A vector register is written in active lanes only, so a lane that has left a loop keeps its value. A scalar
register and a lane mask are written whole. `lower-divergence` mends these reads, and `lint` reports them.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mirtool.analysis.cycles import Cycle
from mirtool.analysis.graph import reachable
from mirtool.analysis.uniformity import Uniformity, analyze_uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.shape import BOOLEAN
from mirtool.targets.amdgpu import masks, registers
from mirtool.targets.base import Rule


class StaleRead(NamedTuple):
    """`user` reads `register` after lanes left `cycles`, smallest first, at different times."""

    kind: Literal["scalar", "mask"]
    register: Value | str  # A physical register goes by its name.
    definition: Instruction
    user: Instruction
    cycles: tuple[Cycle, ...]


class Storage:
    """Where each value lives: by its bank or class, or else where its uniformity will put it."""

    def __init__(self, uniformity: Uniformity) -> None:
        # What we call divergent only out of caution, llc may still keep in a scalar register.
        if any(isinstance(cause, Rule) and cause.cautious for cause in uniformity.causes.values()):
            uniformity = analyze_uniformity(uniformity.function, uniformity.target, cautious=False)
        self._divergent = uniformity.divergent_values

    def of(self, value: Value) -> Literal["scalar", "mask", "vector"]:
        bank = registers.bank(value)
        if bank != "generic":
            return bank
        if value.type == BOOLEAN:
            return "mask"
        return "vector" if value in self._divergent or masks.is_latched(value) else "scalar"


def stale_reads(uniformity: Uniformity) -> Iterator[StaleRead]:
    """Those of virtual registers."""
    if not uniformity.crossings:
        return
    storage, control = Storage(uniformity), masks.control_masks(uniformity.function)
    changing: dict[Cycle, dict[Value, None]] = {}
    for value, user, cycles in uniformity.temporal_uses:
        kind = storage.of(value)
        if (
            kind == "vector"
            or value in control
            or masks.reads_as_control_mask(user, value)
            or masks.is_constant(value)
        ):
            continue
        is_generic = registers.bank(value) == "generic"
        if user.shape.is_phi and (is_boolean_phi(user) or registers.bank(user.results[0]) == "vector"):
            # Such a phi takes its value on the edge, while the lane is still active.
            edges = user.reading_blocks(value)
            cycles = tuple(cycle for cycle in cycles if any(block not in cycle for block in edges))
        if not is_generic and not _reads_whole(user, value, uniformity):
            cycles = tuple(
                cycle for cycle in cycles if not masks.is_merged(value, cycle.blocks, cycle.entries)
            )
        if cycles and not is_generic and kind == "scalar":
            if cycles[-1] not in changing:
                changing[cycles[-1]] = _changing_values(cycles[-1])
            if value not in changing[cycles[-1]]:
                continue
            kind = "mask" if masks.looks_like_mask(value) else kind
        if cycles and value.definition:
            yield StaleRead(kind, value, value.definition, user, cycles)


def _reads_whole(user: Instruction, value: Value, uniformity: Uniformity) -> bool:
    """A merge keeps each lane's own bit. That does not help a user that takes the mask as a number."""
    gives_vector = any(registers.bank(result) == "vector" for result in user.results)
    return gives_vector and value.type != BOOLEAN and not uniformity.target.reads_lane_bits(user, value)


def is_boolean_phi(instruction: Instruction) -> bool:
    return instruction.opcode == "G_PHI" and instruction.results[0].type == BOOLEAN


def unlowered_phis(uniformity: Uniformity) -> list[Instruction]:
    """Divergent booleans live in lane masks, which a plain phi would take whole from one predecessor."""
    phis = (phi for block in uniformity.function.blocks for phi in block.phis)
    return [phi for phi in phis if is_boolean_phi(phi) and uniformity.is_divergent(phi)]


def _changing_values(cycle: Cycle) -> dict[Value, None]:
    """Those that may differ from one iteration to the next. Overwriting the others does no harm."""
    instructions = (instruction for block in cycle.blocks for instruction in block.instructions)
    seeds = [
        value
        for instruction in instructions
        if not masks.is_pure(instruction)
        for value in instruction.results
    ]
    return reachable(
        seeds, lambda value: (r for user in value.users if user.block in cycle for r in user.results)
    )


def physical_scalars_read(instruction: Instruction) -> list[str]:
    """Without an implicit EXEC: that only says which lanes run the instruction."""
    if instruction.opcode.startswith("DBG_"):
        return []
    return [
        operand.template
        for operand in instruction.shape.operands
        if operand.kind == "physical"
        and "undef" not in operand.flags
        and operand.template not in ("_", "$noreg")
        if not registers.is_vector_register(operand.template)
        if not (operand.is_implicit and registers.is_exec(operand.template))
    ]


def physical_writes(cycle: Cycle) -> Iterator[tuple[str, Instruction]]:
    for block in cycle.blocks:
        for instruction in block.instructions:
            yield from ((name, instruction) for name in _physical_results(instruction))


def _physical_results(instruction: Instruction) -> list[str]:
    return [result.template for result in instruction.shape.results if result.kind == "physical"]


def _overlaps(register: str, names: list[str]) -> bool:
    return any(not registers.units(register).isdisjoint(registers.units(name)) for name in names)


def stale_physical_reads(uniformity: Uniformity) -> Iterator[StaleRead]:
    """Follow each physical scalar that a loop writes out of the loop, until it is written again."""
    if not uniformity.divergent_exits:
        return
    read = [
        *{
            name
            for instruction in uniformity.function.instructions()
            for name in physical_scalars_read(instruction)
        }
    ]
    for cycle in uniformity.divergent_exits:
        writers: dict[str, list[Instruction]] = {}
        for register, writer in physical_writes(cycle):
            if not registers.is_reserved(register) and not masks.restores(writer, register):
                writers.setdefault(register, []).append(writer)
        for register, (writer, *others) in writers.items():
            for user in _readers_after(cycle, register) if _overlaps(register, read) else ():
                is_invariant = masks.is_pure(writer) and _changing_values(cycle).keys().isdisjoint(
                    writer.reads
                )
                if (
                    others
                    or not is_invariant
                    or not uniformity.dominators.dominates(writer.block, user.block)
                ):
                    yield StaleRead("scalar", register, writer, user, (cycle,))


def _readers_after(cycle: Cycle, register: str) -> list[Instruction]:
    readers = []

    def passes_through(block: Block) -> list[Block]:
        for instruction in block.instructions:
            if _overlaps(register, physical_scalars_read(instruction)):
                readers.append(instruction)
            if _overlaps(register, _physical_results(instruction)):
                return []
        return [successor for successor in block.successors if successor not in cycle]

    reachable(cycle.exit_blocks, passes_through)
    return readers


class Findings(NamedTuple):
    """All that `lint` has to say about one function."""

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
    reads = sorted(
        [*stale_reads(uniformity), *stale_physical_reads(uniformity)], key=lambda read: read.user.line
    )
    return Findings(uniformity, reads, unlowered_phis(uniformity))
