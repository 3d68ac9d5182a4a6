"""`python -m mirtool`."""

from mirtool.cli.main import run

run()
