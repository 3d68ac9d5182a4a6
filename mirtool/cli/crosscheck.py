"""`mirtool crosscheck`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs, Place, place_of
from mirtool.render.comparison import comparison_fields, comparison_text


@click.command("crosscheck", cls=console.Command)
@options.files
@options.llvm()
@options.output_format("text", "json")
@options.jobs
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], folder: str | None, timeout: float, format: str) -> int:
    """List where an installed LLVM disagrees about uniformity.

    Where LLVM says uniform and mirtool does not, the simulator looks for two lanes that prove it.
    It exits 1 if they disagree.

    \b
    Example:
      mirtool crosscheck --llvm /usr/lib/llvm-22/bin kernel.ll
    """
    llvm = api.llvm(folder, timeout)
    totals: Counter[str] = Counter()

    def compared(function: api.Function) -> tuple[Place, int, int, Any]:
        found = api.crosscheck(inputs.uniformity(function), llvm)
        shown = comparison_fields(found) if format == "json" else comparison_text(found, inputs.paint)
        return place_of(function), found.compared, len(found.differences), shown

    def comparisons() -> Iterator[tuple[Place, Any]]:
        for place, count, differing, shown in inputs.results(files, compared):
            totals.update(compared=count, differing=differing)
            yield place, shown

    if format == "json":
        console.show_json("crosscheck", (fields for _, fields in comparisons()))
    else:
        for place, text in comparisons():
            if text:
                console.show(inputs.heading(place, names_file=False) + text)
        if totals:
            console.show(
                f"LLVM and mirtool differ on {totals['differing']} of {totals['compared']} verdicts.\n"
            )
    return inputs.status or int(totals["differing"] > 0)
