"""A wave's loads and stores: from a pointer to bytes, with the checks and the records that go with them."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from mirtool.ir.types import OPAQUE, Type
from mirtool.sim import addresses, memory
from mirtool.sim.memory import Access, Cells
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, gathered, select
from mirtool.sim.values.lanes import Flags, Lanes, ones
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import Wave
from mirtool.targets.launch import Segment

_APERTURES = {"local": addresses.LOCAL, "private": addresses.PRIVATE}


class Rules(NamedTuple):
    """What is known of an access besides its address and its size."""

    segment: Segment
    alignment: int = 1  # Any other address is undefined behaviour.
    is_ordered: bool = False  # Volatile or atomic, and so an event.
    ordering: str = ""
    scalar: Type = OPAQUE  # What a load takes the bytes for.


def flat(pointer: Lanes, segment: Segment) -> Lanes:
    return (pointer & ones(32)) + _APERTURES[segment] if segment in _APERTURES else pointer


def cast(pointer: Bits, given: Segment, wanted: Segment, width: int, null: int) -> Bits:
    """`null` is the null pointer of local and private memory."""
    if given in _APERTURES and wanted == "flat":
        inside = pointer.zext(32).zext(width) | Bits(width, _APERTURES[given])
        return select(pointer.equals(pointer.of(null)), inside.of(0), inside)
    if given == "flat" and wanted in _APERTURES:
        short = pointer.zext(32).zext(width)
        return select(pointer.is_nonzero(), short, short.of(null))
    return pointer.zext(width)


class Span(NamedTuple):
    """The flat addresses in a pointer."""

    each: Lanes  # A lane that is off has that of an active one.
    array: Lanes
    low: int
    high: int
    bits: int  # Those that any has.


def _span(pointer: Bits, segment: Segment, mask: int, size: int) -> Span:
    each = flat(pointer.data, segment)
    if type(each) is int:
        return Span(each, lanes.as_array(each, 1), each, each, each)
    each = np.where(lanes.flags_of(mask, size), each, each[lanes.lowest(mask)])
    numbers = each.tolist()
    return Span(each, each, min(numbers), max(numbers), reduce(or_, numbers))


def span(wave: Wave, pointer: Bits, segment: Segment) -> Span:
    mask = 0 if type(pointer.data) is int else wave.exec
    return remembered(_span, pointer, segment, mask, wave.size)  # type: ignore[no-any-return]


def _within(address: Span, start: int, end: int) -> Flags:
    """It is one bool if all lanes agree."""
    if address.high < start or address.low >= end:
        return False
    return (start <= address.low and address.high < end) or (address.each >= start) & (address.each < end)


def _rows(array: Cells, chosen: Lanes) -> Cells:
    """Those of the chosen lanes. One row stands for all."""
    return array if len(array) == len(chosen) else array.take(chosen, 0, mode="clip")


class Location:
    """Where the active lanes' pointers lead."""

    def __init__(self, wave: Wave, pointer: Bits, size: int, rules: Rules) -> None:
        self._wave, self._size, self._rules = wave, size, rules
        run, segment = wave.run, rules.segment
        if pointer.shadow:
            wave.decided(pointer, "undefined behaviour", "its address is undefined")
        address = span(wave, pointer, segment)
        if address.bits & rules.alignment - 1:
            wave.forbid(address.each % rules.alignment != 0, "its address is not aligned as it says")
        self.is_private: Flags = segment == "private" or (
            segment == "flat" and _within(address, addresses.PRIVATE, addresses.PRIVATE + (1 << 32))
        )
        self.is_own: Flags = False  # In memory that starts out undefined, and ends with the function.
        if segment != "global" and address.high >= addresses.LOCAL:
            start = addresses.STACK_POINTER * (not wave.launch.bounds.is_entry_point)
            self.is_own = _within(address, addresses.PRIVATE + start, addresses.PRIVATE + addresses.STACK_END)
            if run.owns_local_variables:
                self.is_own = self.is_own | _within(
                    address, addresses.LOCAL, addresses.LOCAL + addresses.LOCAL_VARIABLES_END
                )
        if not run.program.function.is_machine:
            self._check_bounds(address)
        self.address, self._starts = address.each, address.array
        if self.is_private is not False:
            self._starts = address.each + lanes.where(self.is_private, wave.stacks, 0, 64)
        self.indices = run.memory.image.locate(self._starts, size)

    def _check_bounds(self, address: Span) -> None:
        """The back end widens aligned loads on purpose, so in AFTER only the first byte has to be inside."""
        wave, objects, each = self._wave, self._wave.run.allocations, address.each
        size = self._size if wave.run.program.mode.is_reference else 1
        if self._rules.segment == "flat":
            wave.forbid(_within(address, 0, 4096), "its pointer is null")
        if self._rules.segment == "local" and address.high + size > addresses.LOCAL + (1 << 32):
            wave.forbid(each + size > addresses.LOCAL + (1 << 32), "it is out of bounds")
        if self.is_private is not False and address.high >= addresses.PRIVATE + addresses.PRIVATE_END:
            wave.forbid(self.is_private & (each & ones(32) >= addresses.PRIVATE_END), "it is out of bounds")
        is_near = objects and (self.is_own is not False or objects.is_near(address.low, address.high))
        if is_near and not objects.holds(address.low, address.high + size):
            wave.forbid(self.is_own & objects.is_outside(each), "it is out of bounds")
            wave.forbid(objects.leaves_object(each, each, size), "it is out of bounds")

    def _access(self, flags: Flags, cells: Cells | None) -> Access:
        """Of the active threads among those flagged, with a row for each."""
        wave = self._wave
        mask = wave.exec if flags is True else wave.active_among(flags)
        chosen = lanes.numbers_in(mask)
        threads, indices = _rows(wave.threads, chosen), _rows(self.indices, chosen)
        stored = None if cells is None else _rows(cells, chosen)
        return Access(wave.step.instruction, threads, indices, stored, wave.run.epoch, wave.position)

    def _record(
        self, log: list[Access], unless: Flags, cells: Cells | None, whole: Access | None = None
    ) -> None:
        """`whole` is that of all active threads, if it is at hand."""
        if unless is False:
            log.append(whole or self._access(True, cells))
        elif unless is not True and not unless.all():
            log.append(self._access(~unless, cells))

    def read(self) -> Cells:
        run = self._wave.run
        cells = run.memory.written(self.indices)
        if (count := np.count_nonzero(cells)) < cells.size:
            first = self._garbage() if self.is_own is True else self._initial()
            if isinstance(self.is_own, np.ndarray):
                first = np.where(self.is_own[:, None], self._garbage(), first)
            cells = np.where(cells, cells, first) if count else first
        if run.program.mode.is_reference or not run.program.function.is_machine:
            self._record(run.memory.accesses, self.is_private, None)
        return cells

    def _initial(self) -> Cells:
        return self._wave.launch.image.read(self.indices, self._fill)

    def _fill(self) -> Cells:
        launch, scalar = self._wave.launch, self._rules.scalar
        count, rest = divmod(self._size, launch.target.layout.store_size(scalar) or self._size + 1)
        return (launch.untyped_filler(self._size) if rest else launch.filler(scalar, count))(self._starts)

    def _garbage(self) -> Cells:
        is_marked = self._wave.run.program.mode.is_reference
        return (self.indices.astype(np.uint64) * 0x9E3779B1 >> 13 & 255) | (
            255 << memory.UNDEFINED
        ) * is_marked

    def write(self, cells: Cells) -> None:
        """One column stands for all bytes."""
        cells = cells if cells.shape[1] == self._size else cells.repeat(self._size, 1)
        wave, run = self._wave, self._wave.run
        if run.allocations and run.program.mode.is_reference:
            wave.forbid(
                run.allocations.is_constant(lanes.at(self.address, wave.first_lane)), "it writes a constant"
            )
        whole = self._access(True, cells)
        run.memory.write(whole.indices, whole.stored)
        if run.program.mode.is_reference:
            self._record(run.memory.accesses, self.is_private, cells, whole)
        if "unknown loads" in run.program.features:
            wave.changes = (
                wave.changes + lanes.from_flags(wave.active & (self.is_private ^ True)) * self._size
            )
        self._record(run.memory.results, self.is_own, cells, whole)

    def overwrite(self, cells: Cells) -> None:
        """It is somebody else's doing, and so leaves no record."""
        whole = self._access(True, cells)
        self._wave.run.memory.write(whole.indices, whole.stored)

    def observe(self, kind: str, detail: str, operands: Sequence[Bits]) -> None:
        """Private memory is the thread's own business, and the place of a local variable is our choice."""
        wave, before = self._wave, self._wave.exec
        if seen := wave.active_among(self.is_private ^ True):
            is_ours = wave.active_among(self.is_own) & seen
            wave.exec = seen
            wave.observe(kind, detail, operands, None if is_ours else self.address, self._rules.ordering)
            wave.exec = before


