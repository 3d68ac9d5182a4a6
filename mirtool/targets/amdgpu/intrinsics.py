"""AMDGPU's intrinsics, for LLVM IR and for generic MIR."""

import re
from functools import cache, lru_cache

from mirtool.ir.model import Function
from mirtool.targets.base import Rule, always_uniform, cautious, source, table
from mirtool.targets.intrinsics import ATOMIC, UNKNOWN, common_rule, stem_in

WORK_ITEM_ID = source("each lane has its own work-item id")
SCRATCH_CAST = source("on this processor a flat address of private memory holds the lane number")
CONTROL_MASK = always_uniform("a mask that steers EXEC is one scalar for the wave")
LANE_NUMBER = source("it depends on the lane's place in the wave")
CROSS_LANE = source("it gives different lanes different parts of its input")
INACTIVE_LANES = source("it gives active and inactive lanes different values")
ONE_LANE = always_uniform("it hands one lane's value to the whole wave")

_SPLITS_LANES = Rule(True, "its flag tells each lane whether it goes on", uniform_results=(1,))
# The first pattern that matches the start of a name decides. LLVM 22 misses several of the sources.
_SOURCES = {
    r"workitem\.id\.": WORK_ITEM_ID,
    r"(?:if|else)(?!\.break)\b": _SPLITS_LANES,
    r"loop\b": source("it tells each lane whether it leaves the loop"),
    r"mbcnt\.|inverse\.ballot|writelane|ps\.live|live\.mask|init\.whole\.wave": LANE_NUMBER,
    r"set\.inactive": INACTIVE_LANES,
    r"(?!.*atomic\.(?:buffer\.)?load).*atomic|ds\.(?:ordered|bvh\.stack|\w+\.gs\.reg|fadd|fmin|fmax)": ATOMIC,
    r"interp\.(?:mov|p[12]\b)|lds\.(?:direct|param)\.load": source("each lane interpolates its own pixel"),
    r"s?[mw]*(?:fma|fmac|mma|mmac)\.(?:[fib]|scale).*\dx\d|mov\.dpp|update\.dpp|ds\.(?:swizzle|permute)"
    r"|permlane(?!64)|\w+\.(?:load|read)\.tr": CROSS_LANE,
    r"cvt\.scale\.pk": cautious("the two halves of a wave may take different scales"),
    r"flat\.load\.": source("each lane has its own private memory, and this address may point into it"),
    r"call\.whole\.wave|dead\b": source("it may give each lane its own value"),
}
_ALWAYS_UNIFORM = {
    **dict.fromkeys(("readfirstlane", "readlane"), ONE_LANE),
    **dict.fromkeys(
        ("ballot", "icmp", "fcmp"), always_uniform("it gathers one bit from each lane into a scalar")
    ),
    "if.break": CONTROL_MASK,
}
# From R600, and from releases before LLVM 22.
_OLDER_PLAIN = (
    r"llvm\.(?:amdgcn\.(?:t?buffer\.load|ldexp)\b|OpenCL\.(?:image|sampler)\.get\."
    r"|r600\.(?:read\.(?:tgid|ngroups|global\.size|local\.size)|dot4|cube|recipsqrt|t[ex][xlbdfq]c?\b|implicitarg))"
)
_WAVE_STATE = always_uniform("it reads something that a wave has only one of")


@cache
def rule_by_name(name: str) -> Rule | None:
    if re.match(_OLDER_PLAIN, name):
        return None
    if name.startswith("llvm.r600.read.tidig."):
        return WORK_ITEM_ID
    if not name.startswith("llvm.amdgcn."):
        return common_rule(name)
    name = name.removeprefix("llvm.amdgcn.")
    if stem := stem_in(_ALWAYS_UNIFORM, name):
        return _ALWAYS_UNIFORM[stem]
    if stem_in(table("amdgpu-uniform-intrinsics"), name):
        return _WAVE_STATE
    if stem_in(table("amdgpu-plain-intrinsics"), name) and not is_missed_by_llvm(name):
        return None
    return next((rule for pattern, rule in _SOURCES.items() if re.match(pattern, name)), UNKNOWN)


def rule_in(function: Function, name: str) -> Rule | None:
    rule = rule_by_name(name)
    return None if rule is INACTIVE_LANES and not _sees_inactive_lanes(function) else rule


@lru_cache(maxsize=1)
def _sees_inactive_lanes(function: Function) -> bool:
    """Only whole-wave code can tell what set.inactive gave the inactive lanes."""
    names = (instruction.callee or instruction.opcode for instruction in function.instructions())
    return any(re.search(r"(?i)wwm|strict.wqm|whole.wave", name) for name in names)


def is_missed_by_llvm(name: str) -> bool:
    """LLVM 22 lets these follow their operands, but they can differ between lanes by themselves."""
    return (
        name.startswith(
            ("set.inactive", "ds.permute", "ds.bvh.stack", "ds.atomic", "flat.load", "cvt.scale.pk")
        )
        or ".gs.reg." in name
        or ".atomic.sub.clamp" in name
    )
