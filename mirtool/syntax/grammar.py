"""Load a grammar, from the user's cache folder if it is there.

Lark's own cache rebuilds each entry of the parser's table in Python, which is a quarter of our start-up. So
the whole parser is pickled, but for its transformer. A pickle must never lie in a shared temporary folder.
"""

import os
import pickle
import re
import sys
import zlib
from contextlib import suppress
from typing import IO, Any

import lark
from lark.parsers.lalr_analysis import Reduce, Shift

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def grammar_path(name: str) -> str:
    # A wheel has the grammars inside the package. A checkout has them beside it.
    inside = os.path.join(_PACKAGE, "grammars", f"{name}.lark")
    return inside if os.path.exists(inside) else os.path.join(_PACKAGE, "..", "grammars", f"{name}.lark")


def load_parser(name: str, transformer: Any) -> lark.Lark:
    with open(grammar_path(name), encoding="utf-8") as file:
        grammar = file.read()
    path, outside = _cache_file(name, grammar, transformer), [transformer, re, Shift, Reduce]
    with suppress(Exception), open(path, "rb") as cache:  # A damaged pickle can raise anything.
        return _Unpickler(cache, outside).load()  # type: ignore[no-any-return]
    parser = lark.Lark(grammar, parser="lalr", lexer="basic", transformer=transformer)
    with suppress(OSError, pickle.PicklingError):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(draft := f"{path}.{os.getpid()}", "wb") as cache:
            _Pickler(cache, outside).dump(parser)
        os.replace(draft, path)
    return parser


def _cache_file(name: str, grammar: str, transformer: Any) -> str:
    """Its name tells all that the parser depends on."""
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mirtool")
    checksum = zlib.crc32(f"{grammar}{lark.__version__}{dir(type(transformer))}".encode())
    return os.path.join(folder, f"{name}-{sys.implementation.cache_tag}-{checksum:08x}.pickle")


class _Pickler(pickle.Pickler):
    """It stores the objects of `outside`, which must keep their identity, as their positions."""

    def __init__(self, file: IO[bytes], outside: list[Any]) -> None:
        super().__init__(file)
        self._positions = {id(each): position for position, each in enumerate(outside) if each is not None}

    def persistent_id(self, obj: Any) -> int | None:
        return self._positions.get(id(obj))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], outside: list[Any]) -> None:
        super().__init__(file)
        self._outside = outside

    def persistent_load(self, pid: int) -> Any:
        return self._outside[pid]
