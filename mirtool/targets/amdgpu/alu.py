"""The opcodes of the scalar and the vector ALU: which operation each is, and the types of its sources.

A key is a stem, with as much of its types as it needs. Without `S_` or `V_` it stands for both. In the
sources, `_` is the last type in the opcode's name. An operation after `rev.` swaps its first two sources.
"""

from mirtool.targets.description import Description

_TABLE = """
ADD_U ADD_NC_U ADD_NC_I V_ADD_I ADD_U_PSEUDO ADD_PSEUDO: add _ _
SUB_U SUB_NC_U SUB_NC_I V_SUB_I SUB_PSEUDO: sub _ _
V_SUBREV_U V_SUBREV_NC_U: rev.sub _ _
S_ADD_U32 V_ADD_CO: uadd.with.overflow _ _
S_SUB_U32 V_SUB_CO: usub.with.overflow _ _
V_SUBREV_CO: rev.usub.with.overflow _ _
S_ADD_I32: sadd.with.overflow _ _
S_SUB_I32: ssub.with.overflow _ _
ADDC V_ADD_CO_CI: uadde _ _
SUBB V_SUB_CO_CI: usube _ _
V_SUBBREV V_SUBREV_CO_CI: rev.usube _ _
S_UADDO_PSEUDO: masked.uaddo B32 B32
S_USUBO_PSEUDO: masked.usubo B32 B32
S_ADD_CO_PSEUDO: masked.uadde B32 B32 B32
S_SUB_CO_PSEUDO: masked.usube B32 B32 B32
S_ADDK: addk _ I16
S_MULK: mulk _ I16
S_MOVK: sext32 I16
S_SEXT: sext32 _
V_ADD3: add3 _ _ _
V_LSHL_ADD: lshl.add _ U32 _
V_ADD_LSHL: add.lshl _ _ _
V_XAD: xad _ _ _
S_LSHL1_ADD: lshl1.add _ _
S_LSHL2_ADD: lshl2.add _ _
S_LSHL3_ADD: lshl3.add _ _
S_LSHL4_ADD: lshl4.add _ _
MUL_I MUL_U V_MUL_LO: mul _ _
S_MUL_PSEUDO_U64_U32: umul32 B64 B64
S_MUL_PSEUDO_I64_I32: smul32 B64 B64
MUL_HI_U: umulh _ _
MUL_HI_I: smulh _ _
V_MUL_U32_U24: amdgcn.mul.u24 _ _
V_MUL_I32_I24: amdgcn.mul.i24 _ _
V_MUL_HI_U32_U24: amdgcn.mulhi.u24 _ _
V_MUL_HI_I32_I24: amdgcn.mulhi.i24 _ _
V_MAD_U16 V_MAD_I16 V_MAD_U32: mad _ _ _
V_MAD_U32_U24 V_MAD_U32_U16: umad _ _ U32
V_MAD_I32_I24 V_MAD_I32_I16: smad _ _ I32
V_MAD_U64_U32 V_MAD_CO_U64_U32 V_MAD_NC_U64_U32: umad64 _ _ U64
V_MAD_I64_I32 V_MAD_CO_I64_I32 V_MAD_NC_I64_I32: smad64 _ _ I64
S_ABS: abs _
S_ABSDIFF: absdiff _ _
V_SAD_U8: amdgcn.sad.u8 U32 U32 U32
V_SAD_U16: amdgcn.sad.u16 U32 U32 U32
V_SAD_U32: sad _ _ _
V_SAD_HI: amdgcn.sad.hi.u8 U32 U32 U32
V_MSAD: amdgcn.msad.u8 U32 U32 U32
V_LERP: amdgcn.lerp U32 U32 U32

S_MOV S_MOV_IMM_PSEUDO V_MOV V_MOV_PSEUDO V_MOV_DPP_PSEUDO AV_MOV_IMM_PSEUDO: copy _
V_ACCVGPR_READ V_ACCVGPR_WRITE V_ACCVGPR_MOV: copy _
S_CSELECT V_CNDMASK V_CNDMASK_PSEUDO: select _ _
AND: and _ _
OR: or _ _
XOR: xor _ _
NAND: nand _ _
NOR: nor _ _
XNOR: xnor _ _
NOT: not _
S_ANDN2: andn2 _ _
S_ORN2: orn2 _ _
V_OR3: or3 _ _ _
V_XOR3: xor3 _ _ _
V_AND_OR: and.or _ _ _
V_LSHL_OR: lshl.or _ _ _
V_BITOP3: amdgcn.bitop3 _ _ _
LSHL: shl _ U16
LSHR: lshr _ U16
ASHR: ashr _ U16
V_LSHLREV: rev.shl U16 _
V_LSHRREV: rev.lshr U16 _
V_ASHRREV: rev.ashr U16 _
V_ALIGNBIT: fshr _ _ _
V_ALIGNBYTE: amdgcn.alignbyte _ _ _
V_PERM: amdgcn.perm _ _ _
V_BFI: bfi _ _ _
BFM: bfm _ _
V_BFE_U: amdgcn.ubfe _ _ _
V_BFE_I: amdgcn.sbfe _ _ _
S_BFE_U: packed.ubfe _ U32
S_BFE_I: packed.sbfe _ U32
S_BREV V_BFREV: bitreverse _
S_BCNT1: ctpop _
S_BCNT0: bcnt0 _
V_BCNT: bcnt _ _
S_FF1 V_FFBL: ffbl _
S_FLBIT_I32_B32 S_FLBIT_I32_B64 V_FFBH_U: ffbh _
S_FLBIT V_FFBH_I: amdgcn.sffbh _
S_BITSET0: bitset0 U32 _
S_BITSET1: bitset1 U32 _
S_BITCMP0: bitcmp0 _ U32
S_BITCMP1: bitcmp1 _ U32
S_WQM: amdgcn.s.wqm _
S_QUADMASK: amdgcn.s.quadmask _
S_BITREPLICATE: amdgcn.s.bitreplicate _
S_PACK_LL V_PACK: pack _ _
S_PACK_LH: pack.lh B32 B32
S_PACK_HL: pack.hl B32 B32
S_PACK_HH: pack.hh B32 B32

MIN_I: smin _ _
MAX_I: smax _ _
MIN_U: umin _ _
MAX_U: umax _ _
MIN_F MIN_NUM: fminnum_ieee _ _
MAX_F MAX_NUM: fmaxnum_ieee _ _
MINIMUM: minimum _ _
MAXIMUM: maximum _ _
V_MIN_LEGACY: fmin.legacy _ _
V_MAX_LEGACY: fmax.legacy _ _
V_MED3_F: fmed3 _ _ _
V_MED3_I: smed3 _ _ _
V_MED3_U: umed3 _ _ _
V_MINIMUM3: exactmin3 _ _ _
V_MAXIMUM3: exactmax3 _ _ _
V_MINIMUMMAXIMUM: exactminmax _ _ _
V_MAXIMUMMINIMUM: exactmaxmin _ _ _

ADD_F ADD_BF: fadd _ _
SUB_F: fsub _ _
V_SUBREV_F: rev.fsub _ _
MUL_F MUL_BF: fmul _ _
V_MUL_LEGACY: fmul.legacy _ _
V_FMA FMAC FMAMK FMAAK: fma _ _ _
V_MAD_F V_MAC V_MADMK V_MADAK: fmad _ _ _
V_FMA_LEGACY V_FMAC_LEGACY V_FMA_DX9_ZERO V_FMAC_DX9_ZERO: amdgcn.fma.legacy _ _ _
V_MAD_LEGACY_F32 V_MAC_LEGACY: fmad.legacy _ _ _
V_FMA_MIX V_FMA_MIXLO V_FMA_MIXHI: fma F32 F32 F32
V_MAD_MIX V_MAD_MIXLO V_MAD_MIXHI: fmad F32 F32 F32
FLOOR: floor _
CEIL: ceil _
TRUNC: ftrunc _
RNDNE: rint _
V_FRACT: fract _
V_LDEXP: ldexp _ I32
V_LDEXP_F16: ldexp _ I16
V_FREXP_MANT: amdgcn.frexp.mant _
V_FREXP_EXP: amdgcn.frexp.exp _
V_RCP V_RCP_IFLAG V_S_RCP: amdgcn.rcp _
V_RSQ V_S_RSQ: amdgcn.rsq _
V_SQRT V_S_SQRT: amdgcn.sqrt _
V_EXP V_S_EXP: amdgcn.exp2 _
V_LOG V_S_LOG: amdgcn.log _
V_SIN: amdgcn.sin _
V_COS: amdgcn.cos _
V_DIV_SCALE: amdgcn.div.scale _ _ _
V_DIV_FMAS: amdgcn.div.fmas _ _ _
V_DIV_FIXUP: amdgcn.div.fixup _ _ _
V_TRIG_PREOP: amdgcn.trig.preop _ I32
V_CUBEID: amdgcn.cubeid _ _ _
V_CUBEMA: amdgcn.cubema _ _ _
V_CUBESC: amdgcn.cubesc _ _ _
V_CUBETC: amdgcn.cubetc _ _ _
V_CMP_CLASS V_CMPX_CLASS: is.fpclass _ U16

CVT: convert _
V_CVT_UBYTE0: ubyte0 U32
V_CVT_UBYTE1: ubyte1 U32
V_CVT_UBYTE2: ubyte2 U32
V_CVT_UBYTE3: ubyte3 U32
V_CVT_PKRTZ S_CVT_PK_RTZ: amdgcn.cvt.pkrtz _ _
V_CVT_PK_F16_F32 V_CVT_PK_BF16_F32: pack.fptrunc _ _
V_CVT_PK_U16_U32: amdgcn.cvt.pk.u16 _ _
V_CVT_PK_I16_I32: amdgcn.cvt.pk.i16 _ _
V_CVT_PKNORM_I16_F32: amdgcn.cvt.pknorm.i16 _ _
V_CVT_PKNORM_U16_F32: amdgcn.cvt.pknorm.u16 _ _
"""
_KINDS = {"F": "f", "I": "s", "U": "u"}
_NESTED = [
    f"V_{n.upper()}_{letter}: {kind}{n} _ _ _"
    for n in ("min3", "max3", "minmax", "maxmin")
    for letter, kind in _KINDS.items()
]
# What the scalar unit sets SCC to, where that is neither a second result nor whether the first is nonzero.
_CONDITIONS = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_INTEGER_PREDICATES = {"EQ": "eq", "NE": "ne", "LG": "ne", "LT": "?lt", "LE": "?le", "GT": "?gt", "GE": "?ge"}
_FLOAT_PREDICATES = {
    **{name: f"o{name.lower()}" for name in ("EQ", "LT", "LE", "GT", "GE")},
    **{"LG": "one", "NEQ": "une", "NLT": "uge", "NLE": "ugt", "NGT": "ule", "NGE": "ult", "NLG": "ueq"},
    **{"O": "ord", "U": "uno", "F": "false", "TRU": "true", "T": "true"},
}
_ROWS = {
    key: meaning
    for keys, _, meaning in (line.partition(": ") for line in (*_TABLE.split("\n"), *_NESTED))
    for key in keys.split()
}


def _comparison(stem: str, type: str) -> str:
    unit, _, predicate = stem.rpartition("_")
    if unit not in ("V_CMP", "V_CMPX", "S_CMP", "S_CMPK"):
        return ""
    if type[0] == "F":
        return f"fcmp.{_FLOAT_PREDICATES[predicate]} _ _" if predicate in _FLOAT_PREDICATES else ""
    name = _INTEGER_PREDICATES.get(predicate, "").replace("?", _KINDS.get(type[0], ""))
    return name and f"{name} _ {type[0] + '16' if unit == 'S_CMPK' else '_'}"


def entry(keys: tuple[str, ...], stem: str, types: tuple[str, ...]) -> Description | None:
    """For the first of an opcode's keys that has a row."""
    if not stem.startswith(("S_", "V_", "AV_")):
        return None
    row = next((_ROWS[k] for key in keys for k in (key, key[2:]) if k in _ROWS), "")
    operation, *sources = (row or (types and _comparison(stem, types[0])) or " ").split(" ")
    if not operation or ("_" in sources and not types):
        return None
    spelled = " ".join(types[-1] if source == "_" else source for source in sources)
    return Description(operation, sources=spelled, condition=_CONDITIONS.get(operation, ""))
