"""The kinds of place that a step can read and write.

  vector  A value for each lane, written in active lanes only.
  scalar  One value for the wave. It is overwritten whatever EXEC is, so waiting lanes lose theirs.
  mask    A bit for each lane, but in a scalar register, so it is always written whole.

In LLVM IR every value is a vector, which is what the code means. The hardware is thriftier.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from mirtool.ir.model import Value
from mirtool.ir.types import BOOLEAN, Type
from mirtool.sim.program import Bank, Place
from mirtool.sim.values import lanes, memo
from mirtool.sim.values.bits import Bits, blend, concatenate, lane_bits, reshape
from mirtool.sim.values.memo import remembered, shared
from mirtool.sim.wave import Overlay, Wave

_MOST_OVERLAYS = 8


class Register(Place):
    """Each scalar has a cell in the wave. Physical registers overlap by sharing cells."""

    def __init__(
        self,
        name: str,
        type: Type,
        keys: Sequence[str],
        widths: Sequence[int],
        bank: Bank,
        value: Value | None = None,
    ) -> None:
        self.name = name
        self.type = type
        self.keys = keys
        self.widths, self.width = widths, sum(widths)
        self.bank = bank
        self.value = value
        self.cell = keys[0] if len(keys) == 1 else ""  # Most have only one.

    def part(self, first: int, count: int, type: Type) -> "Register":
        keys, widths = self.keys[first : first + count], self.widths[first : first + count]
        return self.__class__(self.name, type, keys, widths, self.bank, self.value)

    def _cell(self, wave: Wave, key: str, width: int) -> Bits:
        content = wave.registers[key] = self._merged(wave, key, width, wave.registers.get(key))
        return content

    def _merged(self, wave: Wave, key: str, width: int, content: Bits | Overlay | None) -> Bits:
        if isinstance(content, Overlay):
            return _over(
                content.mask, wave.size, content.value, self._merged(wave, key, width, content.below)
            )
        return content or wave.on_entry(key, width, self.bank == "scalar")

    def read_all(self, wave: Wave) -> list[Bits]:
        if self.cell:
            return [wave.registers.get(self.cell) or self.read(wave)]
        found: list[Any] = [*map(wave.registers.get, self.keys)]
        return found if all(found) else [*map(partial(self._cell, wave), self.keys, self.widths)]

    def read(self, wave: Wave) -> Bits:
        if self.cell:
            return wave.registers.get(self.cell) or self._cell(wave, self.cell, self.widths[0])
        call = _joined, *map(wave.registers.get, self.keys)
        return memo.results.get(call) or remembered(_joined, *self.read_all(wave))  # type: ignore[no-any-return]

    def read_active(self, wave: Wave) -> Bits:
        content = wave.registers.get(self.cell)
        if type(content) is Overlay and wave.exec and not wave.exec & ~content.mask:
            return content.value
        return content or self.read(wave)

    def write_all(self, wave: Wave, scalars: Sequence[Bits]) -> None:
        if self.cell and len(scalars) == 1:
            return self.write(wave, scalars[0])
        for key, scalar in zip(self.keys, scalars, strict=True):
            self._put(wave, key, scalar)

    def write(self, wave: Wave, whole: Bits) -> None:
        is_plain = type(whole.data) is int and not whole.shadow if self.bank == "scalar" else wave.is_whole
        if is_plain and self.cell:
            wave.registers[self.cell] = whole
        elif self.cell:
            self._put(wave, self.cell, whole)
        else:
            self.write_all(wave, remembered(_split, whole, *self.widths))

    def _put(self, wave: Wave, key: str, scalar: Bits) -> None:
        if self.bank == "scalar":
            is_plain = type(scalar.data) is int and not scalar.shadow
            wave.registers[key] = scalar if is_plain else scalar.lane(wave.first_lane)
        elif wave.is_whole:
            wave.registers[key] = scalar
        elif wave.exec:
            below = wave.registers.get(key)
            while type(below) is Overlay and not below.mask & ~wave.exec:
                below = below.below
            depth = below.depth + 1 if type(below) is Overlay else 0
            if depth > _MOST_OVERLAYS:
                below, depth = self._merged(wave, key, scalar.width, below), 0
            overlay = wave.registers[key] = Overlay()
            overlay.mask, overlay.value, overlay.below, overlay.depth = wave.exec, scalar, below, depth


def _joined(*parts: Bits) -> Bits:
    return concatenate(parts)


def _split(whole: Bits, *widths: int) -> list[Bits]:
    return [*map(shared, reshape([whole], widths))]


def _blended(mask: int, size: int, new: Bits, old: Bits) -> Bits:
    return blend(lanes.flags_of(mask, size), new, old)


def _over(mask: int, size: int, new: Bits, old: Bits) -> Bits:
    """The lanes of the mask get the new value."""
    call = _blended, mask, size, new, old
    return new if new is old else memo.results.get(call) or memo.compute(call)


class SsaValue(Register):
    """No lane reads one before it has written it, so the other lanes need no garbage."""

    def _put(self, wave: Wave, key: str, scalar: Bits) -> None:
        old = None if wave.exec == wave.launched else wave.registers.get(key)
        wave.registers[key] = _over(wave.exec, wave.size, scalar, old) if old else scalar


class Temporary(Register):
    """One scalar that only the lanes that have just written it will read. So the others' may go."""

    def write(self, wave: Wave, whole: Bits) -> None:
        wave.registers[self.cell] = whole


class InferredScalar(Register):
    """If its lanes do differ, then our inference has missed something that llc would know."""

    def _put(self, wave: Wave, key: str, scalar: Bits) -> None:
        first = scalar.lane(wave.first_lane)
        if lanes.mask_of(scalar.data != first.data, wave.size) & wave.exec:
            first = blend(wave.active, scalar, self._cell(wave, key, scalar.width))
        wave.registers[key] = first


