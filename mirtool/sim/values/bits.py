"""An integer of some width in each lane, and which of its bits cannot be relied on.

Every scalar is one of these, floats and pointers too. Its *shadow* marks bits as Memcheck's does (Seward and
Nethercote, 2005). The operators carry the marks along, and may mark too many bits but never too few.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mirtool.ir.model import Instruction
from mirtool.sim.values import lanes
from mirtool.sim.values.lanes import Flags, Lanes, any_set, ones, stored_for, where


class Origin(NamedTuple):
    """The instruction whose result we made up. If the IR allows ours among others, it `is_a_choice`."""

    instruction: Instruction
    reason: str
    is_a_choice: bool = False


class Shadow(NamedTuple):
    undefined: Lanes = 0
    made_up: Lanes = 0
    poison: Lanes = 0
    origin: Origin | None = None


_CLEAR = Shadow()


def shadow_of(undefined: Lanes, made_up: Lanes, poison: Lanes, origin: Origin | None) -> Shadow | None:
    """None if it marks nothing."""
    undefined, made_up, poison = (marks if any_set(marks) else 0 for marks in (undefined, made_up, poison))
    if type(made_up) is int and not made_up:
        return Shadow(undefined, 0, poison) if any_set(undefined) or any_set(poison) else None
    return Shadow(undefined, made_up, poison, origin)


def gravest(origins: Iterable[Origin | None]) -> Origin | None:
    return min(filter(None, origins), key=lambda origin: origin.is_a_choice, default=None)


def origin_of(*values: "Bits") -> Origin | None:
    return gravest(value.shadow.origin for value in values if value.shadow)


class Bits:
    """It is never changed, so registers and traces may share one."""

    __slots__ = ("data", "shadow", "width")

    def __init__(self, width: int, data: Lanes, shadow: Shadow | None = None) -> None:
        self.width = width
        self.data = data
        self.shadow = shadow

    def of(self, number: int) -> "Bits":
        """A constant of the same width."""
        return Bits(self.width, number & ones(self.width))

    @property
    def marks(self) -> Shadow:
        return self.shadow or _CLEAR

    @property
    def doubt(self) -> Lanes:
        """The bits that are marked in any way."""
        return self.shadow.undefined | self.shadow.made_up | self.shadow.poison if self.shadow else 0

    def marked(self, flags: Flags, kind: str, origin: Origin | None = None, bits: int = -1) -> "Bits":
        """With these bits `undefined`, `made_up` or `poison` in the lanes that are flagged."""
        if not any_set(flags):
            return self
        old = self.marks
        new = getattr(old, kind) | where(flags, bits & ones(self.width), 0, self.width)
        return Bits(
            self.width, self.data, old._replace(**{kind: new, "origin": gravest((old.origin, origin))})
        )

    # Moving bits

    def moved(self, width: int, move: Callable[[Lanes], Lanes]) -> "Bits":
        """For a function that only moves or copies bits, and so does the same to their marks."""
        shadow = self.shadow
        if shadow:
            shadow = shadow_of(
                move(shadow.undefined), move(shadow.made_up), move(shadow.poison), shadow.origin
            )
        return Bits(width, move(self.data), shadow)

    def field(self, low: int, width: int) -> "Bits":
        if not low and width == self.width:
            return self
        if self.width <= 64:
            return self.moved(width, lambda x: x >> low & ones(width))
        return self.moved(width, lambda x: stored_for(x >> low & ones(width), width))

    def zext(self, width: int) -> "Bits":
        """It truncates too."""
        if width <= self.width:
            return self.field(0, width)
        return (
            Bits(width, self.data, self.shadow)
            if width <= 64
            else self.moved(width, lambda x: stored_for(x, width))
        )

    def sext(self, width: int) -> "Bits":
        if width <= self.width:
            return self.field(0, width)
        sign = 1 << self.width - 1
        return self.moved(width, lambda x: (stored_for(x, width) ^ sign) - sign & ones(width))

    def lane(self, lane: int) -> "Bits":
        """One lane's value, in all lanes."""
        return (
            self
            if type(self.data) is int and not self.shadow
            else self.moved(self.width, lambda x: lanes.at(x, lane))
        )

    def permuted(self, sources: Lanes) -> "Bits":
        """Each lane gets the value of the lane that it names."""
        if type(sources) is int:
            return self.lane(sources)
        return self.moved(self.width, lambda x: x if type(x) is int else x[sources])

    # Arithmetic

    def __add__(self, other: "Bits") -> "Bits":
        return _carrying(self.data + other.data, self, other)

    def __sub__(self, other: "Bits") -> "Bits":
        return _carrying(self.data - other.data, self, other)

    def __mul__(self, other: "Bits") -> "Bits":
        return _carrying(self.data * other.data, self, other)

    def __invert__(self) -> "Bits":
        return Bits(self.width, self.data ^ ones(self.width), self.shadow)

    def __xor__(self, other: "Bits") -> "Bits":
        data = self.data ^ other.data
        return _bitwise(data, self, other, None) if self.shadow or other.shadow else Bits(self.width, data)

    def __and__(self, other: "Bits") -> "Bits":
        data = self.data & other.data
        return _bitwise(data, self, other, 0) if self.shadow or other.shadow else Bits(self.width, data)

    def __or__(self, other: "Bits") -> "Bits":
        data = self.data | other.data
        return (
            _bitwise(data, self, other, ones(self.width))
            if self.shadow or other.shadow
            else Bits(self.width, data)
        )

    def __lshift__(self, amount: "Bits") -> "Bits":
        return self._shifted(amount, lambda x, n: x << n & ones(self.width))

    def __rshift__(self, amount: "Bits") -> "Bits":
        return self._shifted(amount, lambda x, n: x >> n)

    def ashr(self, amount: "Bits") -> "Bits":
        sign = 1 << self.width - 1
        return self._shifted(amount, lambda x, n: ((x ^ sign) >> n) - (sign >> n) & ones(self.width))

    def _shifted(self, amount: "Bits", shift: Callable[[Lanes, Lanes], Lanes]) -> "Bits":
        """The amount is taken modulo the width, as the hardware takes it."""
        width = self.width
        if amount.shadow and width.bit_count() == 1:
            amount = amount & amount.of(width - 1)
        count = stored_for(amount.data % width, width)
        if not (self.shadow or amount.shadow):
            return Bits(width, shift(self.data, count))
        return self.moved(width, lambda x: shift(x, count)).depending_on(amount).with_whole_poison(self)

    # Comparisons

    def equals(self, other: "Bits") -> "Bits":
        return _compared(self.data == other.data, self, other)

    def below(self, other: "Bits") -> "Bits":
        return _compared(self.data < other.data, self, other)

    def less(self, other: "Bits") -> "Bits":
        """As signed numbers."""
        sign = 1 << self.width - 1
        return _compared(self.data ^ sign < other.data ^ sign, self, other)

    def is_nonzero(self) -> "Bits":
        return _compared(self.data != 0, self, self)

    # Marks

    def depending_on(self, *others: "Bits") -> "Bits":
        """In each lane where one of the others has a mark, all its bits get that mark."""
        shadows = [other.shadow for other in others if other.shadow]
        if not shadows:
            return self
        own = list(self.marks[:3])
        for shadow in shadows:
            for kind in range(3):
                own[kind] = own[kind] | where(shadow[kind] != 0, ones(self.width), 0, self.width)
        return Bits(self.width, self.data, Shadow(own[0], own[1], own[2], origin_of(self, *others)))

    def with_whole_poison(self, *others: "Bits") -> "Bits":
        """Poison is a whole value's, and no operator but `select` gets rid of it."""
        result = self
        for value in (self, *others):
            if value.shadow:
                result = result.marked(value.shadow.poison != 0, "poison")
        return result

    def __repr__(self) -> str:
        return f"i{self.width} {self.data}" + " (marked)" * bool(self.shadow)


