"""Integers as polynomials whose coefficients may differ from thread to thread.

A coefficient is a number, or a *table* with one for each thread of the work-group. So all that is computed
from thread ids and constants alone is known exactly, be it `tid / 64` or `(tid ^ 1) & 15`. The variables are
*atoms*: values that we do not look into. Sums and products that have atoms are taken not to wrap.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from mirtool.analysis.kernels.body import Origin
from mirtool.ir.model import Value

Table = tuple[int, ...]
Coefficient = int | Table
Atom = Value | str  # A string stands for an id or a size that a whole work-group shares.
Product = tuple[Atom, ...]
_MAX_TERMS, _MAX_DEGREE = 12, 3


class Form(NamedTuple):
    terms: dict[Product, Coefficient]
    origin: Origin | None = None  # Where it got a thread's id, if it did.
    assumes_rows: bool = False  # It holds only if the rows of the work-group fill whole waves.
    is_cut: bool = False  # It holds only if a mask or a cast has lost no bits.

    @property
    def constant(self) -> Coefficient:
        return self.terms.get((), 0)

    @property
    def is_pure(self) -> bool:
        """Whether it has no atoms."""
        return len(self.terms) == (() in self.terms)

    @property
    def number(self) -> int | None:
        return (
            self.constant if self.is_pure and type(self.constant) is int and not self.assumes_rows else None
        )

    @property
    def values(self) -> list[Value]:
        return [*dict.fromkeys(atom for product in self.terms for atom in product if type(atom) is Value)]

    @property
    def tables(self) -> "Form":
        """The terms that differ between threads by themselves."""
        return self._replace(
            terms={product: each for product, each in self.terms.items() if type(each) is tuple}
        )

    def with_constant(self, constant: Coefficient) -> "Form":
        terms = {product: each for product, each in self.terms.items() if product}
        return self._replace(terms=terms | {(): constant} if constant else terms)


def number(constant: int) -> Form:
    return Form({(): constant} if constant else {})


def atom(value: Atom) -> Form:
    return Form({(value,): 1})


def each_of(function: Callable[..., int], *coefficients: Coefficient) -> Coefficient:
    """A table whose entries are all alike becomes a number."""
    if tuple not in map(type, coefficients):
        return function(*coefficients)
    table = tuple(map(function, *(each if type(each) is tuple else repeat(each) for each in coefficients)))
    return table if table.count(table[0]) < len(table) else table[0]


def entries(coefficient: Coefficient) -> Table:
    return coefficient if type(coefficient) is tuple else (coefficient,)  # type: ignore[return-value]


def made_from(terms: Iterable[tuple[Product, Coefficient]], *parts: Form) -> Form:
    total: dict[Product, Coefficient] = {}
    for product, each in terms:
        total[product] = each_of(operator.add, total[product], each) if product in total else each
    origin = next((part.origin for part in parts if part.origin), None)
    caveats = any(part.assumes_rows for part in parts), any(part.is_cut for part in parts)
    return Form({key: each for key, each in total.items() if each}, origin, *caveats)


def add(x: Form, y: Form) -> Form:
    return made_from([*x.terms.items(), *y.terms.items()], x, y)


def subtract(x: Form, y: Form) -> Form:
    return made_from(
        [*x.terms.items(), *((product, each_of(operator.neg, each)) for product, each in y.terms.items())],
        x,
        y,
    )


def multiply(x: Form, y: Form) -> Form:
    def terms() -> Iterator[tuple[Product, Coefficient]]:
        for left, a in x.terms.items():
            for right, b in y.terms.items():
                yield (
                    tuple(sorted(left + right, key=str)),
                    a if b == 1 else b if a == 1 else each_of(operator.mul, a, b),
                )

    return made_from(terms(), x, y)


def is_small(form: Form) -> bool:
    return len(form.terms) <= _MAX_TERMS and all(
        len(product) <= _MAX_DEGREE and abs(entries(each)[-1]) >> 128 == 0
        for product, each in form.terms.items()
    )


def step_of(form: Form) -> int:
    """The greatest number that all its terms with atoms are multiples of. 0 if it has none."""
    return math.gcd(*(entry for product, each in form.terms.items() if product for entry in entries(each)))


# Operations of LLVM IR


def signed(value: int, width: int) -> int:
    return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def _quotient(x: int, y: int) -> int:
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


_SIGNED: dict[str, Callable[[int, int], int]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "smin": min, "smax": max},
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor, "ashr": operator.rshift},
    **{"sdiv": _quotient, "srem": lambda x, y: x - _quotient(x, y) * y, "eq": operator.eq, "ne": operator.ne},
    **{"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge},
}
_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    **{"shl": operator.lshift, "lshr": operator.rshift, "udiv": operator.floordiv, "urem": operator.mod},
    **{
        "umin": min,
        "umax": max,
        "ult": operator.lt,
        "ule": operator.le,
        "ugt": operator.gt,
        "uge": operator.ge,
    },
}
BINARY = _SIGNED.keys() | _UNSIGNED.keys()
_SHIFTS = ("shl", "lshr", "ashr")


def wrapped(coefficient: Coefficient, width: int, *, as_signed: bool = True) -> Coefficient:
    low = -(1 << width - 1) * as_signed
    if low <= min(entries(coefficient)) and max(entries(coefficient)) < low + (1 << width):
        return coefficient
    return each_of(lambda value: (value - low) % (1 << width) + low, coefficient)


def _exactly(name: str, x: Form, y: Form, width: int, result_width: int) -> Form | None:
    a, b = (wrapped(each.constant, width, as_signed=name in _SIGNED) for each in (x, y))
    if (name in _SHIFTS and not all(0 <= each < width for each in entries(b))) or (
        name[1:] in ("div", "rem") and 0 in entries(b)
    ):
        return None
    result = each_of(_SIGNED.get(name) or _UNSIGNED[name], a, b)
    return made_from([((), wrapped(result, result_width))], x, y)


def _is_natural(form: Form) -> bool:
    return all(
        min(entries(each)) >= 0 and all(type(a) is str for a in product)
        for product, each in form.terms.items()
    )


def _cancels(part: Form, total: Form) -> bool:
    lost_atoms = any(part.terms.keys() - total.terms.keys())
    return lost_atoms or bool(part.tables.terms and not total.tables.terms)


def binary(name: str, x: Form, y: Form, width: int, result_width: int) -> Form | None:
    """None if the result is no such polynomial."""
    if x.is_pure and y.is_pure:
        return _exactly(name, x, y, width, result_width)
    if width < 16:
        return None
    if name == "mul":
        return multiply(x, y)
    if name in ("add", "sub"):
        total = add(x, y) if name == "add" else subtract(x, y)
        # `x - (x & mask)` asks for just the bits that we take to be zero.
        return None if total.is_cut and _cancels(x, total) else total
    if name in ("and", "or", "xor") and x.is_pure:
        x, y = y, x
    if not y.is_pure:
        return None
    step, n = step_of(x), y.number
    if (
        name in ("or", "xor")
        and min(entries(y.constant)) >= 0
        and step % (1 << max(entries(y.constant)).bit_length()) == 0
    ):
        return made_from(x.with_constant(each_of(_SIGNED[name], x.constant, y.constant)).terms.items(), x, y)
    if n is None or (name in _SHIFTS and not 0 <= n < width):
        return None
    if name == "shl":
        return multiply(x, number(1 << n)) if width - n >= 16 else None  # Else it is meant to drop bits.
    if name == "and":
        if n in (0xFFFF_FFFF, 0x7FFF_FFFF):  # It is how an index is widened.
            return x._replace(is_cut=True)
        low = 1 << (n if n >= 0 else ~n).bit_length()
        kept = x if n < 0 else x._replace(terms={})
        return kept.with_constant(each_of(operator.and_, x.constant, n)) if step % low == 0 else None
    divisor = 1 << n if name in _SHIFTS else n
    if divisor <= 0 or step % divisor or (name in ("sdiv", "srem") and not _is_natural(x)):
        return None
    if name in ("urem", "srem"):
        return x._replace(terms={}).with_constant(each_of(operator.mod, x.constant, divisor))
    if name in ("lshr", "ashr", "udiv", "sdiv"):
        return made_from(
            ((key, each_of(operator.floordiv, each, divisor)) for key, each in x.terms.items()), x
        )
    return None
