"""Load a grammar, through Lark's cache where the user has a cache folder."""

import os
import sys
from typing import Any

from lark import Lark

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def grammar_path(name: str) -> str:
    # A wheel has the grammars inside the package. A checkout has them beside it.
    inside = os.path.join(_PACKAGE, "grammars", f"{name}.lark")
    return inside if os.path.exists(inside) else os.path.join(_PACKAGE, "..", "grammars", f"{name}.lark")


def load_parser(name: str, transformer: Any) -> Lark:
    return Lark.open(
        grammar_path(name), parser="lalr", lexer="basic", transformer=transformer, cache=_cache_file(name)
    )


def _cache_file(name: str) -> str | bool:
    """Lark's cache is a pickle, so it must never lie in a shared temporary folder, as is its default."""
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mirtool")
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError:
        return False
    return os.path.join(folder, f"{name}-{sys.implementation.cache_tag}.lark-cache")
