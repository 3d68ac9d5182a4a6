"""What a pass changed, row by row, between two listings of a function."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from mirtool.ir.model import Instruction
from mirtool.render.report.listing import NONE

_INCIDENTAL = re.compile(r"\b(?:killed|dead|renamable) |(?<=[!#])\d++")
_NUMBERED = re.compile(r"%\d++")


class Line(NamedTuple):
    """A row of a listing, as far as a comparison needs it."""

    block: str
    opcode: str
    result: str
    text: str
    is_divergent: bool

    @property
    def masked(self) -> str:
        """A pass that adds one value may renumber all the others."""
        return _NUMBERED.sub("%", self.text)


class Changes(NamedTuple):
    """It becomes a JSON array."""

    earlier: list[int]  # For each row, the same in the earlier listing.
    changed: list[int]
    new_verdicts: list[int]
    removed: list[tuple[int, str]]  # The row that each stood before, and its text.


def line_of(instruction: Instruction, is_divergent: bool) -> Line:
    result = instruction.results[0].name if instruction.results else ""
    text = _INCIDENTAL.sub("", instruction.text)
    return Line(instruction.block.label.partition(" ")[0], instruction.opcode, result, text, is_divergent)


def _by_block(lines: Sequence[Line]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, line in enumerate(lines):
        rows.setdefault(line.block, []).append(row)
    return rows


def _matches(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Pairs of rows, the surest first. A row may be in several."""
    old_blocks = _by_block(old)
    blocks = [(old_blocks.get(name, []), rows) for name, rows in _by_block(new).items()]

    def in_order(field: str) -> Iterator[tuple[int, int]]:
        for before, after in blocks:
            keys = [getattr(old[k], field) for k in before], [getattr(new[k], field) for k in after]
            for i, j, size in SequenceMatcher(None, *keys).get_matching_blocks():
                yield from zip(before[i : i + size], after[j : j + size], strict=True)

    is_machine = new[-1].block.startswith("bb.")
    named = {
        line.result: row
        for row, line in enumerate(old)
        if line.result and (is_machine or not _NUMBERED.fullmatch(line.result))
    }
    yield from ((named[line.result], row) for row, line in enumerate(new) if line.result in named)
    yield from in_order("masked")
    yield from in_order("opcode")


def changes(old: Sequence[Line], new: Sequence[Line]) -> Changes:
    earlier, later = [NONE] * len(new), dict[int, int]()
    for before, after in _matches(old, new) if new else ():
        if before not in later and earlier[after] == NONE:
            earlier[after], later[before] = before, after
    names = {old[before].result: new[after].result for before, after in later.items()}

    def is_same(before: int, after: int) -> bool:
        renamed = _NUMBERED.sub(lambda name: names.get(name[0], name[0]), old[before].text)
        return renamed == new[after].text and old[before].block == new[after].block

    changed = [after for after, before in enumerate(earlier) if before == NONE or not is_same(before, after)]
    verdicts = [
        after for before, after in later.items() if old[before].is_divergent != new[after].is_divergent
    ]
    removed, following = [], len(new)
    for before in reversed(range(len(old))):
        following = later.get(before, following)
        if before not in later or not is_same(before, following):
            removed.append((following, old[before].text))
    return Changes(earlier, changed, sorted(verdicts), removed[::-1])


def across_selection(old: Sequence[Line], new: Sequence[Line]) -> Changes:
    """From LLVM IR to MIR all lines change. Only the blocks can be matched, as `loop` and `bb.1.loop`."""
    starts, earlier = _by_block(old), [NONE] * len(new)
    for name, rows in _by_block(new).items():
        earlier[rows[0]] = starts.get(name.split(".", 2)[-1], [NONE])[0]
    return Changes(earlier, [], [], [])