def _carrying(data: Lanes, x: Bits, y: Bits) -> Bits:
    """A carry takes doubt only to higher bits."""
    width = x.width
    mask = (1 << width) - 1
    if not (x.shadow or y.shadow):
        return Bits(width, data if width == 64 and type(data) is not int else data & mask)
    undefined, made_up = x.marks.undefined | y.marks.undefined, x.marks.made_up | y.marks.made_up
    shadow = shadow_of(undefined | 0 - undefined & mask, made_up | 0 - made_up & mask, 0, origin_of(x, y))
    return Bits(width, data & mask, shadow).with_whole_poison(x, y)


def _bitwise(data: Lanes, x: Bits, y: Bits, settling: int | None) -> Bits:
    """A sure 0 settles an `and`, and a sure 1 an `or`. That is how a merge gets rid of garbage."""
    unsettled = ones(x.width)
    if settling is not None:
        unsettled = (x.data ^ settling | x.doubt) & (y.data ^ settling | y.doubt)
    undefined, made_up = ((p | q) & unsettled for p, q in zip(x.marks[:2], y.marks[:2], strict=True))
    return Bits(x.width, data, shadow_of(undefined, made_up, 0, origin_of(x, y))).with_whole_poison(x, y)


def _compared(flags: Flags, x: Bits, y: Bits) -> Bits:
    result = Bits(1, lanes.from_flags(flags))
    return result.depending_on(x, y) if x.shadow or y.shadow else result


