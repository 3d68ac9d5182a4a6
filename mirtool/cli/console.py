"""Everything that reaches stdout and stderr: results, diagnostics and their colour."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple, TextIO

import click

from mirtool.ir.source import InputError, encode
from mirtool.render import style
from mirtool.render.plain import printable

HAS_DOCUMENT = "mirtool.has_document"


class Streams(NamedTuple):
    stdin: TextIO | None  # None if it is closed.
    stdout: TextIO | None
    stderr: TextIO | None


_redirections: list[Streams] = []


def streams() -> Streams:
    return _redirections[-1] if _redirections else Streams(sys.stdin, sys.stdout, sys.stderr)


@contextmanager
def redirected(stdin: bytes, stdout: io.BytesIO, stderr: io.BytesIO) -> Iterator[None]:
    """For running a command inside this process. The two outputs may be one."""
    wrappers = [io.TextIOWrapper(stream) for stream in (io.BytesIO(stdin), stdout, stderr)]
    _redirections.append(Streams(*wrappers))
    try:
        yield
    finally:
        _redirections.pop()
        for wrapper in wrappers:
            wrapper.detach()


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _paint_for(stream: TextIO | None) -> style.Paint:
    wants_colour = is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return style.marked if wants_colour else style.plain


def paint() -> style.Paint:
    """What to give a renderer whose text goes to `show`."""
    return _paint_for(streams().stdout)


def standard_input() -> BinaryIO:
    stdin = streams().stdin
    if stdin is None:
        raise InputError("cannot read stdin: it is closed")
    if stdin.isatty():
        diagnose(InputError("reading from the terminal; end with Ctrl-D"), "note")
    return stdin.buffer


def _send(stream: TextIO | None, text: str) -> None:
    if stream is None:
        raise InputError("cannot write the output: stdout is closed")
    try:
        stream.buffer.write(encode(text))
        stream.buffer.flush()
    except OSError as error:
        raise InputError(f"cannot write the output: {error.strerror}") from error


def _display(stream: TextIO | None, text: str) -> None:
    text = printable(text)
    _send(stream, text if text.isascii() else style.with_escapes(text))


def show(text: str) -> None:
    _display(streams().stdout, text)


def show_json(command: str, functions: Iterable[dict[str, Any]]) -> None:
    from mirtool.render.json_format import END, document

    click.get_current_context().meta[HAS_DOCUMENT] = True
    try:
        for piece in document(command, functions):
            show(piece)
    except InputError:
        show(END)
        raise


def show_file(text: str) -> None:
    """A rewritten input. It goes out byte for byte, unless to a terminal."""
    stdout = streams().stdout
    if is_terminal(stdout):
        show(text.replace("\r\n", "\n"))
    else:
        _send(stdout, text)


def tell(text: str) -> None:
    with suppress(InputError):  # There is nowhere left to say so.
        _display(streams().stderr, text)


def diagnostic(error: InputError, severity: str) -> str:
    from mirtool.render.diagnostics import diagnostic_text

    return diagnostic_text(error, severity, _paint_for(streams().stderr))


def diagnose(error: InputError, severity: str = "error") -> None:
    tell(diagnostic(error, severity))


class Command(click.Command):
    """A command whose `InputError` becomes a diagnostic and exit status 2."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if any(parameter.name == "flags" for parameter in self.params):
                raise click.UsageError(
                    f"{error.format_message()} Flags for llc go after '--'.", ctx
                ) from None
            raise

    def invoke(self, ctx: click.Context) -> None:
        status, error = 2, None
        try:
            status = super().invoke(ctx)
        except InputError as fault:
            error = fault
        except MemoryError:  # We report it below, when what the command held has been freed.
            error = InputError("out of memory", hint="narrow the work with --function, or split the file")
        if error:
            diagnose(error)
            if ctx.params.get("format") == "json" and HAS_DOCUMENT not in ctx.meta:
                with suppress(InputError):
                    show_json(ctx.command.name or "", ())
        ctx.exit(status or 0)
