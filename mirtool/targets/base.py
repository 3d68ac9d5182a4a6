"""The questions that analyses ask of a target."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType
from typing import NamedTuple

from mirtool.ir.model import Block, Function, Instruction, Value


class Rule(NamedTuple):
    """A verdict that holds whatever the operands are. With no rule, a result follows its operands."""

    divergent: bool
    reason: str
    # We cannot rule divergence out, but LLVM may keep the result in a scalar register.
    cautious: bool = False
    uniform_results: tuple[int, ...] = ()  # Results that a divergent rule leaves uniform, by position.
    unknown: bool = False  # We know nothing of the instruction, so it may also have side effects.


def source(reason: str) -> Rule:
    return Rule(True, reason)


def always_uniform(reason: str) -> Rule:
    return Rule(False, reason)


def cautious(reason: str) -> Rule:
    return Rule(True, reason, cautious=True)


def unknown(what: str) -> Rule:
    return Rule(
        True,
        f"mirtool does not know this {what}, so it may differ between lanes",
        cautious=True,
        unknown=True,
    )


Judge = Callable[[Instruction], Rule | None]


class TargetOptions(NamedTuple):
    """LLVM's -mtriple, -mcpu and -mattr. What is left empty comes from the file."""

    triple: str = ""
    cpu: str = ""
    features: str = ""


FROM_FILE = TargetOptions()


class Target:
    """The rules for one function. This base class is a CPU, where nothing diverges."""

    def __init__(self, function: Function, options: TargetOptions) -> None:
        self.function = function
        self.options = options

    def why_all_uniform(self) -> str:
        """Why no two lanes ever run this function together. Empty if they may."""
        return f"{self.options.triple} is not a GPU target, so threads do not run in waves"

    def argument_rule(self, position: int) -> Rule:
        return always_uniform(self.why_all_uniform())

    def judges(self) -> Mapping[str, Judge | None]:
        """For each opcode, what finds an instruction's rule. Most opcodes have none."""
        return defaultdict(NoneType)

    def rule(self, instruction: Instruction) -> Rule | None:
        judge = self.judges()[instruction.opcode]
        return judge(instruction) if judge else None

    def is_undefined(self, operand: Value | str) -> bool:
        return operand in ("undef", "poison")

    def phi_may_ignore_undefined(self, phi: Instruction) -> bool:
        return True

    # The rest concern Machine IR, where registers and control flow are explicit.

    def is_scalar(self, value: Value) -> bool:
        """Whether it is in a register that holds one value for the whole wave."""
        return False

    def may_mix_bits(self, value: Value) -> bool:
        """Whether a scalar, if read as a lane mask, may differ between lanes though its operands do not."""
        return False

    def reads_lane_bits(self, user: Instruction, value: Value) -> bool:
        """Whether `user` takes a scalar as one bit a lane, or passes it on as such."""
        return False

    def loop_target(self, terminator: Instruction) -> Block | None:
        """If lanes that leave here wait until no lane is left, where the others go round again."""
        return None


@cache
def table(name: str) -> frozenset[str]:
    """The names in one of the files in `tables/`."""
    with open(os.path.join(os.path.dirname(__file__), "tables", f"{name}.txt"), encoding="ascii") as file:
        return frozenset(re.sub("#.*", "", file.read()).split())
