"""Parse each distinct shape of statement once.

One regex pass takes every name, number, string and comment (the *words*) out of a body and leaves a
stand-in of the same kind. `%sum = add i32 %x, 7` becomes `%0 = add i32 %0, 0`, which is still valid
input, so the grammar stays the only definition of the syntax. Few masked statements are distinct.
Many statements also recur word for word, in libraries and in logs, and those are not even masked again.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate, filterfalse
from typing import NamedTuple

from lark.exceptions import UnexpectedToken

from mirtool.cache import long_pattern
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import MAX_NESTING, InputError, Source
from mirtool.syntax.grammar import load_parser
from mirtool.syntax.lexer import Malformed, Token

_MAX_REMEMBERED = 50_000
_LARGE = 1 << 21  # In a smaller file, too few statements recur to pay for their memory.
_APART = "\n\x01\n"  # No word reaches across this, unless a string is left open.
_MAX_WRAPPED_LINES = 32
_OPENING, _CLOSING = "([{<", ")]}>"


class Unfinished(Malformed):
    """The statement may go on in the next line."""


class Chunk(NamedTuple):
    """The text between two breaks. It seldom holds more than one statement."""

    shapes: tuple[Shape, ...]
    word_count: int
    line_count: int
    is_plain: bool  # It has one statement on one line, and no comment.


# A piece of the text between two breaks: its shapes, its words, its number of lines, and itself if it is
# just one statement.
Piece = tuple[tuple[Shape, ...], Words, int, str]
Statement = tuple[Shape, Words, int, str]  # With its line, and with its text if that is at hand.


class StandIns(dict[str, str]):
    """The stand-in for each word met so far."""

    def __init__(self, by_pattern: Mapping[str, str], number: str) -> None:
        # Each alternative starts with a literal character, which lets `re` skip ahead between words.
        # A number is a word after a space, unless it is a vector's length or an address space.
        numbers = (rf"{initial}(?<= .)(?<![\s,]addrspace .)[\w.+-]*+(?! *x\b|:)" for initial in "0123456789-")
        self.pattern = long_pattern(f"({'|'.join([*by_pattern, *numbers])})")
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
        self.terminals = self.parser.lexer.terminals
        self._stand_ins = StandIns(self.stand_ins(), self.terminals["NUMBER"])
        self.word_pattern = self._stand_ins.pattern
        self._chunks: dict[str, Chunk] = {}
        self._pieces: dict[str, Piece] = {}
        self._text = ""
        self._words: list[tuple[int, int]] = []
        self._word_ends: list[int] = []

    def stand_ins(self) -> Mapping[str, str]:
        """The pattern and stand-in of each kind of word but numbers. A stand-in keeps the word's sigil."""
        raise NotImplementedError

    def split(self, body: str) -> list[str]:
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
    ) -> Iterator[Statement]:
        """Those in `text`, which stands at `start` in the file."""
        pieces, line = [text] if whole else self.split(text), source.line_at(start)
        known, following = self._learn(pieces, len(source.text) > _LARGE), iter(pieces)
        for piece in following:
            shapes, words, line_count, spelled = known.get(piece) or self._read(
                piece, following, source, start, line
            )
            for shape in shapes:
                yield shape, words, line, spelled
            line += line_count

    def _learn(self, pieces: list[str], remembers: bool) -> dict[str, Piece]:
        """Mask all that are new in one pass. It stops at the first that is not whole by itself."""
        if len(self._pieces) > _MAX_REMEMBERED:
            self._pieces = {}
        if len(self._chunks) + len(self._stand_ins) > 4 * _MAX_REMEMBERED:
            self._stand_ins.clear()
            self._chunks.clear()
        known, chunks, taken = self._pieces if remembers else {}, self._chunks, 0
        if new := [*filterfalse(known.__contains__, pieces)] if known else pieces:
            body, words = self.mask("\n" + _APART.join(new))
            masked = body[1:].split(_APART)
            with suppress(Malformed):
                for piece, own in zip(new, masked if len(masked) == len(new) else (), strict=False):
                    shapes, word_count, line_count, is_plain = chunks.get(own) or self._chunk(own)
                    spelled = piece.strip() if is_plain else ""
                    known[piece] = shapes, words[taken : (taken := taken + word_count)], line_count, spelled
        return known

    def _chunk(self, masked: str) -> Chunk:
        if masked not in self._chunks:
            self._chunks[masked] = self.parse(masked)
        return self._chunks[masked]

    def _read(self, piece: str, following: Iterator[str], source: Source, start: int, line: int) -> Piece:
        """Where `split` has cut a statement short, it takes more from `following` until that is whole."""
        for rest in reversed(range(_MAX_WRAPPED_LINES)):
            masked, words = self.mask("\n" + piece)
            try:
                shapes, _, line_count, _ = self._chunk(masked[1:])
                return shapes, words, line_count, ""
            except Malformed as fault:
                trouble, spans = fault, self._words
                is_in_string = '"' in masked.replace("\n", "").replace('""', "")
                can_wrap = self.wraps_lines and rest and (is_in_string or isinstance(fault, Unfinished))
            more = next(following, None) if can_wrap else None
            if more is None or (not is_in_string and self._cannot_continue(masked[1:], more)):
                break
            piece += "\n" + more
        raise _located(trouble, zip(spans, words, strict=False), source, start, line)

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
            found: list[tuple[Shape, int]] = self.parser.parse(text)
        except UnexpectedToken as error:
            raise self.describe(error) from None
        ends = [start for _, start in found[1:]] + [len(text)]
        for (shape, start), end in zip(found, ends, strict=False):
            shape.template = self.template(start, end)
        shapes, stripped = tuple(shape for shape, _ in found), text.strip()
        words = (text[start:end] for start, end in self._words)
        is_plain = len(shapes) == 1 and "\n" not in stripped and shapes[0].template.format(*words) == stripped
        return Chunk(shapes, len(self._words), text.count("\n"), is_plain)

    def describe(self, error: UnexpectedToken) -> Malformed:
        if error.token.type == "$END":
            return Unfinished(error.token.end_pos or 0, "the statement ends too soon")
        return Malformed(error.token.start_pos or 0, "unexpected '{}'")

    def slot(self, token: Token) -> int:
        """The first word that ends inside or after `token`."""
        return bisect_right(self._word_ends, token.start_pos)

    def template(self, start: int, end: int) -> str:
        """A stretch of the chunk on one line, without its comments."""
        pieces, first = [], bisect_right(self._word_ends, start)
        if first < len(self._words) and self._words[first] == (start, end) and self._text[start] != ";":
            return f"{{{first}}}"
        for slot in range(first, len(self._words)):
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


def _located(
    fault: Malformed, words: Iterable[tuple[tuple[int, int], str]], source: Source, start: int, line: int
) -> InputError:
    """Carry an error from the masked text back to the user's own. Each word comes with its stand-in's
    span."""
    offset = start
    for _ in range(line - source.line_at(start)):
        offset = source.text.index("\n", offset) + 1
    offset += fault.offset - 1
    for (word_start, word_end), word in words:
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
