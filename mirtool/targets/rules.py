"""Divergence rules: the verdicts that hold whatever the operands are."""

from enum import IntEnum
from typing import NamedTuple


class Rank(IntEnum):
    """How good a reason a source of divergence is. Where several reach a value, the lowest is its cause."""

    CERTAIN = 0
    POSSIBLE = 1  # Lanes may differ, as after a call or a load that may be private.
    CAUTIOUS = 2  # We cannot rule divergence out, but LLVM may keep the result in a scalar register.
    BY_REGISTER = 3  # The register could differ between lanes, whatever it holds.
    BY_CONTROL = 4  # The branch could part lanes, whatever its condition is.


class Rule(NamedTuple):
    """With no rule, a result follows its operands."""

    divergent: bool
    reason: str
    rank: Rank = Rank.CERTAIN
    uniform_results: tuple[int, ...] = ()  # Results that a divergent rule leaves uniform, by position.


def source(reason: str, rank: Rank = Rank.CERTAIN) -> Rule:
    return Rule(True, reason, rank)


def always_uniform(reason: str) -> Rule:
    return Rule(False, reason)


def unknown(what: str) -> Rule:
    return source(f"mirtool does not know this {what}, so it may differ between lanes", Rank.CAUTIOUS)


KERNEL_ARGUMENT = always_uniform("every lane of a kernel gets the same arguments")
LANE_ARGUMENT = source("each lane passes its own argument to a function that is not a kernel")
CALLED_KERNEL = source("this kernel is also called as a function, and each lane passes its own argument")
PRIVATE_LOAD = source(
    "each lane has its own private memory, and this address may point into it", Rank.POSSIBLE
)
CALL = source("a call may return a different value in each lane", Rank.POSSIBLE)
ASSEMBLY = source("inline assembly may give each lane its own value", Rank.POSSIBLE)
ATOMIC = source("lanes take turns at an atomic operation, so each sees its own old value")
UNKNOWN_INTRINSIC = unknown("intrinsic")
UNKNOWN_OPCODE = unknown("opcode")
