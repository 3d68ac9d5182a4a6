"""Parse each distinct shape of statement once.

One regex pass takes every name, number, string and comment (the *words*) out of a body and leaves a
stand-in of the same kind. `%sum = add i32 %x, 7` becomes `%0 = add i32 %0, 0`, which is still valid
input, so the grammar stays the only definition of the syntax. Few masked statements are distinct.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from lark import Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import MAX_NESTING, InputError, Source
from mirtool.syntax.grammar import load_parser

_MAX_REMEMBERED = 200_000
_MAX_WRAPPED_LINES = 32
_OPENING, _CLOSING = "([{<", ")]}>"


class Malformed(Exception):
    """A syntax error at an offset into the text being parsed."""

    def __init__(self, offset: int, message: str) -> None:
        self.offset = offset
        self.message = message


class Unfinished(Malformed):
    """The statement may go on in the next line."""


class Chunk(NamedTuple):
    """The text between two breaks. It seldom holds more than one statement."""

    shapes: tuple[Shape, ...]
    word_count: int
    line_count: int


class StandIns(dict[str, str]):
    """The stand-in for each word met so far."""

    def __init__(self, by_pattern: Mapping[str, str], number: str) -> None:
        # Each alternative starts with a literal character, which lets `re` skip ahead between words.
        # A number is a word after a space, unless it is a vector's length or an address space.
        numbers = (rf"{initial}(?<= .)(?<![\s,]addrspace .)[\w.+-]*+(?! *x\b|:)" for initial in "0123456789-")
        self.pattern = re.compile(f"({'|'.join([*by_pattern, *numbers])})")
        self._is_number = re.compile(number).fullmatch
        self._by_initial: dict[str, list[tuple[str, str]]] = {}
        for stand_in in sorted(by_pattern.values(), key=len, reverse=True):
            sigil = stand_in.partition("0")[0] if "0" in stand_in else stand_in[0]
            self._by_initial.setdefault(stand_in[0], []).append((sigil, stand_in))

    def __missing__(self, word: str) -> str:
        for sigil, stand_in in self._by_initial.get(word[0], ()):
            if word.startswith(sigil):
                # A string may span lines, and later statements must keep their line numbers.
                self[word] = stand_in = '"' + "\n" * word.count("\n") + '"' if sigil == '"' else stand_in
                return stand_in
        stand_in = self[word] = "0" if self._is_number(word) else word
        return stand_in


class ShapeReader:
    """A dialect derives from this, with one method for each rule of its grammar.

    Its `start` method returns each statement's shape with the offset at which the statement begins.
    """

    wraps_lines = False  # Whether a line break may stand anywhere in a statement.

    def __init__(self, grammar: str) -> None:
        self.parser = load_parser(grammar, self)
        self.terminals = {terminal.name: terminal.pattern.to_regexp() for terminal in self.parser.terminals}
        self._stand_ins = StandIns(self.stand_ins(), self.terminals["NUMBER"])
        self.word_pattern = self._stand_ins.pattern
        self._chunks: dict[str, Chunk] = {}
        self._text = ""
        self._words: list[tuple[int, int]] = []
        self._word_ends: list[int] = []

    def stand_ins(self) -> Mapping[str, str]:
        """The pattern and stand-in of each kind of word but numbers. A stand-in keeps the word's sigil."""
        raise NotImplementedError

    def split(self, masked: str) -> list[str]:
        """Cut a body at the line breaks that lie between statements."""
        raise NotImplementedError

    def mask(self, text: str) -> tuple[str, Words]:
        """The text with a stand-in for each word, and the words."""
        parts = self.word_pattern.split(text)
        words = tuple(parts[1::2])
        parts[1::2] = map(self._stand_ins.__getitem__, words)
        return "".join(parts), words

    def statements(
        self, source: Source, start: int, text: str, *, whole: bool = False
    ) -> Iterator[tuple[Shape, Words, int]]:
        """The shape, words and line of each statement in `text`, which stands at `start` in the file."""
        if len(self._stand_ins) > _MAX_REMEMBERED or len(self._chunks) > _MAX_REMEMBERED:
            self._stand_ins.clear()
            self._chunks.clear()
        body, words = self.mask("\n" + text)
        chunks = self._chunks
        taken, line = 0, source.line_at(start)
        pieces = iter([body[1:]] if whole else self.split(body[1:]))
        for masked in pieces:
            try:
                shapes, word_count, line_count = chunks.get(masked) or self._parse_new(masked, pieces)
            except Malformed as fault:
                raise self._locate(fault, words[taken:], source, start, line) from None
            own = words[taken : taken + word_count]
            for shape in shapes:
                yield shape, own, line
            taken += word_count
            line += line_count

    def _parse_new(self, masked: str, following: Iterator[str]) -> Chunk:
        """Where `split` has cut a statement short, it takes pieces from `following` until that is whole."""
        for _ in range(_MAX_WRAPPED_LINES):
            try:
                chunk = self._chunks[masked] = self._chunks.get(masked) or self.parse(masked)
                return chunk
            except Unfinished as fault:
                unfinished, piece = fault, next(following, None)
                if not self.wraps_lines or piece is None or self._cannot_continue(masked, piece):
                    raise
                masked += "\n" + piece
        raise unfinished

    def _cannot_continue(self, masked: str, piece: str) -> bool:
        try:
            self.parse(f"{masked}\n{piece}")
        except Malformed as fault:
            start = len(masked) + len(piece) - len(piece.lstrip()) + 2
            return fault.offset <= start and not isinstance(fault, Unfinished)
        return False

    def parse(self, chunk: str) -> Chunk:
        """Parse a chunk, masked or not."""
        self._text = text = "\n" + chunk
        self._words = [word.span() for word in self.word_pattern.finditer(text)]
        self._word_ends = [end for _, end in self._words]
        _check_nesting(text)
        try:
            found: list[tuple[Shape, int]] = self.parser.parse(text)  # type: ignore[assignment]
        except UnexpectedCharacters as error:
            raise Malformed(error.pos_in_stream or 0, f"unexpected character '{error.char}'") from None
        except UnexpectedToken as error:
            raise self.describe(error) from None
        ends = [start for _, start in found[1:]] + [len(text)]
        for (shape, start), end in zip(found, ends, strict=False):
            shape.template = self.template(start, end)
        return Chunk(tuple(shape for shape, _ in found), len(self._words), text.count("\n"))

    def describe(self, error: UnexpectedToken) -> Malformed:
        if error.token.type == "$END":
            return Unfinished(error.token.end_pos or 0, "the statement ends too soon")
        return Malformed(error.token.start_pos or 0, "unexpected '{}'")

    def slot(self, token: Token) -> int:
        """The first word that ends inside or after `token`."""
        return bisect_right(self._word_ends, token.start_pos or 0)

    def template(self, start: int, end: int) -> str:
        """A stretch of the chunk on one line, without its comments."""
        pieces = []
        for slot in range(bisect_right(self._word_ends, start), len(self._words)):
            word_start, word_end = self._words[slot]
            if word_end > end:
                break
            pieces.append(_escape(self._text[start:word_start]))
            if self._text[word_start] != ";":
                pieces.append(f"{{{slot}}}")
            start = word_end
        pieces.append(_escape(self._text[start:end]))
        joined = "".join(pieces).strip()
        return " ".join(filter(None, map(str.strip, joined.split("\n")))) if "\n" in joined else joined

    def _locate(self, fault: Malformed, words: Words, source: Source, start: int, line: int) -> InputError:
        """Carry an error from the masked text back to the user's own."""
        offset = start
        for _ in range(line - source.line_at(start)):
            offset = source.text.index("\n", offset) + 1
        offset += fault.offset - 1
        for (word_start, word_end), word in zip(self._words, words, strict=False):
            if word_end <= fault.offset:
                offset += len(word) - (word_end - word_start)
        culprit = re.compile(r"[%@!$#]?[-\w.]{1,60}|\S|").match(source.text, offset)
        return source.error_at(offset, fault.message.replace("{}", culprit[0] if culprit else ""))


def _escape(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _check_nesting(text: str) -> None:
    if len(text) > MAX_NESTING and sum(map(text.count, _OPENING)) > MAX_NESTING:
        depths = accumulate((character in _OPENING) - (character in _CLOSING) for character in text)
        for offset, depth in enumerate(depths):
            if depth > MAX_NESTING:
                raise Malformed(offset, f"types and constants nest deeper than the limit of {MAX_NESTING}")
