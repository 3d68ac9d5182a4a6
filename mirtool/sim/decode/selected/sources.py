"""The sources of an ALU instruction: their types, their modifiers, and the fields that SDWA picks."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from mirtool.ir.types import FLOATS, OPAQUE, Type, integer
from mirtool.sim.places import Constant, Derived
from mirtool.sim.program import Place
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.memo import remembered

NEG, ABS, HIGH, HIGH_FOR_SECOND, SEXT = 1, 2, 4, 8, 16  # The bits of a source's modifiers.
SDWA_FIELDS = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)]
_FLOAT_TYPES = {"F16": "half", "BF16": "bfloat", "F32": "float", "F64": "double"}


@cache
def type_named(name: str) -> Type:
    return FLOATS[_FLOAT_TYPES[name]] if name in _FLOAT_TYPES else integer(int(name.lstrip("BFIU")))


class Source(NamedTuple):
    place: Place
    type: str
    modifiers: int = 0

    @property
    def width(self) -> int:
        return type_named(self.type).bits

    def part(self, low: int) -> Place:
        """Its bits from there on, with its modifiers."""
        place, width, modifiers = self.place, self.width, self.modifiers
        if place.width == width and not modifiers & (NEG | ABS):
            return place
        return self._through(_part, low)

    def field(self, low: int, count: int) -> Place:
        return self._through(_field, low, count)

    def _through(self, function: Callable[..., Bits], *numbers: int) -> Place:
        place, details = self.place, (self.type, self.modifiers, *numbers)
        if place.constant:
            return _constant(function, place.constant, *details)
        return Derived(lambda wave: remembered(function, place.read(wave), *details))


@lru_cache(maxsize=1024)
def _constant(function: Callable[..., Bits], *operands: object) -> Place:
    value = function(*operands)
    return Constant("", OPAQUE, [value.width], [value])


def with_sign(x: Bits, type: str, modifiers: int) -> Bits:
    """With `abs` and `neg`, which integers do not have."""
    if type[0] in "IU" or not modifiers & (NEG | ABS):
        return x
    sign = x.of(1 << x.width - 1)
    x = x & ~sign if modifiers & ABS else x
    return x ^ sign if modifiers & NEG else x


def _part(x: Bits, type: str, modifiers: int, low: int) -> Bits:
    width = type_named(type).bits
    return with_sign(x.zext(low + width).field(low, width), type, modifiers)


def _field(x: Bits, type: str, modifiers: int, low: int, count: int) -> Bits:
    field = x.zext(32).field(low, count)
    is_signed = modifiers & SEXT or (type[0] in "IU" and modifiers & NEG)
    return with_sign(
        (field.sext(32) if is_signed else field.zext(32)).zext(type_named(type).bits), type, modifiers
    )


def placed(x: Bits, low: int, count: int, old: Bits | None, is_signed: bool) -> Bits:
    """In a field of 32 bits whose others are the old ones, zeros, or above it copies of its sign."""
    field = x.zext(count)
    shifted = (field.sext(32) if is_signed else field.zext(32)) << Bits(32, low)
    return shifted | old.zext(32) & shifted.of(~((1 << count) - 1 << low)) if old else shifted
