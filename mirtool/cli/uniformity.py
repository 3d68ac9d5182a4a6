"""`mirtool uniformity`."""

import click

from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs, place_of
from mirtool.render.listing import uniformity_listing


@click.command("uniformity", cls=console.Command)
@options.files
@options.output_format("text", "llvm", "annotated", "json", "dot")
@click.option(
    "--summary", is_flag=True, help="One row for each function, and the worst sources of divergence."
)
@options.jobs
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str, summary: bool) -> int:
    """Print which values and branches are divergent.

    \b
    Example:
      mirtool uniformity kernel.ll
      mirtool uniformity --summary --mtriple amdgcn dump.llir
    """
    analysed = inputs.uniformity
    if summary:
        _show_summary(inputs, files, format)
    elif format == "annotated":
        from mirtool.render.annotated import UNIFORMITY, uniformity_notes

        formats.show_annotated(inputs, files, UNIFORMITY, lambda f: uniformity_notes(analysed(f)))
    elif format == "json":
        from mirtool.render.json_verdicts import uniformity_fields

        console.show_json("uniformity", inputs.results(files, lambda each: uniformity_fields(analysed(each))))
    elif format == "dot":
        from mirtool.render.dot import uniformity_graph

        for graph in inputs.results(files, lambda each: uniformity_graph(analysed(each)).source):
            console.show(graph)
    else:
        formats.show_texts(
            inputs,
            files,
            lambda each: uniformity_listing(analysed(each), inputs.paint, like_llvm=format == "llvm"),
            names_file=format == "text",
        )
    return inputs.status


def _show_summary(inputs: Inputs, files: tuple[str, ...], format: str) -> None:
    from mirtool.render.summary import summary_fields, summary_row, summary_text

    if format == "json":
        console.show_json("uniformity", inputs.results(files, lambda f: summary_fields(inputs.uniformity(f))))
    elif format == "text":
        rows = inputs.results(files, lambda each: (place_of(each), summary_row(inputs.uniformity(each))))
        for piece in summary_text((inputs.heading(place), row) for place, row in rows):
            console.show(piece)
    else:
        raise click.UsageError("--summary has the formats text and json")
