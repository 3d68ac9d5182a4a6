"""`mirtool crosscheck`."""

from collections import Counter
from collections.abc import Iterator

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.ir.module import Module
from mirtool.render.comparison import comparison_fields, comparison_text
from mirtool.validate.crosscheck import Comparison, compare
from mirtool.validate.llvm_tools import Llvm, LlvmVerdicts


@click.command("crosscheck", cls=console.Command)
@options.files
@click.option(
    "--llvm", "folder", type=click.Path(), metavar="BINDIR", help="The folder of opt and llc. Default: PATH."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="For each run of LLVM.",
)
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
    reports = _Reports(Llvm(folder, timeout))
    totals: Counter[str] = Counter()

    def compare_with_llvm(function: api.Function) -> Comparison:
        result = inputs.uniformity(function)
        return compare(result, reports.take(function, result.target.options))

    def comparisons() -> Iterator[Comparison]:
        for comparison in inputs.results(files, compare_with_llvm):
            totals.update(compared=comparison.compared, differing=len(comparison.differences))
            yield comparison

    if format == "json":
        formats.show_json("crosscheck", map(comparison_fields, comparisons()))
    else:
        for comparison in comparisons():
            if text := comparison_text(comparison):
                console.show(inputs.heading(comparison.result.function, names_file=False) + text)
        if totals:
            console.show(
                f"LLVM and mirtool differ on {totals['differing']} of {totals['compared']} verdicts.\n"
            )
    return inputs.status or int(totals["differing"] > 0)


class _Reports:
    """LLVM runs once for each module, whether or not it succeeds."""

    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._module: Module | None = None
        self._reports: dict[str, list[LlvmVerdicts]] | api.InputError = {}

    def take(self, function: api.Function, target: api.TargetOptions) -> LlvmVerdicts:
        if function.definition.module is not self._module:
            self._module = function.definition.module
            try:
                self._reports = self._llvm.uniformity(self._module, target)
            except api.InputError as error:
                self._reports = error
        if isinstance(self._reports, api.InputError):
            raise self._reports
        found = self._reports.get(function.name) or (function.name.isdecimal() and self._reports.get(""))
        if not found:
            raise function.source.error_on(
                function.definition.line, f"LLVM printed nothing for {function.name}"
            )
        return found.pop(0)
