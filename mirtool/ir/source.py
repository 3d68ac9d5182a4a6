"""A user's file, and the one exception that points into it."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

MAX_FILE_BYTES = 1 << 30
MAX_NESTING = 256
MAX_CYCLE_DEPTH = 1000

BYTE_ORDER_MARK = "\ufeff"
_STRETCH = 2048
# A string or a line comment may hold the start of a block comment.
_BLOCK_COMMENT = r'"[^"\n]*+"|;.*|\n#.*|(/\*(?s:.*?)(?:\*/|\Z))'


class InputError(Exception):
    """The input, or what was asked of it, is at fault. `line` and `column` count from 1; 0 is unknown."""

    def __init__(
        self, message: str, source: "Source | None" = None, line: int = 0, column: int = 0, hint: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.line = line
        self.column = column
        self.hint = hint

    @property
    def place(self) -> str:
        parts = (self.source.name if self.source else "", self.line, self.column)
        return ":".join(str(part) for part in parts if part)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Source:
    """`saved` is the file as it was saved. `text` has the same lines, without a byte order mark or CR."""

    def __init__(self, saved: str, name: str) -> None:
        self.name = name
        self.saved = saved
        self.text = saved.removeprefix(BYTE_ORDER_MARK)
        if "\r" in saved:
            self.text = self.text.replace("\r\n", "\n")

    @cached_property
    def code(self) -> str:
        """The text with spaces in place of its `/* */` comments, so that no search can end in one."""
        if "/*" not in self.text:
            return self.text

        def blank(found: re.Match[str]) -> str:
            return re.sub(r"[^\n]", " ", found[0]) if found[1] and found[1].endswith("*/") else found[0]

        return re.sub(_BLOCK_COMMENT, blank, "\n" + self.text)[1:]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _first_lines(self) -> list[int]:
        """The line on which each stretch of the text starts."""
        stretches = range(0, len(self.text), _STRETCH)
        return list(accumulate((self.text.count("\n", at, at + _STRETCH) for at in stretches), initial=1))

    def line_at(self, offset: int) -> int:
        return self._first_lines[offset // _STRETCH] + self.text.count(
            "\n", offset - offset % _STRETCH, offset
        )

    def error_at(self, offset: int, message: str, hint: str = "") -> InputError:
        column = offset - self.text.rfind("\n", 0, offset)
        return InputError(message, self, self.line_at(offset), column, hint)

    def error_on(self, line: int, message: str, *, word: str = "", hint: str = "") -> InputError:
        """An error at `word` if the line has it, and else at the line's first character."""
        text = self.lines[line - 1]
        at = text.find(word) if word else -1
        while at >= 0 and text[at + len(word) : at + len(word) + 1].isalnum():
            at = text.find(word, at + 1)
        return InputError(message, self, line, 1 + (at if at >= 0 else len(text) - len(text.lstrip())), hint)

    def unknown_name(self, kind: str, name: str, known: Iterable[str]) -> InputError:
        from difflib import get_close_matches

        names = list(dict.fromkeys(known))
        close = get_close_matches(name, names, cutoff=0.5) or [other for other in names if name in other][:3]
        hint = f"did you mean {' or '.join(close)}?" if close else ""
        return InputError(f"there is no {kind} called {name}", self, hint=hint)


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 survive the trip through `encode`."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def unquote(name: str) -> str:
    """A name or a string as LLVM spells it, without its quotes and escapes."""
    if not name.startswith('"'):
        return name
    escapes = rb"\\([0-9A-Fa-f]{2})|\\(\\)"
    return decode(re.sub(escapes, lambda m: m[2] or bytes.fromhex(m[1].decode()), encode(name[1:-1])))
