"""`mirtool cycles`."""

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.listing import cycles_listing


@click.command("cycles", cls=console.Command)
@options.files
@options.output_format("text", "llvm", "annotated", "json", "dot")
@options.jobs
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str) -> int:
    """Print the cycle hierarchy, irreducible cycles included.

    \b
    Example:
      mirtool cycles kernel.ll
      mirtool cycles --format dot --function main kernel.ll | dot -Tsvg > cycles.svg
    """
    if format == "annotated":
        from mirtool.render.annotated import CYCLES, cycle_notes

        formats.show_annotated(inputs, files, CYCLES, lambda function: cycle_notes(api.cycles(function)))
    elif format == "json":
        from mirtool.render.json_verdicts import cycles_fields

        console.show_json("cycles", inputs.results(files, lambda each: cycles_fields(api.cycles(each))))
    elif format == "dot":
        from mirtool.render.dot import cycles_graph

        for graph in inputs.results(files, lambda each: cycles_graph(api.cycles(each)).source):
            console.show(graph)
    else:
        formats.show_texts(
            inputs,
            files,
            lambda each: cycles_listing(api.cycles(each), inputs.paint, like_llvm=format == "llvm"),
            names_file=format == "text",
        )
    return inputs.status
