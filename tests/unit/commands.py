"""Run the command line in this process. An exception that would be a traceback is raised."""

from click.testing import CliRunner

from mirtool.cli.main import main


def mirtool(*arguments, stdin=b""):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False
    )
