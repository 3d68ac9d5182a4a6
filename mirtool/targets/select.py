"""Pick the target of a function: from the options, from the triple, or from clues in the text."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from mirtool.ir.model import Function
from mirtool.ir.module import Definition, Module
from mirtool.ir.source import InputError, Source
from mirtool.targets.base import Target, TargetOptions

if TYPE_CHECKING:
    from mirtool.targets.machine import MachineTarget

_CPUS = (
    r"x86.*|i\d86|amd64|(?:aarch64|arm|thumb|riscv|ppc|powerpc|mips|sparc|wasm|loongarch|bpf).*"
    r"|s390x|systemz|hexagon|avr|msp430|xcore|lanai|ve|m68k|csky|xtensa"
)
# The weak clues count only where no strong one is found: front ends for other GPUs leave them too.
_STRONG_CLUES = {
    "amdgcn": r'@llvm\.amdgcn\.|amdgpu_(?:kernel|gfx|.s)\b|"amdgpu-|"target-cpu"="gfx|-S32-A5\b',
    "nvptx64": r'@llvm\.nvvm\.|ptx_(?:kernel|device)\b|"target-cpu"="sm_|-v16:16-v32:32-n16:32:64"',
    "spirv": r"@llvm\.spv\.|__spirv_",
}
_WEAK_CLUES = {
    "amdgcn": r'datalayout = "[^"\n]{0,400}A5\b',
    "nvptx64": r"!nvvm\.",
    "spirv": r"spir_(?:kernel|func)\b",
}
_ENTRY_POINT = r"(?:amdgpu|ptx|spir)_kernel|amdgpu_[vlhegpc]s|hlsl\.numthreads"
_HINT = "pass --mtriple with amdgcn, nvptx64, spirv or a CPU"


def machine_target() -> "type[MachineTarget]":
    """The one target whose Machine IR we know. Its readers ask it about opcodes and registers."""
    from mirtool.targets.amdgpu.machine import AmdgpuMachine

    return AmdgpuMachine


def is_entry_point(definition: Definition) -> bool:
    """Whether it is a kernel or a shader of any target."""
    return any(map(re.compile(_ENTRY_POINT).fullmatch, definition.signature.attributes))


def target_for(function: Function, options: TargetOptions) -> Target:
    triple = options.triple or function.definition.module.ir.triple
    if triple.partition("-")[0] in ("", "unknown"):
        triple = (
            "amdgcn"
            if function.is_machine or options.cpu.startswith("gfx")
            else _guess(function.definition.module)
        )
    elif not (options.triple or triple.startswith(("amdg", "nvptx"))) and re.fullmatch(
        _CPUS, triple.partition("-")[0]
    ):
        # A kernel that was pasted beside a host's module is not the host's code.
        definition = function.definition
        clues = _with_clues(_STRONG_CLUES, function.source.code[definition.start : definition.end])
        triple = clues[0] if len(clues) == 1 else triple
    options = options._replace(triple=triple)
    architecture = triple.partition("-")[0]
    is_amdgpu = architecture.startswith(("amdgcn", "amdgpu", "r600"))
    # Each target is imported on demand, since start-up is most of the time on a small file.
    if function.is_machine:
        if not is_amdgpu:
            raise InputError(
                f"mirtool analyses Machine IR for AMDGPU only, not for {triple}", function.source
            )
        return machine_target()(function, options)
    if is_amdgpu:
        from mirtool.targets.amdgpu.llvm_ir import AmdgpuIr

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


def _guess(module: Module) -> str:
    """A log's dump of one function may have no clues of its own. Then the whole file is searched."""
    source = module.source
    found = _candidates(source, module.start, module.end) or _candidates(source, 0, len(source.text))
    if len(found) != 1:
        problem = (
            f"could be {' or '.join(found)}" if found else "has no triple and nothing that gives it away"
        )
        raise InputError(f"cannot tell the target: the file {problem}", source, hint=_HINT)
    return found[0]


@lru_cache(maxsize=2)
def _candidates(source: Source, start: int, end: int) -> list[str]:
    text = source.code[start:end]
    # Another module's CPU triple, such as the host's beside a kernel, says nothing about this one.
    named = sorted(set(re.findall(r'target triple = "((?:amdg|nvptx|spir)[^"\n]*)"', text)))
    if len(named) == 1:
        return named
    return _with_clues(_STRONG_CLUES, text) or _with_clues(_WEAK_CLUES, text)


def _with_clues(clues: dict[str, str], text: str) -> list[str]:
    return [triple for triple, pattern in clues.items() if re.search(pattern, text)]
