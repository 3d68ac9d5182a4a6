"""Make up the inputs of a run: arguments, and what memory holds at first.

Each number depends only on the seed, the run and what it is for. Loops of real code end only on small
numbers, and some faults need large or special ones, so runs take turns at several *flavours*.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mirtool.ir.types import Type
from mirtool.sim import addresses
from mirtool.sim.values import formats
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import Lanes, lane_numbers, ones, scramble, stored_for, where
from mirtool.targets.launch import Segment

_SMALL = {"tiny": 2, "small": 4, "digits": 8, "hundred": 100}
LIMITS = ("all ones", "largest", "smallest")
_FLAVOURS = (
    *("digits", "small", "constants", "wide", "hundred", "boundary", "tiny", "signed"),
    *("multiples", "equal", "addresses", *LIMITS),
)
_LATER_FLAVOURS = (*_FLAVOURS, "constants", "constants", "digits", "small", "floats")


def fingerprint(text: str) -> int:
    """Unlike `hash`, it is the same in every process."""
    return zlib.crc32(text.encode(errors="surrogateescape"))


def _noise(seed: int, run: int, key: str, detail: Lanes | None) -> Lanes:
    if detail is None:
        return scramble(seed & ones(64), run, fingerprint(key))
    return scramble(_uniform_noise(seed, run, key, None) + detail & ones(64))


_uniform_noise = lru_cache(maxsize=4096)(_noise)


@lru_cache(maxsize=4096)
def _is_redrawn(run: int, key: str) -> bool:
    return bool(scramble(run, fingerprint(key)) % 3 == 0)


class Recipe(NamedTuple):
    """`lineage` lists runs. Each after the first replaces a third of the inputs of those before it."""

    seed: int
    lineage: tuple[int, ...]
    constants: Sequence[int] = ()  # Numbers that the code mentions.
    only_flavour: str = ""

    @property
    def run(self) -> int:
        return self.lineage[-1]

    def noise(self, key: str, detail: Lanes | None = None) -> Lanes:
        draw = _noise if isinstance(detail, np.ndarray) else _uniform_noise
        return draw(self.seed, self._drawn_in(key), key, detail)

    def _drawn_in(self, key: str) -> int:
        if len(self.lineage) == 1:
            return self.lineage[0]
        chosen = (run for run in reversed(self.lineage[1:]) if _is_redrawn(run, key))
        return next(chosen, self.lineage[0])

    def flavour(self, key: str) -> str:
        """At first all inputs share one. Later each has its own, so that a large one can meet a small
        count."""
        if self.only_flavour:
            return self.only_flavour
        run = self._drawn_in(key)
        if run < len(_FLAVOURS):
            return _FLAVOURS[run]
        return _LATER_FLAVOURS[self.noise(key, 1) % len(_LATER_FLAVOURS)]

    def number(self, key: str, type: Type, width: int, noise: Lanes) -> Lanes:
        """An integer or a float for each number of `noise`."""
        flavour = self.flavour(key)
        format = (
            formats.BY_NAME.get(type.name)
            if type.kind == "float"
            else formats.BY_WIDTH.get(width)
            if flavour == "floats"
            else None
        )
        if width > 64:
            low = stored_for(self.number(key, type, 64, noise), width)
            high = stored_for(self.number(key, type, min(width - 64, 64), scramble(noise)), width)
            return low if flavour in _SMALL else high << 64 | low
        if flavour == "constants" and self.constants:
            mask = ones(width)
            near = _pick([number & mask for number in self.constants], noise >> 8)
            near = near + _pick([0, 0, 0, 0, 1, ones(width)], noise >> 3) & ones(width)
            return where(noise & 7 < 6, near, self._plain("digits", format, width, noise >> 3), width)
        return self._plain(flavour, format, width, noise)

    def argument(self, key: str, type: Type, width: int, threads: int) -> Bits:
        """With a number for each of so many threads, or with 0 one for all."""
        flavour = self.flavour(key)
        constants = tuple(self.constants) if flavour == "constants" else ()
        return _argument(self.seed, self._drawn_in(key), constants, flavour, key, type, width, threads)

    def _plain(self, flavour: str, format: formats.Format | None, width: int, noise: Lanes) -> Lanes:
        if format:
            return _float(flavour, format, noise)
        if flavour == "wide" or width == 1:
            return noise >> 64 - width
        if flavour == "boundary":
            top = 1 << width - 1
            return _pick(
                [
                    n & ones(width)
                    for n in (0, 1, -1, -2, top, top - 1, top + 1, 255, 256, 65535, 1 << 24, width)
                ],
                noise,
            )
        if flavour == "addresses" and width == 64:  # Some languages keep pointers as integers.
            return self.loaded_pointer("global", width, noise)
        if flavour in LIMITS:  # In a value for the wave, and in most lanes.
            limit = ones(width) if flavour == "all ones" else (1 << width - 1) - (flavour == "largest")
            return limit if isinstance(noise, int) else where(noise & 3 != 0, limit, noise >> 2 & 1, width)
        if flavour == "multiples":
            return noise % 8 * 16 & ones(width)
        if flavour == "signed":
            return (noise % 16 - 8) & ones(width)
        return noise % _SMALL.get(flavour, 8) & ones(width)

    def buffer(self, number: int, segment: Segment | None, width: int) -> int:
        """The address of a pointer argument's own buffer. In some runs its low half is about to carry."""
        if segment == "private":
            return addresses.STACK_END + number % 31 * addresses.CALLER_BUFFER_SIZE
        if segment == "local":
            return addresses.LOCAL_VARIABLES_END * (2 + number % 1000)
        if width <= 32:
            return (1 + number % 100) << 24
        address = (
            (1 + number % 60) * addresses.BUFFER_SPACING
            + (number // 60 % 256 << 32)
            + 0xFFFF_FF00 * (self.run % 4 == 3)
        )
        return address if width <= 64 else _descriptor(address, width)

    def loaded_pointer(self, segment: Segment | None, width: int, noise: Lanes) -> Lanes:
        if segment == "private":
            return addresses.STACK_END + noise % 31 * addresses.CALLER_BUFFER_SIZE
        if segment == "local" or width <= 32:
            return (1 << 30) + (noise % (1 << 14) << 16)
        address = addresses.LOADED_BUFFERS + (noise % (1 << 20) << 24)
        return address if width <= 64 else _descriptor(stored_for(address, width), width)


@lru_cache(maxsize=2048)
def _argument(
    seed: int,
    run: int,
    constants: tuple[int, ...],
    flavour: str,
    key: str,
    type: Type,
    width: int,
    threads: int,
) -> Bits:
    """Most functions of a file get the same."""
    recipe = Recipe(seed, (run,), constants, flavour)
    return Bits(width, recipe.number(key, type, width, recipe.noise(key, threads and lane_numbers(threads))))


def _descriptor(address: Lanes, width: int) -> Lanes:
    """Of a raw buffer of 1 GiB. A fat pointer has an offset below it."""
    return (address | 1 << 94) << width - 128 if width >= 128 else address


def _pick(numbers: Sequence[int], noise: Lanes) -> Lanes:
    index = noise % len(numbers)
    return numbers[index] if isinstance(index, int) else np.array(numbers, np.uint64)[index]


def _float(flavour: str, format: formats.Format, noise: Lanes) -> Lanes:
    """Small whole floats give the same fused and unfused."""
    one = format.infinity >> 1 & format.infinity
    if flavour == "boundary":
        special = (
            0,
            format.infinity,
            format.infinity | format.quiet,
            1,
            format.infinity - 1,
            one,
            one >> 1 & format.infinity,
        )
        return _pick([number | sign for number in special for sign in (0, format.sign)], noise)
    if flavour == "wide":
        exponent = one + (noise >> 56) % 16 * 2 * format.quiet - 16 * format.quiet
        return exponent | noise & ones(format.fraction_bits) | (noise >> 63) * format.sign
    return _pick(_whole_floats(format, _SMALL.get(flavour, 16)), noise)


@lru_cache
def _whole_floats(format: formats.Format, count: int) -> Sequence[int]:
    return [
        *map(int, format.bits(np.arange(count, dtype=np.float64) - (0 if count < 8 else count // 4)).data)
    ]
