"""Change some lines of a file and keep every other byte."""

import re
from collections.abc import Iterator
from itertools import groupby

from mirtool.ir.model import Block, Instruction
from mirtool.ir.source import BYTE_ORDER_MARK, Source

# What goes into one gap between lines is kept in this order.
_PHIS, _AFTER_PHIS, _AFTER_INSTRUCTION, _END = range(4)

Changes = tuple[dict[int, str | None], dict[int, list[tuple[int, str]]]]


class Edits:
    """Lines count from 1, as in the file before any edit. New lines end as their neighbours do."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._changed: dict[int, str | None] = {}
        self._inserted: dict[int, list[tuple[int, str]]] = {}

    def __bool__(self) -> bool:
        return bool(self._changed or self._inserted)

    @property
    def changes(self) -> Changes:
        """Without the source, so that another process can send them."""
        return self._changed, self._inserted

    def take(self, changes: Changes) -> None:
        self._changed |= changes[0]
        for after, lines in changes[1].items():
            self._inserted.setdefault(after, []).extend(lines)

    def set_line(self, line: int, text: str | None) -> None:
        """None removes the line."""
        self._changed[line] = text

    def insert_line(self, after: int, text: str, rank: int = _END) -> None:
        self._inserted.setdefault(after, []).append((rank, text))

    def indent_of(self, line: int) -> str:
        text = self.source.lines[line - 1]
        return text[: len(text) - len(text.lstrip())]

    def replace(self, instruction: Instruction, text: str) -> None:
        """Replace an instruction that stands on one line. A comment beside it stays."""
        before, found, after = self.source.lines[instruction.line - 1].partition(instruction.text)
        if not found:
            raise instruction.error("mirtool cannot rewrite an instruction that is spelled like this")
        line = before + text + after
        self.set_line(instruction.line, line if line.strip() else None)

    def add_phi(self, block: Block, text: str) -> None:
        self._insert(block, self._top(block), _PHIS, text)

    def add_after_phis(self, block: Block, text: str) -> None:
        phis = block.phis
        self._insert(block, phis[-1].line if phis else self._top(block), _AFTER_PHIS, text)

    def add_after(self, instruction: Instruction, text: str) -> None:
        block = instruction.block
        last = block.phis[-1] if instruction.shape.is_phi else instruction
        self._insert(block, last.line, _AFTER_INSTRUCTION, text)

    def add_before_terminators(self, block: Block, text: str) -> None:
        if terminators := block.terminators:
            self._insert(block, terminators[0].line - 1, _END, text)
        else:
            self._insert(
                block, block.instructions[-1].line if block.instructions else self._top(block), _END, text
            )

    def _insert(self, block: Block, after: int, rank: int, text: str) -> None:
        indent = (
            self.indent_of(block.instructions[0].line)
            if block.instructions
            else self.indent_of(block.line) + "  "
        )
        self.insert_line(after, indent + text, rank)

    def _top(self, block: Block) -> int:
        """The line after which a block's instructions start."""
        if block.instructions:
            return block.instructions[0].line - 1
        top = line = block.line
        lines = self.source.lines
        while line < len(lines) and (heading := re.match(r"\s*(?:(successors|liveins):|;|$)", lines[line])):
            line += 1
            top = line if heading[1] else top
        return top

    def apply(self) -> str:
        saved = self.source.saved
        if not self:
            return saved
        mark = BYTE_ORDER_MARK if saved.startswith(BYTE_ORDER_MARK) else ""
        lines = saved.removeprefix(mark).split("\n")
        # The last line has no ending of its own to copy.
        last_ending = "\r" if len(lines) > 1 and lines[-2].endswith("\r") else ""
        lines[-1] += last_ending
        return mark + "\n".join(self._edited(lines)).removesuffix(last_ending)

    def _edited(self, lines: list[str]) -> Iterator[str]:
        done = 0
        for number in self._edited_lines():
            yield from lines[done : max(number - 1, 0)]
            ending = "\r" if lines[max(number - 1, 0)].endswith("\r") else ""
            for sign, text in self._around(number):
                yield from () if sign == "-" else [lines[number - 1] if sign == " " else text + ending]
            done = number
        yield from lines[done:]

    def _edited_lines(self) -> list[int]:
        return sorted({*self._changed, *self._inserted})

    def _around(self, number: int) -> Iterator[tuple[str, str]]:
        """What becomes of a line and of the gap after it, with the signs of a diff."""
        if number:
            yield "-" if number in self._changed else " ", self.source.lines[number - 1]
        if (text := self._changed.get(number)) is not None:
            yield "+", text
        for _, text in sorted(self._inserted.get(number, ()), key=lambda entry: entry[0]):
            yield "+", text

    def diff(self, context: int = 3) -> list[tuple[str, str]]:
        """A unified diff, as signs and lines. We know what changed, so there is no need for difflib's
        quadratic search."""
        last = len(self.source.lines) - (not self.source.lines[-1])
        near = {n for edited in self._edited_lines() for n in range(edited - context, edited + context + 1)}
        output = [("-", f"-- {self.source.name}"), ("+", f"++ {self.source.name}")] if self else []
        growth = 0
        for _, run in groupby(
            enumerate(sorted(n for n in near if 0 < n <= last)), lambda pair: pair[1] - pair[0]
        ):
            numbers = [number for _, number in run]
            hunk = [entry for number in numbers for entry in self._around(number)]
            size = sum(sign != "-" for sign, _ in hunk)
            output.append(("@", f"@ -{numbers[0]},{len(numbers)} +{numbers[0] + growth},{size} @@"))
            output += hunk
            growth += size - len(numbers)
        return output
