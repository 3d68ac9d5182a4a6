"""What AMDGPU's LLVM IR and Machine IR have in common."""

from functools import cached_property

from mirtool.ir.model import Instruction, Value
from mirtool.targets.amdgpu import intrinsics, rules
from mirtool.targets.amdgpu.subtarget import FLAT, LAYOUT, PRIVATE, Subtarget
from mirtool.targets.description import Description
from mirtool.targets.gpu import GpuTarget
from mirtool.targets.rules import Rule


class Amdgpu(GpuTarget):
    default_layout = LAYOUT
    kernel_conventions = ("amdgpu_kernel", "spir_kernel")
    runs_in_lockstep = True

    @staticmethod
    def describe_intrinsic(name: str) -> Description:
        return intrinsics.describe(name)

    @cached_property
    def subtarget(self) -> Subtarget:
        return Subtarget(self.function.definition.signature.attributes, self.options)

    @cached_property
    def turns_other_lanes_on(self) -> bool:
        """Whether it has whole-wave or whole-quad code, which runs lanes that the launch left off."""
        if "amdgpu_gfx_whole_wave" in self.function.definition.signature.attributes:
            return True
        return any(self.describe(each).control == "whole_wave" for each in self.function.instructions())

    def inactive_lanes_rule(self, _instruction: Instruction) -> Rule | None:
        return rules.INACTIVE_LANES if self.turns_other_lanes_on else None

    def work_item_rule(self, call: Instruction) -> Rule | None:
        return rules.WORK_ITEM_ID

    def cast_rule(self, cast: Instruction) -> Rule | None:
        operand = cast.operand(0)
        if not cast.results or operand is None:
            return None
        given = operand.type if isinstance(operand, Value) else cast.shape.operands[0].type
        is_scratch = (given.scalar.address_space, cast.results[0].type.scalar.address_space) == (
            PRIVATE,
            FLAT,
        )
        return rules.SCRATCH_CAST if is_scratch and self.subtarget.flat_scratch_holds_lane else None
