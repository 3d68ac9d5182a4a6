"""AMDGPU's rules for Machine IR, generic or selected."""

import re
from collections.abc import Mapping
from functools import cache, cached_property

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.shape import BOOLEAN, Operand
from mirtool.targets import gpu
from mirtool.targets.amdgpu import intrinsics, opcodes, registers
from mirtool.targets.amdgpu.subtarget import FLAT, PRIVATE, SHARED_ADDRESS_SPACES, Subtarget
from mirtool.targets.base import Judge, Rule, Target, TargetOptions, always_uniform, cautious, source
from mirtool.targets.intrinsics import ATOMIC

_VECTOR_INPUT = source("it reads a register that holds a value or a bit for each lane")
_SCALAR_INPUT = always_uniform("it copies a scalar register")
_PHYSICAL_MASK = source("it takes a physical register or a constant as one bit a lane")
_LANES_PART = Rule(True, "it turns some lanes off and leaves others on", uniform_results=(0,))
_UNKNOWN_OPCODE = cautious("mirtool does not know this opcode, so it may differ between lanes")

# The first pattern that matches the start of an opcode decides.
_FIXED_RULES = {
    r"SI_(?:IF|ELSE|LOOP|WATERFALL_LOOP|NON_UNIFORM_BRCOND_PSEUDO)$": _LANES_PART,
    r"V_READ(?:FIRST)?LANE|SI_RESTORE_S32_FROM_VGPR": intrinsics.ONE_LANE,
    r"V_MBCNT|V_WRITELANE|SI_SPILL_S32_TO_VGPR|SI_PS_LIVE|SI_LIVE_MASK|SI_INIT_WHOLE_WAVE"
    r"|\w*(?:ADDTID|WHOLE_WAVE_FUNC_SETUP)": intrinsics.LANE_NUMBER,
    r"V_SET_INACTIVE": intrinsics.INACTIVE_LANES,
    r"V_(?:INTERP|S?MFMA|S?WM+A|PERMLANE(?!64))|L?DS_(?:DIRECT|PARAM)_LOAD|DS_(?:SWIZZLE|PERMUTE)"
    r"|\w*_TR\d*_B": intrinsics.CROSS_LANE,
    r"(?!ATOMIC_FENCE)\w*ATOMIC|DS_\w*(?:_RTN|ORDERED)": ATOMIC,
    r"SI_(?:BLOCK_)?SPILL_\w*[AV]\d+_RESTORE|SCRATCH_LOAD": gpu.PRIVATE_LOAD,
    r"G_VAARG": gpu.LANE_ARGUMENT,
}
_COPY = r"(?:WWM_|PRED_)?COPY$|[SV]_MOV_B(?:32|64)(?!.*(?:dpp|DPP|sdwa|indirect))"
_LOAD = r"G_(?:INDEXED_)?(?:[SZ]EXT)?LOAD|G_AMDGPU_LOAD_D16|(?:FLAT|GLOBAL|CLUSTER)_LOAD"
_INTRINSIC = r"G_INTRINSIC(?:_CONVERGENT)?(?:_W_SIDE_EFFECTS)?$|G_AMDGPU_INTRIN_IMAGE_LOAD"
_MASK_LOGIC = r"S_(?:N?AND|N?OR|XN?OR|ANDN2|ORN2|NOT|MOV|CSELECT)_B(?:32|64)|COPY$|PHI$|IMPLICIT_DEF$"
_READS_MASK = r"V_(?:CNDMASK|ADDC|SUBB|SUBBREV|DIV_FMAS|\w+_CO_CI)_"


@cache
def _is(pattern: str, opcode: str) -> bool:
    return bool(re.match(pattern, opcode))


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
        if definition is None:
            return False
        # Some masks set the active lanes apart, which shows once the code turns other lanes on.
        if opcodes.writes_lane_mask(definition.opcode):
            return self._writes_exec
        if any(registers.is_exec(o.template) and not o.is_implicit for o in definition.shape.operands):
            return self._writes_exec or not (
                _is(_MASK_LOGIC, definition.opcode) and _adds_equal_bits(definition)
            )
        return not _is(_MASK_LOGIC, definition.opcode) or not _adds_equal_bits(definition)

    @cached_property
    def _writes_exec(self) -> bool:
        results = (result for i in self.function.instructions() for result in i.shape.results)
        return any(registers.is_exec(result.template) and not result.is_implicit for result in results)

    def reads_lane_bits(self, user: Instruction, value: Value) -> bool:
        if value.type == BOOLEAN or not user.results:
            return False
        if _is(_READS_MASK, user.opcode):
            mask = _mask_operand(user)
            return mask is not None and user.resolve(mask) is value
        result = user.results[0]
        return _is(_MASK_LOGIC, user.opcode) and (self.is_scalar(result) or _holds_lane_bits(result))

    def loop_target(self, terminator: Instruction) -> Block | None:
        is_loop = terminator.opcode in ("SI_LOOP", "SI_WATERFALL_LOOP") or _is_lowered_loop(terminator)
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
        judge = self[opcode] = self._target.intrinsic_rule if _is(_INTRINSIC, opcode) else _judge(opcode)
        return judge


