"""How the address of an access steps from one lane of a wave to the next."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from mirtool.analysis.kernels import forms
from mirtool.analysis.kernels.affine import Forms
from mirtool.analysis.kernels.body import Body
from mirtool.analysis.kernels.forms import Form, Product
from mirtool.analysis.kernels.launch import Launch
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Integer

Pattern = Literal["broadcast", "coalesced", "strided", "scattered"]


class Site(NamedTuple):
    instruction: Instruction
    kind: str  # "load", "store" or "atomic".
    pointer: Operand
    size: int
    space: str = ""  # If the instruction names it.
    offset: tuple[Operand, int] | None = None  # With its unit.


class Stride(NamedTuple):
    """Bytes, as a sum of products. It holds within each aligned `run` of lanes."""

    terms: dict[Product, int]
    run: int

    @property
    def number(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)


def sites_in(body: Body) -> Iterator[Site]:
    layout = body.target.layout
    for instruction in body.instructions:
        if instruction.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
            kind = instruction.opcode if instruction.opcode in ("load", "store") else "atomic"
            pointer = instruction.decode(instruction.shape.operands[kind == "store"])
            yield Site(instruction, kind, pointer, layout.store_size(instruction.memory[0].type))
        elif (builtin := body.builtins.get(instruction)) and builtin.access:
            operands = instruction.operands
            type = (
                instruction.type
                if instruction.results
                else instruction.resolve(instruction.shape.operands[0].type)
            )
            size = builtin.size or (layout.store_size(type) if type.kind != "pointer" else 0)
            offset = builtin.offset and (operands[builtin.offset[0]], builtin.offset[1] or size)
            yield Site(instruction, builtin.access, operands[builtin.pointer], size, builtin.space, offset)


def address_of(site: Site, known: Forms) -> Form:
    def form(operand: Operand) -> Form:
        is_opaque = type(operand) is Value and operand not in known.by_thread
        return forms.atom(operand) if is_opaque else known.form(operand)  # type: ignore[arg-type]

    if site.offset is None:
        return form(site.pointer)
    offset, unit = site.offset
    choice = offset.definition if type(offset) is Value else None
    # A lane is kept from a buffer access by an offset that is out of range.
    if (
        choice
        and choice.opcode == "select"
        and isinstance(far := choice.operand(2), Integer)
        and abs(far.value) >> 30
    ):
        offset = choice.operands[1]
    return forms.add(form(site.pointer), forms.multiply(form(offset), forms.number(unit)))


def stride_of(address: Form, launch: Launch) -> Stride | None:
    """Given that its atoms are the same throughout a wave. The run is the longest that has one stride."""
    tables = {product: forms.entries(each) for product, each in address.tables.terms.items()}
    steps = {product: [b - a for a, b in pairwise(table)] for product, table in tables.items()}
    wave, row = launch.wave_size, launch.size[0] if launch.size else 0
    for run in sorted({wave, *(n for n in (32, 16, 8, 4, row) if 4 <= n < wave)}, reverse=True):
        within = {
            product: {step for lane, step in enumerate(each, 1) if lane % run and lane % wave}
            for product, each in steps.items()
        }
        if all(len(found) <= 1 for found in within.values()):
            return Stride({product: step for product, found in within.items() for step in found if step}, run)
    return None


def pattern_of(address: Form, stride: Stride | None, size: int, launch: Launch) -> Pattern:
    """It is coalesced if the lanes of a wave, or of each run, use adjacent bytes in any order."""
    wave = launch.wave_size
    if [*address.tables.terms] == [()] and not (stride and stride.run == wave):
        table = forms.entries(address.constant)
        waves = (set(table[first : first + wave]) for first in range(0, len(table), wave))
        if all(max(offsets) - min(offsets) < len(offsets) * size for offsets in waves):
            return "coalesced"
    if stride is None:
        return "scattered"
    if stride.number == 0:
        return "broadcast"
    return "coalesced" if stride.number and abs(stride.number) <= size else "strided"
