"""SPIR-V. LLVM 22 finds no divergence here. These rules follow the SPIR-V and OpenCL built-ins."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import ClassVar

from mirtool.ir.model import Instruction
from mirtool.ir.module import GlobalVariable
from mirtool.ir.operands import globals_in
from mirtool.ir.source import InputError
from mirtool.targets import builtins, rules
from mirtool.targets.common import intrinsics
from mirtool.targets.description import Description, llvm_flags, stem_in
from mirtool.targets.gpu import GpuTarget
from mirtool.targets.launch import LaunchBounds
from mirtool.targets.rules import Rule

_INVOCATION = rules.source("it tells an invocation which one it is")

# Functions of their operands, which a subgroup shares since it never spans two work-groups.
_SHARED_INTRINSICS = {
    *("group.id", "num.workgroups", "workgroup.size", "global.size", "global.offset"),
    *("num.subgroups", "subgroup.id", "subgroup.size", "subgroup.max.size", "wave.get.lane.count"),
    *("all", "any", "cross", "degrees", "distance", "faceforward", "fdot", "sdot", "udot", "frac", "isinf"),
    *("isnan", "length", "lerp", "nclamp", "sclamp", "uclamp", "normalize", "radians", "reflect", "refract"),
    *("rsqrt", "saturate", "sign", "smoothstep", "step", "firstbitlow", "firstbitshigh", "firstbituhigh"),
    *("wave.all", "wave.any", "wave.ballot", "wave.active.countbits", "wave.readlane"),
    *(f"wave.reduce.{operation}" for operation in ("max", "min", "sum", "umax", "umin")),
}
# The built-ins that a subgroup shares, by their numbers in the SPIR-V specification.
_SHARED_BUILT_INS = {
    **{24: "NumWorkgroups", 25: "WorkgroupSize", 26: "WorkgroupId", 30: "WorkDim", 31: "GlobalSize"},
    **{32: "EnqueuedWorkgroupSize", 33: "GlobalOffset", 36: "SubgroupSize", 37: "SubgroupMaxSize"},
    **{38: "NumSubgroups", 39: "NumEnqueuedSubgroups", 40: "SubgroupId"},
}
_BUILT_IN, _LINKAGE = 11, 41  # Decorations.
_PREFIX = "__spirv_BuiltIn"
_SHARED_FUNCTIONS = (
    rf"{_PREFIX}(?:{'|'.join(_SHARED_BUILT_INS.values())})"
    r"|get_(?:group_id|(?:enqueued_)?local_size|num_groups|global_size|global_offset|work_dim"
    r"|sub_group_(?:id|size)|max_sub_group_size|num_sub_groups)"
)
_INVOCATION_FUNCTIONS = r"InvocationId|InvocationIndex|(?:local|global)(?:_linear)?_id"
_MAX_ALIASES = 8


class Spirv(GpuTarget):
    kernel_conventions = ("spir_kernel",)
    # CrossWorkgroup, UniformConstant, Workgroup, StorageBuffer and Uniform.
    shared_address_spaces = frozenset({1, 2, 3, 11, 12})
    constant_address_spaces = (2, 12)

    segments: ClassVar = {0: "private", 1: "global", 2: "global", 3: "local", 4: "flat"}

    def launch_bounds(self) -> LaunchBounds:
        size = self.function.definition.signature.work_group_size
        return LaunchBounds(32, self.is_kernel, size, is_kernel=self.is_kernel, knows_waves=False)

    @staticmethod
    @cache
    def describe_intrinsic(name: str) -> Description:
        if not name.startswith("llvm.spv."):
            return intrinsics.describe(name)
        name, flags = name.removeprefix("llvm.spv."), llvm_flags("spv-intrinsics")
        rule = None if stem_in(_SHARED_INTRINSICS, name) else rules.UNKNOWN_INTRINSIC
        entry = Description(
            divergence=_INVOCATION if "thread.id" in name or "invocation.id" in name else rule
        )
        stem = stem_in(flags, name)
        return intrinsics.with_llvm_flags(entry, f"spv.{stem or name}", flags.get(stem, "rwec"))

    def call_rule(self, call: Instruction) -> Rule | None:
        if re.fullmatch(_SHARED_FUNCTIONS, builtins.plain_name(call.callee)):
            return None
        return _INVOCATION if re.search(_INVOCATION_FUNCTIONS, call.callee) else rules.CALL

    def rules(self) -> Iterator[tuple[Instruction, Rule]]:
        return ((each, rule) for each in self.function.instructions() if (rule := self.rule(each)))

    def rule(self, instruction: Instruction) -> Rule | None:
        """Built-ins are also variables, which older front ends put in global memory.

        We take the address of one that differs between invocations as divergent, and so all that is read from
        it.
        """
        built_ins = self._mentioned(instruction)
        if any(built_in not in _SHARED_BUILT_INS.values() for built_in in built_ins):
            return _INVOCATION
        return None if built_ins and instruction.opcode == "load" else super().rule(instruction)

    def variable_builtin(self, instruction: Instruction) -> builtins.Builtin | None:
        found = [
            builtins.of_function(_PREFIX + name) or builtins.OWN for name in self._mentioned(instruction)
        ]
        worst = max(found, key=lambda each: ("", "waves", "threads").index(each.differs), default=None)
        return worst and builtins.Builtin(worst.differs, worst.is_vague)

    def _mentioned(self, instruction: Instruction) -> list[str]:
        constants = (instruction.decode(o) for o in instruction.shape.operands if o.decode)
        names = [found.name for constant in constants for found in globals_in(constant)]
        return [built_in for name in names for built_in in self._built_ins(name, _MAX_ALIASES)]

    def _built_ins(self, symbol: str, depth: int) -> list[str]:
        """Those that a global is, by its linkage name or a decoration, or that it is an alias of."""
        with suppress(InputError):
            variable = self.function.definition.module.ir.variable(symbol)
            if variable and "alias" in variable.keywords and depth:
                aliased = globals_in(variable.initializer)
                return [built_in for found in aliased for built_in in self._built_ins(found.name, depth - 1)]
            names = (symbol, *(self._decorations(variable) if variable else ()))
            return [name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX)]
        return ["one that we cannot read"]

    def _decorations(self, variable: GlobalVariable) -> Iterator[str]:
        module = self.function.definition.module.ir
        for decoration in module.metadata_node(variable.attachments.get("spirv.Decorations", "")):
            match decoration:
                case [int(kind), int(number), *_] if kind == _BUILT_IN:
                    yield _PREFIX + _SHARED_BUILT_INS.get(number, str(number))
                case [int(kind), str(name), *_] if kind == _LINKAGE:
                    yield name
