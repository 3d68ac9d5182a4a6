"""Values as the bytes of memory, with their marks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mirtool.sim.values.bits import Bits, Origin, concatenate, gravest, reshape, shadow_of
from mirtool.sim.values.lanes import Lanes, as_array
from mirtool.sim.values.memo import remembered, shared

Cells = Any  # An array of uint64 with a row for each lane and a column for each byte.

# A cell has a byte, and above it the three marks for each of its bits and the number of their origin.
UNDEFINED, MADE_UP, POISON, WRITTEN, _ORIGIN = 8, 16, 24, 32, 33
_MARKS = 0xFFFFFF00
_MOST_REMEMBERED = 512


class Codec:
    """It gives the origins their numbers."""

    def __init__(self) -> None:
        self._origins: dict[Origin | None, int] = {None: 0}

    def origin_in(self, cells: Cells) -> Origin | None:
        origins = [*self._origins]
        return gravest(origins[number] for number in np.unique(cells >> _ORIGIN).tolist())

    def encode(self, parts: Sequence[Bits]) -> Cells:
        """Whole bytes, lowest first. It has one row if all lanes have the same."""
        for part in parts:
            if part.shadow and part.shadow.origin:
                return self._encode(*parts)
        return remembered(_encode_plain, *parts)

    def _encode(self, *given: Bits) -> Cells:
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
        rows = max(map(len, columns))
        return np.hstack([column.repeat(rows // len(column), 0) for column in columns])

    def decode(self, cells: Cells, widths: Sequence[int]) -> list[Bits]:
        """The inverse of `encode`. The widths may add up to a little less than the bytes."""
        plain = cells.size <= _MOST_REMEMBERED and remembered(
            _decode_plain, cells.tobytes(), len(cells), *widths
        )
        return [*plain] if plain else self._decode(cells, widths)

    def _decode(self, cells: Cells, widths: Sequence[int]) -> list[Bits]:
        size, is_marked = cells.shape[1], np.count_nonzero(cells & _MARKS)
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


_PLAIN = Codec()
_encode_plain = _PLAIN._encode


def _decode_plain(data: bytes, rows: int, *widths: int) -> list[Bits]:
    """Empty if a cell has a mark."""
    cells = np.frombuffer(data, np.uint64).reshape(rows, -1)
    return [] if np.count_nonzero(cells & _MARKS) else [*map(shared, _PLAIN._decode(cells, widths))]


def of_bytes(data: bytes, *widths: int) -> list[Bits]:
    return [*map(shared, reshape([Bits(8 * len(data), int.from_bytes(data, "little"))], widths))]


_SHIFTS = np.arange(0, 64, 8, dtype=np.uint64)


def bytes_of(numbers: Lanes, size: int) -> Cells:
    """Up to 8 for each number."""
    return as_array(numbers, 1)[:, None] >> _SHIFTS[:size] & 255


def _joined(cells: Cells) -> Lanes:
    if len(cells) == 1:
        return int.from_bytes(cells.astype(np.uint8).tobytes(), "little")
    return ((cells & 255) << _SHIFTS[: cells.shape[1]]).sum(axis=1, dtype=np.uint64)


def whole_bytes(parts: Sequence[Bits], padding: Callable[[int], Bits]) -> Sequence[Bits]:
    """With `padding` for the bits up to the next byte."""
    missing = -sum(part.width for part in parts) % 8
    return [concatenate([*parts, padding(missing)])] if missing else parts
