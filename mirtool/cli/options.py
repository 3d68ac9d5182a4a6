"""The options that commands share, so that each is spelled and described once."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from mirtool.cli.inputs import Inputs
from mirtool.targets.base import TargetOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(allow_dash=True, readable=False)

files = click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")
file = click.argument("file", default="-", type=PATH)

function = click.option("--function", metavar="NAME", help="Only this function.")

_DUMPS = [
    click.option("--after", metavar="PASS", help="In a log, only the dumps after this pass."),
    click.option("--before", metavar="PASS", help="In a log, only the dumps before this pass."),
]
_TARGET = [
    click.option(
        "--mtriple", "-mtriple", "triple", default="", metavar="TRIPLE", help="Such as amdgcn-amd-amdhsa."
    ),
    click.option("--mcpu", "-mcpu", "cpu", default="", metavar="CPU", help="Such as gfx1030."),
    click.option(
        "--mattr", "-mattr", "features", multiple=True, metavar="+FEATURE", help="Such as +wavefrontsize64."
    ),
]


jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="How many cores to use. Default: all."
)


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...]:
    if text is not None and not re.fullmatch(r"[1-9]\d{0,3}(?:[,x][1-9]\d{0,3}){0,2}", text, re.ASCII):
        raise click.BadParameter("give one to three numbers, such as 256 or 16,16")
    return tuple(map(int, re.findall(r"\d+", text or "")))


workgroup_size = click.option(
    "--workgroup-size",
    "size",
    callback=_size,
    metavar="X[,Y[,Z]]",
    help="Default: as the kernel's attributes require.",
)


def _with_options(command: Callable[..., Any], options: Sequence[Decorator]) -> Callable[..., Any]:
    for option in reversed(options):
        command = option(command)
    return command


def target(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets them as one `target`."""

    @wraps(command)
    def with_target(triple: str, cpu: str, features: tuple[str, ...], **others: Any) -> Any:
        return command(target=TargetOptions(triple, cpu, ",".join(features)), **others)

    return _with_options(with_target, _TARGET)


def inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that pick dumps, functions and a target."""
    return _with_options(whole_inputs(command), _DUMPS)


def whole_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add those that pick functions and a target. The command gets them as one `Inputs`.

    That takes `jobs` too, if the command has that option.
    """

    @wraps(command)
    def with_inputs(
        function: str | None,
        target: TargetOptions,
        after: str | None = None,
        before: str | None = None,
        jobs: int | None = None,
        **others: Any,
    ) -> Any:
        if after and before:
            raise click.UsageError("give --after or --before, not both")
        return command(Inputs(function, after, before, target, jobs), **others)

    return function(target(with_inputs))


def output_format(*formats: str) -> Decorator:
    return click.option(
        "--format",
        "format",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="What to print.",
    )


SECONDS = click.FloatRange(0, 1_000_000, min_open=True)


def llvm(timeout: float = 60, overrun: str = "is an error") -> Decorator:
    """For a command that runs one. It gets `folder` and `timeout`."""
    text = "The folder of LLVM's programs. Default: the newest on PATH."
    both = [
        click.option("--llvm", "folder", type=click.Path(), metavar="BINDIR", help=text),
        click.option(
            "--timeout",
            type=SECONDS,
            default=timeout,
            show_default=True,
            metavar="SECONDS",
            help=f"A run of LLVM that takes longer {overrun}.",
        ),
    ]
    return lambda command: _with_options(command, both)
