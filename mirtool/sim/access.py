"""A wave's loads and stores: from a pointer to bytes, with the checks and the records that go with them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mirtool.ir.types import OPAQUE, Type
from mirtool.sim import addresses, memory
from mirtool.sim.memory import Access, Cells
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, gathered, select
from mirtool.sim.values.lanes import Flags, Lanes, ones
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


def _within(address: Lanes, start: int, end: int) -> Flags:
    return (address >= start) & (address < end)


class Location:
    """Where the active lanes' pointers lead."""

    def __init__(self, wave: Wave, pointer: Bits, size: int, rules: Rules) -> None:
        self._wave, self._size, self._rules = wave, size, rules
        run, segment = wave.run, rules.segment
        address = flat(wave.decided(pointer, "undefined behaviour", "its address is undefined"), segment)
        if not isinstance(address, int) and not wave.is_whole:
            address = np.where(wave.active, address, address[wave.first_lane])
        if rules.alignment > 1:
            wave.forbid(address % rules.alignment != 0, "its address is not aligned as it says")
        self.is_private: Flags = segment == "private" or (
            segment == "flat" and address >> 32 == addresses.PRIVATE >> 32
        )
        self.is_own: Flags = False  # In memory that starts out undefined, and ends with the function.
        if segment != "global":
            start = addresses.STACK_POINTER * (not wave.launch.bounds.is_entry_point)
            self.is_own = _within(address, addresses.PRIVATE + start, addresses.PRIVATE + addresses.STACK_END)
            if run.owns_local_variables:
                self.is_own = self.is_own | _within(
                    address, addresses.LOCAL, addresses.LOCAL + addresses.LOCAL_VARIABLES_END
                )
        if not run.program.function.is_machine:
            self._check_bounds(address)
        self.address = address
        if lanes.any_set(self.is_private):
            address = address + lanes.where(self.is_private, wave.threads << 32, 0, 64)
        self._starts = lanes.as_array(address, 1)
        self.indices = run.memory.image.locate(self._starts, size)

    def _check_bounds(self, address: Lanes) -> None:
        """The back end widens aligned loads on purpose, so in AFTER only the first byte has to be inside."""
        wave = self._wave
        size = self._size if wave.run.program.mode.is_reference else 1
        if self._rules.segment == "flat":
            wave.forbid(address < 4096, "its pointer is null")
        wave.forbid(self.is_private & (address & ones(32) >= addresses.PRIVATE_END), "it is out of bounds")
        if wave.run.allocations:
            wave.forbid(self.is_own & wave.run.allocations.is_outside(address), "it is out of bounds")
            wave.forbid(wave.run.allocations.leaves_object(address, address, size), "it is out of bounds")

    def _rows(self, flags: Flags) -> tuple[Lanes, Callable[[Cells], Cells]]:
        """The active threads among those flagged, and how to take their rows of an array."""
        wave = self._wave
        if wave.is_whole and flags is True:
            return wave.threads, lambda cells: np.broadcast_to(cells, (wave.size, self._size))
        chosen = wave.active & flags
        return wave.threads[chosen], lambda cells: np.broadcast_to(cells, (wave.size, self._size))[chosen]

    def _record(self, log: list[Access], flags: Flags, cells: Cells | None) -> None:
        if lanes.any_set(flags):
            threads, rows = self._rows(flags)
            stored = None if cells is None else rows(cells)
            wave = self._wave
            log.append(
                Access(
                    wave.step.instruction, threads, rows(self.indices), stored, wave.run.epoch, wave.position
                )
            )

    def read(self) -> Cells:
        run = self._wave.run
        cells = run.memory.written(self.indices)
        if not cells.all():
            first = self._garbage() if self.is_own is True else self._initial()
            if isinstance(self.is_own, np.ndarray):
                first = np.where(self.is_own[:, None], self._garbage(), first)
            cells = np.where(cells, cells, first)
        if run.program.mode.is_reference or not run.program.function.is_machine:
            self._record(run.memory.accesses, self.is_private ^ True, None)
        return cells

    def _initial(self) -> Cells:
        launch, scalar = self._wave.launch, self._rules.scalar
        count, rest = divmod(self._size, launch.target.layout.store_size(scalar) or self._size + 1)
        filler = launch.untyped_filler(self._size) if rest else launch.filler(scalar, count)
        return launch.image.read(self._starts, self.indices, filler)

    def _garbage(self) -> Cells:
        is_marked = self._wave.run.program.mode.is_reference
        return (self.indices.astype(np.uint64) * 0x9E3779B1 >> 13 & 255) | (
            255 << memory.UNDEFINED
        ) * is_marked

    def write(self, cells: Cells) -> None:
        wave, run = self._wave, self._wave.run
        _, rows = self._rows(True)
        if run.allocations and run.program.mode.is_reference:
            wave.forbid(
                run.allocations.is_constant(lanes.at(self.address, wave.first_lane)), "it writes a constant"
            )
        run.memory.write(rows(self.indices), rows(cells))
        if run.program.mode.is_reference:
            self._record(run.memory.accesses, self.is_private ^ True, cells)
        if "unknown loads" in run.program.features:
            wave.changes = (
                wave.changes + lanes.from_flags(wave.active & (self.is_private ^ True)) * self._size
            )
        self._record(run.memory.results, self.is_own ^ True, cells)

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
        scalars = memory.whole_bytes(scalars, lambda width: Bits(width, 0, wave.garbage(width, True).shadow))
        location = Location(wave, pointer, sum(scalar.width for scalar in scalars) // 8, rules)
        if rules.is_ordered:
            location.observe("store", "", scalars)
        location.write(wave.run.memory.encode(scalars, wave.size))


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
