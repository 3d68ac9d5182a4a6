"""`mirtool inspect`."""

import click

from mirtool import api
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render.inspection import inspection_fields, regression_text, view_text, views


@click.command("inspect", cls=console.Command)
@options.files
@options.workgroup_size
@click.option(
    "--baseline", type=options.PATH, metavar="OLD", help="Print only what is worse than in this IR."
)
@options.output_format("text", "json")
@options.inputs
def command(
    inputs: Inputs, files: tuple[str, ...], size: tuple[int, ...], baseline: str | None, format: str
) -> int:
    """Show a kernel's source with its divergent branches, barriers and accesses.

    FILE is LLVM IR. Compile with -g to get lines of the source. With --baseline it exits 1 if something has
    got worse.

    \b
    Example:
      mirtool inspect kernel.ll --workgroup-size 256
      mirtool inspect new.ll --baseline old.ll
    """
    modules = (found for file in inputs.files(files) for found in inputs.inspections(file, size))
    if baseline:
        old = [each for found in inputs.inspections(inputs.read(baseline), size) for each in found]
        new = [each for found in modules for each in found]
        worse = api.regressions(old, new) if not inputs.failed else []
        if format == "json":
            formats.show_json("inspect", (inspection_fields(each, worse) for each in new))
        elif not inputs.failed:
            console.show(
                "".join(regression_text(each, inputs.paint) for each in worse)
                or f"nothing is worse than in {baseline}\n"
            )
        return inputs.status or int(bool(worse))
    if format == "json":
        formats.show_json("inspect", (inspection_fields(each) for found in modules for each in found))
        return inputs.status
    for found in modules:
        for inspection, view in views(found, shows_first=bool(inputs.function)):
            console.show(inputs.heading(inspection.function) + view_text(view, inputs.paint))
    return inputs.status
