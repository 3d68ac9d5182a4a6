"""`mirtool lint`."""

from collections.abc import Iterable, Iterator

import click

from mirtool import api
from mirtool.analysis.lint import Findings
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.moves import lint_fields, lint_text


@click.command("lint", cls=console.Command)
@options.files
@options.output_format("text", "json")
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], format: str) -> int:
    """Find scalars and masks read across a divergent exit.

    It exits 1 if there is a finding. On generic MIR it lists what lower-divergence has yet to lower.
    On a -print-after-all log it names the first pass after which a finding appears.

    \b
    Example:
      mirtool lint after-machine-sink.mir
      llc -print-after-all kernel.ll 2>&1 | mirtool lint
    """
    found = False
    inputs.keeps_functions = True

    def damaged() -> Iterator[Findings]:
        nonlocal found
        for file in inputs.files(files):
            for findings in _first_appearances(inputs.results_in(file, lambda f: api.lint(f, inputs.target))):
                found = True
                yield findings

    if format == "json":
        formats.show_json("lint", map(lint_fields, damaged()))
    else:
        for findings in damaged():
            function = findings.uniformity.function
            title = function.definition.module.title
            when = (
                f"{function.name}: first seen in the dump {title[:1].lower()}{title[1:]}\n" if title else ""
            )
            console.show(when + lint_text(findings))
    return inputs.status or int(found)


def _first_appearances(results: Iterable[Findings]) -> Iterator[Findings]:
    """In a log, only the dumps in which a function goes from sound to damaged.

    Generic MIR has findings until divergence is lowered, so those count only if no later dump is sound.
    """
    damaged: set[str] = set()
    unlowered: dict[str, Findings] = {}
    for findings in results:
        function = findings.uniformity.function
        if not findings:
            damaged.discard(function.name)
            unlowered.pop(function.name, None)
        elif not function.definition.module.title:
            yield findings
        elif findings.awaits_lowering:
            unlowered.setdefault(function.name, findings)
        elif function.name not in damaged:
            damaged.add(function.name)
            yield findings
    yield from (findings for name, findings in unlowered.items() if name not in damaged)
