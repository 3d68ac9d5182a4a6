"""`mirtool lower-divergence`."""

from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.ir.module import Definition
from mirtool.render.diagnostics import diff_text


@click.command("lower-divergence", cls=console.Command)
@options.file
@click.option("-o", "--output", default="-", type=options.PATH, help="Write the result here. It may be FILE.")
@click.option("--diff", is_flag=True, help="Print what changes instead of the result.")
@click.option("--verify", is_flag=True, help="Check the result with the simulator before writing it.")
@options.jobs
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
    edits = inputs.edited(before, lambda own, function: api.lower_into(own, function, inputs.target))
    if inputs.failed:
        return 2
    lowered = edits.apply()
    status = _verify(inputs, before, lowered) if verify and before.has_functions else 0
    if status in (1, 2):
        return status
    if diff:
        console.show(diff_text(edits.diff(), inputs.paint))
    if output != "-" or not diff:
        write_file(output, lowered, before.source)
    return status


def _verify(inputs: Inputs, before: api.File, lowered: str) -> int:
    from mirtool.render.verification import verification_text

    after = inputs.select(api.parse(lowered, f"{before.source.name} (lowered)"))
    pairs = list(zip(before.definitions(inputs.function), after.definitions(inputs.function), strict=True))

    def verified(pair: tuple[Definition, Definition]) -> Iterator[tuple[str, str]]:
        verification = api.verify(pair[0].parse(), pair[1].parse(), inputs.target)
        yield verification.outcome, verification_text(verification)

    outcomes = set()
    for outcome, text in inputs.each(pairs, verified, "functions"):
        console.tell(text)
        outcomes.add(outcome)
    return inputs.status or formats.status_of(outcomes)
