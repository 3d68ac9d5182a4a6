"""The instructions of LLVM IR, and the machine opcodes that every target has."""

from functools import cache

from mirtool.targets import rules
from mirtool.targets.description import Description, Effect, each

_EXCEPTION = rules.source("each lane has its own exception")
_UPDATES = Effect.READS | Effect.WRITES

# An instruction that is not listed follows its operands, has no effects, and is its own operation.
_INSTRUCTIONS = {
    "load": Description("load", "load", Effect.READS),
    "store": Description("store", None, Effect.WRITES),
    "atomicrmw": Description("atomicrmw", rules.ATOMIC, _UPDATES),
    "cmpxchg": Description("cmpxchg", rules.ATOMIC, _UPDATES),
    "fence": Description("fence", None, _UPDATES),
    "va_arg": Description("va_arg", rules.LANE_ARGUMENT, _UPDATES),
    "addrspacecast": Description("addrspacecast", "cast"),
    "extractvalue": Description("extractvalue", "extraction"),
    **{name: Description(name, "wave_index") for name in ("and", "lshr", "ashr")},
    "call": Description("call", "call", Effect.ANY, "call"),
    "callbr": Description("callbr", "call", Effect.ANY, "branch"),
    "invoke": Description("invoke", rules.CALL, Effect.ANY, "branch"),
    **{name: Description(name, _EXCEPTION, Effect.ANY) for name in ("landingpad", "catchpad", "catchswitch")},
    **{name: Description(name, control="branch") for name in ("br", "switch", "indirectbr")},
    **{name: Description(name, control="return") for name in ("ret", "unreachable", "resume")},
}


@cache
def describe_instruction(opcode: str) -> Description:
    return _INSTRUCTIONS.get(opcode) or Description(opcode)


# Generic opcodes by the operation that they share with LLVM IR. Any other has its name in lower case.
_RENAMED = {
    **{"G_FMINNUM": "minnum", "G_FMAXNUM": "maxnum", "G_FMINIMUM": "minimum", "G_FMAXIMUM": "maximum"},
    **{"G_FMINIMUMNUM": "minimumnum", "G_FMAXIMUMNUM": "maximumnum", "G_FCOPYSIGN": "copysign"},
    **{
        "G_FCANONICALIZE": "canonicalize",
        "G_IS_FPCLASS": "is.fpclass",
        "G_FSQRT": "sqrt",
        "G_FLDEXP": "ldexp",
    },
    **{"G_FFREXP": "frexp", "G_FCEIL": "ceil", "G_FFLOOR": "floor", "G_FRINT": "rint", "G_FPOWI": "powi"},
    **{"G_FNEARBYINT": "nearbyint", "G_INTRINSIC_TRUNC": "ftrunc", "G_INTRINSIC_ROUND": "round"},
    **{"G_INTRINSIC_ROUNDEVEN": "roundeven", "G_FPTOSI_SAT": "fptosi.sat", "G_FPTOUI_SAT": "fptoui.sat"},
    **{
        f"G_F{name.upper()}": name
        for name in ("sin", "cos", "pow", "exp", "exp2", "exp10", "log", "log2", "log10")
    },
    **{
        f"G_{name.upper()}O": f"{name}.with.overflow"
        for name in ("uadd", "sadd", "usub", "ssub", "umul", "smul")
    },
    **{f"G_{name.upper()}SAT": f"{name}.sat" for name in ("uadd", "sadd", "usub", "ssub", "ushl", "sshl")},
    **{"G_INSERT_VECTOR_ELT": "insertelement", "G_EXTRACT_VECTOR_ELT": "extractelement"},
    **{
        "G_SHUFFLE_VECTOR": "shufflevector",
        "G_ATOMIC_CMPXCHG_WITH_SUCCESS": "cmpxchg",
        "G_MEMCPY_INLINE": "memcpy",
    },
}

MACHINE_OPCODES = {
    **{opcode: Description(operation) for opcode, operation in _RENAMED.items()},
    **each("PHI G_PHI", Description("phi")),
    "COPY": Description("copy", "copy"),
    **{name: Description(name.lower()) for name in ("REG_SEQUENCE", "INSERT_SUBREG")},
    **each("IMPLICIT_DEF G_IMPLICIT_DEF", Description("undefined")),
    **each("G_CONSTANT G_FCONSTANT", Description("constant")),
    **each(
        "G_ASSERT_SEXT G_ASSERT_ZEXT G_ASSERT_ALIGN G_CONSTANT_FOLD_BARRIER ARITH_FENCE",
        Description("expect"),
    ),
    **each("DBG_VALUE DBG_VALUE_LIST DBG_INSTR_REF DBG_PHI DBG_LABEL", Description("debug")),
    **each("CFI_INSTRUCTION EH_LABEL FAKE_USE PSEUDO_PROBE MEMBARRIER", Description("nop")),
    **{
        f"LIFETIME_{at.upper()}": Description(f"lifetime.{at}", None, Effect.WRITES)
        for at in ("start", "end")
    },
    **each("ADJCALLSTACKUP ADJCALLSTACKDOWN", Description("nop")),
    **each("INLINEASM INLINEASM_BR", Description("assembly", "assembly")),
    **{
        f"CONVERGENCECTRL_{kind.upper()}": Description(f"convergence.{kind}")
        for kind in ("entry", "anchor", "loop")
    },
    "CONVERGENCECTRL_GLUE": Description("nop"),
    **each("G_LOAD G_ZEXTLOAD G_SEXTLOAD", Description(divergence="load")),
    **each("G_INDEXED_LOAD G_INDEXED_ZEXTLOAD G_INDEXED_SEXTLOAD", Description(divergence="load")),
    "G_ADDRSPACE_CAST": Description("addrspacecast", "cast"),
    "G_VAARG": Description("va_arg", rules.LANE_ARGUMENT),
    "G_READ_REGISTER": Description("read_register", "unknown", Effect.CONVERGENT),
    "G_WRITE_REGISTER": Description("write_register", None, Effect.CONVERGENT),
    **each("G_FENCE ATOMIC_FENCE", Description("fence", None, _UPDATES)),
    "G_BR": Description("br", control="jump", is_terminator=True),
    "G_BRCOND": Description("br", control="branch", is_terminator=True),
    **each("G_BRINDIRECT G_BRJT", Description(control="return", is_terminator=True)),
    **each("G_INVOKE_REGION_START FAULTING_OP PATCHABLE_RET", Description(is_terminator=True)),
}
