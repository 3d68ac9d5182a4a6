"""IEEE floating point. NumPy computes in doubles, which rounds narrower results just as their own arithmetic
would.

Where LLVM allows several results, ours is marked. The sign and payload of a NaN are undefined. A result that
fast-math flags or a flushed denormal could change is made up, and so is what the hardware only approximates.
"""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mirtool.ir.model import Instruction
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, Origin, blend, select
from mirtool.sim.values.formats import DOUBLE, FLOAT, Format, Numbers, unwrapped
from mirtool.sim.values.integers import Function, signed
from mirtool.sim.values.lanes import Flags, ones


def _exact_fma(x: float, y: float, z: float) -> float:
    if not all(map(math.isfinite, (x, y, z))):
        return z if math.isfinite(x) and math.isfinite(y) else x * y + z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    with suppress(OverflowError):
        return float(exact) if exact else x * y + z
    return math.inf if exact > 0 else -math.inf


def _fma(format: Format, x: Numbers, y: Numbers, z: Numbers) -> Numbers:
    product = x * y
    total = product + z
    if format is DOUBLE:
        if np.all(_is_small_and_whole(x, FLOAT) & _is_small_and_whole(y, FLOAT)):
            return total
        return np.array(
            [
                _exact_fma(*each)
                for each in zip(*(a.tolist() for a in np.broadcast_arrays(x, y, z)), strict=True)
            ]
        )
    # The product is exact, and Knuth's TwoSum gives what the sum lost.
    share = total - product
    lost = (product - (total - share)) + (z - share)
    is_even = total.view(np.uint64) & 1 == 0
    return np.where(is_even & (lost != 0) & np.isfinite(total), np.nextafter(total, lost * np.inf), total)


def _is_small_and_whole(x: Numbers, format: Format) -> Flags:
    return (x == np.trunc(x)) & (np.abs(x) < 2 ** (format.fraction_bits - 1))


def _signed_zeros(
    pick: Callable[[Numbers, Numbers], Numbers], sign: Callable[..., Flags]
) -> Callable[..., Numbers]:
    """With -0 below +0."""
    return lambda x, y: np.where(
        (x == 0) & (y == 0), np.where(sign(np.signbit(x), np.signbit(y)), -0.0, 0.0), pick(x, y)
    )


_minimum_number = _signed_zeros(np.fmin, np.logical_or)
_maximum_number = _signed_zeros(np.fmax, np.logical_and)

