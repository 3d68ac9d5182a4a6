"""See at a glance that two runs have made the same stores, as nearly all do. That spares laying out bytes.

The back end merges, splits and reorders stores. So each is cut into words of up to four bytes. If both runs
have the same words, and those that may overlap come in the same order, then they leave the same in memory.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from mirtool.sim.memory import Access, Footprint
from mirtool.sim.values.bits import Bits, reshape
from mirtool.sim.values.memo import remembered, shared
from mirtool.validate.differences import wrong_lanes


class _Place(NamedTuple):
    first: int  # The address of its first lane.
    varying: int  # The bits in which the address of any of its bytes may differ from that.
    mask: int
    size: int
    first_thread: int
    distances: bytes  # Of each lane from the first.


def have_same_words(expected: Sequence[Access], actual: Sequence[Access]) -> bool:
    """If not, they may still leave the same."""
    old, new = _last_words(expected), _last_words(actual)
    if old is None or new is None or old.keys() != new.keys():
        return False
    if [*old] != [*new]:
        # Two words cannot overlap if their addresses differ in a bit that varies within no word.
        fixed = ~reduce(or_, [place.varying for place in old])
        if sorted(old, key=lambda place: place.first & fixed) != sorted(
            new, key=lambda place: place.first & fixed
        ):
            return False
    return not any(
        word is not (other := new[place]) and wrong_lanes(word, other)[1] & place.mask
        for place, word in old.items()
    )


def _last_words(stores: Sequence[Access]) -> dict[_Place, Bits] | None:
    """The latest first, without those that are overwritten whole. None if a store is a bulk move."""
    words: dict[_Place, Bits] = {}
    for store in reversed(stores):
        content = store.content
        if not isinstance(content, tuple):
            return None
        if len(content) > 1 or content[0].width > 32:
            content = remembered(_cut, *content)
        for place, word in zip(remembered(_places, store.footprint), content, strict=True):
            words.setdefault(place, word)
    return words


def _cut(*scalars: Bits) -> Sequence[Bits]:
    widths = [scalar.width for scalar in scalars]
    wanted = [min(32, sum(widths) - low) for low in range(0, sum(widths), 32)]
    return scalars if widths == wanted else [*map(shared, reshape(scalars, wanted))]


def _places(footprint: Footprint) -> list[_Place]:
    start, varying, distances = remembered(_spread, footprint.key[2])
    places = []
    for offset in range(0, footprint.size, 4):
        first, size = start + offset, min(4, footprint.size - offset)
        last = first + size - 1
        # A carry into the bits that tell lanes apart could go anywhere.
        carries = varying and start ^ last >= varying & -varying
        own = -1 if carries else varying | first ^ last | 3
        places.append(_Place(first, own, footprint.mask, size, footprint.first_thread, distances))
    return places


def _spread(starts: bytes) -> tuple[int, int, bytes]:
    each = np.frombuffer(starts, np.uint64)
    return each.item(0), int(np.bitwise_or.reduce(each ^ each[0])), (each - each[0]).tobytes()
