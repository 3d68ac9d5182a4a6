"""Integer semantics at their edges, and the logic that lets a merge drop garbage."""

from itertools import product

import pytest

from mirtool.sim.arithmetic import exact
from mirtool.sim.program import Cell


@pytest.mark.parametrize(
    ("name", "operands", "result"),
    [
        ("add", (255, 2), 1),
        ("sub", (0, 1), 255),
        ("sdiv", (-7, 2), -3),
        ("srem", (-7, 2), -1),
        ("udiv", (7, 0), None),
        ("ashr", (-128, 7), -1),
        ("lshr", (-128, 7), 1),
        ("shl", (1, 8), None),
        ("smin", (-1, 1), -1),
        ("umin", (-1, 1), 1),
        ("slt", (-1, 0), 1),
        ("ult", (-1, 0), 0),
        ("umulh", (255, 255), 254),
        ("smulh", (-1, 1), -1),
        ("sext_inreg", (0b110, 3), -2),
        ("ubfx", (0b10110, 1, 3), 0b011),
        ("abs", (-5, 0), 5),
    ],
)
def test_eight_bit_arithmetic(name: str, operands: tuple[int, ...], result: Cell) -> None:
    (operation,) = exact(name, [8] * len(operands), [8]) or ()
    assert operation(*(x % 256 for x in operands)) == (None if result is None else result % 256)


def test_a_carry_is_a_second_result() -> None:
    assert [operation(255, 0, 1) for operation in exact("uadde", [8, 8, 1], [8, 1]) or ()] == [0, 1]
    assert [operation(0, 1) for operation in exact("usubo", [8, 8], [8, 1]) or ()] == [255, 1]


def test_unmerge_undoes_merge() -> None:
    (merge,) = exact("merge_values", [8, 8, 8], [24]) or ()
    assert merge(1, 2, 3) == 0x030201
    assert [part(0x030201) for part in exact("unmerge_values", [24], [8, 8, 8]) or ()] == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "count"), [("and", 2), ("or", 2), ("xor", 2), ("andn2", 2), ("orn2", 2), ("select", 3)]
)
def test_a_bit_is_defined_exactly_when_no_garbage_could_change_it(name: str, count: int) -> None:
    (operation,) = exact(name, [1] * count, [1]) or ()
    for cells in product((0, 1, None), repeat=count):
        possible = {operation(*bits) for bits in product(*((0, 1) if c is None else (c,) for c in cells))}
        assert operation(*cells) == (possible.pop() if len(possible) == 1 else None)
