"""Families of machine opcodes. They are patterns, so that they hold for other versions of LLVM too."""

import re
from functools import cache

from mirtool.targets.base import table

_BARRIER = (
    r"G_BR(?:INDIRECT|JT)?$|S_(?:BRANCH|ENDPGM|SETPC|SET_PC|ADD_PC|CODE_END)"
    r"|SI_(?:RETURN|TCRETURN|CS_CHAIN_TC)|\w*WHOLE_WAVE_FUNC_RETURN"
)
_TERMINATOR = (
    rf"{_BARRIER}|G_BRCOND|G_INVOKE_REGION_START|S_CBRANCH_(?![GI]_FORK|JOIN)|S_SUBVECTOR_LOOP|\w+_term$"
    r"|\w+_TERMINATOR$|SI_(?:IF|ELSE|LOOP|WATERFALL_LOOP|BR_UNDEF|NON_UNIFORM_BRCOND_PSEUDO|MASK_BRANCH)$"
    r"|FAULTING_OP|PATCHABLE_RET"
)
_CONVERGENT = (
    r"\w*_(?:CONVERGENT|BARRIER|dpp|DPP)|CONVERGENCECTRL|G_(?:READ|WRITE)_REGISTER|(?:G_)?SI_(?:CALL|KILL|INIT_WHOLE)"
    r"|SI_(?:TCRETURN|CS_CHAIN)|IMAGE_(?:GET_LOD|(?:SAMPLE|GATHER4)(?!\w*_(?:L|LZ|C?D)_))"
    r"|DS_(?:B?PERMUTE|SWIZZLE|GWS|APPEND|CONSUME)|IGLP_OPT|S_WAKEUP|\w*(?:WWM|WQM|WHOLE_WAVE|WAVE_REDUCE)"
    r"|V_(?:CMPS?X|S?MFMA|S?WM+A|PERMLANE|READ(?:FIRST)?LANE|WRITELANE|SET_INACTIVE)"
    r"|SI_(?:SPILL_S32_TO_VGPR|RESTORE_S32_FROM_VGPR|END_CF|DEMOTE)|S_\w+_SAVEEXEC"
)

PLAIN_BRANCHES = ("G_BR", "G_BRCOND", "S_BRANCH")
UNDEFINED = ("IMPLICIT_DEF", "G_IMPLICIT_DEF")
CONSTANT = ("G_CONSTANT", "G_FCONSTANT")


@cache
def matches(pattern: str, opcode: str) -> bool:
    """Whether the pattern matches the start of the opcode."""
    return bool(re.match(pattern, opcode))


def is_terminator(opcode: str) -> bool:
    return matches(_TERMINATOR, opcode)


def is_barrier(opcode: str) -> bool:
    """Whether control never falls through it."""
    return matches(_BARRIER, opcode)


def is_convergent(opcode: str) -> bool:
    """Whether what it does depends on which lanes run it together."""
    return matches(_CONVERGENT, opcode)


def writes_lane_mask(opcode: str) -> bool:
    """Whether its scalar result, a comparison or a carry, has a zero for each inactive lane."""
    return matches(r"V_(?:CMP|ADDC|SUBB|\w+_CO_|DIV_SCALE|MAD_[UI]64)", opcode)


def family(opcode: str) -> str:
    """The opcode without its types, widths and encoding: `V_ADD` for `V_ADD_U32_e64`."""
    if broad := re.match(r"(?:T?BUFFER|IMAGE|FLAT|GLOBAL|SCRATCH)_[A-Z]+|V_(?:DUAL|CMP|CVT)", opcode):
        return broad[0]
    return re.split(r"_(?:[a-z]|[BFIUV]?\d|B?F\d|DWORD)", opcode, maxsplit=1)[0]


@cache
def is_known(opcode: str) -> bool:
    return family(opcode) in table("amdgpu-opcodes")
