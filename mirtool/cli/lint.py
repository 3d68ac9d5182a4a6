"""`mirtool lint`."""

from collections.abc import Iterator

import click

from mirtool import api
from mirtool.analysis.checks.lint import Findings
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.findings import lint_fields, lint_text


@click.command("lint", cls=console.Command)
@options.files
@options.output_format("text", "json")
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str) -> int:
    """Find values in MIR that their registers cannot hold.

    It exits 1 if there is a finding. On generic MIR it lists what lower-divergence has yet to lower.
    On a -print-after-all log it names the first pass after which a finding appears.

    \b
    Example:
      mirtool lint after-machine-sink.mir
      llc -print-after-all kernel.ll 2>&1 | mirtool lint
    """
    found = False
    inputs.keeps_functions = True

    def all_findings() -> Iterator[Findings]:
        nonlocal found
        for file in inputs.files(files):
            for findings in api.first_appearances(
                inputs.results_in(file, lambda f: api.lint(f, inputs.target))
            ):
                found = True
                yield findings

    if format == "json":
        formats.show_json("lint", map(lint_fields, all_findings()))
    else:
        for findings in all_findings():
            function = findings.uniformity.function
            title = function.definition.module.title
            when = (
                f"{function.name}: first seen in the dump {title[:1].lower()}{title[1:]}\n" if title else ""
            )
            console.show(when + lint_text(findings, inputs.paint))
    return inputs.status or int(found)
