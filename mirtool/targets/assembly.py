"""Read the inline assembly that Triton and the vendors' headers emit for loads, barriers and arithmetic."""

import re
from functools import lru_cache

from mirtool.ir.operands import InlineAssembly
from mirtool.targets.builtins import ACTIVE_MASK, ATOMIC, BARRIER, OWN, PLAIN, SAME, Builtin

_ARITHMETIC = re.compile(
    r"(?:mov|cvt|add|sub|mul|mad|fma|div|rem|abs|neg|min|max|and|or|xor|not|sh[lrf]|set|sel|slct|prmt|lop3"
    r"|bf[ei]|popc|clz|brev|rcp|sqrt|rsqrt|ex2|lg2|sin|cos|tanh|createpolicy)[acp]?\.|\.reg\b"
    r"|v_(?:cvt|pk|mov)_\w+ [^a-z]*$|s_waitcnt|s_nop|cp\.async\.(?:commit|wait)|fence\.|membar\."
)
_REGISTERS = {
    "tid": "workitem.id",
    "ctaid": "workgroup.id",
    "ntid": "workgroup.size",
    "nctaid": "workgroup.count",
}
_ACCESS = re.compile(r"(ld|st|atom|red|cp\.async\.c[ag])((?:\.[\w:]+)*)\s.*\[\s*\$\{?(\d+)[^\]]*\]")
# One that has a count of threads is meant for only some.
_BARRIER = re.compile(
    r"s_barrier|barrier\.cluster\.wait[.\w]*"
    r"|bar(?:rier)?(?:\.cta)?\.(?:sync[.\w]* ([^,]+)|red[.\w]+ [^,]+, ?([^,]+),[^,]+)"
)


def _statement(text: str, first_input: int) -> Builtin | None:
    """Operands are numbered from the outputs on, and the assembly itself is the call's first."""
    is_guarded, text = text.startswith("@"), re.sub(r"^@!?\S+\s+", "", text)
    if register := re.fullmatch(r"mov\.\w+\s+\$0,\s*%+(\w+)(\.[xyz])?", text):
        if register[1] in _REGISTERS and register[2]:
            return (OWN if register[1] == "tid" else SAME)._replace(
                gives=_REGISTERS[register[1]] + register[2]
            )
        return OWN._replace(gives="lane.id") if register[1] == "laneid" else None
    if text.startswith("activemask."):
        return ACTIVE_MASK
    if _ARITHMETIC.match(text):
        return None if "%" in text else PLAIN
    if found := _ACCESS.match(text):
        words = found[2].split(".")
        space = "global" if "global" in words else "shared" if any("shared" in word for word in words) else ""
        sizes = [int(word[1:]) for word in words if re.fullmatch(r"[vbsuf]\d{1,3}", word)]
        size = (sizes[0] * sizes[-1] if len(sizes) > 1 else sum(sizes)) // 8
        if found[1].startswith("cp"):
            size = int(length[1], 0) if (length := re.search(r"\],\s*(0x\w+|\d+)", text)) else 0
        is_racy = not {"volatile", "relaxed", "acquire", "local", "mmio"}.isdisjoint(words)
        kind = (
            ATOMIC if found[1] in ("atom", "red") else Builtin(access="store" if found[1] == "st" else "load")
        )
        kind = kind._replace(differs="threads", is_vague=True) if is_racy and kind.access == "load" else kind
        return kind._replace(pointer=int(found[3]) - first_input + 1, space=space, size=size)
    if found := _BARRIER.fullmatch(text):
        is_aligned = not text.startswith("barrier") or "aligned" in text
        barrier = BARRIER if is_aligned and not is_guarded else BARRIER._replace(meets="any barrier")
        is_steered = is_guarded or not (found[1] or found[2] or "0").isdecimal()
        return barrier._replace(follows=None, guards=(1,) if is_steered else ())
    if re.fullmatch(r"(?:shfl|vote)\.sync\..*,\s*(?:0xf{8}|-1)", text, re.I):
        return Builtin("" if text.startswith("shfl") else "waves", is_vague=True, meets="wave")
    return Builtin(ends_thread=True) if text == "exit" and not is_guarded else None


@lru_cache(maxsize=1024)
def of_assembly(code: InlineAssembly, is_ptx: bool) -> Builtin | None:
    """None unless it has a barrier, or each statement is known and at most one does more than compute."""
    text = re.sub(r"//.*" if is_ptx else r"(?:;|//).*", "", code.text)
    parts = filter(None, (part.strip(" \t\n{}") for part in re.split(";" if is_ptx else "\n", text)))
    outputs = sum(each.startswith("=") and "*" not in each for each in code.constraints)
    found = [_statement(" ".join(part.split()), outputs) for part in parts]
    special = [each for each in found if each != PLAIN]
    inputs = sum(not each.startswith("~") for each in code.constraints) - outputs
    is_opaque = len(special) > 1 or any("*" in each for each in code.constraints)
    if barrier := next((each for each in special if each and each.meets not in ("", "wave")), None):
        # Its predicate or its id may be computed from any input.
        barrier = barrier._replace(guards=tuple(range(1, 1 + inputs)) if barrier.guards else ())
        return barrier._replace(differs="threads", is_vague=True) if is_opaque else barrier
    if is_opaque or (outputs and not found and not inputs):
        return None
    if special and special[0] and special[0].gives and len(found) > 1:
        return special[0]._replace(gives="", follows=None)
    return special[0] if special else PLAIN