_EXACT: dict[str, Callable[..., Numbers]] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "frem": np.fmod,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "ceil": np.ceil,
    "ftrunc": np.trunc,
    "round": lambda x: np.copysign(np.trunc(x) + np.sign(x) * (np.abs(x - np.trunc(x)) >= 0.5), x),
    "canonicalize": np.positive,
    "minimum": _signed_zeros(np.minimum, np.logical_or),
    "maximum": _signed_zeros(np.maximum, np.logical_and),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), np.rint),
    **dict.fromkeys(("minnum", "minimumnum", "fminnum_ieee"), _minimum_number),
    **dict.fromkeys(("maxnum", "maximumnum", "fmaxnum_ieee"), _maximum_number),
    "fmul.legacy": lambda x, y: np.where((x == 0) | (y == 0), 0.0, x * y),
    "fmin.legacy": lambda x, y: np.where(x < y, x, y),
    "fmax.legacy": lambda x, y: np.where(x >= y, x, y),
    "clamp": lambda x: np.where(x > 0, np.minimum(x, 1.0), 0.0),
}
_APPROXIMATE: dict[str, Callable[..., Numbers]] = {
    **{
        name: getattr(np, name)
        for name in ("sin", "cos", "tan", "exp", "exp2", "log", "log2", "log10", "tanh")
    },
    "exp10": lambda x: np.power(10.0, x),
    "pow": np.power,
    "amdgcn.rcp": np.reciprocal,
    "amdgcn.rsq": lambda x: 1 / np.sqrt(x),
    "amdgcn.sqrt": np.sqrt,
    "amdgcn.exp2": np.exp2,
    "amdgcn.log": np.log2,
    "amdgcn.sin": lambda x: np.sin(x * 2 * np.pi),
    "amdgcn.cos": lambda x: np.cos(x * 2 * np.pi),
    "amdgcn.fdiv.fast": np.divide,
}
_ORDERED = {"eq": np.equal, "gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal}
_ORDERED |= {"ne": lambda x, y: (x < y) | (x > y)}  # type: ignore[dict-item]
_LOOSE = frozenset(("arcp", "afn", "fpmath", "reassoc"))
_CLASSES = ("snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf")


class FloatUnit:
    """The floating-point operations of one instruction, under its flags."""

    def __init__(
        self,
        instruction: Instruction,
        flags: Collection[str],
        flushed: Collection[Format],
        *,
        is_strict: bool,
        is_reference: bool,
    ) -> None:
        """Denormals of the `flushed` formats may become zero. Only with `is_strict` do flags make poison."""
        self.flags = (
            {"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"} if "fast" in flags else flags
        )
        self._instruction = instruction
        self._flushed = flushed
        self._is_strict = is_strict
        self._is_reference = is_reference

    def function(self, operation: str, format: Format) -> Function | None:
        if operation in _EXACT:
            return lambda *xs: self._arithmetic(operation, _EXACT[operation], format, xs)
        if operation in _APPROXIMATE:
            return lambda *xs: self.approximate(
                self._arithmetic(operation, _APPROXIMATE[operation], format, xs)
            )
        if operation in ("fma", "fmuladd"):
            return lambda *xs: self._arithmetic(operation, lambda *ns: _fma(format, *ns), format, xs)
        if operation.startswith("fcmp."):
            return self._comparison(operation.removeprefix("fcmp."), format)
        functions: dict[str, Function] = {
            "fneg": lambda x: self.constrained(x ^ x.of(format.sign), format, (x,)),
            "fabs": lambda x: self.constrained(x & x.of(format.sign - 1), format, (x,)),
            "copysign": lambda x, y: self.constrained(
                x & x.of(format.sign - 1) | y.field(y.width - 1, 1).zext(x.width) << x.of(x.width - 1),
                format,
                (x,),
            ),
            "fmad": lambda x, y, z: self._arithmetic(
                "fadd", np.add, format, (self._arithmetic("fmul", np.multiply, format, (x, y)), z)
            ),
            "ldexp": lambda x, n: self._scaled(x, n, format),
            "frexp": lambda x: self._split(x, format),
            "is.fpclass": lambda x, mask: (self.class_of(x, format) & mask.zext(10)).is_nonzero(),
            "fmed3": lambda *xs: self._median(xs, format),
            "fract": lambda x: self._arithmetic("fract", lambda n: _fraction(n, format), format, (x,)),
        }
        return functions.get(operation)

    def approximate(self, result: Bits) -> Bits:
        return result.marked(True, "made_up", Origin(self._instruction, "its result is only approximate"))

    def _choice(self, result: Bits, flags: Flags, reason: str, bits: int = -1) -> Bits:
        if isinstance(flags, np.ndarray):
            flags = unwrapped(flags)
        return result.marked(flags, "made_up", Origin(self._instruction, reason, is_a_choice=True), bits)

    def _settled(self, x: Bits, format: Format) -> Bits:
        """A NaN is one whatever its payload, so doubt about only that goes no further."""
        if not x.shadow:
            return x
        return blend(
            format.is_nan(x) & (x.doubt & (format.infinity | format.quiet) == 0), Bits(x.width, x.data), x
        )

    def _finish(self, result: Bits, format: Format, operands: Collection[Bits], given: Format) -> Bits:
        """Mark what LLVM leaves open in the result of any arithmetic."""
        result = result.depending_on(*(self._settled(x, given) for x in operands))
        if self._is_reference and lanes.any_set(is_nan := format.is_nan(result)):
            result = result.marked(is_nan, "undefined", bits=format.sign | format.quiet - 1)
            for x in operands:  # A signalling NaN may come through as it is.
                result = result.marked(
                    given.is_nan(x) & (x.data & given.quiet == 0), "undefined", bits=format.quiet
                )
        result = self._if_flushed(result, given, operands)
        return self.constrained(self._if_flushed(result, format, (result,)), format, operands, given)

    def _if_flushed(self, result: Bits, format: Format, values: Collection[Bits]) -> Bits:
        for x in values if format in self._flushed else ():
            result = self._choice(result, format.is_denormal(x), "it may flush a denormal to zero")
        return result

    def constrained(
        self, result: Bits, format: Format | None, operands: Collection[Bits], given: Format | None = None
    ) -> Bits:
        """What `nnan`, `ninf` and `nsz` allow. `format` is None if the result is no float."""
        if not self.flags:
            return result
        values = [(x, given or format) for x in operands] + [(result, format)]
        for x, own in values:
            if own is None:
                continue
            magnitude = x.data & own.sign - 1
            if self._is_strict and "nnan" in self.flags:
                result = result.marked(magnitude > own.infinity, "poison")
            if self._is_strict and "ninf" in self.flags:
                result = result.marked(magnitude == own.infinity, "poison")
        if "nsz" in self.flags and format and self._is_reference:
            result = result.marked(result.data & format.sign - 1 == 0, "undefined", bits=format.sign)
        return result

    def _arithmetic(
        self, operation: str, compute: Callable[..., Numbers], format: Format, operands: tuple[Bits, ...]
    ) -> Bits:
        given = [format.numbers(x) for x in operands]
        numbers = compute(*given)
        result = self._finish(format.bits(numbers), format, operands, format)
        may_fuse = operation == "fmuladd" or (operation == "fmul" and "contract" in self.flags)
        if may_fuse or ("reassoc" in self.flags and operation in ("fadd", "fsub", "fmul", "fma")):
            is_exact = np.logical_and.reduce(
                np.broadcast_arrays(*(_is_small_and_whole(n, format) for n in (*given, numbers)))
            )
            result = self._choice(
                result, ~is_exact, "it may be fused or reassociated, and so round otherwise"
            )
        elif operation == "frem" or (operation in ("fdiv", "sqrt") and not _LOOSE.isdisjoint(self.flags)):
            # GPUs expand frem to a division, with less than full precision.
            result = self.approximate(result)
        elif operation == "fmul.legacy":
            result = self.either_zero(result, format)
        elif operation in ("minnum", "maxnum", "fminnum_ieee", "fmaxnum_ieee"):
            x, y = operands
            both_zero = ((x.data | y.data) & format.sign - 1 == 0) & (x.data != y.data)
            result = self._choice(result, both_zero, "it may give either zero", format.sign)
            for each in operands:
                result = self._choice(
                    result,
                    format.is_nan(each) & (each.data & format.quiet == 0),
                    "it may or may not pass a signalling NaN on",
                )
        return result

    def _comparison(self, predicate: str, format: Format) -> Function | None:
        ordered = _ORDERED.get(predicate[1:])
        if ordered is None and predicate not in ("true", "false", "ord", "uno"):
            return None

        def compare(x: Bits, y: Bits) -> Bits:
            first, second = format.numbers(x), format.numbers(y)
            unordered = np.isnan(first) | np.isnan(second)
            if ordered:
                holds = ordered(first, second) | unordered if predicate[0] == "u" else ordered(first, second)
            else:
                holds = {"ord": ~unordered, "uno": unordered}.get(predicate, np.array([predicate == "true"]))
            result = Bits(1, unwrapped(holds.astype(np.uint64)))
            result = result.depending_on(self._unsigned_zero(x, format), self._unsigned_zero(y, format))
            return self.constrained(self._if_flushed(result, format, (x, y)), None, (x, y), format)

        return compare

    def _unsigned_zero(self, x: Bits, format: Format) -> Bits:
        """Both zeros compare alike, so doubt about which it is does not matter."""
        if x.shadow:
            x = blend((x.data | x.doubt) & format.sign - 1 == 0, x.of(0), x)
        return self._settled(x, format)

    def class_of(self, x: Bits, format: Format) -> Bits:
        """One bit, in the order of `llvm.is.fpclass`."""

        def bit(number: int) -> int:
            magnitude = number & format.sign - 1
            if magnitude > format.infinity:
                return 2 if number & format.quiet else 1
            size = (
                0
                if not magnitude
                else 1
                if not magnitude & format.infinity
                else 2 + (magnitude == format.infinity)
            )
            return 1 << (5 - size if number & format.sign else 6 + size)

        return Bits(10, lanes.lane_by_lane(bit, 10, x.data)).depending_on(self._settled(x, format))

    def _scaled(self, x: Bits, exponent: Bits, format: Format) -> Bits:
        limited = lanes.lane_by_lane(
            lambda n: max(min(signed(n, exponent.width), 4096), -4096) + 4096, 64, exponent.data
        )
        numbers = np.ldexp(format.numbers(x), np.asarray(limited, np.int32) - 4096)
        return self._finish(format.bits(numbers), format, (x,), format).depending_on(exponent)

    def _split(self, x: Bits, format: Format) -> tuple[Bits, Bits]:
        """The exponent of an infinity or a NaN is 0, as the hardware has it. LLVM IR leaves it open."""
        fraction, exponent = np.frexp(format.numbers(x))
        power = Bits(
            32, unwrapped(np.where(np.isfinite(fraction), exponent, 0).astype(np.uint32).astype(np.uint64))
        )
        power = self._if_flushed(power.depending_on(self._settled(x, format)), format, (x,))
        is_open = self._is_reference & (x.data & format.infinity == format.infinity)
        return self._finish(format.bits(fraction), format, (x,), format), power.marked(is_open, "undefined")

    def _median(self, operands: tuple[Bits, ...], format: Format) -> Bits:
        def median(x: Numbers, y: Numbers, z: Numbers) -> Numbers:
            middle = _maximum_number(_minimum_number(x, y), _minimum_number(_maximum_number(x, y), z))
            return np.where(
                np.isnan(x) | np.isnan(y) | np.isnan(z), _minimum_number(_minimum_number(x, y), z), middle
            )

        result = self._arithmetic("fmed3", median, format, operands)
        for x in operands:
            result = self._choice(result, format.is_nan(x), "what it makes of a NaN depends on the mode")
        return self.either_zero(result, format)

    def either_zero(self, result: Bits, format: Format) -> Bits:
        return self._choice(
            result, result.data & format.sign - 1 == 0, "it may give either zero", format.sign
        )

    # Conversions

    def convert(self, x: Bits, given: Format, format: Format) -> Bits:
        return self._finish(format.bits(given.numbers(x)), format, (x,), given)

    def convert_toward_zero(self, x: Bits, given: Format, format: Format) -> Bits:
        nearest = self.convert(x, given, format)
        is_larger = np.abs(format.numbers(nearest)) > np.abs(given.numbers(x))
        return nearest - Bits(format.width, unwrapped(is_larger.astype(np.uint64)))

    def from_integer(self, x: Bits, format: Format, is_signed: bool) -> Bits:
        data = np.atleast_1d(np.asarray((x.sext(64) if is_signed else x).data, np.uint64))
        whole = data.view(np.int64) if is_signed else data
        # Going through a double would round twice.
        return format.bits(
            (whole.astype(np.float32) if format is FLOAT else whole).astype(np.float64)
        ).depending_on(x)

    def to_integer(self, x: Bits, given: Format, width: int, is_signed: bool, saturates: bool) -> Bits:
        """Out of range it is the nearest limit, as on the hardware. Unless it `saturates`, that is poison."""
        low, high = (-(1 << width - 1), ones(width - 1)) if is_signed else (0, ones(width))
        numbers = np.trunc(given.numbers(x))
        whole = [0 if math.isnan(n) else int(min(max(n, low), high)) & ones(width) for n in numbers.tolist()]
        result = Bits(
            width, whole[0] if len(whole) == 1 else np.array(whole, object if width > 64 else np.uint64)
        )
        result = result.depending_on(self._unsigned_zero(x, given))
        if saturates or not self._is_strict:
            return result
        return result.marked(unwrapped(~((numbers >= float(low)) & (numbers < float(high + 1)))), "poison")

    def selected(self, condition: Bits, x: Bits, y: Bits, format: Format) -> Bits:
        return self.constrained(select(condition, x, y), format, ())


def _fraction(x: Numbers, format: Format) -> Numbers:
    return np.minimum(x - np.floor(x), 1 - 2.0 ** -(format.fraction_bits + 1))


def class_mask(names: str) -> int:
    """From the words of a `nofpclass` attribute."""
    groups = {"all": "", "nan": "nan", "inf": "inf", "norm": "norm", "sub": "sub", "zero": "zero"}
    if names.isdecimal():
        return int(names[:9])
    words = names.split()
    return sum(
        1 << bit
        for bit, name in enumerate(_CLASSES)
        if any(w == name or (w in groups and name.endswith(groups[w])) for w in words)
    )
