"""Memory as bytes, for all lanes at once.

It is sparse: a line of 64 bytes gets its place in a flat array when it is first touched. What it holds at
first is an `Image`, which both sides of a comparison share. Each side's own writes lie over that.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mirtool.ir.model import Instruction
from mirtool.sim.program import Unsupported
from mirtool.sim.values.bits import Bits, Origin, concatenate, gravest, reshape, shadow_of
from mirtool.sim.values.lanes import Lanes, as_array, largest
from mirtool.sim.values.memo import remembered, shared

Cells = Any  # An array of uint64 with a row for each lane and a column for each byte.
Indices = Any  # Where such bytes are in the flat array.
Filler = Callable[[Lanes], Cells]  # From addresses to the bytes that start there.

# A cell has a byte, and above it the three marks for each of its bits and the number of their origin.
UNDEFINED, MADE_UP, POISON, WRITTEN, _ORIGIN = 8, 16, 24, 32, 33
MARKS = 0xFFFFFF00
MAX_BYTES = 1 << 26

_LINE_BITS = 6
_LINE = 1 << _LINE_BITS
_FIRST_SIZE = 1 << 12
_MOST_REMEMBERED_CELLS = 512


def _grown(array: Any, size: int) -> Any:
    if size <= len(array):
        return array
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
        self._lines = defaultdict[int, int](count(0, _LINE).__next__)  # Where each starts in the array.
        self._located: dict[tuple[bytes, int], Indices] = {}
        self._late: list[tuple[int, int, Callable[[int, int], None]]] = []
        self._cells = np.zeros(0, np.uint16)

    @property
    def size(self) -> int:
        return len(self._lines) << _LINE_BITS

    @property
    def cells(self) -> Any:
        """256 and the byte, or 0 if it is still open."""
        self._cells = _grown(self._cells, self.size)
        return self._cells

    def locate(self, starts: Lanes, size: int) -> Indices:
        """`starts` is an array."""
        key = (starts.tobytes(), size)
        if (indices := self._located.get(key)) is None:
            lines, offsets = _few_in_lines(*key) if size <= _LINE else _in_lines(starts, size)
            for start, end, write in self._late:
                if start >> _LINE_BITS <= lines[0] <= end >> _LINE_BITS:
                    write(int(starts.min()) if len(starts) > 1 else starts.item(), largest(starts) + size)
            places = np.fromiter(map(self._lines.__getitem__, lines), np.int64, len(lines))
            if len(self._lines) << _LINE_BITS > MAX_BYTES:
                raise Unsupported(f"the run uses more than {MAX_BYTES >> 20} MiB of memory")
            indices = self._located[key] = places.reshape(len(starts), -1) + offsets
        return indices

    def write_late(self, start: int, end: int, write: Callable[[int, int], None]) -> None:
        """`write` gets the range of each access that starts in this one, before that is made."""
        self._late.append((start, end, write))
        self._located.clear()

    def discard(self) -> None:
        """Cut its reference cycles."""
        self._late.clear()

    def addresses_of(self, indices: Indices) -> Lanes:
        lines = np.array([*self._lines], np.uint64)
        return lines[indices >> _LINE_BITS] << _LINE_BITS | indices.astype(np.uint64) & _LINE - 1

    def write(self, address: int, data: bytes) -> None:
        while data:
            size = min(len(data), _LINE - address % _LINE)
            start = self._lines[address >> _LINE_BITS] + address % _LINE
            self.cells[start : start + size] = [256 + byte for byte in data[:size]]
            address, data = address + size, data[size:]

    def read(self, indices: Indices, fill: Callable[[], Cells]) -> Cells:
        cells = self.cells[indices]
        if np.count_nonzero(cells) < cells.size:
            self.cells[indices] = np.where(cells, cells, fill() + 256)
            cells = self.cells[indices]  # Where lanes overlap, one of them has won.
        return cells.astype(np.uint64) & 255


class Access(NamedTuple):
    """A load or a store of some threads. Only barriers order the accesses of different ones: see `epoch`."""

    instruction: Instruction
    threads: Any
    indices: Indices
    stored: Cells | None
    epoch: int
    position: int  # In the trace.


class Memory:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._cells = np.zeros(0, np.uint64)
        self._origins: dict[Origin | None, int] = {None: 0}
        self.accesses: list[Access] = []  # Those that another thread could see.
        self.results: list[Access] = []  # The stores to memory that outlives the function.

    def written(self, indices: Indices) -> Cells:
        """0 where this side has written nothing."""
        try:
            return self._cells[indices]
        except IndexError:
            self._cells = _grown(self._cells, self.image.size)
            return self._cells[indices]

    def write(self, indices: Indices, cells: Cells) -> None:
        """Where lanes overlap, the last one wins."""
        try:
            self._cells[indices] = cells
        except IndexError:
            self._cells = _grown(self._cells, self.image.size)
            self._cells[indices] = cells

    def origin_in(self, cells: Cells) -> Origin | None:
        origins = [*self._origins]
        return gravest(origins[number] for number in np.unique(cells >> _ORIGIN).tolist())

    def encode(self, parts: Sequence[Bits], size: int) -> Cells:
        """Whole bytes, lowest first. It has one row if all lanes have the same, and else `size`."""
        for part in parts:
            if part.shadow and part.shadow.origin:  # Each memory has its own numbers for those.
                return self._encode(size, *parts)
        return remembered(_encode_plain, size, *parts)

    def _encode(self, size: int, *given: Bits) -> Cells:
        parts: Sequence[Bits] = given
        if len(parts) > 1 or parts[0].width > 64:
            total = sum(part.width for part in parts)
            parts = reshape(parts, [min(32, total - low) for low in range(0, total, 32)])
        columns = []
        for part in parts:
            cells = bytes_of(part.data, part.width // 8) | 1 << WRITTEN
            if part.shadow:
                for marks, shift in zip(part.shadow[:3], (UNDEFINED, MADE_UP, POISON), strict=True):
                    cells = cells | bytes_of(marks, part.width // 8) << shift
                number = self._origins.setdefault(part.shadow.origin, len(self._origins))
                cells = cells | np.where(cells >> MADE_UP & 255, np.uint64(number << _ORIGIN), 0)
            columns.append(cells)
        if len(columns) == 1:
            return columns[0]
        rows = size if any(len(column) > 1 for column in columns) else 1
        return np.hstack([column.repeat(rows // len(column), 0) for column in columns])

    def decode(self, cells: Cells, widths: Sequence[int]) -> list[Bits]:
        """The inverse of `encode`. The widths may add up to a little less than the bytes."""
        if cells.size > _MOST_REMEMBERED_CELLS or np.count_nonzero(cells & MARKS):
            return self._decode(cells, widths)
        return [*remembered(_decode_plain, cells.tobytes(), len(cells), *widths)]

    def _decode(self, cells: Cells, widths: Sequence[int]) -> list[Bits]:
        size, is_marked = cells.shape[1], np.count_nonzero(cells & MARKS)
        step = widths[0] // 8 if widths[0] in (8, 16, 32, 64) else 4
        parts = []
        for low in range(0, size, step):
            own = cells[:, low : low + step]
            shadow = None
            if is_marked:
                undefined, made_up, poison = (_joined(own >> shift) for shift in (UNDEFINED, MADE_UP, POISON))
                shadow = shadow_of(undefined, made_up, poison, self.origin_in(own))
            parts.append(Bits(8 * own.shape[1], _joined(own), shadow))
        return reshape(parts, widths)


_PLAIN = Memory(Image())
_encode_plain = _PLAIN._encode


def _decode_plain(cells: bytes, rows: int, *widths: int) -> list[Bits]:
    return [*map(shared, _PLAIN._decode(np.frombuffer(cells, np.uint64).reshape(rows, -1), widths))]


_SHIFTS = np.arange(0, 64, 8, dtype=np.uint64)


def bytes_of(numbers: Lanes, size: int) -> Cells:
    """Up to 8 for each number."""
    return as_array(numbers, 1)[:, None] >> _SHIFTS[:size] & 255


def _joined(cells: Cells) -> Lanes:
    numbers = ((cells & 255) << _SHIFTS[: cells.shape[1]]).sum(axis=1, dtype=np.uint64)
    return int(numbers[0]) if len(numbers) == 1 else numbers


def whole_bytes(parts: Sequence[Bits], padding: Callable[[int], Bits]) -> Sequence[Bits]:
    """With `padding` for the bits up to the next byte."""
    missing = -sum(part.width for part in parts) % 8
    return [concatenate([*parts, padding(missing)])] if missing else parts
