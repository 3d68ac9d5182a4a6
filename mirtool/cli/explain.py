"""`mirtool explain`."""

import os
import re

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError
from mirtool.render.chain import explanation_text


@click.command("explain", cls=console.Command)
@options.file
@click.argument("name", required=False, metavar="[%VALUE|BLOCK|SOURCE:LINE]")
@click.option("--line", type=click.IntRange(1), metavar="N", help="The instruction on this line of FILE.")
@click.option("--full", is_flag=True, help="Do not fold long runs of plain data flow.")
@click.option("--witness", is_flag=True, help="Have the simulator look for two lanes that really differ.")
@options.workgroup_size
@options.output_format("text", "json")
@options.inputs
def command(
    inputs: Inputs,
    file: str,
    name: str | None,
    line: int | None,
    full: bool,
    witness: bool,
    size: tuple[int, ...],
    format: str,
) -> int:
    """Say why a value is divergent or uniform.

    The answer is a chain back to a source of divergence. A block's name means its branch. Of a
    barrier or another convergent call, it says who reaches it. A line of the source gets the reasons for
    what inspect says of it.

    \b
    Example:
      mirtool explain kernel.ll %sum
      mirtool explain kernel.ll kernel.hip:10
      mirtool explain kernel.ll --line 120 --witness
    """
    if name is None and line is None and file != "-" and not os.path.exists(file):
        file, name = "-", file
    if (name is None) == (line is None):
        raise click.UsageError("give a value, a block, or --line")
    if place := re.fullmatch(r"([^%].*?):(\d{1,9})(?::\d+)?:?", name or ""):
        if witness:
            raise click.UsageError("--witness needs a value, a block or --line, not a line of the source")
        return _explain_source(inputs, file, place[1], int(place[2]), size, full, format)
    with Progress(1, "function"):
        parsed = inputs.read(file)
        function = inputs.function_with(parsed, name, line)
        subject = function.instruction_at(line) if line else function.find(name or "")
        if subject is None:
            known = [*function.values, *(block.name for block in function.blocks)]
            raise function.source.unknown_name("value or block", name or "", known)
        explanation = api.explain(subject, inputs.uniformity(function))
        searches = witness and explanation.is_divergent
        found = api.witness(subject, explanation.result, or_doubtful=True) if searches else None
        call = explanation.fact
        arrival = (
            api.arrival(call, inputs.target, workgroup_size=size)
            if isinstance(call, api.Instruction)
            else None
        )
    if format == "json":
        from mirtool.render.answers import arrival_fields
        from mirtool.render.json_verdicts import explanation_fields
        from mirtool.render.verification import search_fields

        reach = {"reach": arrival and arrival_fields(arrival)}
        console.show_json("explain", [explanation_fields(explanation) | search_fields(found) | reach])
        return 0
    # That a barrier's operands are uniform would read as if it were safe.
    if not arrival or (isinstance(call, api.Instruction) and call.results) or explanation.is_divergent:
        console.show(explanation_text(explanation, inputs.paint, full=full))
    if arrival and isinstance(call, api.Instruction):
        from mirtool.render.answers import arrival_text

        console.show(arrival_text(f"the call on line {call.line}", arrival, inputs.paint, full=full))
    if searches:
        from mirtool.render.comparison import NO_WITNESS
        from mirtool.render.verification import witness_text

        console.show(witness_text(found) if found else NO_WITNESS)
    return 0


def _explain_source(
    inputs: Inputs, file: str, source: str, line: int, size: tuple[int, ...], full: bool, format: str
) -> int:
    from mirtool.render.answers import answer_fields, answer_text

    parsed = inputs.read(file)
    answers = [
        each for found in inputs.inspections(parsed, size) for each in api.explain_line(found, source, line)
    ]
    if not answers and not inputs.failed:
        hint = (
            "the line may have no code, or that may have been optimised away"
            if "!DILocation" in parsed.source.text
            else "compile with -g"
        )
        raise InputError(f"no kernel has code from {source}:{line}", parsed.source, hint=hint)
    if format == "json":
        console.show_json("explain", map(answer_fields, answers))
    else:
        console.show("".join(dict.fromkeys(answer_text(each, inputs.paint, full=full) for each in answers)))
    return inputs.status
