"""What integer operations compute. Each has one name and one function for IR, generic and selected code."""

import operator
from collections.abc import Callable, Collection
from functools import lru_cache, reduce
from typing import Any

from mirtool.sim.values.bits import Bits, computed, concatenate, select
from mirtool.sim.values.lanes import largest, ones

Function = Callable[..., Any]  # From `Bits` to `Bits`, or to a tuple of them.


_NEVER = Bits(1, 0)


def signed(number: int, width: int) -> int:
    return number - (number >> width - 1 << width)


def _quotient(x: int, y: int) -> int:
    """Rounded toward zero. Whoever divides has to rule out 0 first."""
    return abs(x) // (abs(y) or 1) * (-1 if (x < 0) != (y < 0) else 1)


def _unsigned(function: Callable[..., int]) -> Function:
    return lambda *xs: computed(function, xs[0].width, *xs)


def _signed(function: Callable[..., int]) -> Function:
    return lambda *xs: computed(lambda *ns: function(*(signed(n, xs[0].width) for n in ns)), xs[0].width, *xs)


def _is_negative(x: Bits) -> Bits:
    return x.field(x.width - 1, 1)


def _high_half(x: Bits, y: Bits, extend: Callable[[Bits, int], Bits]) -> Bits:
    return (extend(x, 2 * x.width) * extend(y, 2 * x.width)).field(x.width, x.width)


def _add_with_carry(x: Bits, y: Bits, carry: Bits) -> tuple[Bits, Bits]:
    partial = x + y
    total = partial + carry.field(0, 1).zext(x.width)
    return total, partial.below(x) | total.below(partial)


def _subtract_with_borrow(x: Bits, y: Bits, borrow: Bits) -> tuple[Bits, Bits]:
    one = borrow.field(0, 1).zext(x.width)
    return x - y - one, x.below(y) | (x - y).below(one)


def _signed_overflow(x: Bits, y: Bits, total: Bits) -> tuple[Bits, Bits]:
    """Of `x + y`."""
    return total, _is_negative((x ^ total) & (y ^ total))


def _multiply_add(x: Bits, y: Bits, z: Bits, extend: Callable[[Bits, int], Bits]) -> tuple[Bits, Bits]:
    """32 by 32 bits, plus 64. The second result is bit 64 of the whole."""
    product = extend(x, 64) * extend(y, 64)
    total = product + z
    carry = total.below(z)
    return total, carry if extend is Bits.zext else carry ^ _is_negative(product) ^ _is_negative(z)


def _saturated(overflowing: str, limit: Callable[[Bits], Bits]) -> Function:
    def function(x: Bits, y: Bits) -> Bits:
        result, overflow = FUNCTIONS[overflowing](x, y)
        return select(overflow, limit(x), result)

    return function


def _signed_limit(x: Bits) -> Bits:
    return x.ashr(x.of(x.width - 1)) ^ x.of(ones(x.width - 1))


def _modulo_width(amount: Bits, width: int) -> Bits:
    if width.bit_count() == 1:
        return (amount & amount.of(width - 1)).zext(width)
    return computed(lambda n: n % width, width, amount)


def _funnel_left(x: Bits, y: Bits, amount: Bits) -> Bits:
    count = _modulo_width(amount, x.width)
    return select(count.is_nonzero(), x << count | y >> x.of(x.width) - count, x).with_whole_poison(y)


def _funnel_right(x: Bits, y: Bits, amount: Bits) -> Bits:
    count = _modulo_width(amount, x.width)
    return select(count.is_nonzero(), x << x.of(x.width) - count | y >> count, y).with_whole_poison(x)


def _reversed(x: Bits, step: int) -> Bits:
    return concatenate([x.field(low, step) for low in reversed(range(0, x.width, step))])


def _bit_field(x: Bits, low: Bits, count: Bits, shift_right: Function) -> Bits:
    """A field that would reach past the top ends there."""
    width = x.width
    low, count = low.zext(width), count.zext(width)
    above = x.of(width) - low - count
    inside = shift_right(x << above, x.of(width) - count)
    field = select((low + count).below(x.of(width)), inside, shift_right(x, low))
    return select(count.is_nonzero(), field, x.of(0))


def _three_way(less: Function) -> Function:
    return lambda x, y: less(y, x).zext(2) - less(x, y).zext(2)


