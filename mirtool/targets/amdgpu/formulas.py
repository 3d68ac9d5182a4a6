"""What AMDGPU's own operations compute, from the ISA guides. An intrinsic and its opcodes share one.

A formula takes an ALU, whose methods are the operations that all targets have, and then the sources. Those
are the simulator's `Bits`, with their operators.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

Formula = Callable[..., Any]


def _or_minus_one(alu: Any, x: Any, count: Any) -> Any:
    return alu.select(x.is_nonzero(), count, x.of(-1)).zext(32)


def _product(x: Any, y: Any, extend: str, width: int = 24) -> Any:
    """Of the low bits of each, as 64 bits."""
    return getattr(x.field(0, width), extend)(64) * getattr(y.field(0, width), extend)(64)


def _median(low: Formula, high: Formula, x: Any, y: Any, z: Any) -> Any:
    return high(low(x, y), low(high(x, y), z))


def _permuted_bytes(high: int, low: int, selectors: int) -> int:
    both, result = high << 32 | low, 0
    for place in range(0, 32, 8):
        k = selectors >> place & 255
        byte = both >> 8 * k & 255 if k < 8 else 255 * (both >> 16 * (k - 8) + 15 & 1 if k < 12 else k > 12)
        result |= byte << place
    return result


def _by_truth_table(_alu: Any, x: Any, y: Any, z: Any, table: Any) -> Any:
    rows = (row for row in range(8) if table.data >> row & 1)
    terms = ((x if row & 4 else ~x) & (y if row & 2 else ~y) & (z if row & 1 else ~z) for row in rows)
    return reduce(lambda whole, term: whole | term, terms, x.of(0))


def _parts(x: Any, width: int, extend: str) -> list[Any]:
    return [getattr(x.field(low, width), extend)(32) for low in range(0, 32, width)]


def _sum_of_differences(width: int) -> Formula:
    return lambda alu, x, y, z: sum(map(alu.abdu, _parts(x, width, "zext"), _parts(y, width, "zext")), z)


def _whole_quads(mask: int) -> int:
    return sum(15 << low for low in range(0, 64, 4) if mask >> low & 15)


def _bit(x: Any, number: Any) -> Any:
    return x.of(1) << number


def _in_16_bits(alu: Any, x: Any, low: int, high: int) -> Any:
    return (alu.smax(alu.smin(x, x.of(high)), x.of(low)) if low else alu.umin(x, x.of(high))).zext(16)


_EXTREMES = {"f": ("fminnum_ieee", "fmaxnum_ieee"), "s": ("smin", "smax"), "u": ("umin", "umax")}
_EXTREMES["exact"] = ("minimum", "maximum")


def _extremes(kind: str, low: str, high: str) -> dict[str, Formula]:
    def nested(outer: str, inner: str) -> Formula:
        return lambda alu, x, y, z: getattr(alu, outer)(getattr(alu, inner)(x, y), z)

    return {
        f"{kind}min3": nested(low, low),
        f"{kind}max3": nested(high, high),
        f"{kind}minmax": nested(high, low),
        f"{kind}maxmin": nested(low, high),
    }


FORMULAS: dict[str, Formula] = {
    # Sums and products
    "add3": lambda _, x, y, z: x + y + z,
    "mad": lambda _, x, y, z: x * y + z,
    "lshl.add": lambda _, x, n, z: (x << n) + z,
    "add.lshl": lambda _, x, y, n: x + y << n,
    "xad": lambda _, x, y, z: (x ^ y) + z,
    **{f"lshl{n}.add": lambda _, x, y, n=n: (x << x.of(n)) + y for n in range(1, 5)},
    "addk": lambda alu, x, k: alu.sadd_with_overflow(x, k.sext(32)),
    "mulk": lambda _, x, k: x * k.sext(32),
    "amdgcn.mul.u24": lambda _, x, y: _product(x, y, "zext"),
    "amdgcn.mul.i24": lambda _, x, y: _product(x, y, "sext"),
    "amdgcn.mulhi.u24": lambda _, x, y: _product(x, y, "zext").field(32, 32),
    "amdgcn.mulhi.i24": lambda _, x, y: _product(x, y, "sext").field(32, 32),
    "umad": lambda _, x, y, z: _product(x, y, "zext", x.width).zext(32) + z,
    "smad": lambda _, x, y, z: _product(x, y, "sext", x.width).zext(32) + z,
    "umul32": lambda _, x, y: _product(x, y, "zext", 32),
    "smul32": lambda _, x, y: _product(x, y, "sext", 32),
    "absdiff": lambda alu, x, y: alu.abs(x - y),
    "amdgcn.sad.u8": _sum_of_differences(8),
    "amdgcn.sad.u16": _sum_of_differences(16),
    "sad": _sum_of_differences(32),
    # The scalar unit's pseudos keep a carry as a whole lane mask.
    "masked.uaddo": lambda alu, x, y: ((both := alu.uadd_with_overflow(x, y))[0], both[1].sext(64)),
    "masked.usubo": lambda alu, x, y: ((both := alu.usub_with_overflow(x, y))[0], both[1].sext(64)),
    "masked.uadde": lambda alu, x, y, c: ((both := alu.uadde(x, y, c.is_nonzero()))[0], both[1].sext(64)),
    "masked.usube": lambda alu, x, y, c: ((both := alu.usube(x, y, c.is_nonzero()))[0], both[1].sext(64)),
    # Bits
    "or3": lambda _, x, y, z: x | y | z,
    "xor3": lambda _, x, y, z: x ^ y ^ z,
    "and.or": lambda _, x, y, z: x & y | z,
    "lshl.or": lambda _, x, n, z: x << n | z,
    "bfi": lambda _, mask, x, y: mask & x | ~mask & y,
    "bfm": lambda _, count, low: _bit(count, count) - count.of(1) << low,
    "amdgcn.ubfe": lambda alu, x, low, count: alu.ubfx(
        x, low & low.of(x.width - 1), count & count.of(x.width - 1)
    ),
    "amdgcn.sbfe": lambda alu, x, low, count: alu.sbfx(
        x, low & low.of(x.width - 1), count & count.of(x.width - 1)
    ),
    "packed.ubfe": lambda alu, x, both: alu.ubfx(x, both & both.of(x.width - 1), both.field(16, 7)),
    "packed.sbfe": lambda alu, x, both: alu.sbfx(x, both & both.of(x.width - 1), both.field(16, 7)),
    "amdgcn.alignbyte": lambda alu, x, y, n: alu.fshr(x, y, (n & n.of(3)) << n.of(3)),
    "amdgcn.perm": lambda alu, *xs: alu.computed(_permuted_bytes, 32, *xs),
    "amdgcn.bitop3": _by_truth_table,
    "bcnt": lambda alu, x, y: alu.ctpop(x) + y,
    "bcnt0": lambda alu, x: alu.ctpop(~x),
    "ffbh": lambda alu, x: _or_minus_one(alu, x, alu.ctlz(x)),
    "ffbl": lambda alu, x: _or_minus_one(alu, x, alu.cttz(x)),
    "amdgcn.sffbh": lambda alu, x: FORMULAS["ffbh"](alu, x ^ x.ashr(x.of(x.width - 1))),
    "bitset0": lambda _, n, x: x & ~_bit(x, n),
    "bitset1": lambda _, n, x: x | _bit(x, n),
    "bitcmp0": lambda _, x, n: ~(x >> n).field(0, 1),
    "bitcmp1": lambda _, x, n: (x >> n).field(0, 1),
    "amdgcn.s.wqm": lambda alu, x: alu.computed(_whole_quads, x.width, x),
    "sext32": lambda _, x: x.sext(32),
    "pack": lambda alu, x, y: alu.join(x, y),
    "pack.lh": lambda alu, x, y: alu.join(x.field(0, 16), y.field(16, 16)),
    "pack.hl": lambda alu, x, y: alu.join(x.field(16, 16), y.field(0, 16)),
    "pack.hh": lambda alu, x, y: alu.join(x.field(16, 16), y.field(16, 16)),
    "amdgcn.cvt.pk.u16": lambda alu, *xs: alu.join(*(_in_16_bits(alu, x, 0, 65535) for x in xs)),
    "amdgcn.cvt.pk.i16": lambda alu, *xs: alu.join(*(_in_16_bits(alu, x, -32768, 32767) for x in xs)),
    # Minima and maxima
    **{name: formula for kind, pair in _EXTREMES.items() for name, formula in _extremes(kind, *pair).items()},
    "smed3": lambda alu, *xs: _median(alu.smin, alu.smax, *xs),
    "umed3": lambda alu, *xs: _median(alu.umin, alu.umax, *xs),
    # Floats
    "amdgcn.fma.legacy": lambda alu, x, y, z: alu.either_zero(
        alu.select(
            alu.fcmp_oeq(x, x.of(0)) | alu.fcmp_oeq(y, y.of(0)), alu.fadd(x.of(0), z), alu.fma(x, y, z)
        )
    ),
    "fmad.legacy": lambda alu, x, y, z: alu.fadd(alu.fmul_legacy(x, y), z),
    "amdgcn.frexp.mant": lambda alu, x: alu.frexp(x)[0],
    "amdgcn.frexp.exp": lambda alu, x: alu.select(
        alu.is_fpclass(x, x.of(0x1F8)), (n := alu.frexp(x)[1]), n.of(0)
    ),
    "amdgcn.cvt.pkrtz": lambda alu, *xs: alu.join(*map(alu.half_toward_zero, xs)),
    "pack.fptrunc": lambda alu, *xs: alu.join(*map(alu.narrowed, xs)),
    **{f"ubyte{k}": lambda alu, x, k=k: alu.unsigned_to_float(x.field(8 * k, 8)) for k in range(4)},
    # The steps of a division only guard against overflow, which a double does not need here.
    "amdgcn.div.scale": lambda alu, x, *_: (alu.approximate(x), x.of(0).field(0, 1)),
    "amdgcn.div.fmas": lambda alu, x, y, z, _: alu.approximate(alu.fma(x, y, z)),
    "amdgcn.div.fixup": lambda alu, estimate, divisor, dividend: alu.refined_quotient(
        estimate, dividend, divisor
    ),
    # Buffers
    "amdgcn.make.buffer.rsrc": lambda alu, base, stride, size, flags: alu.join(
        base.zext(48), stride, size.zext(32), flags
    ),
}
