"""`mirtool verify`."""

from collections import Counter
from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError
from mirtool.render.simulation import verification_fields, verification_text
from mirtool.sim.world import MAX_LANES
from mirtool.validate.pairing import Pair
from mirtool.validate.verify import LANES, RUNS, Obstacle, Verification, verify


@click.command("verify", cls=console.Command)
@click.argument("original", metavar="BEFORE", type=options.PATH)
@click.argument("changed", metavar="AFTER", type=options.PATH)
@click.option(
    "--runs", type=click.IntRange(1), default=RUNS, show_default=True, help="How many inputs to try."
)
@click.option(
    "--lanes", type=click.IntRange(1, MAX_LANES), default=LANES, show_default=True, help="Lanes in the wave."
)
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the inputs.")
@options.output_format("text", "json")
@options.inputs
def command(
    inputs: Inputs, original: str, changed: str, runs: int, lanes: int, seed: int, format: str
) -> int:
    """Check that every lane still computes what it did.

    BEFORE runs with a private copy of each value for each lane. AFTER, if it is MIR, runs as the hardware
    would run it. What each lane stores, calls and returns must be the same.

    Exits with 0 if all functions pass, 1 on a counterexample, 2 on bad input and 3 if it cannot decide.

    \b
    Example:
      mirtool lower-divergence loop.mir -o lowered.mir
      mirtool verify loop.mir lowered.mir
    """
    if original == changed == "-":
        raise click.UsageError("only one of BEFORE and AFTER can be stdin")
    pairs = api.pairs(inputs.read(original), inputs.read(changed), inputs.function)
    if not pairs:
        inputs.note(InputError("the files define no functions"))
    outcomes: Counter[str] = Counter()

    def verifications() -> Iterator[Verification]:
        with Progress(len(pairs), "functions") as progress:
            for pair in pairs:
                try:
                    result = _verify_pair(pair, inputs, runs, lanes, seed)
                except InputError as error:
                    inputs.report(error)
                else:
                    outcomes[result.outcome] += 1
                    progress.clear()
                    yield result
                progress.advance()

    if format == "json":
        formats.show_json("verify", map(verification_fields, verifications()))
    else:
        for result in verifications():
            console.show(verification_text(result))
        if len(pairs) > 1:
            console.show(
                f"{len(pairs)} functions: {outcomes['passed']} passed, {outcomes['counterexample']} wrong, "
                f"{outcomes['undecided']} undecided\n"
            )
    return inputs.status or (1 if outcomes["counterexample"] else 3 if outcomes["undecided"] else 0)


def _verify_pair(pair: Pair, inputs: Inputs, runs: int, lanes: int, seed: int) -> Verification:
    functions = [definition.parse() for definition in pair if definition]
    if len(functions) == 1:
        missing = Obstacle("after" if pair[0] else "before", "missing")
        return Verification(functions[0], seed, lanes, obstacle=missing)
    return verify(functions[0], functions[1], inputs.target, runs=runs, seed=seed, lanes=lanes)
