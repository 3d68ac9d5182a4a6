"""`mirtool reduce`."""

import os

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress, stoppable
from mirtool.render.reproducer import fault_text, reproducer


@click.command("reduce", cls=console.Command)
@options.file
@click.argument("flags", metavar="[-- LLC_FLAGS]", nargs=-1)
@click.option("-o", "--output", default="-", type=options.PATH, metavar="OUT", help="Default: stdout.")
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the inputs, as in bisect.")
@options.llvm()
@options.whole_inputs
def command(
    inputs: Inputs,
    file: str,
    flags: tuple[str, ...],
    output: str,
    seed: int,
    folder: str | None,
    timeout: float,
) -> int:
    """Shrink LLVM IR while the same pass of llc still breaks it.

    It needs llvm-reduce. The result still ends, and has no more undefined behaviour or races than FILE.
    After Ctrl-C, it writes the smallest so far.

    Exits with 0 if it wrote the result, and 2 on bad input or if bisect blames no pass.

    \b
    Example:
      mirtool reduce shader.ll -o small.ll -- -mcpu=gfx1030 -global-isel
    """
    if all(map(os.path.exists, (file, output))) and os.path.samefile(file, output):
        raise click.UsageError("-o would overwrite FILE")
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise click.UsageError("the folder of -o does not exist")
    with Progress(1, "bisect"):
        reduction = api.reduction(
            inputs.read(file),
            flags,
            inputs.target,
            function=inputs.function,
            installed=api.llvm(folder, timeout),
            seed=seed,
        )

    def state() -> str:
        return f"{reduction.size} of {first} instructions left after {reduction.tried} tries"

    first = reduction.size
    with stoppable(), Progress(1, state):
        for _ in reduction:
            pass
    name, origin = os.path.basename(output) if output != "-" else "FILE", "It is reduced by mirtool."
    write_file(
        output,
        reproducer(
            reduction.text, reduction.function, reduction.fault, reduction.compiler, name, origin, seed
        ),
    )
    console.tell(f"{state()}, and {fault_text(reduction.fault)}\n")
    return 0
