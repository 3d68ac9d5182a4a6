"""The AMDGPU target for Machine IR, generic or selected."""

from collections.abc import Mapping
from functools import cached_property

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.targets import gpu
from mirtool.targets.amdgpu import intrinsics, lane_bits, masks, opcodes, registers
from mirtool.targets.amdgpu.machine_rules import judge_of
from mirtool.targets.amdgpu.subtarget import FLAT, PRIVATE, Subtarget
from mirtool.targets.base import Judge, Rule, Target, TargetOptions

_INTRINSIC = r"G_INTRINSIC(?:_CONVERGENT)?(?:_W_SIDE_EFFECTS)?$|G_AMDGPU_INTRIN_IMAGE_LOAD"


class AmdgpuMachine(Target):
    def __init__(self, function: Function, options: TargetOptions) -> None:
        super().__init__(function, options)
        self._judges = _MachineJudges(self)

    @cached_property
    def subtarget(self) -> Subtarget:
        return Subtarget(self.function.definition.signature.attributes, self.options)

    def why_all_uniform(self) -> str:
        return ""

    def judges(self) -> Mapping[str, Judge | None]:
        return self._judges

    def is_undefined(self, operand: Value | str) -> bool:
        if not isinstance(operand, Value):
            return False
        return operand.definition is None or operand.definition.opcode in opcodes.UNDEFINED

    def phi_may_ignore_undefined(self, phi: Instruction) -> bool:
        return phi.opcode == "G_PHI"

    def is_scalar(self, value: Value) -> bool:
        return value.register_class != "_" and registers.bank(value) == "scalar"

    def may_mix_bits(self, value: Value) -> bool:
        definition = value.definition
        return definition is not None and lane_bits.may_mix_bits(definition, lanes_come_on=self._writes_exec)

    @cached_property
    def _writes_exec(self) -> bool:
        results = (result for i in self.function.instructions() for result in i.shape.results)
        return any(registers.is_exec(result.template) and not result.is_implicit for result in results)

    def reads_lane_bits(self, user: Instruction, value: Value) -> bool:
        return lane_bits.reads_lane_bits(user, value)

    def loop_target(self, terminator: Instruction) -> Block | None:
        is_loop = terminator.opcode in ("SI_LOOP", "SI_WATERFALL_LOOP") or masks.is_lowered_loop(terminator)
        return next(iter(terminator.targets), None) if is_loop else None

    def cast_rule(self, cast: Instruction) -> Rule | None:
        spaces = [value.type.address_space for value in cast.reads], cast.shape.type.address_space
        is_scratch = spaces == ([PRIVATE], FLAT) and self.subtarget.flat_scratch_holds_lane
        return intrinsics.SCRATCH_CAST if is_scratch else None

    def intrinsic_rule(self, instruction: Instruction) -> Rule | None:
        name = instruction.callee
        if not instruction.results:
            return None
        return (
            self.cast_rule(instruction)
            if "addrspacecast" in name
            else intrinsics.rule_in(self.function, name)
        )

    def freeze_rule(self, freeze: Instruction) -> Rule | None:
        return gpu.FROZEN_UNDEF if self.is_undefined(freeze.operand(0)) else None


class _MachineJudges(dict[str, Judge | None]):
    def __init__(self, target: AmdgpuMachine) -> None:
        self._target = target
        self.update(G_ADDRSPACE_CAST=target.cast_rule, G_FREEZE=target.freeze_rule)

    def __missing__(self, opcode: str) -> Judge | None:
        judge = self[opcode] = (
            self._target.intrinsic_rule if opcodes.matches(_INTRINSIC, opcode) else judge_of(opcode)
        )
        return judge
