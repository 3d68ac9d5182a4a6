"""Give each function's checks a prefix, and put them into the test."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirtool import api
from mirtool.lit.blocks import Blocks
from mirtool.lit.comments import NOTE
from mirtool.lit.patterns import Check, Speller
from mirtool.syntax.edits import Edits


class Expectation(NamedTuple):
    """What one RUN line printed, and the prefixes that its checks may have."""

    line: int
    prefixes: Sequence[str]
    blocks: Blocks


class Conflict(Exception):
    """The RUN line at `line` prints something of its own, and has no prefix of its own."""

    def __init__(self, line: int, function: str) -> None:
        self.line = line
        self.function = function


def with_checks(file: api.File, runs: Sequence[Expectation], speller: Speller, only: str | None) -> str:
    definitions = file.definitions()
    edits = Edits(file.source)
    edits.insert_line(0, f"{'#' if definitions[0].module.is_machine else ';'} {NOTE}")
    readers: dict[str, set[int]] = {}
    for index, run in enumerate(runs):
        for prefix in run.prefixes:
            readers.setdefault(prefix, set()).add(index)
    for position in sorted({position for run in runs for position in run.blocks}):
        definition = definitions[max(position, 0)]
        if only not in (None, definition.name):
            continue
        leader = "#" if definition.module.is_machine else ";"
        blocks = [run.blocks.get(position) for run in runs]
        usable = _agreeing(readers, blocks)
        needed = {index for index, block in enumerate(blocks) if block}
        chosen = next(_covers(needed, usable), None)
        if chosen is None:
            without = needed.difference(*usable.values()) or needed
            raise Conflict(runs[min(without)].line, definition.name)
        for prefix in chosen:
            for line in speller.lines(prefix, blocks[min(readers[prefix])] or []):
                edits.insert_line(definition.line - 1, f"{leader} {line}")
    return edits.apply()


def _agreeing(readers: dict[str, set[int]], blocks: Sequence[list[Check] | None]) -> dict[str, set[int]]:
    """The prefixes whose RUN lines all print the same, the most widely shared first."""
    widest_first = sorted(readers.items(), key=lambda entry: -len(entry[1]))
    return {
        prefix: runs for prefix, runs in widest_first if all(blocks[n] == blocks[min(runs)] for n in runs)
    }


def _covers(needed: set[int], usable: dict[str, set[int]]) -> Iterator[list[str]]:
    """Ways to give each RUN line exactly one prefix. With two it would look for its output twice."""
    if not needed:
        yield []
        return
    fitting = {prefix: runs for prefix, runs in usable.items() if runs <= needed}
    if needed.difference(*fitting.values()):
        return
    for prefix, runs in fitting.items():
        if min(needed) in runs:
            yield from ([prefix, *others] for others in _covers(needed - runs, fitting))
