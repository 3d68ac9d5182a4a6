"""AMDGPU's rules for LLVM IR."""

import re
from functools import cached_property

from mirtool.ir.model import Function, Instruction, Value
from mirtool.ir.operands import InlineAssembly, Integer, Symbol
from mirtool.ir.types import BOOLEAN
from mirtool.targets.amdgpu import rules
from mirtool.targets.amdgpu.subtarget import SHARED_ADDRESS_SPACES
from mirtool.targets.amdgpu.target import Amdgpu
from mirtool.targets.base import TargetOptions
from mirtool.targets.rules import LANE_ARGUMENT, Rank, Rule, always_uniform, source

_IN_SCALAR_REGISTER = always_uniform("it is passed in a scalar register")
_SAME_ROW = always_uniform("the required work-group size puts a whole wave in one row")
_WAVE_INDEX = always_uniform("with the required work-group size, only these bits of the id tell waves apart")
_SCALAR_OUTPUT = always_uniform("the assembly's constraint puts it in a scalar register")
_VECTOR_OUTPUT = source("the assembly's constraint gives each lane its own register", Rank.POSSIBLE)
_VECTOR_REGISTER = source("the register has a value or a bit for each lane")
_SCALAR_CONSTRAINT = r"=&?(?:s|r|\$?\{(?:s\d+|s\[[\d:]+\]|vcc\w*|exec\w*|m0|scc|ttmp.*|flat_scratch\w*)\})"
_SCALAR_REGISTER = r"s\d+|s\[.*|vcc\w*|exec\w*|m0|flat_scr\w*|ttmp.*"
_SHADER = r"amdgpu_(?:[vlhegpc]s|gfx|cs_chain\w*)"


class AmdgpuIr(Amdgpu):
    def __init__(self, function: Function, options: TargetOptions) -> None:
        super().__init__(function, options)
        layout = function.definition.module.ir.data_layout
        # Before LLVM 7, space 0 was private and 4 was flat.
        is_old = layout.startswith("e-p:32:32") and "-A5" not in layout
        self.shared_address_spaces = SHARED_ADDRESS_SPACES - {4} if is_old else SHARED_ADDRESS_SPACES

    def why_all_uniform(self) -> str:
        signature = self.function.definition.signature
        largest = signature.attributes.get("amdgpu-flat-work-group-size", "").partition(",")[2]
        has_one_lane = signature.work_group_size == (1, 1, 1) or (
            largest == "1" and not signature.work_group_size
        )
        if has_one_lane and not self.turns_other_lanes_on and not self.is_called_kernel:
            return "its work-group has a single lane"
        return ""

    def argument_rule(self, position: int) -> Rule:
        if self.is_kernel:
            return super().argument_rule(position)
        signature = self.function.definition.signature
        attributes = signature.parameters[position].attributes
        if "inreg" in attributes:
            return _IN_SCALAR_REGISTER
        if "byval" in attributes and any(re.fullmatch(_SHADER, name) for name in signature.attributes):
            return _IN_SCALAR_REGISTER
        return LANE_ARGUMENT

    def assembly_rule(self, call: Instruction, output: int | None = None) -> Rule:
        code, type = call.operand(0), call.type
        assert isinstance(code, InlineAssembly)
        constraints = [each for each in code.constraints if each[:1] == "=" and each[1:2] != "*"]
        chosen = slice(None) if output is None else slice(output, output + 1)
        is_scalar = all(re.fullmatch(_SCALAR_CONSTRAINT, constraint) for constraint in constraints[chosen])
        # A boolean in a scalar register is a lane mask.
        types = type.elements[chosen] if type.kind == "struct" else (type,)
        return _SCALAR_OUTPUT if is_scalar and all(t.scalar != BOOLEAN for t in types) else _VECTOR_OUTPUT

    def extraction_rule(self, extraction: Instruction) -> Rule | None:
        call = extraction.reads[0].definition if extraction.reads else None
        if not call or call.opcode not in ("call", "callbr"):
            return None
        whole, index = self.describe(call).divergence, extraction.operand(1)
        if not isinstance(index, Integer):
            return None
        if whole == "assembly":
            rule = self.assembly_rule(call, index.value)
            return None if rule.divergent else rule
        return (
            rules.CONTROL_MASK if isinstance(whole, Rule) and index.value in whole.uniform_results else None
        )

    def register_rule(self, call: Instruction) -> Rule | None:
        node = call.operand(0)
        names = (
            self.function.definition.module.ir.metadata_node(node.name) if isinstance(node, Symbol) else ()
        )
        is_scalar = call.type.bits > 1 and names and re.fullmatch(_SCALAR_REGISTER, str(names[0]))
        return None if is_scalar else _VECTOR_REGISTER

    # A required work-group size says how work-items fall into waves.

    @cached_property
    def _group_size(self) -> tuple[int, ...]:
        size = self.function.definition.signature.work_group_size
        return size if len(size) == 3 and not self.is_called_kernel else ()

    @property
    def _rows_are_aligned(self) -> bool:
        """Whether each row of the group is a power of two long. The last group's may be any shorter
        length."""
        attributes = self.function.definition.signature.attributes
        return self._group_size[0].bit_count() == 1 and attributes.get("uniform-work-group-size") != "false"

    def work_item_rule(self, call: Instruction) -> Rule | None:
        size, axis = self._group_size, "xyz".index(self.describe(call).operation[-1])
        if (
            size
            and axis
            and (size[axis] == 1 or (self._rows_are_aligned and size[0] >= self.subtarget.wave_size))
        ):
            return _SAME_ROW
        return rules.WORK_ITEM_ID

    def wave_index_rule(self, instruction: Instruction) -> Rule | None:
        """`id.x >> 6` and `id.x & -64` are uniform if no wave of 64 straddles a multiple of 64."""
        if not self._group_size:
            return None
        identity, constant = instruction.operands
        if instruction.opcode == "and" and isinstance(identity, Integer):
            identity, constant = constant, identity
        if not (isinstance(identity, Value) and identity.definition and isinstance(constant, Integer)):
            return None
        if self.describe(identity.definition).operation != "workitem.id.x":
            return None
        number, wave_size = constant.value, self.subtarget.wave_size
        drops_lane = (
            number % wave_size == 0 if instruction.opcode == "and" else number >= wave_size.bit_length() - 1
        )
        _, height, depth = self._group_size
        return _WAVE_INDEX if drops_lane and (height * depth <= 1 or self._rows_are_aligned) else None
