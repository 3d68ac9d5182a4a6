"""NVIDIA's PTX. LLVM 22 calls every intrinsic divergent. These rules follow the PTX manual."""

import re
from functools import cache

from mirtool.ir.model import Instruction
from mirtool.targets import intrinsics
from mirtool.targets.base import Rule, always_uniform, source
from mirtool.targets.gpu import KERNEL_ARGUMENT, LANE_ARGUMENT, GpuTarget

_SPECIAL_REGISTER = r"llvm\.(?:nvvm\.read\.ptx\.sreg|ptx\.read)\."
_RULES: list[tuple[str, Rule | None]] = [
    (_SPECIAL_REGISTER + r"(?:tid\.|laneid|lanemask)", source("it tells a thread which one it is")),
    (
        _SPECIAL_REGISTER + r"(?:(?:ntid|n?ctaid|n?clusterid|cluster\.n?ctaid)\.[xyzw]|cluster\.n?ctarank"
        r"|warpsize|nwarpid|nsmid|gridid|envreg\d+|(?:aggr|dynamic|total)_smem_size)$",
        always_uniform("a warp never spans two blocks, and this is the same for a whole block"),
    ),
    (r"llvm\.nvvm\.atomic\.", intrinsics.ATOMIC),
    # Arithmetic, conversions and read-only global loads.
    (
        r"llvm\.nvvm\.(?:abs|add|bmsk|brev|ceil|clz|cos|div|ex2|fabs|flo|floor|fma|fmax|fmin|fns|fshl|fshr"
        r"|idp[24]a|lg2|lohi|max|min|mul|mul24|mulhi|neg|popc|prmt|rcp|rotate|round|rsqrt|sad|saturate"
        r"|sext|sin|sqrt|trunc|zext|bitcast|isspacep|ld[gu]\.global|(?:u?i|u?ll|d|ff?|h)2\w+)(?:\.|$)",
        None,
    ),
    (r"llvm\.(?:nvvm|ptx|cuda)\.", source("this intrinsic may give each thread its own value")),
]


@cache
def _intrinsic_rule(name: str) -> Rule | None:
    for pattern, rule in _RULES:
        if re.match(pattern, name):
            return rule
    return intrinsics.common_rule(name)


class Nvptx(GpuTarget):
    # Global, shared, constant, cluster-shared and parameter. A generic address may point to local memory.
    shared_address_spaces = frozenset({1, 3, 4, 7, 101})

    def argument_rule(self, position: int) -> Rule:
        is_kernel = "ptx_kernel" in self.function.definition.signature.attributes
        return KERNEL_ARGUMENT if is_kernel else LANE_ARGUMENT

    def intrinsic_rule(self, name: str, call: Instruction) -> Rule | None:
        return _intrinsic_rule(name)
