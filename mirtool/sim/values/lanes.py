"""A number for each lane of a wave: one Python integer if all lanes have the same, and else an array.

Both take the same operators, so most arithmetic is written once. An array holds `uint64`, or Python's own
integers if the numbers are wider than that.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

Lanes = Any  # An int or an ndarray. A union would need a cast at every operator.
Flags = Any  # A bool, or an ndarray of them.
_WORD = (1 << 64) - 1


def ones(width: int) -> int:
    return (1 << width) - 1


@cache
def lane_numbers(size: int) -> Lanes:
    return np.arange(size, dtype=np.uint64)


@lru_cache(maxsize=4096)
def flags_of(mask: int, size: int) -> Flags:
    """Bit N of a mask is lane N's flag."""
    return (mask >> lane_numbers(size) & 1).astype(bool)


@lru_cache(maxsize=4096)
def numbers_in(mask: int) -> Any:
    """The same as `lanes_in`, to index arrays with."""
    return np.array(lanes_in(mask), np.intp)


def mask_of(flags: Flags, size: int) -> int:
    if isinstance(flags, np.ndarray):
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
    return ones(size) if flags else 0


def lanes_in(mask: int) -> list[int]:
    return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]


def lowest(mask: int) -> int:
    """The first lane of a mask, and 0 if it has none."""
    return max((mask & -mask).bit_length() - 1, 0)


def is_uniform(numbers: Lanes) -> bool:
    return type(numbers) is int


def any_set(numbers: Lanes) -> bool:
    return bool(np.count_nonzero(numbers) if isinstance(numbers, np.ndarray) else numbers)


def largest(numbers: Lanes) -> int:
    return numbers if type(numbers) is int else int(numbers[numbers.argmax()])


def at(numbers: Lanes, lane: int) -> int:
    return numbers if type(numbers) is int else int(numbers[lane])


def stored_for(numbers: Lanes, width: int) -> Lanes:
    """The same numbers, in the kind of array that this width needs."""
    if type(numbers) is int:
        return numbers
    return numbers.astype(object if width > 64 else np.uint64, copy=False)


def as_array(numbers: Lanes, size: int, width: int = 64) -> Lanes:
    return (
        np.array([numbers] * size, object if width > 64 else np.uint64) if type(numbers) is int else numbers
    )


def from_flags(flags: Flags) -> Lanes:
    return flags.astype(np.uint64) if isinstance(flags, np.ndarray) else int(flags)


def where(flags: Flags, first: Lanes, second: Lanes, width: int) -> Lanes:
    if not isinstance(flags, np.ndarray):
        return first if flags else second
    if type(first) is int and type(second) is int:
        if first == second:
            return first
        first = np.array(first, object if width > 64 else np.uint64)
    if width > 64:
        first, second = np.asarray(first, object), np.asarray(second, object)
    return np.where(flags, first, second)


def lane_by_lane(function: Callable[..., int], width: int, *operands: Lanes) -> Lanes:
    """For what is too rare to be worth writing for arrays. The result wraps."""
    size = max((len(numbers) for numbers in operands if type(numbers) is not int), default=0)
    if not size:
        return function(*operands) & ones(width)
    columns = [[numbers] * size if type(numbers) is int else numbers.tolist() for numbers in operands]
    mask = ones(width)
    return np.array(
        [result & mask for result in map(function, *columns)], object if width > 64 else np.uint64
    )


def scramble(*keys: Lanes) -> Lanes:
    """64 bits that look random and depend only on the keys. Each round is the finalizer of SplitMix64."""
    mixed: Lanes = 0
    for key in keys:
        mixed = ((mixed + 0x9E3779B97F4A7C15 & _WORD) + key) & _WORD
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _WORD
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _WORD
        mixed ^= mixed >> 31
    return mixed
