"""What AMDGPU's LLVM IR and Machine IR have in common."""

import re
from functools import cached_property
from typing import ClassVar

from mirtool.ir.model import Instruction, Value
from mirtool.ir.types import Type
from mirtool.targets.amdgpu import intrinsics, rules
from mirtool.targets.amdgpu.subtarget import FLAT, LAYOUT, PRIVATE, Subtarget
from mirtool.targets.description import Description
from mirtool.targets.gpu import GpuTarget
from mirtool.targets.launch import KernelSegment, LaunchBounds
from mirtool.targets.rules import Rule


class Amdgpu(GpuTarget):
    default_layout = LAYOUT
    kernel_conventions = ("amdgpu_kernel", "spir_kernel")
    runs_in_lockstep = True
    constant_address_spaces = (4, 6)
    segments: ClassVar = {
        0: "flat",
        1: "global",
        3: "local",
        4: "global",
        5: "private",
        6: "global",
        7: "buffer",
        **dict.fromkeys(range(10, 16), "flat"),  # Julia has these, and to llc they are flat.
    }
    null_is_all_ones = True

    @staticmethod
    def describe_intrinsic(name: str) -> Description:
        return intrinsics.describe(name)

    @cached_property
    def subtarget(self) -> Subtarget:
        return Subtarget(self.function.definition.signature.attributes, self.options)

    @property
    def system(self) -> str:
        """The triple's operating system, such as `amdhsa`."""
        return next(
            (part for part in self.options.triple.split("-") if part in ("amdhsa", "amdpal", "mesa3d")), ""
        )

    def launch_bounds(self) -> LaunchBounds:
        from mirtool.targets.amdgpu.abi import SHADERS, unused_inputs

        signature, wave_size = self.function.definition.signature, self.subtarget.wave_size
        attributes = signature.attributes

        def numbers(name: str) -> list[int]:
            return [int(number) for number in re.findall(r"\d{1,10}", attributes.get(name, ""))]

        is_shader = not attributes.keys().isdisjoint(SHADERS)
        has_group = not is_shader or "amdgpu_cs" in attributes
        least, most = [*numbers("amdgpu-flat-work-group-size"), 1, 1024 if has_group else wave_size][:2]
        groups = tuple(
            min(max(number, 1), 1 << 16)
            for number in (numbers("amdgpu-max-num-workgroups") + [1 << 16] * 3)[:3]
        )
        size = signature.work_group_size if len(signature.work_group_size) == 3 else ()
        return LaunchBounds(
            wave_size,
            self.is_kernel or is_shader,
            size,
            least,
            most,
            groups,
            "amdgpu_ps" in attributes,
            has_group,
            self.is_kernel,
            unused_inputs(signature),
        )

    @property
    def permutes_within_halves(self) -> bool:
        return self.subtarget.generation in (10, 11)

    def returns_as_scalar(self, scalar: Type) -> bool:
        from mirtool.targets.amdgpu.abi import returns_as_scalar

        return returns_as_scalar(self.function.definition.signature, scalar)

    def kernel_segment(self) -> KernelSegment | None:
        from mirtool.targets.amdgpu.abi import kernel_segment

        definition = self.function.definition
        signature = definition.signature if self.is_kernel else definition.signature._replace(parameters=())
        return kernel_segment(signature, definition.module.ir, self.layout, self.system)

    def launch_field(self, pointer: str, offset: object, size: int) -> str:
        from mirtool.targets.amdgpu.abi import RUNTIME_FIELDS

        if pointer == "amdgcn.implicitarg.ptr" and self.function.definition.module.ir.mentions(
            'version", i32 400'
        ):
            return ""  # Code object 4 lays them out otherwise.
        return next(
            (each.content for each in RUNTIME_FIELDS.get(pointer, ()) if each[:2] == (offset, size)), ""
        )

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
