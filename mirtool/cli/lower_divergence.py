"""`mirtool lower-divergence`."""

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.render.diagnostics import diff_text
from mirtool.syntax.edits import Edits


@click.command("lower-divergence", cls=console.Command)
@options.file
@click.option("-o", "--output", default="-", type=options.PATH, help="Write the result here. It may be FILE.")
@click.option("--diff", is_flag=True, help="Print what changes instead of the result.")
@click.option("--verify", is_flag=True, help="Check the result with the simulator before writing it.")
@options.inputs
def command(inputs: Inputs, file: str, output: str, diff: bool, verify: bool) -> int:
    """Lower temporal divergence and s1 phis in generic MIR.

    Everything else in the file stays byte for byte. With --verify, a counterexample
    exits 1 and writes nothing. If the simulator cannot decide, the result is written and it exits 3.

    \b
    Example:
      mirtool lower-divergence --verify shader.mir -o lowered.mir
    """
    before = inputs.read(file)
    edits = Edits(before.source)
    for _ in inputs.results_in(before, lambda function: api.lower_into(edits, function, inputs.target)):
        pass
    if inputs.failed:
        return 2
    lowered = edits.apply()
    status = _verify(inputs, before, lowered) if verify and before.has_functions else 0
    if status == 1:
        return 1
    if diff:
        console.show(diff_text(edits.diff(), inputs.paint))
    if output != "-" or not diff:
        write_file(output, lowered, before.source)
    return status


def _verify(inputs: Inputs, before: api.File, lowered: str) -> int:
    from mirtool.render.verification import verification_text

    after = inputs.select(api.parse(lowered, f"{before.source.name} (lowered)"))
    pairs = list(zip(before.definitions(inputs.function), after.definitions(inputs.function), strict=True))
    outcomes = set()
    with Progress(len(pairs), "functions") as progress:
        for old, new in pairs:
            verification = api.verify(old.parse(), new.parse(), inputs.target)
            progress.clear()
            console.tell(verification_text(verification))
            outcomes.add(verification.outcome)
            progress.advance()
    return 1 if "counterexample" in outcomes else 3 if "undecided" in outcomes else 0
