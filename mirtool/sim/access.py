"""A wave's loads and stores: from values to memory and back, with the records that go with them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mirtool.ir.types import OPAQUE, Type
from mirtool.sim.cells import UNDEFINED, Cells, of_bytes, whole_bytes
from mirtool.sim.launch import Launch
from mirtool.sim.location import Location
from mirtool.sim.memory import Access, Content, Footprint, Indices
from mirtool.sim.values import lanes, memo
from mirtool.sim.values.bits import Bits, gathered
from mirtool.sim.wave import EventKind, Wave
from mirtool.targets.launch import Segment


class Rules(NamedTuple):
    """What is known of an access besides its address and its size."""

    segment: Segment
    alignment: int = 1  # Any other address is undefined behaviour.
    is_ordered: bool = False  # Volatile or atomic, and so an event.
    ordering: str = ""
    scalar: Type = OPAQUE  # What a load takes the bytes for.


def locate(wave: Wave, pointer: Bits, size: int, rules: Rules) -> Location:
    if pointer.shadow:
        wave.decided(pointer, "undefined behaviour", "its address is undefined")
    call = (
        Location,
        pointer,
        size,
        rules.segment,
        rules.alignment,
        wave.exec,
        wave.setting,
        wave.run.allocations,
    )
    return memo.results.get(call) or memo.compute(call)  # type: ignore[no-any-return]


def _access(wave: Wave, footprint: Footprint, content: Content | None) -> Access:
    run = wave.run
    return Access(
        wave.step.instruction, footprint, content, run.memory.image, run.epoch, len(run.trace or ())
    )


def read(wave: Wave, location: Location, scalar: Type = OPAQUE) -> Cells:
    """`scalar` is what the reader takes the bytes for."""
    memory, footprint, is_own = wave.run.memory, location.touched, location.is_own
    indices, cells = memory.load(footprint)
    count = 0 if cells is None else np.count_nonzero(cells)
    if count < indices.size:
        if is_own is True:
            first = _garbage(wave, indices)
        else:
            first = memory.image.read(indices, lambda: _filled(wave.launch, footprint, scalar))
        if isinstance(is_own, np.ndarray):
            first = np.where(is_own[:, None], _garbage(wave, indices), first)
        cells = first if cells is None else np.where(cells, cells, first)
    _record_load(wave, location)
    return cells


def _record_load(wave: Wave, location: Location) -> None:
    if location.shared and (wave.setting.is_reference or not wave.setting.is_machine):
        wave.run.memory.accesses.append(_access(wave, location.shared, None))


def _filled(launch: Launch, footprint: Footprint, scalar: Type) -> Cells:
    size = footprint.size
    count, rest = divmod(size, launch.target.layout.store_size(scalar) or size + 1)
    return (launch.untyped_filler(size) if rest else launch.filler(scalar, count))(footprint.starts)


def _garbage(wave: Wave, indices: Indices) -> Cells:
    return indices.astype(np.uint64) * 0x9E3779B1 >> 13 & 255 | (255 << UNDEFINED) * wave.setting.is_reference


def write(wave: Wave, location: Location, content: Content) -> None:
    if location.is_constant:
        wave.forbid(True, "it writes a constant")
    memory, touched = wave.run.memory, location.touched
    access = _access(wave, touched, content)
    memory.store(access)
    if (shared := location.shared) and wave.setting.is_reference:
        memory.accesses.append(access if shared is touched else access.within(shared))
    if shared and "unknown loads" in wave.run.program.features:
        wave.changes = wave.changes + lanes.from_flags(lanes.flags_of(shared.mask, wave.size)) * touched.size
    if lasting := location.lasting:
        memory.results.append(access if lasting is touched else access.within(lasting))


def observe(
    wave: Wave, location: Location, kind: EventKind, detail: str, operands: Sequence[Bits], ordering: str
) -> None:
    """Private memory is the thread's own business, and the place of a local variable is our choice."""
    if seen := location.shared:
        is_ours = location.is_own is not False and lanes.mask_of(location.is_own, wave.size) & seen.mask
        wave.observe(kind, detail, operands, None if is_ours else seen.addresses, ordering, seen.mask)


def load(wave: Wave, pointer: Bits, widths: Sequence[int], rules: Rules) -> list[Bits]:
    size = -(-sum(widths) // 8)
    location = locate(wave, pointer, size, rules)
    if rules.is_ordered:
        observe(wave, location, "load", "", [Bits(8 * size, 0)], rules.ordering)
    memory, footprint = wave.run.memory, location.touched
    if footprint.high - footprint.low == size and (data := memory.image.given(footprint.low, footprint.high)):
        _record_load(wave, location)  # Such as a kernel's argument, which takes no arrays to find.
        return [*memo.remembered(of_bytes, data, *widths)]
    return memory.codec.decode(read(wave, location, rules.scalar), widths)


def store(wave: Wave, pointer: Bits, scalars: Sequence[Bits], rules: Rules) -> None:
    if wave.exec:
        width = scalars[0].width if len(scalars) == 1 else sum([scalar.width for scalar in scalars])
        if width % 8:
            scalars = whole_bytes(scalars, lambda rest: Bits(rest, 0, wave.garbage(rest, True).shadow))
        location = locate(wave, pointer, -(-width // 8), rules)
        if rules.is_ordered:
            observe(wave, location, "store", "", scalars, rules.ordering)
        write(wave, location, tuple(scalars))


def overwrite(wave: Wave, pointer: Bits, content: Bits, rules: Rules) -> None:
    """It is somebody else's doing, and so leaves no record."""
    wave.run.memory.store(_access(wave, locate(wave, pointer, content.width // 8, rules).touched, (content,)))


def update(
    wave: Wave,
    pointer: Bits,
    name: str,
    function: Callable[..., Bits],
    operands: Sequence[Bits],
    rules: Rules,
) -> Bits:
    """An atomic operation. Lanes that share an address take turns, the lowest first. Returns the old
    values."""
    width = operands[0].width
    if not wave.exec:
        return wave.garbage(width)
    location = locate(wave, pointer, width // 8, rules)
    observe(wave, location, "atomic", name, operands, rules.ordering)
    (old,) = wave.run.memory.codec.decode(read(wave, location, rules.scalar), [width])
    places = location.touched.rows(location.touched.starts).tolist()
    if len(set(places)) < len(places):
        latest: dict[int, Bits] = {}
        found = (
            [old.lane(lane) for lane in range(wave.size)]
            if type(old.data) is not int or old.shadow
            else [old] * wave.size
        )
        for lane, place in zip(lanes.lanes_in(wave.exec), places, strict=True):
            found[lane] = latest.get(place, found[lane])
            latest[place] = function(found[lane], *(operand.lane(lane) for operand in operands))
        old = gathered(found)
    write(wave, location, (function(old, *operands),))
    return old
