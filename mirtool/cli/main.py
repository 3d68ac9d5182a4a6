"""The `mirtool` command."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from mirtool import __version__

COMMANDS = (
    *("inspect", "cycles", "uniformity", "explain", "report", "crosscheck"),
    *(
        "lower-divergence",
        "verify",
        "bisect",
        "fuzz",
        "reduce",
        "simulate",
        "safe-to-sink",
        "lint",
        "update-checks",
    ),
)


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"mirtool.cli.{name.replace('-', '_')}").command
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="mirtool %(version)s")
def main() -> None:
    """Find out what is divergent in LLVM IR and AMDGPU Machine IR, and why.

    \b
    Example:
      mirtool uniformity --summary kernel.ll
      mirtool explain kernel.ll %value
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
