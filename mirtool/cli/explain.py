"""`mirtool explain`."""

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.render.chain import explanation_text


@click.command("explain", cls=console.Command)
@click.argument("file", type=options.PATH)
@click.argument("name", required=False, metavar="[%VALUE|BLOCK]")
@click.option("--line", type=click.IntRange(1), help="Explain the instruction on this line.")
@click.option("--full", is_flag=True, help="Do not fold long runs of plain data flow.")
@click.option("--witness", is_flag=True, help="Have the simulator look for two lanes that really differ.")
@options.output_format("text", "json")
@options.inputs
def command(
    inputs: Inputs, file: str, name: str | None, line: int | None, full: bool, witness: bool, format: str
) -> None:
    """Say why a value is divergent or uniform.

    The answer is a chain back to a source of divergence. A block's name means its branch.

    \b
    Example:
      mirtool explain kernel.ll %sum
      mirtool explain kernel.ll --line 120 --witness
    """
    if (name is None) == (line is None):
        raise click.UsageError("give a value, a block, or --line")
    with Progress(1, "function"):
        function = inputs.function_with(file, name, line)
        subject = function.instruction_at(line) if line else function.find(name or "")
        if subject is None:
            known = [*function.values, *(block.name for block in function.blocks)]
            raise function.source.unknown_name("value or block", name or "", known)
        explanation = api.explain(subject, inputs.uniformity(function))
        searches = witness and explanation.is_divergent
        found = api.witness(subject, explanation.result, or_doubtful=True) if searches else None
    if format == "json":
        from mirtool.render.json_verdicts import explanation_fields
        from mirtool.render.verification import search_fields

        formats.show_json("explain", [explanation_fields(explanation) | search_fields(found)])
        return
    console.show(explanation_text(explanation, inputs.paint, full=full))
    if searches:
        from mirtool.render.comparison import NO_WITNESS
        from mirtool.render.verification import witness_text

        console.show(witness_text(found) if found else NO_WITNESS)
