"""`mirtool report`."""

import os

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError


@click.command("report", cls=console.Command)
@options.file
@click.option("-o", "--output", required=True, type=options.PATH, metavar="PAGE", help="Write the page here.")
@options.workgroup_size
@options.jobs
@options.inputs
def command(inputs: Inputs, file: str, output: str, size: tuple[int, ...]) -> int:
    """Write an HTML page with graphs, verdicts and reasons.

    Click a value or a branch there to see why it is divergent. The graphs need Graphviz's dot.

    \b
    Example:
      mirtool report kernel.ll -o kernel.html
    """
    from mirtool.analysis.checks.lint import lint
    from mirtool.render.dumps import Skipped
    from mirtool.render.inspection import views
    from mirtool.render.report.page import Section, compared, page, pictures_of, section

    if "-" not in (file, output) and os.path.realpath(file) == os.path.realpath(output):
        raise click.UsageError("the page would replace the input; give -o another name")
    parsed = inputs.read(file)
    has_source = not parsed.modules[0].is_machine and parsed.modules[0].ir.mentions("!DISubprogram")
    inspected = inputs.inspections(parsed, size) if has_source else ()
    shown = {each.function.definition: view for found in inspected for each, view in views(found)}

    def section_of(function: api.Function) -> Section:
        result = inputs.uniformity(function)
        return section(result, shown.get(function.definition), lint(result) if function.is_machine else None)

    skipped: list[Skipped] = []
    errors = inputs.errors
    sections = compared(inputs.results_in(parsed, section_of, skipped))
    if not sections and inputs.failed:
        return 2
    with Progress(1, "pictures"):
        pictures = pictures_of(sections)
    title = os.path.basename(parsed.source.name)
    write_file(output, page(title, sections, pictures, skipped, inputs.errors - errors))
    if skipped:
        inputs.note(InputError(f"left out {len(skipped)} dumps, which the page names", parsed.source))
    if missing := [picture.why_missing for picture in pictures if not picture.svg]:
        inputs.note(InputError(f"no picture for {len(missing)} of {len(pictures)} functions: {missing[0]}"))
    return inputs.status
