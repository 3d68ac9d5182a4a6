"""Spell a line of output as a FileCheck pattern that matches that whole line and no other.

Only what LLVM's FileCheck and the `filecheck` package read alike is used.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from mirtool.lit.comments import directive_pattern


class Regex(NamedTuple):
    text: str


class Register(NamedTuple):
    """A register whose number does not matter, as long as it is the same one throughout."""

    name: str


Piece = str | Regex | Register


class Check(NamedTuple):
    suffix: str  # As in `-NEXT`.
    pieces: Sequence[Piece] = ()


NOTHING_ELSE = Check("-NOT", [Regex(".+")])
ANY_REGISTER = "%[0-9]+"
_MAX_BACK_REFERENCE = 9
_LIT_KEYWORDS = r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|DEFINE|ALLOW_RETRIES)(?=:)|END(?=\.)"
_UNPRINTABLE = re.compile(r"([\x00-\x08\x0a-\x1f\udc80-\udcff]++)")
# A bracket at either end of a piece would run into the braces or brackets beside it.
_BRACKETS = re.compile(r"(\{(?=\{|$)|\[(?=\[|$)|^\})")


def whole_line(suffix: str, pieces: Sequence[Piece]) -> Check:
    """Anchored at both ends. Otherwise a check for a uniform value would also match after `DIVERGENT:`."""
    first, last = pieces[0], pieces[-1]
    if len(pieces) == 1 and isinstance(first, str) and not first.strip(" \t"):
        return Check(suffix, [Regex("^[[:blank:]]+$")]) if first else Check("-EMPTY")
    inner, start, end = list(pieces), "^ *", "$"
    if isinstance(first, str):
        inner[0] = text = first.lstrip(" \t")
        start = "^[[:blank:]]*" if "\t" in first.removesuffix(text) else start
    if isinstance(last, str) and last.endswith((" ", "\t")):
        inner[-1], end = str(inner[-1]).rstrip(" \t"), "[[:blank:]]*$"
    return Check(suffix, [Regex(start), *inner, Regex(end)])


class Speller:
    """Keeps the user's text from being taken for a directive of lit, or for a check of any of `prefixes`."""

    def __init__(self, prefixes: Collection[str]) -> None:
        self._prefixes = prefixes
        self._directive = re.compile(f"({directive_pattern(prefixes)}|{_LIT_KEYWORDS})")
        self._prefix = re.compile("|".join(map(re.escape, sorted(prefixes))))

    def lines(self, prefix: str, checks: Sequence[Check]) -> list[str]:
        lines = list(self._lines(prefix, checks, None))
        if any(self._looks_commented_out(line) for line in lines):
            return list(self._lines(prefix, checks, re.compile(f"(RUN|COM|{self._prefix.pattern})")))
        return lines

    def _looks_commented_out(self, line: str) -> bool:
        """The `filecheck` package skips a line on which a prefix follows RUN or COM, even in `G_TRUNC`."""
        marker = re.search("RUN|COM", line)
        return bool(marker and self._prefix.search(line, marker.end()))

    def _lines(self, prefix: str, checks: Sequence[Check], avoid: re.Pattern[str] | None) -> Iterator[str]:
        # For each captured register, the line and the group that captured it.
        captured: dict[Register, tuple[int, int]] = {}
        escapes = [_UNPRINTABLE, self._directive, *([avoid] if avoid else []), _BRACKETS]
        for number, check in enumerate(checks):
            pattern, groups = [], 0
            for piece in _escaped(check.pieces, escapes):
                if isinstance(piece, str):
                    text = piece
                elif isinstance(piece, Regex):
                    text, groups = f"{{{{{piece.text}}}}}", groups + 1
                elif piece not in captured:
                    text, groups = f"[[{self._variable(piece, avoid)}:{ANY_REGISTER}]]", groups + 1
                    captured[piece] = number, groups
                elif captured[piece] > (number, _MAX_BACK_REFERENCE):
                    text, groups = f"{{{{{ANY_REGISTER}}}}}", groups + 1
                else:
                    text = f"[[{self._variable(piece, avoid)}]]"
                pattern.append(text)
            yield f"{prefix + check.suffix + ':':{len(prefix) + 7}} {''.join(pattern)}".rstrip()

    def _variable(self, register: Register, avoid: re.Pattern[str] | None) -> str:
        name = register.name.lower() if avoid else register.name
        return f"{name}_" if name in self._prefixes else name


def split(text: str, pattern: re.Pattern[str], replace: Callable[[str], Piece]) -> list[Piece]:
    """Replace each match of a pattern that is one group as a whole."""
    return [replace(part) if index % 2 else part for index, part in enumerate(pattern.split(text))]


def _escaped(pieces: Sequence[Piece], patterns: Sequence[re.Pattern[str]]) -> list[Piece]:
    """What the patterns find in literal text becomes a regex."""
    for pattern in patterns:
        pieces = [
            new
            for old in pieces
            for new in (split(old, pattern, _as_regex) if isinstance(old, str) else [old])
        ]
    return _joined(pieces)


def _as_regex(text: str) -> Regex:
    if text[0].isascii() and text[0].isalpha():
        return Regex(f"[{text[0]}]" + text[1:].replace("{", "[{]").replace("}", "[}]"))
    return Regex({"{": "[{]", "}": "[}]", "[": r"\["}.get(text, ".*"))


def _joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Neighbouring regexes as one, which reads better."""
    joined: list[Piece] = []
    for piece in filter(None, pieces):
        if joined and isinstance(piece, Regex) and isinstance(joined[-1], Regex):
            joined[-1] = Regex(joined[-1].text + piece.text)
        else:
            joined.append(piece)
    return joined
