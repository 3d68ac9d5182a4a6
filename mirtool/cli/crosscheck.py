"""`mirtool crosscheck`."""

from collections import Counter
from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.comparison import comparison_fields, comparison_text
from mirtool.validate.crosscheck import Comparison


@click.command("crosscheck", cls=console.Command)
@options.files
@options.llvm()
@options.output_format("text", "json")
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

    def compare_with_llvm(function: api.Function) -> Comparison:
        return api.crosscheck(inputs.uniformity(function), llvm)

    def comparisons() -> Iterator[Comparison]:
        for comparison in inputs.results(files, compare_with_llvm):
            totals.update(compared=comparison.compared, differing=len(comparison.differences))
            yield comparison

    if format == "json":
        formats.show_json("crosscheck", map(comparison_fields, comparisons()))
    else:
        for comparison in comparisons():
            if text := comparison_text(comparison, inputs.paint):
                console.show(inputs.heading(comparison.result.function, names_file=False) + text)
        if totals:
            console.show(
                f"LLVM and mirtool differ on {totals['differing']} of {totals['compared']} verdicts.\n"
            )
    return inputs.status or int(totals["differing"] > 0)
