"""The floating-point formats: from their bits to doubles, and back with one rounding."""

from typing import Any, NamedTuple

import numpy as np

from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import Flags

Numbers = Any  # An array of doubles. It has one element if all lanes have the same.


class Format(NamedTuple):
    width: int
    fraction_bits: int

    @property
    def sign(self) -> int:
        return 1 << self.width - 1

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction_bits)

    @property
    def quiet(self) -> int:
        return 1 << self.fraction_bits - 1

    def is_nan(self, x: Bits) -> Flags:
        return x.data & self.sign - 1 > self.infinity

    def is_denormal(self, x: Bits) -> Flags:
        return (x.data & self.infinity == 0) & (x.data & self.sign - 1 != 0)

    def numbers(self, x: Bits) -> Numbers:
        data = np.atleast_1d(np.asarray(x.data, np.uint64))
        if self is BFLOAT:
            return (data << 16).astype(np.uint32).view(np.float32).astype(np.float64)
        return data.astype(f"u{self.width // 8}").view(f"f{self.width // 8}").astype(np.float64)

    def bits(self, numbers: Numbers) -> Bits:
        """Rounded to nearest, ties to even."""
        if self is BFLOAT:
            single = _rounded_to_odd(numbers.astype(np.float32), numbers).view(np.uint32).astype(np.uint64)
            data = single + 0x7FFF + (single >> 16 & 1) >> 16
        else:
            data = numbers.astype(f"f{self.width // 8}").view(f"u{self.width // 8}").astype(np.uint64)
        data = np.where(np.isnan(numbers), self.infinity | self.quiet, data)
        return Bits(self.width, unwrapped(data))


HALF, BFLOAT, FLOAT, DOUBLE = Format(16, 10), Format(16, 7), Format(32, 23), Format(64, 52)
BY_NAME = {"half": HALF, "bfloat": BFLOAT, "float": FLOAT, "double": DOUBLE}
BY_WIDTH = {16: HALF, 32: FLOAT, 64: DOUBLE}


def unwrapped(array: Any) -> Any:
    return array[0].item() if len(array) == 1 else array


def _rounded_to_odd(rounded: Numbers, exact: Numbers) -> Numbers:
    """So that rounding it again to fewer bits gives what rounding once would have."""
    is_even = rounded.view(f"u{rounded.itemsize}") & 1 == 0
    toward = np.where(exact > rounded, np.inf, -np.inf).astype(rounded.dtype)
    return np.where(
        is_even & (exact != rounded) & np.isfinite(rounded), np.nextafter(rounded, toward), rounded
    )