PREDICATES: dict[str, Function] = {
    "eq": Bits.equals,
    "ne": lambda x, y: ~x.equals(y),
    "ult": Bits.below,
    "ugt": lambda x, y: y.below(x),
    "ule": lambda x, y: ~y.below(x),
    "uge": lambda x, y: ~x.below(y),
    "slt": Bits.less,
    "sgt": lambda x, y: y.less(x),
    "sle": lambda x, y: ~y.less(x),
    "sge": lambda x, y: ~x.less(y),
}


def _extreme(predicate: str) -> Function:
    return lambda x, y: select(PREDICATES[predicate](x, y), x, y)


FUNCTIONS: dict[str, Function] = {
    **PREDICATES,
    "copy": lambda x: x,
    "select": lambda c, x, y: select(c.field(0, 1), x, y),
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "nand": lambda x, y: ~(x & y),
    "nor": lambda x, y: ~(x | y),
    "xnor": lambda x, y: ~(x ^ y),
    "andn1": lambda x, y: ~x & y,
    "orn1": lambda x, y: ~x | y,
    "andn2": lambda x, y: x & ~y,
    "orn2": lambda x, y: x | ~y,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "ashr": Bits.ashr,
    "udiv": _unsigned(_quotient),
    "sdiv": _signed(_quotient),
    "urem": _unsigned(lambda x, y: x - y * _quotient(x, y)),
    "srem": _signed(lambda x, y: x - y * _quotient(x, y)),
    "udivrem": lambda x, y: (FUNCTIONS["udiv"](x, y), FUNCTIONS["urem"](x, y)),
    "sdivrem": lambda x, y: (FUNCTIONS["sdiv"](x, y), FUNCTIONS["srem"](x, y)),
    "umulh": lambda x, y: _high_half(x, y, Bits.zext),
    "smulh": lambda x, y: _high_half(x, y, Bits.sext),
    "umin": _extreme("ult"),
    "umax": _extreme("ugt"),
    "smin": _extreme("slt"),
    "smax": _extreme("sgt"),
    "abs": lambda x: select(_is_negative(x), x.of(0) - x, x),
    "abdu": lambda x, y: select(x.below(y), y - x, x - y),
    "abds": lambda x, y: select(x.less(y), y - x, x - y),
    "ucmp": _three_way(Bits.below),
    "scmp": _three_way(Bits.less),
    # With a carry or an overflow
    "uadd.with.overflow": lambda x, y: (total := x + y, total.below(x)),
    "usub.with.overflow": lambda x, y: (x - y, x.below(y)),
    "sadd.with.overflow": lambda x, y: _signed_overflow(x, y, x + y),
    "ssub.with.overflow": lambda x, y: _signed_overflow(x, ~y, x - y),
    "umul.with.overflow": lambda x, y: (x * y, _high_half(x, y, Bits.zext).is_nonzero()),
    "smul.with.overflow": lambda x, y: (
        low := x * y,
        ~_high_half(x, y, Bits.sext).equals(_is_negative(low).sext(x.width)),
    ),
    "ushl.with.overflow": lambda x, n: (shifted := x << n, ~(shifted >> n).equals(x)),
    "sshl.with.overflow": lambda x, n: (shifted := x << n, ~shifted.ashr(n).equals(x)),
    "uadde": _add_with_carry,
    "usube": _subtract_with_borrow,
    "sadde": lambda x, y, carry: _signed_overflow(x, y, _add_with_carry(x, y, carry)[0]),
    "ssube": lambda x, y, borrow: _signed_overflow(x, ~y, _subtract_with_borrow(x, y, borrow)[0]),
    "umad64": lambda x, y, z: _multiply_add(x, y, z, Bits.zext),
    "smad64": lambda x, y, z: _multiply_add(x, y, z, Bits.sext),
    "uadd.sat": _saturated("uadd.with.overflow", lambda x: x.of(-1)),
    "usub.sat": _saturated("usub.with.overflow", lambda x: x.of(0)),
    "ushl.sat": _saturated("ushl.with.overflow", lambda x: x.of(-1)),
    "sadd.sat": _saturated("sadd.with.overflow", _signed_limit),
    "ssub.sat": _saturated("ssub.with.overflow", _signed_limit),
    "sshl.sat": _saturated("sshl.with.overflow", _signed_limit),
    # Bits
    "ctpop": _unsigned(int.bit_count),
    "ctlz": lambda x: computed(lambda n: x.width - n.bit_length(), x.width, x),
    "cttz": lambda x: computed(lambda n: (n & -n).bit_length() - 1 if n else x.width, x.width, x),
    "bswap": lambda x: _reversed(x, 8),
    "bitreverse": lambda x: computed(lambda n: int(f"{n:0{x.width}b}"[::-1], 2), x.width, x),
    "clmul": _unsigned(
        lambda x, y: reduce(operator.xor, (x << k for k in range(y.bit_length()) if y >> k & 1), 0)
    ),
    "fshl": _funnel_left,
    "fshr": _funnel_right,
    "rotl": lambda x, n: _funnel_left(x, x, n),
    "rotr": lambda x, n: _funnel_right(x, x, n),
    "ubfx": lambda x, low, count: _bit_field(x, low, count, operator.rshift),
    "sbfx": lambda x, low, count: _bit_field(x, low, count, Bits.ashr),
    "sext_inreg": lambda x, count: _bit_field(x, x.of(0), count, Bits.ashr),
    # What an atomicrmw does, where that is none of the above
    "xchg": lambda _, y: y,
    "uinc_wrap": lambda x, y: select(x.below(y), x + x.of(1), x.of(0)),
    "udec_wrap": lambda x, y: select(x.is_nonzero() & ~y.below(x), x - x.of(1), y),
    "usub_cond": lambda x, y: select(x.below(y), x, x - y),
}


