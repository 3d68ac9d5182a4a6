"""The intrinsics that belong to no one target. Names are without their `llvm.`."""

from functools import cache

from mirtool.targets import rules
from mirtool.targets.description import Description, Effect, each, effects_in, llvm_flags, stem_in

_INTEGER = """
abs bitreverse bswap clmul ctlz ctpop cttz fshl fshr scmp smax smin ucmp umax umin
sadd.sat sadd.with.overflow sdiv.fix sdiv.fix.sat smul.fix smul.fix.sat smul.with.overflow
sshl.sat ssub.sat ssub.with.overflow uadd.sat uadd.with.overflow udiv.fix udiv.fix.sat
umul.fix umul.fix.sat umul.with.overflow ushl.sat usub.sat usub.with.overflow ptrmask
"""
# The last line has those that only have a constrained form.
_FLOATING_POINT = """
acos asin atan atan2 canonicalize ceil convert.from.fp16 convert.to.fp16 copysign cos cosh
exp exp10 exp2 fabs floor fma fmuladd fptosi.sat fptoui.sat fptrunc.round frexp is.fpclass ldexp
llrint llround log log10 log2 lrint lround maximum maximumnum maxnum minimum minimumnum minnum modf nearbyint
pow powi rint round roundeven sin sincos sincospi sinh sqrt tan tanh
fadd fcmp fcmps fdiv fmul fpext fptosi fptoui fptrunc frem fsub sitofp uitofp
"""
_VECTOR = """
cttz.elts get.active.lane.mask matrix.multiply matrix.transpose stepvector vscale
vector.compress vector.deinterleave2 vector.extract vector.insert vector.interleave2
vector.reverse vector.splice
"""
_REDUCTIONS = "add mul and or xor smax smin umax umin fadd fmul fmax fmin fmaximum fminimum"
_WAVE_STATE = """
addressofreturnaddress frameaddress get.fpenv get.fpmode get.rounding returnaddress stacksave
readcyclecounter readsteadycounter
"""
_HINTS = "expect expect.with.probability annotation ptr.annotation ssa.copy arithmetic.fence"
_NO_CODE = (
    "donothing sideeffect fake.use var.annotation pseudoprobe noalias.scope.decl invariant.end prefetch"
)

_ENTRIES = {
    **each(_INTEGER + _FLOATING_POINT + _VECTOR + _WAVE_STATE, Description()),
    **{f"vector.reduce.{name}": Description() for name in _REDUCTIONS.split()},
    "trunc": Description("ftrunc"),
    **each("allow.runtime.check allow.ubsan.check is.constant objectsize invariant.start", Description()),
    **each("convergence.anchor convergence.entry convergence.loop", Description()),
    **each(f"{_HINTS} launder.invariant.group strip.invariant.group", Description("expect")),
    **each(_NO_CODE, Description("nop")),
    **each("dbg.value dbg.declare dbg.label dbg.assign", Description("debug")),
    **each("assume lifetime.start lifetime.end memmove memcpy memset trap debugtrap", Description()),
    "memcpy.inline": Description("memcpy"),
    "memset.inline": Description("memset"),
    **each("masked.load masked.gather masked.expandload vp.load vp.gather", Description(divergence="load")),
    "matrix.column.major.load": Description(divergence="load"),
    **each("read_register read_volatile_register", Description("read_register", "register")),
}
UNKNOWN = Description("", rules.UNKNOWN_INTRINSIC, Effect.ANY, is_known=False)


def with_llvm_flags(entry: Description, stem: str, letters: str) -> Description:
    """An entry that names no operation is its own."""
    return entry._replace(operation=entry.operation or stem, effects=entry.effects | effects_in(letters))


@cache
def describe(name: str) -> Description:
    name, flags = name.removeprefix("llvm."), llvm_flags("common-intrinsics")
    listed = stem_in(flags, name)
    is_constrained = name.startswith("experimental.constrained.")
    stem = stem_in(_ENTRIES, name.removeprefix("experimental.").removeprefix("constrained."))
    if not stem:
        return (
            with_llvm_flags(Description("", rules.UNKNOWN_INTRINSIC), listed, flags[listed])
            if listed
            else UNKNOWN
        )
    entry = with_llvm_flags(_ENTRIES[stem], stem, flags.get(listed, ""))
    return entry._replace(operation=f"constrained.{stem}") if is_constrained else entry
