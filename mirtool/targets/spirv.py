"""SPIR-V. LLVM 22 finds no divergence here. These rules follow the SPIR-V and OpenCL built-ins."""

import re

from mirtool.ir.model import Instruction
from mirtool.targets import intrinsics
from mirtool.targets.base import Judge, Rule, source
from mirtool.targets.gpu import CALL, KERNEL_ARGUMENT, LANE_ARGUMENT, GpuTarget

_INVOCATION = source("it tells an invocation which one it is")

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
_SHARED_BUILT_INS = (
    r"__spirv_BuiltIn(?:WorkgroupId|(?:Enqueued)?WorkgroupSize|NumWorkgroups|GlobalSize|GlobalOffset|WorkDim"
    r"|Subgroup(?:Id|Size|MaxSize)|Num(?:Enqueued)?Subgroups)"
    r"|get_(?:group_id|(?:enqueued_)?local_size|num_groups|global_size|global_offset|work_dim"
    r"|sub_group_(?:id|size)|max_sub_group_size|num_sub_groups)"
)
_TAKE_POINTERS = (
    *("load", "call", "getelementptr", "bitcast", "addrspacecast", "ptrtoint", "select", "phi", "freeze"),
    *("insertvalue", "insertelement", "shufflevector"),
)
_INVOCATION_BUILT_INS = r"InvocationId|InvocationIndex|(?:local|global)(?:_linear)?_id"


def _source_name(symbol: str) -> str:
    """A function's name without its C++ mangling."""
    mangled = re.match(r"_Z(\d{1,4})", symbol)
    return symbol[mangled.end() :][: int(mangled[1])] if mangled else symbol


def _with_built_in_variables(otherwise: Judge | None) -> Judge:
    """Built-ins are also variables, which older front ends put in global memory.

    We take the address of one that differs between invocations as divergent, and so all that is read from it.
    """

    def judge(instruction: Instruction) -> Rule | None:
        spellings = map(instruction.spell, instruction.shape.operands)
        variables = [name for text in spellings for name in re.findall(r"__spirv_BuiltIn\w+", text)]
        if not all(re.fullmatch(_SHARED_BUILT_INS, name) for name in variables):
            return _INVOCATION
        is_shared_load = variables and instruction.opcode == "load"
        return otherwise(instruction) if otherwise and not is_shared_load else None

    return judge


class Spirv(GpuTarget):
    # CrossWorkgroup, UniformConstant, Workgroup, StorageBuffer and Uniform.
    shared_address_spaces = frozenset({1, 2, 3, 11, 12})

    def argument_rule(self, position: int) -> Rule:
        is_kernel = "spir_kernel" in self.function.definition.signature.attributes
        return KERNEL_ARGUMENT if is_kernel else LANE_ARGUMENT

    def judges_by_opcode(self) -> dict[str, Judge]:
        judges = super().judges_by_opcode()
        return judges | {opcode: _with_built_in_variables(judges.get(opcode)) for opcode in _TAKE_POINTERS}

    def intrinsic_rule(self, name: str, call: Instruction) -> Rule | None:
        if not name.startswith("llvm.spv."):
            return intrinsics.common_rule(name)
        if "thread.id" in name or "invocation.id" in name:
            return _INVOCATION
        is_shared = intrinsics.stem_in(_SHARED_INTRINSICS, name.removeprefix("llvm.spv."))
        return None if is_shared else intrinsics.UNKNOWN

    def library_rule(self, name: str) -> Rule | None:
        if re.fullmatch(_SHARED_BUILT_INS, _source_name(name)):
            return None
        return _INVOCATION if re.search(_INVOCATION_BUILT_INS, name) else CALL
