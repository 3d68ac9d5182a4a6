"""`mirtool cycles`."""

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs
from mirtool.render.listing import uniformity_listing


@click.command("uniformity", cls=console.Command)
@options.files
@options.output_format("text", "llvm")
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str) -> int:
    """Print the cycle hierarchy, irreducible cycles included."""
    inputs.allows_no_functions = format == "llvm"
    for cycles in inputs.results(files, lambda f: api.uniformity(f, inputs.target)):
        console.show(
            inputs.heading(cycles.function, names_file=format == "text")
            + uniformity_listing(cycles, like_llvm=format == "llvm")
        )
    return inputs.status