class _Wrapper(Place):
    def __init__(self, base: Place, type: Type, widths: Sequence[int]) -> None:
        self.base = base
        self.type = type
        self.widths, self.width = widths, sum(widths)
        self.name, self.bank, self.keys, self.value = base.name, base.bank, base.keys, base.value


class View(_Wrapper):
    """The bits of another place from `low` on, cut into other scalars.

    Bits beyond its end are garbage. A write makes its other bits `rest`: "kept", "zero" or "garbage".
    """

    def __init__(
        self, base: Place, type: Type, widths: Sequence[int], low: int = 0, rest: str = "garbage"
    ) -> None:
        super().__init__(base, type, widths)
        self._low = low
        self._rest = rest
        self._above = base.width - low - sum(widths)

    def read_all(self, wave: Wave) -> list[Bits]:
        scalars = self.base.read_all(wave)
        if self._above < 0:
            scalars = [*scalars, wave.garbage(-self._above, self.bank == "scalar")]
        return reshape(scalars, [self._low, *self.widths])[1:] if self._low else reshape(scalars, self.widths)

    def write_all(self, wave: Wave, scalars: Sequence[Bits]) -> None:
        if self._rest == "kept":
            old = self.base.read(wave)
            below, above = old.field(0, self._low), old.field(old.width - self._above, self._above)
            scalars = [part for part in (below, *scalars, above) if part.width]
        elif self._above > 0:
            is_zero = self._rest == "zero"
            scalars = [*scalars, Bits(self._above, 0) if is_zero else wave.garbage(self._above, True)]
        self.base.write_all(wave, reshape(scalars, self.base.widths))


class LaneBits(_Wrapper):
    """A scalar, read as one boolean for each lane. A write leaves zeros or garbage for the inactive lanes."""

    def __init__(self, base: Place, wave_size: int, *, clears: bool = False) -> None:
        super().__init__(
            base
            if base.width == wave_size
            else View(base, base.type, [wave_size], rest="kept" if base.width > wave_size else ""),
            BOOLEAN,
            [1],
        )
        self.whole = base
        self.bank = "mask"
        self._clears = clears

    def read_all(self, wave: Wave) -> list[Bits]:
        return [self.read(wave)]

    def read(self, wave: Wave) -> Bits:
        return remembered(lane_bits, self.base.read(wave), wave.size)  # type: ignore[no-any-return]

    def write_all(self, wave: Wave, scalars: Sequence[Bits]) -> None:
        self.write(wave, scalars[0])

    def write(self, wave: Wave, whole: Bits) -> None:
        mask = wave.ballot(whole if whole.width == 1 else whole.zext(1))
        if not (self._clears or wave.is_whole):
            mask |= wave.garbage(wave.size, True) & ~Bits(wave.size, wave.exec)
        self.base.write(wave, mask)


class Ballot(_Wrapper):
    """A boolean of each lane, read as a mask."""

    def __init__(self, base: Place, wave_size: int) -> None:
        super().__init__(base, base.type, [wave_size])

    def read_all(self, wave: Wave) -> list[Bits]:
        return [wave.ballot(self.base.read(wave))]


@lru_cache(maxsize=4096)
def _mask(width: int, number: int) -> Bits:
    return shared(Bits(width, number))


class Exec(Place):
    bank = "scalar"
    keys = ("$exec",)

    def __init__(self, name: str, low: int, width: int) -> None:
        self.name = name
        self.widths, self.width = [width], width
        self._low, self._own = low, lanes.ones(width) << low

    def read_all(self, wave: Wave) -> list[Bits]:
        return [self.read(wave)]

    def read(self, wave: Wave) -> Bits:
        return _mask(self.width, (wave.exec & self._own) >> self._low)

    def write_all(self, wave: Wave, scalars: Sequence[Bits]) -> None:
        self.write(wave, scalars[0])

    def write(self, wave: Wave, whole: Bits) -> None:
        is_plain = type(whole.data) is int and not whole.shadow and whole.width == self.width
        mask = whole.data if is_plain else wave.decided_mask(whole.zext(self.width).lane(wave.first_lane))
        wave.set_exec(wave.exec & ~self._own | mask << self._low)


class Derived(Place):
    """One scalar that is worked out when it is read."""

    def __init__(self, derive: Callable[[Wave], Bits]) -> None:
        self._derive = derive

    def read_all(self, wave: Wave) -> list[Bits]:
        return [self._derive(wave)]

    def read(self, wave: Wave) -> Bits:
        return self._derive(wave)


class Constant(Place):
    """`content` is the scalars, or how to get them if they depend on the run, as an address does."""

    bank = "scalar"

    def __init__(
        self,
        name: str,
        type: Type,
        widths: Sequence[int],
        content: Sequence[Bits] | Callable[[Wave], Sequence[Bits]],
    ) -> None:
        self.name = name
        self.type = type
        self.widths, self.width = widths, sum(widths)
        self._content = content if callable(content) else [*map(shared, content)]
        self.constant = self._content[0] if not callable(self._content) and len(widths) == 1 else None
        self.number = (
            content[0].data if not callable(content) and len(content) == 1 and not content[0].shadow else None
        )

    def read_all(self, wave: Wave) -> Sequence[Bits]:
        return self._content(wave) if callable(self._content) else self._content

    def read(self, wave: Wave) -> Bits:
        return self.constant or super().read(wave)

    def write_all(self, wave: Wave, scalars: Sequence[Bits]) -> None:
        """A null register drops what it is given."""
