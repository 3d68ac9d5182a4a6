"""AMDGPU's machine opcodes. An entry holds for a family, so that it serves other releases of LLVM too.

The name `V_ADD_U32_e64` has the stem `V_ADD`, the type `U32` and the encoding `e64`. Its entry is the first
that there is of `V_ADD_U32`, `V_ADD_U` and `V_ADD`.
"""

import re
from functools import cache

from mirtool.cache import long_pattern
from mirtool.targets.amdgpu import accesses, alu, rules
from mirtool.targets.amdgpu.formulas import FORMULAS
from mirtool.targets.common.opcodes import MACHINE_OPCODES
from mirtool.targets.description import Control, Description, Effect, each, effects_in, llvm_flags
from mirtool.targets.rules import ATOMIC, PRIVATE_LOAD, Rule

_CONVERGENT = Effect.CONVERGENT


def _terminator(operation: str, control: Control, rule: Rule | None = None) -> Description:
    return Description(operation, rule, control=control, is_terminator=True)


def _across_lanes(operation: str, rule: Rule | None = None) -> Description:
    return Description(operation, rule, _CONVERGENT)


_CONTROL = {
    "SI_IF": _terminator("if", "if", rules.LANES_PART)._replace(mask_operand=0),
    "SI_ELSE": _terminator("else", "else", rules.LANES_PART),
    "SI_LOOP": _terminator("loop", "loop", rules.LANES_PART),
    "SI_WATERFALL_LOOP": _terminator("br.execnz", "waterfall", rules.LANES_PART),
    "SI_NON_UNIFORM_BRCOND_PSEUDO": _terminator("", "branch", rules.LANES_PART),
    "SI_IF_BREAK": Description("break", None, _CONVERGENT, "break", mask_operand=0),
    **each("SI_END_CF SI_WAVE_RECONVERGE", Description("end_cf", None, _CONVERGENT, "end_cf")),
    "S_BRANCH": _terminator("br", "jump"),
    **{
        f"S_CBRANCH_{on}": _terminator(f"br.{on.lower()}", "branch")
        for on in ("SCC0", "SCC1", "VCCZ", "VCCNZ", "EXECZ")
    },
    "S_CBRANCH_EXECNZ": _terminator("br.execnz", "branch")._replace(divergence="lowered_loop"),
    **each("S_ENDPGM S_ENDPGM_SAVED SI_RETURN SI_RETURN_TO_EPILOG", _terminator("ret", "return")),
    **each("SI_CALL SI_CALL_ISEL G_SI_CALL", Description("call", None, Effect.ANY, "call")),
    "SI_KILL_PSEUDO": Description("kill", None, _CONVERGENT, "kill", mask_operand=0),
    "SI_KILL_TERMINATOR": Description("kill", None, _CONVERGENT, "kill", True, mask_operand=0),
    "SI_DEMOTE": Description("demote", None, _CONVERGENT, "kill", mask_operand=0),
}
_NO_CODE = """
BUNDLE KILL S_NOP V_NOP S_CLAUSE S_DELAY_ALU S_INST_PREFETCH S_SET_INST_PREFETCH_DISTANCE S_DENORM_MODE
WAVE_BARRIER SCHED_BARRIER SCHED_GROUP_BARRIER IGLP_OPT SI_MASKED_UNREACHABLE S_BARRIER_WAIT G_PREFETCH
S_SET_GPR_IDX_OFF S_SETPRIO S_SLEEP S_ICACHE_INV
"""
_SAVES_EXEC = ("AND", "OR", "XOR", "NAND", "NOR", "XNOR", "ANDN1", "ANDN2", "ORN1", "ORN2")
_SCALAR = {
    **each("S_MOV S_MOV_IMM_PSEUDO", Description(divergence="copy")),
    **{f"S_{name}_SAVEEXEC": Description(f"saveexec.{name.lower()}") for name in _SAVES_EXEC},
    "S_AND_SAVEEXEC": Description("saveexec.and", None, _CONVERGENT, mask_operand=0),
    **each(_NO_CODE, Description("nop")),
    **each("S_BARRIER S_BARRIER_SIGNAL_IMM", Description("barrier")),
    **each("S_TRAP S_ENDPGM_TRAP SIMULATED_TRAP", Description("trap")),
    **each("S_SETREG S_SETREG_IMM32", Description("set.mode")),
    "S_SENDMSG": Description("amdgcn.s.sendmsg"),
    "S_GETPC": Description("get.pc"),
    **each("SI_PC_ADD_REL_OFFSET SI_PC_ADD_REL_OFFSET64", Description("pc.relative")),
    **each("SI_INIT_M0 S_SET_GPR_IDX_ON", Description("set.m0")),
    **each("SI_INIT_EXEC", Description("init.exec")),
    **each("ENTER_STRICT_WWM ENTER_STRICT_WQM", Description("enter.strict")),
    **each("EXIT_STRICT_WWM EXIT_STRICT_WQM", Description("exit.strict")),
    **each("S_INVERSE_BALLOT", Description("inverse.ballot")),
    "SI_EARLY_TERMINATE_SCC0": Description("terminate.scc0"),
    **each("S_MOVRELS V_MOVRELS", Description("indexed.read")),
    **each("S_MOVRELD V_MOVRELD", Description("indexed.write")),
    "V_MOV_B32_indirect_read": Description("indexed.read"),
    "V_MOV_B32_indirect_write": Description("indexed.write"),
}
_VECTOR = {
    **each("V_MOV_B32 V_MOV_B64 V_MOV_PSEUDO", Description(divergence="copy")),
    **each("WWM_COPY PRED_COPY", Description("copy", "copy")),
    **each("WQM SOFT_WQM STRICT_WQM STRICT_WWM", Description("whole.copy")),
    **each("V_CNDMASK V_CNDMASK_PSEUDO V_DIV_FMAS", Description(mask_operand=-1)),
    **each(
        "V_ADDC V_ADD_CO_CI V_SUBB V_SUB_CO_CI V_SUBBREV V_SUBREV_CO_CI",
        Description(mask_operand=-1, writes_mask=True),
    ),
    **each("V_ADD_CO V_SUB_CO V_SUBREV_CO V_DIV_SCALE", Description(writes_mask=True)),
    **each("V_MAD_U64_U32 V_MAD_CO_U64_U32 G_AMDGPU_MAD_U64_U32", Description("umad64", writes_mask=True)),
    **each("V_MAD_I64_I32 V_MAD_CO_I64_I32 G_AMDGPU_MAD_I64_I32", Description("smad64", writes_mask=True)),
    **each("G_AMDGPU_READANYLANE G_AMDGPU_COPY_SCC_VCC", Description("any_lane")),
    "V_READFIRSTLANE": _across_lanes("amdgcn.readfirstlane", rules.ONE_LANE),
    **each("V_READLANE SI_RESTORE_S32_FROM_VGPR", _across_lanes("amdgcn.readlane", rules.ONE_LANE)),
    **each("V_WRITELANE SI_SPILL_S32_TO_VGPR", _across_lanes("amdgcn.writelane", rules.LANE_NUMBER)),
    "V_MBCNT_LO": Description("amdgcn.mbcnt.lo", rules.LANE_NUMBER),
    "V_MBCNT_HI": Description("amdgcn.mbcnt.hi", rules.LANE_NUMBER),
    "V_SET_INACTIVE": _across_lanes("set.inactive", rules.INACTIVE_LANES),
    **{
        f"V_{name.upper()}": Description(f"amdgcn.{name}")
        for name in ("permlane16", "permlanex16", "permlane64")
    },
    **{f"V_PERMLANE{n}_SWAP": Description(f"amdgcn.permlane{n}.swap") for n in (16, 32)},
    **{f"DS_{name.upper()}": Description(f"amdgcn.ds.{name}") for name in ("permute", "bpermute", "swizzle")},
    **each("SI_PS_LIVE SI_LIVE_MASK", Description("amdgcn.ps.live")),
    **each("EXP EXP_DONE", Description("export")),
}
_GENERIC = {
    f"G_AMDGPU_{name}": Description(operation)
    for name, operation in {
        **{"FFBH_U32": "ffbh", "FFBL_B32": "ffbl", "RCP_IFLAG": "amdgcn.rcp", "CLAMP": "clamp"},
        **{"FMED3": "fmed3", "SMED3": "smed3", "UMED3": "umed3", "CVT_PK_I16_I32": "amdgcn.cvt.pk.i16"},
        **{"FMIN_LEGACY": "fmin.legacy", "FMAX_LEGACY": "fmax.legacy", "COPY_VCC_SCC": "trunc"},
        **{"S_MUL_U64_U32": "umul32", "S_MUL_I64_I32": "smul32", "WAVE_ADDRESS": "wave.address"},
        **{f"CVT_F32_UBYTE{k}": f"ubyte{k}" for k in range(4)},
    }.items()
}
_ENTRIES = MACHINE_OPCODES | _CONTROL | _SCALAR | _VECTOR | _GENERIC

