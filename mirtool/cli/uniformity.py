"""`mirtool uniformity`."""

from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.listing import uniformity_listing


@click.command("uniformity", cls=console.Command)
@options.files
@options.output_format("text", "llvm", "annotated", "json", "dot")
@click.option(
    "--summary", is_flag=True, help="One row for each function, and the worst sources of divergence."
)
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str, summary: bool) -> int:
    """Print which values and branches are divergent.

    \b
    Example:
      mirtool uniformity kernel.ll
      mirtool uniformity --summary --mtriple amdgcn dump.llir
    """
    results = inputs.results(files, inputs.uniformity)
    if summary:
        _show_summary(inputs, results, format)
    elif format == "annotated":
        from mirtool.render.annotated import UNIFORMITY, uniformity_notes

        formats.show_annotated(inputs, files, UNIFORMITY, lambda f: uniformity_notes(inputs.uniformity(f)))
    elif format == "json":
        from mirtool.render.json_verdicts import uniformity_fields

        formats.show_json("uniformity", map(uniformity_fields, results))
    elif format == "dot":
        from mirtool.render.dot import uniformity_graph

        for result in results:
            console.show(uniformity_graph(result).source)
    else:
        for result in results:
            heading = inputs.heading(result.function, names_file=format == "text")
            console.show(heading + uniformity_listing(result, inputs.paint, like_llvm=format == "llvm"))
    return inputs.status


def _show_summary(inputs: Inputs, results: Iterator[api.Uniformity], format: str) -> None:
    from mirtool.render.summary import summary_fields, summary_text

    if format == "json":
        formats.show_json("uniformity", map(summary_fields, results))
    elif format == "text":
        for piece in summary_text((inputs.heading(result.function), result) for result in results):
            console.show(piece)
    else:
        raise click.UsageError("--summary has the formats text and json")