def _too_far(x: Bits, amount: Bits) -> Bits:
    return ~amount.zext(max(amount.width, 32)).below(Bits(max(amount.width, 32), x.width))


def _overflows(operation: str) -> Function:
    """Small operands do not, which takes far less to see."""
    function = FUNCTIONS[f"{operation}.with.overflow"]
    bound = {"sadd": operator.add, "uadd": operator.add, "smul": operator.mul, "umul": operator.mul}.get(
        operation
    )

    def overflows(x: Bits, y: Bits) -> Bits:
        if (
            bound
            and not (x.shadow or y.shadow)
            and not bound(largest(x.data), largest(y.data)) >> x.width - 1
        ):
            return _NEVER
        return function(x, y)[1]  # type: ignore[no-any-return]

    return overflows


# When a result is poison: for each operation, under each flag or ("") always.
_POISON: dict[str, dict[str, Function]] = {
    **{
        name: {"nuw": _overflows(f"u{name}"), "nsw": _overflows(f"s{name}")} for name in ("add", "sub", "mul")
    },
    "shl": {"": _too_far, "nuw": _overflows("ushl"), "nsw": _overflows("sshl")},
    **{name: {"": _too_far, "exact": lambda x, n: ~(x >> n << n).equals(x)} for name in ("lshr", "ashr")},
    **{name: {"": _too_far} for name in ("ushl.sat", "sshl.sat")},
    **{f"{s}div": {"exact": lambda x, y, s=s: FUNCTIONS[f"{s}rem"](x, y).is_nonzero()} for s in "us"},
    "or": {"disjoint": lambda x, y: (x & y).is_nonzero()},
    **{name: {"samesign": lambda x, y: _is_negative(x ^ y)} for name in PREDICATES},
    **{name: {"poison": lambda x: ~x.is_nonzero()} for name in ("ctlz", "cttz")},
    "abs": {"poison": lambda x: x.equals(x.of(1 << x.width - 1))},
    **{name: {"nneg": _is_negative} for name in ("zext", "uitofp")},
}


def poisoned(value: Bits, condition: Bits) -> Bits:
    """A condition that may hold counts. One that we made up is no reason, and the value shows that doubt."""
    if not condition.shadow:
        return value if condition is _NEVER else value.marked(condition.data != 0, "poison")
    is_made_up = condition.shadow.made_up != 0
    value = value.marked(is_made_up, "made_up", condition.shadow.origin)
    return value.marked((condition.data | condition.doubt) & (condition.shadow.made_up ^ 1) != 0, "poison")


def with_poison(function: Function, operation: str, flags: Collection[str]) -> Function:
    """The function as LLVM IR has it: poison where the operation or one of its flags says so."""
    conditions = [check for flag, check in _POISON.get(operation, {}).items() if not flag or flag in flags]
    return _checked(function, *conditions) if conditions else function


@lru_cache(maxsize=1024)
def _checked(function: Function, *conditions: Function) -> Function:
    def strict(*operands: Bits) -> Bits:
        result: Bits = function(*operands)
        for condition in conditions:
            result = poisoned(result, condition(*operands))
        return result

    return strict