# What whole families have in common. The first pattern that matches the start of a name holds.
_FAMILIES = {
    r"S_SETPC_B64_return": _terminator("ret", "return"),
    r"SI_TCRETURN": _terminator("tail.call", "return"),
    r"S_WAIT|(?:BUFFER|GLOBAL)_(?:GL\d_INV|WB|INV)|S_DCACHE_": Description("nop"),
    r"[SV]_INDIRECT_REG_WRITE": Description("indexed.insert"),
    r"SI_INDIRECT_(?:SRC|DST)": Description("indexed.by.lane"),
    r"V_INDIRECT_REG_READ": Description("indexed.extract"),
    r"SI_SPILL_\w+_SAVE": Description("spill"),
    r"SI_SPILL_S\d+_RESTORE": Description("reload"),
    r"SI_SPILL_\w+_RESTORE": Description("reload", PRIVATE_LOAD),
    r"S_(?:ENDPGM|SETPC|SET_PC|ADD_PC|CODE_END)|SI_CS_CHAIN_TC"
    r"|\w*WHOLE_WAVE_FUNC_RETURN": _terminator("", "return"),
    r"S_CBRANCH_(?![GI]_FORK|JOIN)|S_SUBVECTOR_LOOP|SI_(?:BR_UNDEF|MASK_BRANCH)": _terminator("", "branch"),
    r"SI_KILL_F32": Description("kill.compare", effects=_CONVERGENT, control="kill"),
    r"V_CMPS?X": Description(effects=_CONVERGENT, writes_mask=True),
    r"V_CMP": Description(writes_mask=True),
    r"SI_(?:PS_LIVE|LIVE_MASK)|\w*ADDTID": Description(divergence=rules.LANE_NUMBER),
    r"SI_INIT_WHOLE_WAVE|\w*WHOLE_WAVE_FUNC_SETUP": Description(
        "", rules.LANE_NUMBER, _CONVERGENT, "whole_wave"
    ),
    r"(?!SI_SPILL)\w*(?:WWM|WQM|WHOLE_WAVE)": Description(effects=_CONVERGENT, control="whole_wave"),
    r"V_INTERP|L?DS_(?:DIRECT|PARAM)_LOAD": Description(divergence=rules.CROSS_LANE),
    r"V_(?:S?MFMA|S?WM+A|PERMLANE(?!64))|DS_(?:SWIZZLE|PERMUTE)|\w*_TR\d*_B": _across_lanes(
        "", rules.CROSS_LANE
    ),
    r"(?!ATOMIC_FENCE)\w*ATOMIC|DS_\w*(?:_RTN|ORDERED)": Description(divergence=ATOMIC),
    r"SI_BLOCK_SPILL_\w+_RESTORE|SCRATCH_LOAD": Description(divergence=PRIVATE_LOAD),
    r"G_AMDGPU_LOAD_D16|(?:FLAT|GLOBAL|CLUSTER)_LOAD": Description(divergence="load"),
    r"G_INTRINSIC(?:_CONVERGENT)?(?:_W_SIDE_EFFECTS)?$|G_AMDGPU_INTRIN_IMAGE": Description(divergence="call"),
    r"\w*_(?:BARRIER|WAVE_REDUCE|SAVEEXEC)|IMAGE_(?:GET_LOD|(?:SAMPLE|GATHER4)(?!\w*_(?:L|LZ|C?D)_))"
    r"|DS_(?:BPERMUTE|GWS|APPEND|CONSUME)|V_PERMLANE": _across_lanes(""),
}
_FAMILY = long_pattern("|".join(f"({pattern})" for pattern in _FAMILIES))
_TYPE = re.compile(r"(?:B|BF|F|I|U)\d+")
# A new one may read other lanes, as `dpp` does.
_VECTOR_ENCODING = re.compile(
    r"e\d+|dpp8?|sdwa|(?:t|fake)16|f[468]|w(?:32|64)|gfx\w+|[sv]i|[av]cd|vgprcd|indirect|read|write|inreg|mac"
    r"|nosdst|opsel|pseudo|(?:two|three)addr|term|packed|mix(?:lo|hi)?|wwm|wqm"
)
_UNKNOWN = Description(divergence="unknown", effects=Effect.ANY, unit="vector", is_known=False)
_SEGMENTS = ("DS", "BUFFER", "GLOBAL", "FLAT", "SCRATCH")
_OUR_PREFIXES = ("S", "V", "G", "SI", "TBUFFER", "IMAGE", *_SEGMENTS)


