"""Follow a lane mask through selected MIR, where it looks like any other scalar.

A comparison of a divergent value gives each lane its own bit. The register is uniform, since the wave has
one, but a select that reads it is not.
"""

from mirtool.ir.model import Instruction, Value
from mirtool.ir.operands import Integer
from mirtool.ir.shape import OperandShape
from mirtool.ir.types import BOOLEAN
from mirtool.targets.base import Target
from mirtool.targets.description import Description

_BITWISE = (
    "and",
    "or",
    "xor",
    "nand",
    "nor",
    "xnor",
    "andn2",
    "orn2",
    "not",
    "select",
    "copy",
    "phi",
    "undefined",
)


def is_mask_logic(description: Description) -> bool:
    """Whether each bit of its result comes from the same bit of its operands."""
    return description.operation in _BITWISE and description.unit in ("", "scalar")


def holds_lane_bits(target: Target, value: Value) -> bool:
    """Before it is lowered, a divergent boolean has a vector class of one bit."""
    return value.register_class == "vreg_1" or (value.type == BOOLEAN and target.bank(value) != "scalar")


def mask_operand(instruction: Instruction, description: Description) -> OperandShape | None:
    """The operand that it reads as one bit a lane. In the short encodings that is an implicit register."""
    if description.mask_operand is None:
        return None
    operands = instruction.shape.operands
    implicit = [o for o in operands if o.is_implicit and o.register and o.register.role == "lane mask"]
    explicit = [o for o in operands if o.kind in ("value", "physical") and not o.is_implicit]
    candidates = implicit or explicit
    return candidates[description.mask_operand] if candidates else None


def has_equal_bits(instruction: Instruction, operand: OperandShape) -> bool:
    """Whether the operand adds no difference between active lanes, beyond what a value brings with it."""
    if operand.register:
        return operand.register.role in ("exec", "condition") or "undef" in operand.flags
    if operand.kind == "constant":
        return isinstance(constant := instruction.decode(operand), Integer) and constant.value in (0, -1)
    return True


def adds_equal_bits(instruction: Instruction) -> bool:
    return all(o.is_implicit or has_equal_bits(instruction, o) for o in instruction.shape.operands)


def reads_exec_explicitly(instruction: Instruction) -> bool:
    return any(operand.is_exec and not operand.is_implicit for operand in instruction.shape.operands)


def may_mix_bits(target: Target, value: Value, *, lanes_come_on: bool) -> bool:
    """A comparison and EXEC set the active lanes apart, which shows only if the code turns other lanes on."""
    definition = value.definition
    if definition is None:
        return False
    description = target.describe(definition)
    if description.writes_mask:
        return lanes_come_on
    if lanes_come_on and reads_exec_explicitly(definition):
        return True
    return not (is_mask_logic(description) and adds_equal_bits(definition))


def reads_lane_bits(target: Target, user: Instruction, value: Value) -> bool:
    if value.type == BOOLEAN or not user.results:
        return False
    description = target.describe(user)
    if description.unit == "vector":
        mask = mask_operand(user, description)
        return mask is not None and user.decode(mask) is value
    result = user.results[0]
    return is_mask_logic(description) and (target.bank(result) == "scalar" or holds_lane_bits(target, result))
