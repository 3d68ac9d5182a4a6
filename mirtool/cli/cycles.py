"""`mirtool cycles`."""

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.listing import cycles_listing


@click.command("cycles", cls=console.Command)
@options.files
@options.output_format("text", "llvm", "annotated", "json", "dot")
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str) -> int:
    """Print the cycle hierarchy, irreducible cycles included.

    \b
    Example:
      mirtool cycles kernel.ll
      mirtool cycles --format dot --function main kernel.ll | dot -Tsvg > cycles.svg
    """
    results = inputs.results(files, api.cycles)
    if format == "annotated":
        from mirtool.render.annotated import CYCLES, cycle_notes

        formats.show_annotated(inputs, files, CYCLES, lambda function: cycle_notes(api.cycles(function)))
    elif format == "json":
        from mirtool.render.json_verdicts import cycles_fields

        formats.show_json("cycles", map(cycles_fields, results))
    elif format == "dot":
        from mirtool.render.dot import cycles_graph

        for cycles in results:
            console.show(cycles_graph(cycles).source)
    else:
        for cycles in results:
            heading = inputs.heading(cycles.function, names_file=format == "text")
            console.show(heading + cycles_listing(cycles, inputs.paint, like_llvm=format == "llvm"))
    return inputs.status
