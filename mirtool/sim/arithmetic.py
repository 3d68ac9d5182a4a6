"""What integer and boolean instructions compute in one lane. Names are those of LLVM IR."""

import operator
from collections.abc import Callable, Sequence
from itertools import accumulate

from mirtool.sim.program import Cell, Operation

_Formula = Callable[..., Cell]


def signed(number: int, bits: int) -> int:
    return number - (1 << bits) if number >> (bits - 1) & 1 else number


def _quotient(x: int, y: int) -> int:
    """Rounded toward zero."""
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


def _unchanged(x: int) -> int:
    return x


_CASTS = ("copy", "zext", "anyext", "trunc", "freeze", "bitcast", "inttoptr", "ptrtoint")
# Each formula comes with the number of operands that it reads. More may follow, such as the flag of `abs`.
_UNSIGNED: dict[str, tuple[int, _Formula]] = {
    **dict.fromkeys((*_CASTS, "assert_zext", "assert_sext", "assert_align", "expect"), (1, _unchanged)),
    **dict.fromkeys(("add", "ptr_add"), (2, operator.add)),
    **{name: (2, getattr(operator, name)) for name in ("sub", "mul", "xor", "eq", "ne")},
    **{f"u{name}": (2, getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "udiv": (2, lambda x, y: x // y if y else None),
    "urem": (2, lambda x, y: x % y if y else None),
    "umin": (2, min),
    "umax": (2, max),
    "ctpop": (1, int.bit_count),
    "not": (1, operator.invert),
}
_SIGNED: dict[str, tuple[int, _Formula]] = {
    **{f"s{name}": (2, getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "sdiv": (2, lambda x, y: _quotient(x, y) if y else None),
    "srem": (2, lambda x, y: x - y * _quotient(x, y) if y else None),
    "smin": (2, min),
    "smax": (2, max),
    "abs": (1, abs),
    "sext": (1, _unchanged),
}


def _by_width(name: str, bits: int) -> tuple[int, list[_Formula]] | None:
    """The instructions that need to know how wide they are, with a formula for each result."""
    match name:
        case "shl":
            return 2, [lambda x, n: x << n if n < bits else None]
        case "lshr":
            return 2, [lambda x, n: x >> n if n < bits else None]
        case "ashr":
            return 2, [lambda x, n: signed(x, bits) >> n if n < bits else None]
        case "umulh":
            return 2, [lambda x, y: x * y >> bits]
        case "smulh":
            return 2, [lambda x, y: signed(x, bits) * signed(y, bits) >> bits]
        case "sext_inreg":
            return 2, [lambda x, n: signed(x % (1 << n), n) if 0 < n <= bits else None]
        case "ubfx":
            return 3, [lambda x, low, n: (x >> low) % (1 << n) if low + n <= bits else None]
        case "uaddo" | "uadde":
            return 2 + (name == "uadde"), [lambda *xs: sum(xs), lambda *xs: sum(xs) >> bits]
        case "usubo" | "usube":
            return 2 + (name == "usube"), [lambda x, *ys: x - sum(ys), lambda x, *ys: x < sum(ys)]
        case "amdgpu_mad_u64_u32":
            return 3, [lambda x, y, z: x * y + z, lambda x, y, z: (x * y + z) >> 64]
    if name in _SIGNED:
        count, formula = _SIGNED[name]
        return count, [lambda *xs: formula(*(signed(x, bits) for x in xs))]
    return (_UNSIGNED[name][0], [_UNSIGNED[name][1]]) if name in _UNSIGNED else None


def _strict(formula: _Formula, count: int, operands: int, bits: int) -> Operation:
    """The formula reads `count` of the operands. The result wraps, and is undefined if any operand is."""
    ones = (1 << bits) - 1

    def operation(*cells: Cell) -> Cell:
        result = None if None in cells else formula(*cells[:count])
        return None if result is None else result & ones

    def binary(x: Cell, y: Cell) -> Cell:  # The same but faster, for most of what runs.
        result = None if x is None or y is None else formula(x, y)
        return None if result is None else result & ones

    return binary if count == operands == 2 else operation


def _logic(name: str, bits: int) -> Operation:
    """One operand can settle the result alone. That is how a merge gets rid of garbage."""
    ones = (1 << bits) - 1

    def both(x: Cell, y: Cell) -> Cell:
        return 0 if 0 in (x, y) else None if x is None or y is None else x & y & ones

    def either(x: Cell, y: Cell) -> Cell:
        return ones if ones in (x, y) else None if x is None or y is None else (x | y) & ones

    combine = both if name.startswith("and") else either
    return (lambda x, y: combine(x, None if y is None else y ^ ones)) if name.endswith("n2") else combine


def _select(condition: Cell, x: Cell, y: Cell) -> Cell:
    if condition is None:
        return x if x == y else None
    return x if condition else y


def _part(low: int, bits: int) -> Operation:
    return _strict(lambda x: x >> low, 1, 1, bits)


def exact(name: str, inputs: Sequence[int], outputs: Sequence[int]) -> list[Operation] | None:
    """An operation for each result, given the widths of operands and results. None if we know none."""
    if not inputs or not outputs:
        return None
    if name in ("and", "or", "andn2", "orn2") and (len(inputs), len(outputs)) == (2, 1):
        return [_logic(name, outputs[0])]
    if name == "select" and (len(inputs), len(outputs)) == (3, 1) and inputs[0] == 1:
        return [_select]
    if name == "unmerge_values" and sum(outputs) == inputs[0]:
        return [_part(low, bits) for low, bits in zip(accumulate([0, *outputs]), outputs, strict=False)]
    if name in ("merge_values", "build_vector", "concat_vectors") and [sum(inputs)] == list(outputs):
        lows = list(accumulate([0, *inputs]))
        return [
            _strict(lambda *xs: sum(map(operator.lshift, xs, lows)), len(inputs), len(inputs), outputs[0])
        ]
    count, formulas = _by_width(name, inputs[0]) or (0, [])
    if len(formulas) != len(outputs) or len(inputs) < count:
        return None
    return [
        _strict(formula, count, len(inputs), bits) for formula, bits in zip(formulas, outputs, strict=True)
    ]


def works_on_vectors(name: str) -> bool:
    """Whether it only moves bits, so that a vector can be treated as one wide integer."""
    return name in (
        *("copy", "freeze", "bitcast", "select", "and", "or", "xor"),
        *("unmerge_values", "merge_values", "build_vector", "concat_vectors"),
    )
