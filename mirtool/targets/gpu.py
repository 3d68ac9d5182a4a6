"""The rules for LLVM IR that all GPUs share."""

import re
from collections import defaultdict
from collections.abc import Mapping
from types import NoneType

from mirtool.ir.model import Function, Instruction
from mirtool.ir.shape import VOID, Operand
from mirtool.targets import intrinsics
from mirtool.targets.base import Judge, Rule, Target, TargetOptions, always_uniform, cautious, source

KERNEL_ARGUMENT = always_uniform("every lane of a kernel gets the same arguments")
LANE_ARGUMENT = source("each lane passes its own argument to a function that is not a kernel")
PRIVATE_LOAD = source("each lane has its own private memory, and this address may point into it")
CALL = source("a call may return a different value in each lane")
FROZEN_UNDEF = cautious("each lane may freeze an undefined value to a different one")
_EXCEPTION = source("each lane has its own exception")


def always(rule: Rule) -> Judge:
    return lambda _instruction: rule


_ALWAYS_SOURCES = {
    "va_arg": always(LANE_ARGUMENT),
    "invoke": always(CALL),
    **dict.fromkeys(("atomicrmw", "cmpxchg"), always(intrinsics.ATOMIC)),
    **dict.fromkeys(("landingpad", "catchpad", "catchswitch"), always(_EXCEPTION)),
}


class GpuTarget(Target):
    shared_address_spaces: frozenset[int] = frozenset()  # Where one address means one place to all lanes.

    def __init__(self, function: Function, options: TargetOptions) -> None:
        super().__init__(function, options)
        self._judges: Mapping[str, Judge | None] = defaultdict(NoneType, self.judges_by_opcode())

    def why_all_uniform(self) -> str:
        return ""

    def judges(self) -> Mapping[str, Judge | None]:
        return self._judges

    def judges_by_opcode(self) -> dict[str, Judge]:
        return {
            "load": lambda load: self.load_rule(load.shape.operands[0]),
            "freeze": self._freeze_rule,
            "call": self._call_rule,
            "callbr": self._call_rule,
            **_ALWAYS_SOURCES,
        }

    def load_rule(self, pointer: Operand) -> Rule | None:
        return None if pointer.type.address_space in self.shared_address_spaces else PRIVATE_LOAD

    def intrinsic_rule(self, name: str, call: Instruction) -> Rule | None:
        return intrinsics.common_rule(name)

    def library_rule(self, name: str) -> Rule | None:
        """The rule for a function that is not an intrinsic."""
        return CALL

    def assembly_rule(self, call: Instruction) -> Rule | None:
        return source("inline assembly may give each lane its own value")

    def _freeze_rule(self, freeze: Instruction) -> Rule | None:
        operand = freeze.operand(0)
        return FROZEN_UNDEF if isinstance(operand, str) and re.search("undef|poison", operand) else None

    def _call_rule(self, call: Instruction) -> Rule | None:
        name = call.callee
        if name.startswith("llvm."):
            if call.shape.type is VOID:
                return None
            if intrinsics.reads_memory(name):
                pointers = (operand for operand in call.shape.operands if operand.type.kind == "pointer")
                return next(filter(None, map(self.load_rule, pointers)), None)
            rule = self.intrinsic_rule(name, call)
        elif not name and call.shape.operands[0].flags == ("asm",):
            rule = self.assembly_rule(call)
            if call.opcode == "callbr" and rule and not rule.divergent:
                return None  # Its operands may still send lanes different ways.
        else:
            rule = self.library_rule(name)
        if rule and rule.divergent and self.function.definition.module.adds_no_divergence(call):
            return None
        return rule
