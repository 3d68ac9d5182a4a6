"""AMDGPU's intrinsics, for LLVM IR and for generic MIR. Names are without their `llvm.amdgcn.`."""

import re
from functools import cache

from mirtool.targets.amdgpu import accesses, rules
from mirtool.targets.amdgpu.formulas import FORMULAS
from mirtool.targets.common import intrinsics
from mirtool.targets.description import Description, Effect, each, llvm_flags, stem_in
from mirtool.targets.rules import ATOMIC, PRIVATE_LOAD

_CONVERGENT = Effect.CONVERGENT
_UPDATES = Effect.READS | Effect.WRITES

_ENTRIES = {
    **{f"workitem.id.{axis}": Description(f"workitem.id.{axis}", "work_item") for axis in "xyz"},
    **{f"workgroup.id.{axis}": Description(f"workgroup.id.{axis}", rules.WAVE_STATE) for axis in "xyz"},
    "wavefrontsize": Description("wave.size"),
    "addrspacecast.nonnull": Description(divergence="cast"),
    # Control flow
    "if": Description("if", rules.IF_FLAG, control="if", mask_operand=0),
    "else": Description("else", rules.IF_FLAG, control="else"),
    "if.break": Description("break", rules.CONTROL_MASK, control="break", mask_operand=0),
    "loop": Description("loop", rules.LOOP_FLAG, control="loop"),
    "end.cf": Description("end_cf", control="end_cf"),
    "kill": Description("kill", control="kill"),
    "wqm.demote": Description("demote", control="kill"),
    **each("s.barrier s.barrier.signal", Description("barrier")),
    **each("s.barrier.wait wave.barrier sched.barrier sched.group.barrier iglp.opt", Description("nop")),
    **each("unreachable s.waitcnt s.nop s.sleep s.setprio s.dcache.inv s.dcache.wb", Description("nop")),
    **{
        f"s.wait.{name}cnt": Description("nop")
        for name in ("bvh", "ds", "exp", "km", "load", "sample", "store")
    },
    **{name: Description(name) for name in ("fmed3", "fract", "fmul.legacy")},
    "fmad.ftz": Description("fmad"),
    "class": Description("is.fpclass"),
    "alignbit": Description("fshr"),
    **each("exp exp.compr", Description("export")),
    # Lanes that control flow has turned off
    **each("wwm strict.wwm", Description("strict.wwm", control="whole_wave")),
    **each("wqm softwqm strict.wqm init.exec init.exec.from.input", Description(control="whole_wave")),
    "init.whole.wave": Description(divergence=rules.LANE_NUMBER, control="whole_wave"),
    "call.whole.wave": Description(divergence=rules.OWN_VALUE, control="whole_wave"),
    **each("set.inactive set.inactive.chain.arg", Description("set.inactive", "inactive_lanes")),
    # Across lanes
    **each("readfirstlane readlane", Description(divergence=rules.ONE_LANE)),
    **each("ballot icmp fcmp", Description(divergence=rules.GATHERS_BITS)),
    **each(
        "mbcnt.lo mbcnt.hi inverse.ballot writelane ps.live live.mask",
        Description(divergence=rules.LANE_NUMBER),
    ),
    "dead": Description("undefined", rules.OWN_VALUE),
}
# For the rest, the first pattern that matches the start of a name decides. LLVM 22 misses several of these.
_FAMILIES = {
    r"(?!.*atomic\.(?:buffer\.)?load).*atomic"
    r"|ds\.(?:ordered|bvh\.stack|\w+\.gs\.reg|fadd|fmin|fmax)": Description(
        divergence=ATOMIC, effects=_UPDATES
    ),
    r"interp\.(?:mov|p[12]\b)|lds\.(?:direct|param)\.load": Description(divergence=rules.PIXEL),
    r"s?[mw]*(?:fma|fmac|mma|mmac)\.(?:[fib]|scale).*\dx\d|mov\.dpp|update\.dpp|ds\.(?:swizzle|permute)"
    r"|permlane(?!64)|\w+\.(?:load|read)\.tr": Description(divergence=rules.CROSS_LANE, effects=_CONVERGENT),
    r"cvt\.scale\.pk": Description(divergence=rules.HALF_WAVE_SCALE),
    r"flat\.load\.": Description(divergence=PRIVATE_LOAD),
    # These take derivatives from neighbouring lanes.
    r"image\.(?:getlod|(?:sample|gather4)(?![\w.]*\.(?:l|lz|c?d)\.))": Description(effects=_CONVERGENT),
    # From releases before LLVM 22.
    r"t?buffer\.load": Description(effects=Effect.READS),
    r"ldexp\b": Description("ldexp"),
}
# LLVM 22 lets these follow their operands, but they can differ between lanes by themselves.
MISSED_BY_LLVM = (
    r"set\.inactive|ds\.(?:permute|bvh\.stack|atomic)|flat\.load|cvt\.scale\.pk"
    r"|.*\.gs\.reg\.|.*\.sub\.clamp"
)
_R600_PLAIN = (
    r"llvm\.(?:OpenCL\.(?:image|sampler)\.get\."
    r"|r600\.(?:read\.(?:tgid|ngroups|global\.size|local\.size)|dot4|cube|recipsqrt|t[ex][xlbdfq]c?\b|implicitarg))"
)


@cache
def describe(name: str) -> Description:
    if name.startswith("llvm.r600.read.tidig."):
        return Description(f"workitem.id.{name[-1]}", rules.WORK_ITEM_ID)
    if not name.startswith("llvm.amdgcn."):
        return Description(name) if re.match(_R600_PLAIN, name) else intrinsics.describe(name)
    name, flags = name.removeprefix("llvm.amdgcn."), llvm_flags("amdgcn-intrinsics")
    stem = stem_in(flags, name) or stem_in(_ENTRIES, name)
    letters = flags.get(stem, "")
    entry = _ENTRIES.get(stem) or next((e for key, e in _FAMILIES.items() if re.match(key, name)), None)
    if entry is None:
        if not stem or "d" in letters:
            return intrinsics.UNKNOWN
        entry = Description(divergence=rules.WAVE_STATE if "u" in letters else None)
    elif "p" in letters and stem not in _ENTRIES and not re.match(MISSED_BY_LLVM, name):
        entry = entry._replace(divergence=None)
    entry = intrinsics.with_llvm_flags(entry, f"amdgcn.{stem or name}", letters)
    access = accesses.access_of_intrinsic(stem or name) if entry.effects or "buffer" in stem else None
    return entry._replace(
        formula=FORMULAS.get(entry.operation), access=access, segment="buffer" * ("buffer" in stem)
    )
