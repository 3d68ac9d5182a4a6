"""Compute nothing twice.

Most of what a kernel computes comes from its ids, its constants and a few small inputs. So it recurs in every
run, on both sides of a comparison. Equal values are made one object, and a result is then found by the
identities of the function and its operands. That is value numbering, done at run time.
"""

from collections.abc import Callable
from typing import Any

from mirtool.sim.values.bits import Bits

_MOST_REMEMBERED = 30_000

_values: dict[tuple[int, int | bytes], Bits] = {}
results: dict[tuple[Any, ...], Any] = {}  # By the function and its operands. Hot code looks here itself.


def shared(value: Bits) -> Bits:
    """The one object for it. A value with marks is too rare to be worth that."""
    data = value.data
    if value.shadow or (value.width > 64 and type(data) is not int):
        return value
    if len(_values) > _MOST_REMEMBERED:
        _values.clear()
    return _values.setdefault((value.width, data if type(data) is int else data.tobytes()), value)


def compute(call: tuple[Any, ...]) -> Any:
    """The first is a function whose result depends on nothing but the others."""
    if len(results) > _MOST_REMEMBERED:
        results.clear()
    result = call[0](*call[1:])
    result = results[call] = shared(result) if type(result) is Bits else result
    return result


def remembered(function: Callable[..., Any], *operands: Any) -> Any:
    call = (function, *operands)
    result = results.get(call)
    return compute(call) if result is None else result
