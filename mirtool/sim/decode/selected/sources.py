"""The sources of an ALU instruction: their types, their modifiers, and the fields that SDWA picks."""

from collections.abc import Callable
from dataclasses import dataclass

from mirtool.ir.types import FLOATS, Type, integer
from mirtool.sim.places import Constant
from mirtool.sim.program import Place
from mirtool.sim.values.bits import Bits
from mirtool.sim.wave import Wave

NEG, ABS, HIGH, HIGH_FOR_SECOND, SEXT = 1, 2, 4, 8, 16  # The bits of a source's modifiers.
SDWA_FIELDS = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)]
_FLOAT_TYPES = {"F16": "half", "BF16": "bfloat", "F32": "float", "F64": "double"}

Reader = Callable[[Wave], Bits]


def type_named(name: str) -> Type:
    return FLOATS[_FLOAT_TYPES[name]] if name in _FLOAT_TYPES else integer(int(name.lstrip("BFIU")))


@dataclass
class Source:
    place: Place
    type: str
    modifiers: int = 0

    @property
    def width(self) -> int:
        return type_named(self.type).bits

    def signed(self, x: Bits, modifiers: int) -> Bits:
        """With `abs` and `neg`, which integers do not have."""
        if self.type[0] in "IU":
            return x
        sign = x.of(1 << x.width - 1)
        x = x & ~sign if modifiers & ABS else x
        return x ^ sign if modifiers & NEG else x

    def reader(self, low: int = 0) -> Reader:
        place, width, modifiers = self.place, self.width, self.modifiers
        if place.width == width and not modifiers & (NEG | ABS):
            return place.read
        if isinstance(place, Constant) and place.number is not None:
            value = self.signed(Bits(64, place.number).field(low, width), modifiers)
            return lambda _: value
        return lambda wave: self.signed(place.read(wave).zext(low + width).field(low, width), modifiers)


def read_field(source: Source, low: int, count: int, wave: Wave) -> Bits:
    field = source.place.read(wave).zext(32).field(low, count)
    is_signed = source.modifiers & SEXT or (source.type[0] in "IU" and source.modifiers & NEG)
    return source.signed(
        (field.sext(32) if is_signed else field.zext(32)).zext(source.width), source.modifiers
    )


def placed(x: Bits, low: int, count: int, old: Bits | None, is_signed: bool) -> Bits:
    """In a field of 32 bits whose others are the old ones, zeros, or above it copies of its sign."""
    field = x.zext(count)
    shifted = (field.sext(32) if is_signed else field.zext(32)) << Bits(32, low)
    return shifted | old.zext(32) & shifted.of(~((1 << count) - 1 << low)) if old else shifted
