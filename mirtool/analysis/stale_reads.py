"""Which temporal uses in Machine IR read a register that later iterations have overwritten.

A vector register is written in active lanes only, so a lane that has left a loop keeps its value. A scalar
register and a lane mask are written whole. `lower-divergence` mends these reads, and `lint` reports them.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from mirtool.analysis.causes import TemporalUse
from mirtool.analysis.cycles import Cycle
from mirtool.analysis.graph import reachable
from mirtool.analysis.uniformity import Uniformity, analyze_uniformity
from mirtool.ir.model import Instruction, Value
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
    changing_in = cache(changing_values)
    for use in uniformity.temporal_uses:
        value, user, kind = use.value, use.user, storage.of(use.value)
        is_control = value in control or masks.reads_as_control_mask(user, value)
        if kind == "vector" or is_control or masks.is_constant(value) or not value.definition:
            continue
        cycles = _cycles_that_overwrite(use, uniformity)
        if cycles and registers.bank(value) == "scalar":
            if value not in changing_in(cycles[-1]):
                continue
            kind = "mask" if masks.looks_like_mask(value) else kind
        if cycles:
            yield StaleRead(kind, value, value.definition, user, tuple(cycles))


def _cycles_that_overwrite(use: TemporalUse, uniformity: Uniformity) -> list[Cycle]:
    value, user, cycles = use.value, use.user, list(use.cycles)
    if user.shape.is_phi and (masks.is_boolean_phi(user) or registers.bank(user.results[0]) == "vector"):
        # Such a phi takes its value on the edge, while the lane is still active.
        cycles = [
            cycle for cycle in cycles if any(block not in cycle for block in user.reading_blocks(value))
        ]
    if registers.bank(value) == "generic" or _reads_whole(user, value, uniformity):
        return cycles
    return [cycle for cycle in cycles if not masks.is_merged(value, cycle.blocks, cycle.entries)]


def _reads_whole(user: Instruction, value: Value, uniformity: Uniformity) -> bool:
    """A merge keeps each lane's own bit. That does not help a user that takes the mask as a number."""
    gives_vector = any(registers.bank(result) == "vector" for result in user.results)
    return gives_vector and value.type != BOOLEAN and not uniformity.target.reads_lane_bits(user, value)


def unlowered_phis(uniformity: Uniformity) -> list[Instruction]:
    """Divergent booleans live in lane masks, which a plain phi would take whole from one predecessor."""
    phis = (phi for block in uniformity.function.blocks for phi in block.phis)
    return [phi for phi in phis if masks.is_boolean_phi(phi) and uniformity.is_divergent(phi)]


def changing_values(cycle: Cycle) -> dict[Value, None]:
    """Those that may differ from one iteration to the next. Overwriting the others does no harm."""

    def computed_from(value: Value) -> list[Value]:
        return [result for user in value.users if user.block in cycle for result in user.results]

    impure = (instruction for instruction in cycle.instructions() if not masks.is_pure(instruction))
    return reachable((value for instruction in impure for value in instruction.results), computed_from)
