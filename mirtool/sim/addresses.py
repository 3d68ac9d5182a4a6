"""The one address space that all memory lies in, and the objects that are placed in it.

    below 2^47   global memory: buffers for pointer arguments, variables, and what loaded pointers lead to
    LOCAL        the work-group's local memory. Its variables come first
    PRIVATE      each thread's private memory, 2^32 bytes apart. The function's stack comes first

A flat pointer into local or private memory is its aperture plus the short pointer, as on the hardware.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mirtool.sim.values.bits import Bits, select
from mirtool.sim.values.lanes import Flags, Lanes, flags_of, lowest, ones
from mirtool.sim.values.memo import remembered
from mirtool.targets.launch import Segment

LOCAL = 0x1000_0000 << 32
PRIVATE = 0x2000_0000 << 32
MAX_THREADS = 1024

BUFFER_SPACING = 1 << 40
DISPATCH_PACKET, QUEUE, KERNEL_SEGMENT = (0x4000_0000_0000 + (k << 32) for k in range(3))
CODE = 0x4800_0000_0000  # Functions, and slots of the global offset table.
CODE_END = CODE + (1 << 40)  # From the dispatch packet up to here, all is constant.
VARIABLES = 0x5000_0000_0000
VARIABLE_SPACING = 1 << 34
LOADED_BUFFERS = 0x6000_0000_0000

LOCAL_VARIABLES_END = 1 << 20
STACK_POINTER = 0x2000  # On entry to a function that is not a kernel. Its stack arguments lie just above.
FRAMES = 0x4000
STACK_END = 0x18000  # The back end assumes that private addresses have few bits.
CALLER_BUFFER_SIZE = 0x400
PRIVATE_END = STACK_END + 32 * CALLER_BUFFER_SIZE


_APERTURES = {"local": LOCAL, "private": PRIVATE}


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
    low: int
    high: int
    bits: int  # Those that any has.

    def within(self, start: int, end: int) -> Flags:
        """It is one bool if all lanes agree."""
        if self.high < start or self.low >= end:
            return False
        return (start <= self.low and self.high < end) or (self.each >= start) & (self.each < end)


def span(pointer: Bits, segment: Segment, mask: int) -> Span:
    """`mask` has the active lanes."""
    if type(pointer.data) is int:
        address = flat(pointer.data, segment)
        return Span(address, address, address, address)
    return remembered(_varying_span, pointer, segment, mask)  # type: ignore[no-any-return]


def _varying_span(pointer: Bits, segment: Segment, mask: int) -> Span:
    each = flat(pointer.data, segment)
    if mask != ones(len(each)):
        each = np.where(flags_of(mask, len(each)), each, each[lowest(mask)])
    return Span(each, each.item(each.argmin()), each.item(each.argmax()), int(np.bitwise_or.reduce(each)))


def buffer_of(address: Lanes) -> Lanes:
    """The number of the pointer argument's buffer that it is in, or 0 if it is in none."""
    number = address + BUFFER_SPACING // 2 >> BUFFER_SPACING.bit_length() - 1
    return number * (address < DISPATCH_PACKET - BUFFER_SPACING)


class Allocation(NamedTuple):
    start: int
    end: int
    is_constant: bool = False


class Allocations:
    """The allocas and variables of a run so far. Private ones go by their flat address, which all threads
    share. It never changes, so runs share it, and with it what has been checked against it."""

    def __init__(self, objects: Sequence[Allocation] = ()) -> None:
        self._all = objects
        self._starts = [each.start for each in objects]

    def __bool__(self) -> bool:
        return bool(self._all)

    @lru_cache(maxsize=256)  # noqa: B019 - Keeping them is the point.
    def plus(self, allocation: Allocation) -> "Allocations":
        """It replaces those that it overlaps, which belonged to a call that has returned."""
        kept = (each for each in self._all if each.end < allocation.start or each.start > allocation.end)
        return Allocations(sorted([*kept, allocation]))

    def leaves_object(self, base: Lanes, first: Lanes, size: int) -> Flags:
        """Whether `base` is in an object, and the `size` bytes from `first` on are not all in that one."""
        start, end = self._nearest(base)
        return (start <= base) & (base <= end) & ((first < start) | (first > end - size))

    def is_near(self, low: int, high: int) -> bool:
        """Whether an object has or ends at an address in that range."""
        index = bisect_right(self._starts, high)
        return index > 0 and self._all[index - 1].end >= low

    def holds(self, low: int, high: int) -> bool:
        """Whether one object has all the bytes from `low` to below `high`."""
        index = bisect_right(self._starts, low)
        return index > 0 and low < self._all[index - 1].end >= high

    def is_outside(self, address: Lanes) -> Flags:
        start, end = self._nearest(address)
        return (address < start) | (address >= end)

    def _nearest(self, address: Lanes) -> tuple[Lanes, Lanes]:
        """The bounds of the last object that starts at or before it."""
        if isinstance(address, int):
            return self._all[bisect_right(self._starts, address) - 1][:2]
        starts, ends = np.array([each[:2] for each in self._all], np.uint64).T
        index = np.searchsorted(starts, address, "right") - 1
        return starts[index], ends[index]

    def end_of(self, address: int) -> int:
        """Of the object that it is in."""
        return int(self._nearest(address)[1])

    def size_at(self, start: int) -> int:
        """0 unless an object starts there."""
        return next((each.end - start for each in self._all if each.start == start), 0)

    def is_constant(self, address: int) -> bool:
        found = self._all[bisect_right(self._starts, address) - 1]
        return found.is_constant and found.start <= address < found.end


NO_ALLOCATIONS = Allocations()
