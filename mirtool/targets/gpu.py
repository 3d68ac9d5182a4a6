"""The divergence rules that all GPUs share. A description names one by its context, as in "load"."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, ClassVar

from mirtool.ir.model import Instruction
from mirtool.ir.operands import InlineAssembly
from mirtool.targets import rules
from mirtool.targets.base import Target
from mirtool.targets.description import Description
from mirtool.targets.rules import Rank, Rule

if TYPE_CHECKING:
    from mirtool.targets.builtins import Builtin

_RACING_LOAD = rules.source(
    "another thread may store between the reads of two converged threads", Rank.POSSIBLE
)


class _MayHaveRule(dict[str, bool]):
    def __init__(self, describe: Callable[[str], Description]) -> None:
        self._describe = describe

    def __missing__(self, opcode: str) -> bool:
        answer = self[opcode] = self._describe(opcode).divergence is not None
        return answer


_may_have_rule = cache(_MayHaveRule)


@cache
def _callee_may(describe: Callable[[str], Description]) -> _MayHaveRule:
    """By the word that names it. Most calls are of intrinsics that have none."""
    return _MayHaveRule(
        lambda word: describe(word[1:]) if word.startswith("@llvm.") else Description("", "call")
    )


class GpuTarget(Target):
    kernel_conventions: ClassVar[tuple[str, ...]] = ()
    shared_address_spaces: frozenset[int] = frozenset()  # Where one address means one place to all lanes.
    constant_address_spaces: ClassVar[tuple[int, ...]] = ()
    has_ptx: ClassVar[bool] = False

    def why_all_uniform(self) -> str:
        return ""

    @property
    def is_kernel(self) -> bool:
        return not self.function.definition.signature.attributes.keys().isdisjoint(self.kernel_conventions)

    @cached_property
    def is_called_kernel(self) -> bool:
        """OpenCL lets one kernel call another, which is then an ordinary function."""
        return self.is_kernel and self.function.definition.module.ir.is_called(self.function.name)

    def argument_rule(self, position: int) -> Rule:
        if not self.is_kernel:
            return rules.LANE_ARGUMENT
        return rules.CALLED_KERNEL if self.is_called_kernel else rules.KERNEL_ARGUMENT

    def rules(self) -> Iterator[tuple[Instruction, Rule]]:
        may_have_rule, callee_may = _may_have_rule(self.describe_opcode), _callee_may(self.describe_intrinsic)
        for block in self.function.blocks:
            for instruction in block.instructions:
                if may_have_rule[instruction.shape.opcode]:
                    callee = instruction.shape.callee
                    if (not callee or callee_may[instruction.words[callee.slot]]) and (
                        rule := self.rule(instruction)
                    ):
                        yield instruction, rule

    def rule(self, instruction: Instruction) -> Rule | None:
        shape, description = instruction.shape, self.describe(instruction)
        rule = description.divergence
        if shape.callee and not instruction.results and description.control != "call":
            return None
        is_load = rule == "load"
        if isinstance(rule, str):
            rule = getattr(self, f"{rule}_rule")(instruction)
        assert not isinstance(rule, str)
        if rule and rule.divergent and not is_load and shape.opcode in ("call", "callbr"):
            module = self.function.definition.module.ir
            if module.mentions("nodivergencesource") and "nodivergencesource" in module.call_attributes(
                instruction
            ):
                return None
        if rule and not rule.divergent and shape.is_terminator:
            return None  # Its operands may still send lanes different ways.
        return rule

    def builtin(self, instruction: Instruction) -> "Builtin | None":
        from mirtool.targets import assembly, builtins

        if name := instruction.callee:
            if name.startswith("llvm."):
                return builtins.of_intrinsic(name, self.describe_intrinsic(name).operation)
            return builtins.of_call(instruction)
        code = instruction.operand(0)
        return assembly.of_assembly(code, self.has_ptx) if isinstance(code, InlineAssembly) else None

    def space_of(self, address_space: int | None) -> str:
        segment = self.segments.get(address_space)
        if address_space not in self.shared_address_spaces:
            return "private" if segment == "private" else ""
        return (
            "constant"
            if address_space in self.constant_address_spaces
            else "shared"
            if segment == "local"
            else "global"
        )

    # One method for each context. With no more to go by, a result follows its operands.

    def load_rule(self, load: Instruction) -> Rule | None:
        for operand in load.shape.operands:
            pointer = operand.type.scalar
            if pointer.kind == "pointer" and pointer.address_space not in self.shared_address_spaces:
                return rules.PRIVATE_LOAD
        may_race = load.shape.flags and not self.runs_in_lockstep and load.is_volatile_or_atomic
        return _RACING_LOAD if may_race else None

    def call_rule(self, call: Instruction) -> Rule | None:
        return rules.CALL

    def assembly_rule(self, call: Instruction) -> Rule | None:
        return rules.ASSEMBLY

    def register_rule(self, call: Instruction) -> Rule | None:
        return rules.UNKNOWN_INTRINSIC

    def cast_rule(self, cast: Instruction) -> Rule | None:
        return None

    def extraction_rule(self, extraction: Instruction) -> Rule | None:
        return None

    def wave_index_rule(self, instruction: Instruction) -> Rule | None:
        return None
