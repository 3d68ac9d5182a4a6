"""A function's name as its author wrote it."""

import re
from contextlib import suppress
from functools import lru_cache

# clang moves the body of an OpenCL kernel to a function with this prefix, so that other kernels can call it.
KERNEL_BODY = "__clang_ocl_kern_imp_"


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """With its parameters, as in `void reduce<float>(float*, int)`."""
    if symbol.startswith(("_Z", "_R", "?")):
        import pycxxfilt

        with suppress(ValueError):
            return pycxxfilt.demangle(symbol) or symbol
    return symbol


def _outermost(text: str) -> str:
    """With underscores for all that is in brackets."""
    depth, kept = 0, []
    for character in text:
        depth -= character in ")>" and depth > 0
        kept.append("_" if depth else character)
        depth += character in "(<"
    return "".join(kept)


def short_name(symbol: str) -> str:
    """As in `reduce<float>`."""
    text = demangled(symbol.removeprefix(KERNEL_BODY))
    found = re.search(r"(\S+)\(_*\)[^(]*$", _outermost(text))
    return text[found.start(1) : found.end(1)] if found and "operator" not in text else text


def has_name(symbol: str, name: str) -> bool:
    """Whether `name` is its demangled name. It may leave out parameters, template arguments and
    namespaces."""
    if symbol.startswith(KERNEL_BODY) or "(" not in (text := demangled(symbol)):
        return False
    short = short_name(symbol)
    bare = re.sub("<_*>", "", _outermost(short))
    spellings = (text, text[text.find(short) :], short, bare, bare.rpartition("::")[2])
    return name.replace(" ", "") in (each.replace(" ", "") for each in spellings)