def load(wave: Wave, pointer: Bits, widths: Sequence[int], rules: Rules) -> list[Bits]:
    size = -(-sum(widths) // 8)
    location = Location(wave, pointer, size, rules)
    if rules.is_ordered:
        location.observe("load", "", [Bits(8 * size, 0)])
    return wave.run.memory.decode(location.read(), widths)


def store(wave: Wave, pointer: Bits, scalars: Sequence[Bits], rules: Rules) -> None:
    if wave.exec:
        width = sum([scalar.width for scalar in scalars])
        if width % 8:
            scalars = memory.whole_bytes(scalars, lambda rest: Bits(rest, 0, wave.garbage(rest, True).shadow))
        location = Location(wave, pointer, -(-width // 8), rules)
        if rules.is_ordered:
            location.observe("store", "", scalars)
        location.write(wave.run.memory.encode(scalars, wave.size))


def overwrite(wave: Wave, pointer: Bits, content: Bits, rules: Rules) -> None:
    Location(wave, pointer, content.width // 8, rules).overwrite(wave.run.memory.encode([content], wave.size))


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
    location = Location(wave, pointer, width // 8, rules)
    location.observe("atomic", name, operands)
    (old,) = wave.run.memory.decode(location.read(), [width])
    places = np.broadcast_to(location.indices[:, 0], wave.size)[wave.active].tolist()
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
    location.write(wave.run.memory.encode([function(old, *operands)], wave.size))
    return old
