"""Sizes, alignments and offsets, as a data layout string gives them (LangRef, "Data Layout")."""

import re
from collections.abc import Iterable
from functools import cache

from mirtool.ir.operands import Integer
from mirtool.ir.types import Type

_DEFAULTS = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128"
_ENTRY = r"([pifv])[ue]*(\d{0,9})((?::\d{1,9})+)"


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


class DataLayout:
    """Sizes and offsets are in bytes, and widths in bits."""

    def __init__(self, text: str) -> None:
        self.is_big_endian = "E" in text.split("-")
        self._entries: dict[tuple[str, int], list[int]] = {}
        for entry in filter(None, map(re.compile(_ENTRY).fullmatch, f"{_DEFAULTS}-{text}".split("-"))):
            self._entries[entry[1], int(entry[2] or 0)] = [int(field) for field in entry[3][1:].split(":")]
        self.size = cache(self._size)
        self.alignment = cache(self._alignment)
        self.offsets = cache(self._offsets)

    def _pointer(self, type: Type) -> list[int]:
        return self._entries.get(("p", type.address_space or 0)) or self._entries["p", 0]

    def width(self, type: Type) -> int:
        """Of a scalar or a vector."""
        if type.kind == "vector":
            return type.length * self.width(type.scalar)
        return self._pointer(type)[0] if type.kind == "pointer" else type.bits

    def index_width(self, pointer: Type) -> int:
        """How many of a pointer's bits `getelementptr` computes."""
        entry = self._pointer(pointer)
        return entry[3] if len(entry) > 3 else entry[0]

    def store_size(self, type: Type) -> int:
        return self.size(type) if type.kind in ("array", "struct") else -(-self.width(type) // 8)

    def _size(self, type: Type) -> int:
        """The distance between two of them in an array."""
        if type.kind == "array":
            return type.length * self.size(type.elements[0])
        end = self.offsets(type)[-1] if type.kind == "struct" else self.store_size(type)
        return align_up(end, self.alignment(type))

    def _offsets(self, struct: Type) -> list[int]:
        """Where each field starts, and then where the last one ends."""
        offsets, end = [], 0
        for field in struct.elements:
            offsets.append(end if struct.is_packed else align_up(end, self.alignment(field)))
            end = offsets[-1] + self.size(field)
        return [*offsets, end]

    def offset(self, aggregate: Type, index: int) -> int:
        if aggregate.kind == "struct":
            return self.offsets(aggregate)[index]
        return index * self.size(aggregate.element(index))

    def index_terms(self, element: Type, indices: Iterable[object]) -> list[tuple[int, int]]:
        """For each index of a `getelementptr`, what it is multiplied by and what is added."""
        terms, type = [], Type("array", elements=(element,))
        for index in indices:
            index = next(iter(getattr(index, "elements", ())), index)
            field = index.value if isinstance(index, Integer) and type.kind == "struct" else 0
            terms.append(
                (0, self.offset(type, field)) if type.kind == "struct" else (self.size(type.element(0)), 0)
            )
            type = type.element(field)
        return terms

    def _alignment(self, type: Type) -> int:
        if type.kind in ("array", "struct"):
            return 1 if type.is_packed else max(map(self.alignment, type.elements), default=1)
        if type.kind == "pointer":
            return max(self._pointer(type)[1:2] or [8]) // 8 or 1
        letter, width = type.kind[0], self.width(type)
        if letter == "i":  # It is aligned as the next wider integer that is listed, or else the widest.
            listed = sorted(bits for kind, bits in self._entries if kind == "i")
            width = next((bits for bits in listed if bits >= width), listed[-1])
        if (letter, width) in self._entries:
            return self._entries[letter, width][0] // 8 or 1
        return 1 << max(self.store_size(type) - 1, 0).bit_length()


@cache
def data_layout(text: str) -> DataLayout:
    return DataLayout(text)