@cache
def _judge(opcode: str) -> Judge | None:
    for pattern, rule in _FIXED_RULES.items():
        if re.match(pattern, opcode):
            return gpu.always(rule)
    if opcode.startswith("DBG_"):
        return None
    if _is(_COPY, opcode):
        return _copy_rule
    if _is(_LOAD, opcode):
        return _load_rule
    if opcode.startswith("INLINEASM"):
        return _assembly_rule
    if opcode == "G_READ_REGISTER" or not opcodes.is_known(opcode):
        return _unknown_rule
    if opcode == "S_CBRANCH_EXECNZ":
        return lambda branch: _LANES_PART if _is_lowered_loop(branch) else None
    return None if opcode.startswith("G_") else _selected_rule


def _unknown_rule(instruction: Instruction) -> Rule | None:
    branches = instruction.shape.is_terminator and instruction.shape.names_blocks
    return _UNKNOWN_OPCODE if instruction.results or branches else None


def _copy_rule(copy: Instruction) -> Rule | None:
    operands = copy.shape.operands
    if not operands or operands[0].kind == "value":
        return None
    if operands[0].kind == "physical" and registers.is_vector_register(operands[0].template):
        return _VECTOR_INPUT
    if copy.results and _holds_lane_bits(copy.results[0]) and not _has_equal_bits(copy, operands[0]):
        return _PHYSICAL_MASK
    return _SCALAR_INPUT if operands[0].kind == "physical" else None


def _load_rule(load: Instruction) -> Rule | None:
    pointers = [value.type.address_space for value in load.reads if value.type.kind == "pointer"]
    # A memory operand that only names an IR value is in the space of the pointer, or of the opcode.
    implied = pointers[0] if pointers else FLAT if load.opcode.startswith("FLAT") else 1
    spaces = [
        implied if access.address_space is None else access.address_space for access in load.shape.memory
    ]
    is_shared = spaces and SHARED_ADDRESS_SPACES.issuperset(spaces) and implied != PRIVATE
    return None if is_shared else gpu.PRIVATE_LOAD


def _assembly_rule(assembly: Instruction) -> Rule | None:
    if any(registers.bank(result) != "scalar" for result in assembly.results):
        return source("inline assembly may give each lane its own value")
    return _selected_rule(assembly)


def _selected_rule(instruction: Instruction) -> Rule | None:
    """As in LLVM, a selected instruction that reads a vector register is divergent, whatever that holds."""
    shape, values = instruction.shape, instruction.block.function.values
    for operand in shape.operands:
        if operand.kind == "value":
            is_vector = registers.bank(values[instruction.words[operand.slot]]) in ("vector", "mask")
        else:
            is_vector = operand.kind == "physical" and registers.is_vector_register(operand.template)
        if is_vector and "undef" not in operand.flags:
            return _VECTOR_INPUT
    if _loads_private(instruction):
        return gpu.PRIVATE_LOAD
    if shape.type == BOOLEAN and _is(_MASK_LOGIC, shape.opcode) and not _adds_equal_bits(instruction):
        return _PHYSICAL_MASK
    if _is(_READS_MASK, shape.opcode):
        mask = _mask_operand(instruction)
        if mask is None or not _has_equal_bits(instruction, mask):
            return _PHYSICAL_MASK
    return None


def _loads_private(instruction: Instruction) -> bool:
    """The stack is reached through a buffer, so a buffer load has to show that it reads something else."""
    memory = instruction.shape.memory
    if instruction.opcode.startswith("BUFFER_LOAD") and (
        not memory or re.search("stack|private", instruction.text)
    ):
        return True
    return any(access.loads and access.address_space == PRIVATE for access in memory)


def _adds_equal_bits(instruction: Instruction) -> bool:
    return all(
        operand.is_implicit or _has_equal_bits(instruction, operand) for operand in instruction.shape.operands
    )


def _mask_operand(instruction: Instruction) -> Operand | None:
    """The lane mask is the last explicit register. In the short encodings it is an implicit $vcc."""
    operands = instruction.shape.operands
    if any(operand.is_implicit and operand.template.startswith("$vcc") for operand in operands):
        return None
    return next((o for o in reversed(operands) if o.kind != "constant" and not o.is_implicit), None)


def _has_equal_bits(instruction: Instruction, operand: Operand) -> bool:
    """Whether the operand adds no difference between active lanes, beyond what a value brings with it."""
    if operand.kind in ("value", "block"):
        return True
    spelling = instruction.spell(operand)
    return spelling in ("0", "-1", "$scc") or registers.is_exec(spelling) or "undef" in operand.flags


def _holds_lane_bits(value: Value) -> bool:
    return value.register_class == "vreg_1" or (value.type == BOOLEAN and value.register_class != "sgpr")


def _is_lowered_loop(branch: Instruction) -> bool:
    """What SI_LOOP and a waterfall become: drop some lanes from EXEC, and go round while any is left."""
    if branch.opcode != "S_CBRANCH_EXECNZ":
        return False
    return any(
        _is(r"S_(?:XOR|ANDN2)_B", instruction.opcode)
        and any(registers.is_exec(result.template) for result in instruction.shape.results)
        for instruction in branch.block.instructions
    )
