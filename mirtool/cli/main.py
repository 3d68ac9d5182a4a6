"""The `mirtool` command."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from mirtool import __version__

_JOBS = {
    "For a kernel's author": ("inspect", "lint", "explain", "report"),
    "To find a miscompile": ("bisect", "reduce", "fuzz", "verify", "simulate"),
    "To work on divergence in a compiler": (
        *("uniformity", "cycles", "crosscheck", "lower-divergence", "safe-to-sink", "update-checks"),
    ),
}
COMMANDS = tuple(name for names in _JOBS.values() for name in names)


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"mirtool.cli.{name.replace('-', '_')}").command
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:{width}}", load_command(name).get_short_help_str(90)) for name in names]
                )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="mirtool %(version)s")
def main() -> None:
    """Find what diverges in a GPU kernel, and which pass miscompiles it, with no GPU.

    Exit 1 means that a check has failed, 2 is bad input, and 3 is undecided. A listing exits 0.

    \b
    Example:
      mirtool inspect kernel.ll
      mirtool bisect kernel.ll -- -mcpu=gfx1030
    """


def run() -> None:
    # Ctrl-C and a closed pipe end us quietly, as they do other filters.
    for name in ("SIGINT", "SIGPIPE"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        main(prog_name="mirtool")
    except SystemExit as ending:
        with suppress(OSError, AttributeError):  # A failed write or a closed stdout has been reported.
            sys.stdout.flush()
        # Freeing every object one by one would only delay the exit.
        os._exit(ending.code if isinstance(ending.code, int) else 1)
