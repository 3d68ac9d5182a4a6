"""See at a glance that two runs have made the same stores, as nearly all do. That spares laying out bytes.

The back end merges, splits and reorders stores. So each is cut into words of up to four bytes. If both runs
have the same words, and those that may overlap come in the same order, then they leave the same in memory.
"""

import sys
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from mirtool.sim.memory import Access, Footprint
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, reshape
from mirtool.sim.values.memo import remembered


class _Place(NamedTuple):
    first: int  # The address of its first lane.
    varying: int  # The bits in which the address of any of its bytes may differ from that.
    first_thread: int
    mask: int
    addresses: bytes
    size: int


_Word = tuple[_Place, bytes]  # With what its lanes write.


def have_same_words(expected: Sequence[Access], actual: Sequence[Access]) -> bool:
    """If not, they may still leave the same."""
    old, new = _words(expected), _words(actual)
    if old is None or new is None or len(old) != len(new):
        return False
    if old == new:
        return True
    # Two words cannot overlap if their addresses differ in a bit that varies within no word.
    fixed = ~reduce(or_, [place.varying for place, _ in old])
    for side in (old, new):
        side.sort(key=lambda word: word[0].first & fixed)
    return old == new


def _words(stores: Sequence[Access]) -> list[_Word] | None:
    """None if a store is a bulk move, or has a bit with a mark."""
    words: list[_Word] = []
    for store in stores:
        own = isinstance(store.content, tuple) and remembered(_cut, store.footprint, *store.content)
        if not own:
            return None
        words += own
    return words


def _cut(footprint: Footprint, *scalars: Bits) -> list[_Word]:
    size, mask, words = footprint.size, footprint.mask, []
    parts: Sequence[Bits] = scalars
    if len(scalars) != -(-size // 4) or any(x.width != 32 for x in scalars[:-1]):
        parts = reshape(scalars, [min(32, 8 * (size - low)) for low in range(0, size, 4)])
    for k, part in enumerate(parts):
        if part.shadow and lanes.mask_of(part.doubt != 0, 64) & mask:
            return []
        data = part.data
        written = (
            data.to_bytes(8, sys.byteorder) * mask.bit_count()
            if type(data) is int
            else footprint.rows(data).tobytes()
        )
        words.append((remembered(_place, footprint, 4 * k, part.width // 8), written))
    return words


def _place(footprint: Footprint, offset: int, size: int) -> _Place:
    starts = footprint.rows(footprint.starts) + offset
    first = int(starts[0])
    varying = reduce(or_, (starts ^ first | starts + (size - 1) ^ first).tolist(), 3)
    return _Place(first, varying, footprint.first_thread, footprint.mask, starts.tobytes(), size)
