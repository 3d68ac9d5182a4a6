"""Colour. A renderer says what each piece of its text is, by calling the `Paint` that it was given.

`marked` brackets the piece with lone surrogates, which no decoded file can hold. So a user's text is escaped
as usual, and can never pass for a mark.
"""

from collections.abc import Callable
from typing import Literal

Style = Literal["bad", "good", "warning", "title", "place", "faint", "added", "removed"]
Paint = Callable[[Style, str], str]

_CODES: dict[Style, str] = {
    **{"bad": "1;31", "good": "32", "warning": "1;33", "title": "1"},
    **{"place": "36", "faint": "2", "added": "32", "removed": "31"},
}
_START = {style: chr(0xD801 + number) for number, style in enumerate(_CODES)}
_END = "\ud800"


def plain(_style: Style, text: str) -> str:
    return text


def marked(style: Style, text: str) -> str:
    return f"{_START[style]}{text}{_END}"


def with_escapes(text: str) -> str:
    """Marked text for a terminal."""
    return text.translate(
        {ord(_END): "\x1b[0m"} | {ord(_START[s]): f"\x1b[{code}m" for s, code in _CODES.items()}
    )
