"""`mirtool bisect`."""

import os
from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.render.bisection import bisection_fields, bisection_text, crash_fields, crash_text
from mirtool.validate.verify import RUNS


@click.command("bisect", cls=console.Command)
@options.file
@click.argument("flags", metavar="[-- LLC_FLAGS]", nargs=-1)
@options.llvm()
@click.option(
    "--save-log", type=click.Path(dir_okay=False), metavar="FILE", help="Keep the log that llc writes."
)
@click.option(
    "--runs",
    type=click.IntRange(1),
    help=f"How many inputs to try.  [default: {RUNS}, or fewer if runs are long]",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the inputs.")
@options.output_format("text", "json")
@options.jobs
@options.whole_inputs
def command(
    inputs: Inputs,
    file: str,
    flags: tuple[str, ...],
    folder: str | None,
    timeout: float,
    save_log: str | None,
    runs: int | None,
    seed: int,
    format: str,
) -> int:
    """Name the pass that miscompiles a function.

    It runs llc on FILE, and simulates the code after each pass. FILE may instead be a log that llc, opt or
    clang wrote with -print-after-all, and then no LLVM is needed.

    Exits with 0 if the result is right, 1 if a pass is wrong or crashes, 2 on bad input and 3 if it cannot
    decide.

    \b
    Example:
      mirtool bisect shader.ll -- -mcpu=gfx1030 -global-isel
      mirtool bisect passes.log --function main
    """
    if save_log and all(map(os.path.exists, (file, save_log))) and os.path.samefile(file, save_log):
        raise click.UsageError("--save-log would overwrite FILE")
    with Progress(1, "compilation"):
        compilation = api.compilation(inputs.read(file), flags, api.llvm(folder, timeout), inputs.target)
    if save_log:
        write_file(save_log, compilation.log.text)
        compilation.log.name = save_log
    names = api.function_names(compilation, inputs.function)

    def bisected(name: str) -> Iterator[tuple[str, object]]:
        with Progress(len(compilation.stages(name)), "stages") as progress:
            result = compilation.bisect(name, runs=runs, seed=seed, advance=progress.advance)
        if format == "json":
            yield result.outcome, bisection_fields(result, compilation)
        else:
            yield result.outcome, bisection_text(result, compilation, inputs.paint)

    def verdicts() -> Iterator[tuple[str, object]]:
        yield from inputs.each(names, bisected, "functions")
        if crash := compilation.crash:
            yield (
                "counterexample",
                crash_fields(crash) if format == "json" else crash_text(crash, inputs.paint),
            )

    outcomes = formats.show_verdicts("bisect", format, verdicts())
    return inputs.status or formats.status_of(outcomes)
