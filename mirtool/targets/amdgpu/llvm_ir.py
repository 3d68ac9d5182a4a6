"""AMDGPU's rules for LLVM IR."""

import re
from functools import cached_property

from mirtool.ir.model import Function, Instruction, Value
from mirtool.targets.amdgpu import intrinsics
from mirtool.targets.amdgpu.subtarget import FLAT, PRIVATE, SHARED_ADDRESS_SPACES, Subtarget
from mirtool.targets.base import Judge, Rule, TargetOptions, always_uniform, source
from mirtool.targets.gpu import KERNEL_ARGUMENT, LANE_ARGUMENT, GpuTarget

_IN_SCALAR_REGISTER = always_uniform("it is passed in a scalar register")
_SAME_ROW = always_uniform("the required work-group size puts a whole wave in one row")
_WAVE_INDEX = always_uniform("with the required work-group size, only these bits of the id tell waves apart")
_SCALAR_OUTPUT = always_uniform("the assembly's constraint puts it in a scalar register")
_VECTOR_OUTPUT = source("the assembly's constraint gives each lane its own register")
_SCALAR_CONSTRAINT = r"=&?(?:s|r|\$?\{(?:s\d+|s\[[\d:]+\]|vcc\w*|exec\w*|m0|scc|ttmp.*|flat_scratch\w*)\})"
_ID_X = "llvm.amdgcn.workitem.id.x"
_SPECIAL_INTRINSICS = ("llvm.amdgcn.workitem.id.", "llvm.amdgcn.addrspacecast.nonnull", "llvm.read_")


class AmdgpuIr(GpuTarget):
    def __init__(self, function: Function, options: TargetOptions) -> None:
        super().__init__(function, options)
        layout = function.definition.module.data_layout
        # Before LLVM 7, space 0 was private and 4 was flat.
        is_old = layout.startswith("e-p:32:32") and "-A5" not in layout
        self.shared_address_spaces = SHARED_ADDRESS_SPACES - {4} if is_old else SHARED_ADDRESS_SPACES

    @cached_property
    def subtarget(self) -> Subtarget:
        return Subtarget(self.function.definition.signature.attributes, self.options)

    def why_all_uniform(self) -> str:
        signature = self.function.definition.signature
        largest = signature.attributes.get("amdgpu-flat-work-group-size", "").partition(",")[2]
        if signature.work_group_size == (1, 1, 1) or (largest == "1" and not signature.work_group_size):
            return "its work-group has a single lane"
        return ""

    def argument_rule(self, position: int) -> Rule:
        signature = self.function.definition.signature
        if "amdgpu_kernel" in signature.attributes or "spir_kernel" in signature.attributes:
            return KERNEL_ARGUMENT
        attributes = signature.parameters[position].attributes
        if "inreg" in attributes:
            return _IN_SCALAR_REGISTER
        if any(attribute.startswith("byval") for attribute in attributes):
            shader = r"amdgpu_(?:[vlhegpc]s|gfx|cs_chain\w*)"
            if any(re.fullmatch(shader, attribute) for attribute in signature.attributes):
                return _IN_SCALAR_REGISTER
        return LANE_ARGUMENT

    def judges_by_opcode(self) -> dict[str, Judge]:
        judges = super().judges_by_opcode()
        judges |= {"extractvalue": self._extraction_rule, "addrspacecast": self._cast_rule}
        if len(self.function.definition.signature.work_group_size) == 3:
            judges |= dict.fromkeys(("lshr", "ashr", "and"), self._wave_index_rule)
        return judges

    def intrinsic_rule(self, name: str, call: Instruction) -> Rule | None:
        if not name.startswith(_SPECIAL_INTRINSICS):
            return intrinsics.rule_in(self.function, name)
        if name.startswith("llvm.read_"):
            return self._register_rule(call)
        return self._cast_rule(call) if "addrspacecast" in name else self._work_item_rule(name[-1])

    def assembly_rule(self, call: Instruction, output: int | None = None) -> Rule:
        constraints = call.spell(call.shape.operands[0]).strip('"').split(",")
        outputs = [
            constraint for constraint in constraints if constraint[:1] == "=" and constraint[1:2] != "*"
        ]
        chosen = outputs if output is None else outputs[output : output + 1]
        is_scalar = all(re.fullmatch(_SCALAR_CONSTRAINT, constraint) for constraint in chosen)
        return _SCALAR_OUTPUT if is_scalar and not _gives_boolean(call, output) else _VECTOR_OUTPUT

    def _extraction_rule(self, extraction: Instruction) -> Rule | None:
        aggregate, index = extraction.operand(0), str(extraction.operand(1))
        call = aggregate.definition if isinstance(aggregate, Value) else None
        if not call or call.opcode not in ("call", "callbr") or not index.isdecimal():
            return None
        if call.shape.operands and call.shape.operands[0].flags == ("asm",):
            rule = self.assembly_rule(call, int(index[:9]))
            return None if rule.divergent else rule
        whole = self.rule(call)
        return intrinsics.CONTROL_MASK if whole and int(index[:9]) in whole.uniform_results else None

    def _cast_rule(self, cast: Instruction) -> Rule | None:
        spaces = (
            [operand.type.address_space for operand in cast.shape.operands],
            cast.shape.type.address_space,
        )
        return (
            intrinsics.SCRATCH_CAST
            if spaces == ([PRIVATE], FLAT) and self.subtarget.flat_scratch_holds_lane
            else None
        )

    def _register_rule(self, call: Instruction) -> Rule | None:
        name = self.function.definition.module.metadata_string(str(call.operand(0)))
        if call.shape.type.bits > 1 and re.fullmatch(
            r"s\d+|s\[.*|vcc\w*|exec\w*|m0|flat_scr\w*|ttmp.*", name
        ):
            return None
        return source("the register has a value or a bit for each lane")

    def _work_item_rule(self, axis: str) -> Rule | None:
        size = self.function.definition.signature.work_group_size
        if len(size) == 3 and axis in "yz":
            fills_waves = size[0].bit_count() == 1 and size[0] >= self.subtarget.wave_size
            if fills_waves or size["xyz".index(axis)] == 1:
                return _SAME_ROW
        return intrinsics.WORK_ITEM_ID

    def _wave_index_rule(self, instruction: Instruction) -> Rule | None:
        """`id.x >> 6` and `id.x & -64` are uniform if no wave of 64 straddles a multiple of 64."""
        width, height, depth = self.function.definition.signature.work_group_size
        identity, constant = instruction.operand(0), instruction.operand(1)
        if instruction.opcode == "and" and isinstance(identity, str):
            identity, constant = constant, identity
        is_x = isinstance(identity, Value) and identity.definition and identity.definition.callee == _ID_X
        if not is_x or not re.fullmatch(r"-?\d{1,20}", str(constant)):
            return None
        number, wave_size = int(str(constant)), self.subtarget.wave_size
        drops_lane = (
            number % wave_size == 0 if instruction.opcode == "and" else number >= wave_size.bit_length() - 1
        )
        return _WAVE_INDEX if drops_lane and (height * depth <= 1 or width.bit_count() == 1) else None


def _gives_boolean(call: Instruction, output: int | None) -> bool:
    """A boolean in a scalar register is a lane mask."""
    structure = re.search(r"\{([^{}]*)\}[^{}]* asm ", call.text)
    fields = [field.strip() for field in structure[1].split(",")] if structure else []
    return call.shape.type.bits == 1 or "i1" in (fields if output is None else fields[output : output + 1])
