"""`mirtool verify`."""

from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.ir.source import InputError
from mirtool.render.verification import verification_fields, verification_text
from mirtool.validate.excuses import Obstacle
from mirtool.validate.pairing import Pair
from mirtool.validate.verify import RUNS, Verification


@click.command("verify", cls=console.Command)
@click.argument("original", metavar="BEFORE", type=options.PATH)
@click.argument("changed", metavar="AFTER", type=options.PATH)
@click.option(
    "--runs",
    type=click.IntRange(1),
    help=f"How many inputs to try.  [default: {RUNS}, or fewer if runs are long]",
)
@click.option(
    "--lanes",
    type=click.IntRange(1, 64),
    help="Lanes in the wave.  [default: whole waves, and some partial ones]",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the inputs.")
@options.output_format("text", "json")
@options.jobs
@options.inputs
def command(
    inputs: Inputs, original: str, changed: str, runs: int | None, lanes: int | None, seed: int, format: str
) -> int:
    """Check that every lane still computes what it did.

    Each may be LLVM IR, or MIR at any stage down to the last pass. Both run on the same inputs, and what each
    lane stores, calls and returns must be the same.

    Exits with 0 if all functions pass, 1 on a counterexample, 2 on bad input and 3 if it cannot decide.

    \b
    Example:
      mirtool lower-divergence loop.mir -o lowered.mir
      mirtool verify loop.mir lowered.mir
      mirtool verify kernel.ll final.mir
    """
    if original == changed == "-":
        raise click.UsageError("only one of BEFORE and AFTER can be stdin")
    pairs = api.pairs(*inputs.read_both(original, changed), inputs.function)
    if not pairs:
        inputs.note(InputError("the files define no functions"))

    def verified(pair: Pair) -> Iterator[tuple[str, object]]:
        functions = [definition.parse() for definition in pair if definition]
        if len(functions) == 1:
            missing = Obstacle("after" if pair[0] else "before", "missing")
            result = Verification(functions[0], seed, obstacle=missing)
        else:
            result = api.verify(functions[0], functions[1], inputs.target, runs=runs, seed=seed, lanes=lanes)
        yield (
            result.outcome,
            verification_fields(result) if format == "json" else verification_text(result, inputs.paint),
        )
        for function in functions:
            function.discard()

    outcomes = formats.show_verdicts("verify", format, inputs.each(pairs, verified, "functions"))
    if len(pairs) > 1 and format == "text":
        console.show(
            f"{len(pairs)} functions: {outcomes['passed']} passed, {outcomes['counterexample']} wrong, "
            f"{outcomes['undecided']} undecided\n"
        )
    return inputs.status or formats.status_of(outcomes)
