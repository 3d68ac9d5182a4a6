"""Everything that reaches stdout and stderr: results, diagnostics, colour and files."""

import os
import re
import sys
from typing import TextIO

import click

from mirtool.ir.source import InputError, Source, encode
from mirtool.render.plain import printable

_EXCERPT_WIDTH = 160
_COLOURS = {
    r"\bDIVERGENT:|\berror:|\bUNSAFE\b|^counterexample\b|\bis divergent\b": "1;31",
    r"^(?:Machine)?(?:Uniformity|Cycle)Info .*|^==> .*|^\*\*\* .*": "1",
    r"^BLOCK .*|\bnote:|\bhint:|^@@ .*": "36",
    r"^(?:DIVERGENT ARG|CYCLES |TEMPORAL ).*|^undecided\b|\bUNDECIDED\b": "1;33",
    r"^(?:DEFINITIONS|TERMINATORS|END BLOCK)$": "2",
    r"^ALL VALUES UNIFORM|\bSAFE\b|^passed\b|\bis uniform\b|^\+ .*": "32",
    r"^- .*": "31",
}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _coloured(text: str) -> str:
    codes = list(_COLOURS.values())
    pattern = "|".join(f"({pattern})" for pattern in _COLOURS)
    return re.sub(pattern, lambda m: f"\x1b[{codes[(m.lastindex or 1) - 1]}m{m[0]}\x1b[0m", text, flags=re.M)


def _send(stream: TextIO, text: str) -> None:
    try:
        stream.buffer.write(encode(text))
        stream.buffer.flush()
    except OSError as error:
        raise InputError(f"cannot write the output: {error.strerror}") from error


def show(text: str, *, colour: bool = True) -> None:
    text = printable(text)
    _send(sys.stdout, _coloured(text) if colour and wants_colour(sys.stdout) else text)


def show_file(text: str) -> None:
    """A rewritten input. It goes out byte for byte, unless to a terminal."""
    if sys.stdout.isatty():
        show(text.replace("\r\n", "\n"))
    else:
        _send(sys.stdout, text)


def tell(text: str) -> None:
    text = printable(text) + "\n"
    _send(sys.stderr, _coloured(text) if wants_colour(sys.stderr) else text)


def diagnose(error: InputError, severity: str = "error") -> None:
    lines = [f"{error.place or 'mirtool'}: {severity}: {error.message}"]
    if severity == "error" and error.source and 0 < error.line <= len(error.source.lines):
        text, column = error.source.lines[error.line - 1], max(error.column - 1, 0)
        start = max(0, column - _EXCERPT_WIDTH // 2) if len(text) > _EXCERPT_WIDTH else 0
        indent = re.sub(r"[^\t]", " ", printable(text[start:column]))
        lines += [text[start : start + _EXCERPT_WIDTH], f"{indent}^"]
    if error.hint and severity == "error":
        lines.append(f"hint: {error.hint}")
    tell("\n".join(lines))


def write_file(path: str, text: str) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole. `-` is stdout."""
    import shutil

    if path == "-":
        return show_file(text)
    try:
        target = os.path.realpath(path)
        if os.path.exists(path) and not os.path.isfile(path):  # Such as /dev/null, or a pipe.
            with open(path, "wb") as stream:
                stream.write(encode(text))
            return None
        draft = f"{target}.{os.getpid()}.tmp"
        try:
            with open(draft, "xb") as stream:
                stream.write(encode(text))
            if os.path.exists(target):
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            if os.path.exists(draft):
                os.remove(draft)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", Source("", path)) from error


class Command(click.Command):
    """A command whose `InputError` becomes a diagnostic and exit status 2."""

    def invoke(self, ctx: click.Context) -> None:
        try:
            status = super().invoke(ctx)
        except InputError as error:
            diagnose(error)
            status = 2
        ctx.exit(status or 0)
