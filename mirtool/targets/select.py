"""Pick the target of a function: from the options, from the triple, or from clues in the text."""

import re
from functools import lru_cache

from mirtool.ir.model import Function
from mirtool.ir.source import InputError, Source
from mirtool.targets.amdgpu.llvm_ir import AmdgpuIr
from mirtool.targets.base import Target, TargetOptions

_CPUS = (
    r"x86.*|i\d86|amd64|(?:aarch64|arm|thumb|riscv|ppc|powerpc|mips|sparc|wasm|loongarch|bpf).*"
    r"|s390x|systemz|hexagon|avr|msp430|xcore|lanai|ve|m68k|csky|xtensa"
)
_CLUES = {
    "amdgcn": r'@llvm\.amdgcn\.|\bamdgpu_[a-z]{2}|"amdgpu-|"target-cpu"="gfx|datalayout = "[^"\n]*-A5\b',
    "nvptx64": r'@llvm\.nvvm\.|\bptx_(?:kernel|device)\b|!nvvm\.|"target-cpu"="sm_'
    r'|"e-[^"\n]*-v16:16-v32:32-n16:32:64"',
    "spirv": r"@llvm\.spv\.|__spirv_|\bspir_(?:kernel|func)\b",
}


def target_for(function: Function, options: TargetOptions) -> Target:
    triple = options.triple or function.definition.module.triple
    if triple.partition("-")[0] in ("", "unknown"):
        triple = "amdgcn" if function.is_machine or options.cpu.startswith("gfx") else _guess(function.source)
    options = options._replace(triple=triple)
    architecture = triple.partition("-")[0]
    is_amdgpu = architecture.startswith(("amdgcn", "amdgpu", "r600"))
    # Each target is imported on demand, since start-up is most of the time on a small file.
    if function.is_machine:
        if not is_amdgpu:
            raise InputError(
                f"mirtool analyses Machine IR for AMDGPU only, not for {triple}", function.source
            )
        from mirtool.targets.amdgpu.machine import AmdgpuMachine

        return AmdgpuMachine(function, options)
    if is_amdgpu:
        return AmdgpuIr(function, options)
    if architecture.startswith("nvptx"):
        from mirtool.targets.nvptx import Nvptx

        return Nvptx(function, options)
    if architecture.startswith("spir"):
        from mirtool.targets.spirv import Spirv

        return Spirv(function, options)
    if re.fullmatch(_CPUS, architecture):
        return Target(function, options)
    raise InputError(f"mirtool does not know the target {triple}", function.source, hint=_HINT)


_HINT = "pass --mtriple with amdgcn, nvptx64, spirv or a CPU"


@lru_cache(maxsize=1)
def _guess(source: Source) -> str:
    """A log's dumps of single functions have no triple, so the whole file is searched."""
    named: set[str] = {
        triple
        for triple in re.findall(r'target triple = "(\w[^"\n]*)"', source.text)
        if "unknown" != triple[:7]
    }
    if len(named) == 1 and not re.fullmatch(_CPUS, min(named).partition("-")[0]):
        return min(named)
    found = [triple for triple, clues in _CLUES.items() if re.search(clues, source.text)]
    # Other GPUs' front ends use SPIR's calling conventions too.
    if len(found) > 1 and "spirv" in found:
        found.remove("spirv")
    if len(found) != 1:
        problem = (
            f"could be {' or '.join(found)}" if found else "has no triple and nothing that gives it away"
        )
        raise InputError(f"cannot tell the target: the file {problem}", source, hint=_HINT)
    return found[0]
