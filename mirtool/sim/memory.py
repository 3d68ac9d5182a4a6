"""Memory as bytes, for all lanes at once.

It is sparse: a line of 64 bytes gets its place in a flat array when it is first touched. What it holds at
first is an `Image`, which both sides of a comparison share. Each side's own writes lie over that.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

import numpy as np

from mirtool.ir.model import Instruction
from mirtool.sim.addresses import Span
from mirtool.sim.cells import Cells, Codec
from mirtool.sim.program import Unsupported
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import Flags, Lanes, as_array, lane_numbers, numbers_in, where

Indices = Any  # Where some bytes are in the flat array, with a row for each lane.
Filler = Callable[[Lanes], Cells]  # From addresses to the bytes that start there.
Content = tuple[Bits, ...] | Cells  # What a store writes. One byte stands for all, as in a memset.

MAX_BYTES = 1 << 26

_LINE_BITS = 6
_LINE = 1 << _LINE_BITS
_FIRST_SIZE = 1 << 12
_MOST_WAITING = 128
_BEYOND_ALL = 1 << 65
_BYTE = np.uint64(255)


def _grown(array: Any, size: int) -> Any:
    larger = np.zeros(max(2 * size, _FIRST_SIZE), array.dtype)
    larger[: len(array)] = array
    return larger


def _in_lines(starts: Lanes, size: int) -> tuple[list[int], Indices]:
    """The line of each start, or else of each byte, and where each byte is in its line."""
    each = starts[:, None] + np.arange(size, dtype=np.uint64)
    lines = each >> _LINE_BITS
    is_split = (lines[:, 0] != lines[:, -1]).any()
    return (lines.ravel() if is_split else lines[:, 0]).tolist(), (each & _LINE - 1).astype(np.int64)


@lru_cache(maxsize=4096)
def _few_in_lines(starts: bytes, size: int) -> tuple[list[int], Indices]:
    return _in_lines(np.frombuffer(starts, np.uint64), size)


class Image:
    """A byte gets its content when it is first read, from a filler that knows what type the reader
    expects."""

    def __init__(self) -> None:
        self._lines: dict[int, int] = defaultdict(count(0, _LINE).__next__)  # Where each starts in the array.
        self._located: dict[tuple[bytes, int], Indices] = {}
        self._late: list[tuple[int, int, Callable[[int, int], None]]] = []
        self._given: dict[int, int] = {}  # The bytes that are not made up, by address.
        self._unplaced: dict[int, bytes] = {}  # The same, as far as they are not yet among the cells.
        self._cells = np.zeros(0, np.uint16)
        self.size = 0
        self.codec = Codec()

    @property
    def cells(self) -> Any:
        """256 and the byte, or 0 if it is still open."""
        if len(self._cells) < self.size:
            self._cells = _grown(self._cells, self.size)
        return self._cells

    def locate(self, starts: Lanes, size: int) -> Indices:
        """`starts` is an array."""
        key = starts.tobytes(), size
        if (indices := self._located.get(key)) is None:
            lines, offsets = _few_in_lines(*key) if size <= _LINE else _in_lines(starts, size)
            if len(lines) == 1:
                indices = offsets + self._lines[lines[0]]
            else:
                places = np.fromiter(map(self._lines.__getitem__, lines), np.int64, len(lines))
                indices = places.reshape(len(starts), -1) + offsets
            self._located[key], self.size = indices, len(self._lines) << _LINE_BITS
        return indices

    def write_late(self, start: int, end: int, write: Callable[[int, int], None]) -> None:
        """`write` gets the range of each load that reaches into this one, before that is made."""
        self._late.append((start, end, write))

    def prepare(self, low: int, high: int) -> None:
        """For a load from this range."""
        for start, end, write in self._late:
            if start < high and low < end:
                write(low, high)
        for start in [start for start, data in self._unplaced.items() if low - len(data) < start < high]:
            data = self._unplaced.pop(start)
            indices = self.locate(as_array(start, 1), len(data))
            self.cells[indices] = np.frombuffer(data, np.uint8) + np.uint16(256)

    def discard(self) -> None:
        """Cut its reference cycles."""
        self._late.clear()

    def addresses_of(self, indices: Indices) -> Lanes:
        lines = np.array([*self._lines], np.uint64)
        return lines[indices >> _LINE_BITS] << _LINE_BITS | indices.astype(np.uint64) & _LINE - 1

    def write(self, address: int, data: bytes) -> None:
        """What the runtime or the loader puts there. It is constant."""
        self._given.update(enumerate(data, address))
        self._unplaced[address] = data

    def given(self, low: int, high: int) -> bytes | None:
        """The bytes of this range, if all have been written."""
        if low not in self._given:
            return None
        data: list[Any] = [*map(self._given.get, range(low, high))]
        return None if None in data else bytes(data)

    def read(self, indices: Indices, fill: Callable[[], Cells]) -> Cells:
        known = self.cells
        cells = known[indices]
        if (count := np.count_nonzero(cells)) < cells.size:
            known[indices] = np.where(cells, cells, fill() + 256) if count else fill() + 256
            cells = known[indices]  # Where lanes overlap, one of them has won.
        return cells & _BYTE


class Footprint:
    """The bytes that the lanes of a mask touch in one access. Many runs share one."""

    def __init__(
        self, span: Span, size: int, is_private: Flags, first_thread: int, mask: int, lanes: int
    ) -> None:
        self.addresses = span.each
        self.size = size
        self.low, self.high = span.low, span.high + size  # All threads' private memory counts as one here.
        self.first_thread = first_thread
        self.mask = mask
        self._is_private, self._lanes = is_private, lanes

    @cached_property
    def starts(self) -> Lanes:
        """An array, for all lanes. It may have one number that stands for all."""
        if self._is_private is False:
            return as_array(self.addresses, 1)
        stacks = lane_numbers(self._lanes) + self.first_thread << 32
        return self.addresses + where(self._is_private, stacks, 0, 64)

    @cached_property
    def key(self) -> tuple[int, int, bytes]:
        """Equal if the same threads start at the same addresses."""
        return self.first_thread, self.mask, self.rows(self.starts).tobytes()

    @cached_property
    def threads(self) -> Any:
        return numbers_in(self.mask) + self.first_thread

    def rows(self, array: Any) -> Any:
        """Those of its lanes, from an array for all lanes."""
        chosen = numbers_in(self.mask)
        return array if len(array) == len(chosen) else array.take(chosen, 0, mode="clip")


class Access:
    """A load or a store of some threads. Only barriers order the accesses of different ones: see `epoch`.

    Most stores are never read back, and are compared as values. So their bytes are worked out on demand.
    """

    def __init__(
        self,
        instruction: Instruction,
        footprint: Footprint,
        content: Content | None,
        image: Image,
        epoch: int,
        position: int,
    ) -> None:
        self.instruction = instruction
        self.footprint = footprint
        self.content = content  # None for a load.
        self._image = image
        self.epoch = epoch
        self.position = position  # In the trace.

    def within(self, footprint: Footprint) -> "Access":
        """The same, for only some of its lanes."""
        return Access(self.instruction, footprint, self.content, self._image, self.epoch, self.position)

    @property
    def threads(self) -> Any:
        return self.footprint.threads

    @property
    def byte_count(self) -> int:
        return self.footprint.mask.bit_count() * self.footprint.size

    @property
    def indices(self) -> Indices:
        return self.footprint.rows(self._image.locate(self.footprint.starts, self.footprint.size))

    @property
    def stored(self) -> Cells:
        content, size = self.content, self.footprint.size
        cells = self._image.codec.encode(content) if isinstance(content, tuple) else content
        assert cells is not None
        return self.footprint.rows(cells if cells.shape[1] == size else cells.repeat(size, 1))


class Memory:
    """What one side has written. A store waits until somebody may read its bytes."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.codec = image.codec
        self._cells = np.zeros(0, np.uint64)
        self._waiting: dict[Footprint, Access] = {}  # In their order.
        self.accesses: list[Access] = []  # Those that another thread could see.
        self.results: list[Access] = []  # The stores to memory that outlives the function.

    def store(self, access: Access) -> None:
        """Where lanes overlap, the last one wins."""
        self._waiting.pop(access.footprint, None)  # It is overwritten whole.
        self._waiting[access.footprint] = access
        if len(self._waiting) > _MOST_WAITING or access.footprint.size > _LINE:
            self._settle(0, _BEYOND_ALL)
            self._check_size()

    def load(self, footprint: Footprint) -> tuple[Indices, Cells | None]:
        """For all lanes. A cell is 0 where this side has written nothing. None stands for all zeros."""
        if self._waiting:
            self._settle(footprint.low, footprint.high)
        self.image.prepare(footprint.low, footprint.high)
        indices = self.image.locate(footprint.starts, footprint.size)
        self._check_size()
        return indices, self._flat()[indices] if len(self._cells) else None

    def initialize(self, indices: Indices, cells: Cells) -> None:
        self._check_size()
        self._flat()[indices] = cells

    def written(self, indices: Indices) -> Cells:
        """0 where this side has written nothing."""
        self._settle(0, _BEYOND_ALL)
        return self._flat()[indices]

    def _settle(self, low: int, high: int) -> None:
        """Make the stores that reach into this range, and before them the earlier ones that they overlap."""
        due = []
        for own in reversed(self._waiting):
            if own.low < high and low < own.high:
                due.append(own)
                low, high = min(low, own.low), max(high, own.high)
        for store in map(self._waiting.pop, reversed(due)):
            indices = store.indices
            self._flat()[indices] = store.stored

    def _flat(self) -> Cells:
        if len(self._cells) < self.image.size:
            self._cells = _grown(self._cells, self.image.size)
        return self._cells

    def _check_size(self) -> None:
        if self.image.size > MAX_BYTES:
            raise Unsupported(f"the run uses more than {MAX_BYTES >> 20} MiB of memory")
