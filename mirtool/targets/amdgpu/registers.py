"""Register banks, classes and physical registers."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

from mirtool.ir.model import Instruction, Value
from mirtool.ir.shape import BOOLEAN

# A "mask" sits in a scalar register but holds one bit a lane. Generic registers have no bank yet.
Bank = Literal["scalar", "vector", "mask", "generic"]

_SCALAR_CLASS = r"(?:(?:gfx_)?ccr_|pseudo_)?(?:sreg|sgpr|ttmp|scc|m0|aperture)"
_VECTOR_REGISTER = r"\$(?:[va]gpr|lds_direct)"


@cache
def _bank_of_class(register_class: str, is_boolean: bool) -> Bank:
    if register_class in ("", "_"):
        return "generic"
    if register_class == "sgpr":
        return "scalar"
    if register_class == "vcc" or register_class.startswith("sreg_1_") or register_class == "sreg_1":
        return "mask"
    if re.match(_SCALAR_CLASS, register_class) and not re.search("_v(?:reg|s_)", register_class):
        return "mask" if is_boolean else "scalar"
    return "vector"


def bank(value: Value) -> Bank:
    return _bank_of_class(value.register_class, value.type == BOOLEAN)


@cache
def is_vector_register(name: str) -> bool:
    return bool(re.match(_VECTOR_REGISTER, name))


def is_exec(name: object) -> bool:
    return name in ("$exec", "$exec_lo", "$exec_hi")


def is_reserved(name: str) -> bool:
    """EXEC, and the stack and frame pointers, which every iteration leaves as it found them."""
    return is_exec(name) or name in ("$sgpr32", "$sgpr33", "$sp_reg", "$fp_reg")


@cache
def units(name: str) -> frozenset[str]:
    """The 32-bit registers that a physical register is made of."""
    if name in ("$exec", "$vcc", "$flat_scr"):
        return frozenset((f"{name}_lo", f"{name}_hi"))
    return frozenset([f"${unit}" for unit in re.findall(r"(?:[sva]gpr|ttmp)\d+", name)] or [name])


def overlaps(register: str, others: Iterable[str]) -> bool:
    return any(not units(register).isdisjoint(units(other)) for other in others)


def physical_results(instruction: Instruction) -> list[str]:
    return [result.template for result in instruction.shape.results if result.kind == "physical"]


def writes_exec(instruction: Instruction) -> bool:
    return any(map(is_exec, physical_results(instruction)))


def reads_exec_explicitly(instruction: Instruction) -> bool:
    return any(
        is_exec(operand.template) and not operand.is_implicit for operand in instruction.shape.operands
    )


def physical_scalars_read(instruction: Instruction) -> list[str]:
    """Without an implicit EXEC: that only says which lanes run the instruction."""
    operands = () if instruction.opcode.startswith("DBG_") else instruction.shape.operands
    read = (operand for operand in operands if operand.kind == "physical" and "undef" not in operand.flags)
    names = (operand.template for operand in read if not (operand.is_implicit and is_exec(operand.template)))
    return [name for name in names if name not in ("_", "$noreg") and not is_vector_register(name)]