def blend(flags: Flags, first: Bits, second: Bits) -> Bits:
    """`first` in the lanes that are flagged, and `second` in the others."""
    width, shadow = first.width, None
    if first.shadow or second.shadow:
        undefined, made_up, poison = (where(flags, first.marks[k], second.marks[k], width) for k in range(3))
        shadow = shadow_of(undefined, made_up, poison, origin_of(first, second))
    return Bits(width, where(flags, first.data, second.data, width), shadow)


def gathered(values: Sequence[Bits]) -> Bits:
    """Lane N gets the Nth. Each is the same in all lanes."""
    width, kind = values[0].width, object if values[0].width > 64 else np.uint64
    shadow = None
    if any(value.shadow for value in values):
        undefined, made_up, poison = (np.array([value.marks[k] for value in values], kind) for k in range(3))
        shadow = shadow_of(undefined, made_up, poison, origin_of(*values))
    return Bits(width, np.array([value.data for value in values], kind), shadow)


def select(condition: Bits, first: Bits, second: Bits) -> Bits:
    chosen = blend(condition.data != 0, first, second)
    if not condition.shadow:
        return chosen
    # An undefined condition may pick either, and so whatever either is marked with.
    unsure = condition.shadow.undefined != 0
    return blend(unsure, chosen.depending_on(first, second), chosen).depending_on(condition)


def computed(function: Callable[..., int], width: int, *operands: Bits) -> Bits:
    """A function of Python's integers, lane by lane."""
    return Bits(width, lanes.lane_by_lane(function, width, *(x.data for x in operands))).depending_on(
        *operands
    )


def concatenate(parts: Sequence[Bits]) -> Bits:
    """The first is the lowest."""
    if len(parts) == 1:
        return parts[0]
    width = sum(part.width for part in parts)

    def joined(numbers: Iterable[Lanes]) -> Lanes:
        whole, low = 0, 0
        for part, own in zip(parts, numbers, strict=True):
            whole, low = whole | (stored_for(own, width) if width > 64 else own) << low, low + part.width
        return whole

    shadow = None
    if any(part.shadow for part in parts):
        undefined, made_up, poison = (joined(part.marks[kind] for part in parts) for kind in range(3))
        shadow = Shadow(undefined, made_up, poison, origin_of(*parts))
    return Bits(width, joined(part.data for part in parts), shadow)


def reshape(parts: Sequence[Bits], widths: Sequence[int]) -> list[Bits]:
    """The same bits, cut into other pieces. There must be enough of them."""
    pieces, position, used = [], 0, 0
    for width in widths:
        taken = []
        while width:
            part = parts[position]
            count = min(width, part.width - used)
            taken.append(part.field(used, count))
            width, used = width - count, used + count
            if used == part.width:
                position, used = position + 1, 0
        pieces.append(concatenate(taken))
    return pieces


# Lane masks


def ballot(condition: Bits, size: int) -> Bits:
    """Bit N is lane N's condition."""
    return condition.moved(size, lambda x: lanes.mask_of(x != 0, size))


def lane_bits(mask: Bits, size: int) -> Bits:
    """Lane N gets bit N."""

    def spread(x: Lanes) -> Lanes:
        if type(x) is int and x & ones(size) in (0, ones(size)):
            return x & 1
        return x >> lanes.lane_numbers(size) & 1

    return mask.moved(1, spread)
