"""The rule for each machine opcode, as far as it depends on the instruction alone."""

import re
from functools import cache

from mirtool.ir.model import Instruction
from mirtool.ir.shape import BOOLEAN
from mirtool.targets import gpu
from mirtool.targets.amdgpu import intrinsics, lane_bits, masks, opcodes, registers
from mirtool.targets.amdgpu.subtarget import FLAT, PRIVATE, SHARED_ADDRESS_SPACES
from mirtool.targets.base import Judge, Rule, always_uniform, source, unknown
from mirtool.targets.intrinsics import ATOMIC

_VECTOR_INPUT = source("it reads a register that holds a value or a bit for each lane")
_SCALAR_INPUT = always_uniform("it copies a scalar register")
_PHYSICAL_MASK = source("it takes a physical register or a constant as one bit a lane")
_LANES_PART = Rule(True, "it turns some lanes off and leaves others on", uniform_results=(0,))
_UNKNOWN_OPCODE = unknown("opcode")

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


@cache
def judge_of(opcode: str) -> Judge | None:
    for pattern, rule in _FIXED_RULES.items():
        if re.match(pattern, opcode):
            return gpu.always(rule)
    if opcode.startswith("DBG_"):
        return None
    if opcodes.matches(_COPY, opcode):
        return _copy_rule
    if opcodes.matches(_LOAD, opcode):
        return _load_rule
    if opcode.startswith("INLINEASM"):
        return _assembly_rule
    if opcode == "G_READ_REGISTER" or not opcodes.is_known(opcode):
        return _unknown_rule
    if opcode == "S_CBRANCH_EXECNZ":
        return lambda branch: _LANES_PART if masks.is_lowered_loop(branch) else None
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
    if (
        copy.results
        and lane_bits.holds_lane_bits(copy.results[0])
        and not lane_bits.has_equal_bits(copy, operands[0])
    ):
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
    if (
        shape.type == BOOLEAN
        and lane_bits.is_mask_logic(instruction)
        and not lane_bits.adds_equal_bits(instruction)
    ):
        return _PHYSICAL_MASK
    if lane_bits.selects_by_mask(instruction):
        mask = lane_bits.mask_operand(instruction)
        if mask is None or not lane_bits.has_equal_bits(instruction, mask):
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
