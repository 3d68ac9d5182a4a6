"""The lines by which the parts of a file are found."""

import re
from collections.abc import Iterator

BODY = re.compile(r"body:[ \t]*+\|[-+\d]*+.*")
DUMP = re.compile(r"# Machine code for function (.*)")
BLOCK_LABEL = re.compile(r"bb\.\d++[^\n:]{0,400}+:")
FIRST_BLOCK = re.compile(r"^(?:\d++B)?[ \t]*+bb\.\d++[^\n:]*+:", re.M)
DEFINE = re.compile(r"define(?!\S)")

_DEEPEST_INDENT = 80


def starts_line(text: str, offset: int) -> bool:
    """LLVM leaves out the line break after some banners."""
    before = text[max(0, offset - _DEEPEST_INDENT) : offset].rpartition("\n")[2].strip()
    return not before or before.endswith(") ***")


def at_line_starts(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """`re` finds a literal word many times faster than it finds the start of a line."""
    return (match for match in pattern.finditer(text, start, end) if starts_line(text, match.start()))
