"""Keep what is slow to build in the user's cache folder.

It is pickled, and a pickle must never lie in a shared temporary folder.
"""

import os
import pickle
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import IO, Any, TypeVar

Built = TypeVar("Built")


def cached(name: str, inputs: str, build: Callable[[], Built], outside: Sequence[object] = ()) -> Built:
    """`inputs` spells all that it depends on. The objects of `outside` are left out, and put back."""
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mirtool")
    path = os.path.join(folder, f"{name}-{zlib.crc32(f'{sys.version}{inputs}'.encode()):08x}.pickle")
    with suppress(Exception), open(path, "rb") as file:  # A damaged pickle can raise anything.
        return _Unpickler(file, outside).load()  # type: ignore[no-any-return]
    built = build()
    with suppress(OSError, pickle.PicklingError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(draft := f"{path}.{os.getpid()}", "wb") as file:
            _Pickler(file, outside).dump(built)
        os.replace(draft, path)
    return built


@cache
def long_pattern(text: str) -> re.Pattern[str]:
    """For one that takes longer to compile than a file takes to open."""
    return cached("pattern", text, lambda: re.compile(text))


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], outside: Sequence[object]) -> None:
        super().__init__(file)
        self._positions = {id(each): position for position, each in enumerate(outside) if each is not None}

    def persistent_id(self, obj: Any) -> int | None:
        return self._positions.get(id(obj))

    def reducer_override(self, obj: Any) -> Any:
        """`re` pickles a pattern as its text, and compiling that again is a tenth of our start-up."""
        if isinstance(obj, re.Pattern):
            with suppress(AttributeError):  # These names are private to `re`.
                compiler: Any = re._compiler  # type: ignore[attr-defined]
                parsed = compiler._parser.parse(obj.pattern, obj.flags)
                code = [*map(int, compiler._code(parsed, obj.flags))]
                names = {number: name for name, number in obj.groupindex.items()}
                by_number = tuple(map(names.get, range(obj.groups + 1)))
                return compiler._sre.compile, (
                    obj.pattern,
                    obj.flags,
                    code,
                    obj.groups,
                    {**obj.groupindex},
                    by_number,
                )
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], outside: Sequence[object]) -> None:
        super().__init__(file)
        self._outside = outside

    def persistent_load(self, pid: int) -> Any:
        return self._outside[pid]
