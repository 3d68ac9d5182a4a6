"""NVIDIA's PTX. LLVM 22 calls every intrinsic divergent. These rules follow the PTX manual."""

import math
import re
from functools import cache
from typing import ClassVar

from mirtool.targets import rules
from mirtool.targets.common import intrinsics
from mirtool.targets.description import Description, Effect, llvm_flags, stem_in
from mirtool.targets.gpu import GpuTarget
from mirtool.targets.launch import LaunchBounds

_THREAD = rules.source("it tells a thread which one it is")
_BLOCK = rules.always_uniform("a warp never spans two blocks, and this is the same for a whole block")
_OWN = rules.source("this intrinsic may give each thread its own value", rules.Rank.POSSIBLE)
_REGISTER = r"read\.ptx\.sreg\."

# The first pattern that matches the start of a name decides. In an operation, `\1` is the pattern's group.
_ENTRIES = {
    _REGISTER + r"tid\.([xyz])": Description(r"workitem.id.\1", _THREAD),
    _REGISTER + r"(?:tid\.|laneid|lanemask)": Description(divergence=_THREAD),
    _REGISTER + r"ctaid\.([xyz])$": Description(r"workgroup.id.\1", _BLOCK),
    _REGISTER + r"ntid\.([xyz])$": Description(r"workgroup.size.\1", _BLOCK),
    _REGISTER + r"nctaid\.([xyz])$": Description(r"workgroup.count.\1", _BLOCK),
    _REGISTER + r"warpsize$": Description("wave.size", _BLOCK),
    _REGISTER + r"(?:(?:ntid|n?ctaid|n?clusterid|cluster\.n?ctaid)\.[xyzw]|cluster\.n?ctarank"
    r"|nwarpid|nsmid|gridid|envreg\d+|(?:aggr|dynamic|total)_smem_size)$": Description(divergence=_BLOCK),
    r"(shfl\.sync\.(?:idx|up|down|bfly))\.[if]32p?$": Description(r"nvvm.\1", _OWN),
    r"atomic\.": Description(divergence=rules.ATOMIC),
    r"barrier0$|barrier\.cta\.sync\.aligned\.all$|bar\.sync$": Description("barrier", None, Effect.ANY),
    r"ld[gu]\.global": Description("load"),
    # Arithmetic, conversions and read-only global loads.
    r"(?:abs|add|bmsk|brev|ceil|clz|cos|div|ex2|fabs|flo|floor|fma|fmax|fmin|fns|fshl|fshr"
    r"|idp[24]a|lg2|lohi|max|min|mul|mul24|mulhi|neg|popc|prmt|rcp|rotate|round|rsqrt|sad|saturate"
    r"|sext|sin|sqrt|trunc|zext|bitcast|isspacep"
    r"|(?:u?i|u?ll|d|ff?|h)2\w+)(?:\.|$)": Description(),
    r"": Description(divergence=_OWN),
}


class Nvptx(GpuTarget):
    default_layout = "e-p6:32:32-i64:64-i128:128-v16:16-v32:32"
    kernel_conventions = ("ptx_kernel",)
    # Global, shared, constant, cluster-shared and parameter. A generic address may point to local memory.
    shared_address_spaces = frozenset({1, 3, 4, 7, 101})
    constant_address_spaces = (4, 101)
    has_ptx = True

    segments: ClassVar = {0: "flat", 1: "global", 3: "local", 4: "global", 5: "private", 101: "global"}

    def launch_bounds(self) -> LaunchBounds:
        attributes = self.function.definition.signature.attributes
        required, most = (
            [int(n) for n in re.findall(r"\d{1,9}", attributes.get(f"nvvm.{k}ntid", ""))]
            for k in ("req", "max")
        )
        size = (*required, 1, 1)[:3] if required else ()
        return LaunchBounds(
            32,
            self.is_kernel,
            size,
            max_threads=min(math.prod(most), 1024) if most else 1024,
            is_kernel=self.is_kernel,
        )

    @property
    def runs_in_lockstep(self) -> bool:
        """From sm_70 on, the threads of a warp are scheduled one by one."""
        cpu = self.function.definition.signature.attributes.get("target-cpu") or self.options.cpu
        return bool(re.fullmatch(r"sm_[1-6]\d", cpu))

    @staticmethod
    @cache
    def describe_intrinsic(name: str) -> Description:
        name = name.replace("llvm.ptx.read.", "llvm.nvvm.read.ptx.sreg.")
        if not name.startswith(("llvm.nvvm.", "llvm.ptx.", "llvm.cuda.")):
            return intrinsics.describe(name)
        name, flags = name.split(".", 2)[2], llvm_flags("nvvm-intrinsics")
        found, entry = next((m, entry) for key, entry in _ENTRIES.items() if (m := re.match(key, name)))
        entry = entry._replace(operation=found.expand(entry.operation))
        stem = stem_in(flags, name)
        is_removed_arithmetic = not stem and entry.divergence is None and not entry.operation
        letters = flags.get(stem, "r" * ("global" in name) if is_removed_arithmetic else "rwec")
        return intrinsics.with_llvm_flags(entry, f"nvvm.{stem or name}", letters)
