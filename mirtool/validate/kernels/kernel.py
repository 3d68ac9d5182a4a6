"""A kernel as statements on variables. Unlike SSA form, it stays valid whatever is taken out of it.

Every kernel ends. A block takes a back edge only while its counter is below a small limit, and counts up each
time that it runs. A counter is reset only in blocks before all targets of the back edges that it guards. Of
the blocks that ran for ever, the first would be entered by a back edge whose counter is no longer reset.
"""

from typing import NamedTuple

from mirtool.validate.kernels.operations import Operation

# A variable, which is named for its type as in `i32.4`, or a constant. A variable starts as 0.
Operand = str | int


def type_of(variable: str) -> str:
    return variable.partition(".")[0]


class Statement(NamedTuple):
    operation: Operation
    result: str
    operands: tuple[Operand, ...]


class Block(NamedTuple):
    """The first successor is the default, and lies ahead. The `selector` is an `i1`, or for a switch an
    `i32`."""

    statements: tuple[Statement, ...] = ()
    successors: tuple[int, ...] = ()
    selector: Operand = 1
    is_switch: bool = False
    is_inverted: bool = False  # It takes the default if the selector is true.
    counter: str = ""
    limit: Operand = 1
    counts_first: bool = False  # Before its statements, and not after them.


class Kernel(NamedTuple):
    blocks: tuple[Block, ...]
    attributes: tuple[str, ...] = ()

    @property
    def graph(self) -> list[tuple[int, ...]]:
        return [block.successors for block in self.blocks]