def table_name(opcode: str) -> str:
    """What the table of LLVM's flags lists it under: `V_ADD` for `V_ADD_U32_e64`."""
    if broad := re.match(r"(?:T?BUFFER|IMAGE|FLAT|GLOBAL|SCRATCH)_[A-Z]+|V_(?:DUAL|CMPS?X|CMP|CVT)", opcode):
        return broad[0] + "_LDS" * ("_LDS" in opcode) + "_nortn" * ("_nortn" in opcode)
    return re.split(r"_(?:[a-z]|[BFIUV]?\d|B?F\d|DWORD)", opcode, maxsplit=1)[0]


def _keys(stem: str, types: tuple[str, ...]) -> tuple[str, ...]:
    return ("_".join([stem, *types]), f"{stem}_{types[0].rstrip('0123456789')}", stem) if types else (stem,)


@cache
def describe(opcode: str) -> Description:
    words = opcode.split("_")
    types = tuple(word for word in words if _TYPE.fullmatch(word))
    encoding = frozenset(word for word in words if word[:1].islower())
    stem = "_".join(word for word in words if word not in types and word not in encoding)
    entry = next((_ENTRIES[key] for key in (opcode, *_keys(stem, types)) if key in _ENTRIES), Description())
    if stem.startswith("V_PK_"):
        stem, encoding = stem.replace("_PK", ""), encoding | {"packed"}
    encoding |= {word.lower() for word in words if word in ("MIX", "MIXLO", "MIXHI", "DPP", "WWM", "WQM")}
    entry = (alu.entry(_keys(stem, types), stem, types) or Description()).with_entry(entry)
    family = _FAMILY.match(opcode)
    entry = ([*_FAMILIES.values()][(family.lastindex or 0) - 1] if family else Description()).with_entry(
        entry
    )
    flags = llvm_flags("amdgpu-opcodes")
    letters = flags.get(opcode, flags.get(table_name(opcode)))
    is_known = letters is not None or entry.operation != ""
    if words[0] == "V" and not all(map(_VECTOR_ENCODING.fullmatch, encoding)):
        return _UNKNOWN._replace(encoding=encoding)
    is_generic = opcode.startswith("G_")
    moves_lanes = not encoding.isdisjoint(("dpp", "dpp8"))
    divergence = entry.divergence
    if divergence is None or (divergence == "copy" and (moves_lanes or encoding & {"sdwa", "indirect"})):
        is_plain = is_generic or entry.operation == "debug"
        divergence = "unknown" if not is_known else None if is_plain else "selected"
    return entry._replace(
        operation=entry.operation or (opcode[2:].lower() if is_generic and is_known else ""),
        divergence=divergence,
        effects=entry.effects | effects_in((letters or "") + "c" * moves_lanes) if is_known else Effect.ANY,
        is_terminator=entry.is_terminator or "term" in encoding or words[-1] == "TERMINATOR",
        unit="generic"
        if is_generic
        else "scalar"
        if words[0] == "S"
        else "vector"
        if words[0] == "V"
        else "",
        segment=words[0].lower() if words[0] in _SEGMENTS else "buffer" if "_BUFFER_" in opcode else "",
        formula=FORMULAS.get(entry.operation),
        halves=tuple(f"V_{half}" for half in opcode[7:].split("_X_")) if opcode.startswith("V_DUAL_") else (),
        access=accesses.access_of(opcode) if "_BUFFER_" in opcode or words[0] in ("S", *_SEGMENTS) else None,
        types=types,
        encoding=encoding,
        is_known=is_known,
        is_foreign=not is_known and words[0] not in _OUR_PREFIXES,
    )
