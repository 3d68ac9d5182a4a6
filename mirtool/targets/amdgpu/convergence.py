"""Which machine instructions depend on the set of lanes that runs them."""

from mirtool.ir.model import Instruction
from mirtool.targets.amdgpu import intrinsics, masks, opcodes, registers
from mirtool.targets.base import table
from mirtool.targets.intrinsics import UNKNOWN, stem_in

_CONVERGENT_ASSEMBLY = 32  # A bit of INLINEASM's second operand.
_READ_ACTIVE_BITS_ONLY = ("V_CNDMASK", "V_ADDC", "V_SUBB", "V_DIV_FMAS", "SI_IF", "S_AND_SAVEEXEC", "SI_KILL")


def why_convergent(instruction: Instruction) -> str:
    """Empty if each lane gets the same from it whichever other lanes are active."""
    opcode, name = instruction.opcode, instruction.callee
    if opcodes.is_convergent(opcode) or stem_in(
        table("amdgpu-convergent-intrinsics"), name.removeprefix("llvm.amdgcn.")
    ):
        return "it is convergent"
    if opcode.startswith("INLINEASM"):
        flags = str(instruction.operand(1))
        if "convergent" in flags or (flags.isdecimal() and int(flags[:9]) & _CONVERGENT_ASSEMBLY):
            return "it is convergent"
    if not opcodes.is_known(opcode) or (
        name and instruction.results and intrinsics.rule_by_name(name) is UNKNOWN
    ):
        return "mirtool does not know it, so it may be convergent"
    if registers.reads_exec_explicitly(instruction):
        return "it reads EXEC"
    if registers.writes_exec(instruction):
        return "it writes EXEC"
    mask_users = (
        user for value in instruction.results if masks.is_written_by_lane(value) for user in value.users
    )
    if not all(map(_reads_active_bits_only, mask_users)):
        return "its result has a zero for each inactive lane, and those bits may be read"
    return ""


def _reads_active_bits_only(user: Instruction) -> bool:
    if masks.operation(user) == "S_AND":
        return any(registers.is_exec(user.operand(position)) for position in (0, 1))
    return user.opcode.startswith(_READ_ACTIVE_BITS_ONLY)
