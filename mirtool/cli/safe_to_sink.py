"""`mirtool safe-to-sink`."""

import click

from mirtool import api
from mirtool.analysis.checks.sinking import SinkVerdict
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.render import annotated, moves
from mirtool.syntax.edits import Edits


@click.command("safe-to-sink", cls=console.Command)
@options.file
@click.option("--instr", metavar="%REG", help="The instruction that defines this register.")
@click.option("--line", type=click.IntRange(1), help="The instruction on this line.")
@click.option("--to", metavar="BLOCK", help="Where it would move, such as bb.3.")
@options.output_format("text", "annotated", "json")
@options.jobs
@options.inputs
def command(
    inputs: Inputs, file: str, instr: str | None, line: int | None, to: str | None, format: str
) -> int:
    """Say whether an instruction may move to a later block.

    It exits 1 if the move is unsafe. With no move given,
    it lists each instruction in a cycle whose uses all lie outside it, and exits 0.

    \b
    Example:
      mirtool safe-to-sink shader.mir --instr %6 --to bb.2
      mirtool safe-to-sink shader.mir
    """
    if instr and instr.isdecimal():
        raise click.UsageError(f"give --instr %{instr} for the register, or --line {instr} for the line")
    if (instr is not None) + (line is not None) != (to is not None):
        raise click.UsageError("give --to together with one of --instr and --line")
    if to is None:
        _list_candidates(inputs, file, format)
        return inputs.status
    with Progress(1, "function"):
        function = inputs.function_with(inputs.read(file), instr, line)
        instruction = function.instruction_at(line) if line else function.value(instr or "").definition
        if instruction is None:
            raise api.InputError(f"no instruction defines {instr}", function.source)
        verdict = api.check_sink(instruction, function.block(to), inputs.target)
    if format == "json":
        console.show_json("safe-to-sink", [moves.sink_fields(function, [verdict])])
    elif format == "annotated":
        edits = Edits(function.source)
        annotated.annotate(edits, function, annotated.SINKING, annotated.sink_notes([verdict]))
        console.show_file(edits.apply())
    else:
        console.show(moves.sink_text(verdict, inputs.paint))
    return 0 if verdict.is_safe else 1


def _list_candidates(inputs: Inputs, file: str, format: str) -> None:
    def candidates(function: api.Function) -> list[SinkVerdict]:
        return api.sink_candidates(function, inputs.target)

    def text(function: api.Function) -> str:
        return "".join(moves.sink_text(verdict, inputs.paint) for verdict in candidates(function))

    if format == "annotated":
        formats.show_annotated(
            inputs, [file], annotated.SINKING, lambda f: annotated.sink_notes(candidates(f))
        )
    elif format == "json":
        console.show_json(
            "safe-to-sink", inputs.results([file], lambda f: moves.sink_fields(f, candidates(f)))
        )
    elif not formats.show_texts(inputs, [file], text) and not inputs.failed:
        console.show("No instruction in a cycle has all its uses outside it.\n")
