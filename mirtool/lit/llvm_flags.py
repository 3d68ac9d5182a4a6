"""Which flags of llc and opt are safe to take from a test that anybody may have written.

Some load plugins, run other programs or write files, and each release adds more. So the safe ones are listed.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

_SAFE = re.compile(
    r"m(?:triple|arch|cpu|attr)|O[0-3sz]?|[Sfopx]|passes|aa-pipeline|run-pass|(?:start|stop)-(?:before|after)"
    r"|(?:global|fast)-isel[-\w]*|new-reg-bank-select|simplify-mir|filetype|(?:\w+-)?regalloc|data-layout"
    r"|(?:verify|enable|disable|amdgpu|amdhsa|nvptx|structurizecfg|unroll|denormal-fp)-[-\w]+"
    r"|(?:code|relocation)-model|fp-contract|frame-pointer|asm-verbose|machine-sink-[-\w]+|sink-insts-[-\w]+"
    r"|print-(?:before|after)(?:-all)?|print-module-scope|filter-print-funcs"
)
_OPENS_A_VIEWER = re.compile(r"\b(?:view|dot)-")


def objection(arguments: Sequence[str]) -> str:
    """Empty if there is none. They run in an empty folder, so a name with no slash can do no harm."""
    for before, word in pairwise(["", *arguments]):
        name, _, value = word.lstrip("-").partition("=") if word.startswith("-") else ("", "", word)
        if name and not _SAFE.fullmatch(name):
            return f"mirtool does not know that -{name} loads no plugin and writes no file"
        if "o" in (name, before.lstrip("-")) and value not in ("", "-", "/dev/null"):
            return "it writes a file"
        if not name and value and not re.fullmatch(r"-[^=]+", before):
            return "it reads a file other than %s"
        if value != "/dev/null" and (re.search(r"[/\\]|^@", value) or _OPENS_A_VIEWER.search(value)):
            return f"{value} may name a file or a program"
    return ""
