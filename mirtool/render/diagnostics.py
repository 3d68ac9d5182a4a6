"""Errors and notes as compilers print them, and the lines of a diff."""

import re

from mirtool.ir.source import InputError
from mirtool.render.plain import printable
from mirtool.render.style import Paint, Style

_EXCERPT_WIDTH = 160
_DIFF_STYLES: dict[str, Style] = {"@": "place", "+": "added", "-": "removed"}


def diagnostic_text(error: InputError, severity: str, paint: Paint) -> str:
    is_error = severity == "error"
    lines = [
        f"{error.place or 'mirtool'}: {paint('bad' if is_error else 'place', f'{severity}:')} {error.message}"
    ]
    if is_error and error.source and 0 < error.line <= len(error.source.lines):
        text, column = error.source.lines[error.line - 1], max(error.column - 1, 0)
        start = max(0, column - _EXCERPT_WIDTH // 2) if len(text) > _EXCERPT_WIDTH else 0
        indent = re.sub(r"[^\t]", " ", printable(text[start:column]))
        lines += [text[start : start + _EXCERPT_WIDTH], f"{indent}^"]
    if error.hint and is_error:
        lines.append(f"{paint('place', 'hint:')} {error.hint}")
    return "".join(f"{line}\n" for line in lines)


def diff_text(lines: list[tuple[str, str]], paint: Paint) -> str:
    """Each line comes with its sign."""
    styled = (
        paint(_DIFF_STYLES[sign], sign + text) if sign in _DIFF_STYLES else sign + text
        for sign, text in lines
    )
    return "".join(f"{line}\n" for line in styled)
