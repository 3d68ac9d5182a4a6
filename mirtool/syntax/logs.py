"""The dumps of a log: their titles, and what a dump of only a loop or a region stands for."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from mirtool.ir.module import Module
from mirtool.syntax.landmarks import DEFINE, at_line_starts
from mirtool.syntax.llvm.excerpt import Excerpt, Region, paragraphs

_TITLE = re.compile(r"(After|Before|At Start)?\s*(?:(.*) \(([-\w]+)\)(?: on .*)?|(.*?)(?: on .*)?)", re.S)
_NO_DUMP = re.compile(r" (?:omitted because no change|filtered out|ignored|invalidated)$")
_WHOLE_MODULE = re.compile(r"\s*+(?:; ModuleID|source_filename|target )")
_DIFF = re.compile(r":?\n(?:[-+ ](?:# Machine code|\n|\S+:)|\n?\*\*\* IR for function)")
_INCIDENTAL = re.compile(r"^(?:define |\}).*|;.*|(?<=[%!#])\d++|^\d++(?=:)", re.M)


class Title(NamedTuple):
    """From `After Machine code sinking (machine-sink)`, or `After GVNPass on kernel`."""

    when: str
    flag: str  # On LLVM's command line. If that is not known, its name.
    name: str


@cache
def _flags() -> dict[str, str]:
    _, *rows = Path(__file__).with_name("passes.txt").read_text().splitlines()
    return dict(row.split() for row in rows)


def read_title(title: str) -> Title:
    found = _TITLE.fullmatch(title.rstrip(": "))
    assert found
    return Title(found[1] or "", found[3] or _flags().get(found[4], found[4]), found[2] or found[4])


def is_dump(module: Module) -> bool:
    """`-print-changed` has a banner for the passes that it does not dump, too."""
    return bool(module.title) and not _NO_DUMP.search(module.title)


def linked(sections: Sequence[Module]) -> list[Module]:
    """A dump of less than a module gets the rest from the dumps around it."""
    log = [each for each in sections if not each.title or is_dump(each)] or [*sections]
    for position, module in enumerate(log):
        source = module.source
        if module.title and _DIFF.match(source.text, module.start, module.end):
            hint = "give -print-changed with no value, or -print-after-all"
            raise source.error_at(module.start + 1, "this log of -print-changed=diff cannot be read", hint)
        if module.title and module.is_machine:
            if module.ir.start == module.ir.end:
                module.ir = Excerpt(source, module.start, module.start, module.title, log, position)  # type: ignore[misc]
        elif module.title and not _WHOLE_MODULE.match(source.code, module.start, module.end):
            log[position] = Excerpt(source, module.start, module.end, module.title, log, position)
    for is_piece, run in groupby(range(len(log)), [*map(_is_piece, log)].__getitem__):
        if is_piece:
            _place_pieces(log, [*run])
    return log


def _is_piece(dump: Module) -> bool:
    """Whether it has blocks with no function around them."""
    if not isinstance(dump, Excerpt) or any(at_line_starts(DEFINE, dump.source.code, dump.start, dump.end)):
        return False
    return dump.source.code.find("\n  ", dump.start, dump.end) >= 0


def _blocks(dump: Module) -> set[str]:
    """Without the numbers that a change elsewhere would shift."""
    texts = (dump.source.code[start:end] for start, end in paragraphs(dump))
    return {" ".join(_INCIDENTAL.sub("", text).split()) for text in texts if "\n  " in f"\n{text}"}


def _place_pieces(log: list[Module], positions: list[int]) -> None:
    """A pass on regions ends with the outermost, which has all blocks. No dump of a loop has.

    So what a pass does to a loop first shows in the next dump of the function, which is told of that.
    """
    first, last = positions[0], positions[-1]
    before, after = (
        log[k] if 0 <= k < len(log) and not log[k].is_machine else None for k in (first - 1, last + 1)
    )
    pieces = log[first : last + 1]
    if (
        before
        and after
        and len({each.title for each in pieces}) == 1
        and Region.is_function(log[last], before, after)
    ):
        log[last] = Region(log, last, before, after)
        log[last].pieces = pieces[:-1]
    elif after:
        known, changed = _blocks(before) if before else set(), []
        for dump in (*pieces, after):
            changed += [dump.title] * (not (blocks := _blocks(dump)) <= known)
            known |= blocks
        after.pieces = pieces
        if set(changed) - {after.title}:
            after.changed_by = [*dict.fromkeys(changed)]


def _squashed(name: str) -> str:
    """For a pass that the table lacks, this often makes the flag and the class the same."""
    return name.lower().replace("-", "").removesuffix("pass")


def is_of_pass(dump: Module, name: str) -> bool:
    """A pass goes by its flag or by its title."""
    title = read_title(dump.title)
    return _squashed(name) in map(_squashed, (title.flag, title.name, dump.title.partition(" ")[2]))


def dumps_of_pass(log: Sequence[Module], when: str, name: str) -> list[Module]:
    """`when` is "after" or "before". The next whole dump stands for one of a loop."""
    placed = {piece for dump in log for piece in dump.pieces}
    own = {dump for dump in log if dump.title.lower().startswith(when) and is_of_pass(dump, name)}
    chosen = [dump for dump in log if dump not in placed and not own.isdisjoint([dump, *dump.pieces])]
    if not chosen:
        titles = (read_title(dump.title) for dump in log)
        known = (title.flag for title in titles if title.when.lower() == when)
        raise log[0].source.unknown_name(f"dump {when} a pass", name, known)
    return chosen
