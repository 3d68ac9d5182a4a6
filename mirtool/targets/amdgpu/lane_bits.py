"""Follow a lane mask through selected MIR, where it looks like any other scalar.

`V_CMP` of a divergent value gives each lane its own bit. The register is uniform, since the wave has one, but
a `V_CNDMASK` that reads it is not.
"""

from mirtool.ir.model import Instruction, Value
from mirtool.ir.shape import BOOLEAN, Operand
from mirtool.targets.amdgpu import opcodes, registers

_MASK_LOGIC = r"S_(?:N?AND|N?OR|XN?OR|ANDN2|ORN2|NOT|MOV|CSELECT)_B(?:32|64)|COPY$|PHI$|IMPLICIT_DEF$"
_SELECTS_BY_MASK = r"V_(?:CNDMASK|ADDC|SUBB|SUBBREV|DIV_FMAS|\w+_CO_CI)_"


def is_mask_logic(instruction: Instruction) -> bool:
    """Whether each bit of its result comes from the same bit of its operands."""
    return opcodes.matches(_MASK_LOGIC, instruction.opcode)


def selects_by_mask(instruction: Instruction) -> bool:
    return opcodes.matches(_SELECTS_BY_MASK, instruction.opcode)


def holds_lane_bits(value: Value) -> bool:
    return value.register_class == "vreg_1" or (value.type == BOOLEAN and value.register_class != "sgpr")


def mask_operand(instruction: Instruction) -> Operand | None:
    """The lane mask is the last explicit register. In the short encodings it is an implicit $vcc."""
    operands = instruction.shape.operands
    if any(operand.is_implicit and operand.template.startswith("$vcc") for operand in operands):
        return None
    return next((o for o in reversed(operands) if o.kind != "constant" and not o.is_implicit), None)


def has_equal_bits(instruction: Instruction, operand: Operand) -> bool:
    """Whether the operand adds no difference between active lanes, beyond what a value brings with it."""
    if operand.kind in ("value", "block"):
        return True
    spelling = instruction.spell(operand)
    return spelling in ("0", "-1", "$scc") or registers.is_exec(spelling) or "undef" in operand.flags


def adds_equal_bits(instruction: Instruction) -> bool:
    return all(o.is_implicit or has_equal_bits(instruction, o) for o in instruction.shape.operands)


def may_mix_bits(definition: Instruction, *, lanes_come_on: bool) -> bool:
    """A comparison and EXEC set the active lanes apart, which shows only if the code turns other lanes on."""
    if opcodes.writes_lane_mask(definition.opcode):
        return lanes_come_on
    if lanes_come_on and registers.reads_exec_explicitly(definition):
        return True
    return not (is_mask_logic(definition) and adds_equal_bits(definition))


def reads_lane_bits(user: Instruction, value: Value) -> bool:
    if value.type == BOOLEAN or not user.results:
        return False
    if selects_by_mask(user):
        mask = mask_operand(user)
        return mask is not None and user.resolve(mask) is value
    result = user.results[0]
    return is_mask_logic(user) and (registers.bank(result) == "scalar" or holds_lane_bits(result))
