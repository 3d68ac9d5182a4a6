"""`mirtool inspect`."""

from collections.abc import Iterator

import click

from mirtool import api
from mirtool.analysis.checks.regressions import with_earlier
from mirtool.analysis.inspection import Inspection
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs, Place, place_of
from mirtool.ir.names import short_name
from mirtool.render.inspection import inspection_fields, regression_text, view_text, views
from mirtool.render.json_format import Json


@click.command("inspect", cls=console.Command)
@options.files
@options.workgroup_size
@click.option(
    "--baseline", type=options.PATH, metavar="OLD", help="Print only what is worse than in this IR."
)
@options.output_format("text", "json")
@options.jobs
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
    if baseline:
        return _compare(inputs, files, size, baseline, format)

    def fields(file: api.File) -> Iterator[Json]:
        return (inspection_fields(each) for found in inputs.inspections(file, size) for each in found)

    def texts(file: api.File) -> Iterator[tuple[Place, str]]:
        for found in inputs.inspections(file, size):
            for inspection, view in views(found, shows_first=bool(inputs.function)):
                yield place_of(inspection.function), view_text(view, inputs.paint)

    if format == "json":
        console.show_json("inspect", inputs.each_file(files, fields))
    else:
        for place, text in inputs.each_file(files, texts):
            console.show(inputs.heading(place) + text)
    return inputs.status


def _compare(
    inputs: Inputs, files: tuple[str, ...], size: tuple[int, ...], baseline: str, format: str
) -> int:
    def inspected(path: str) -> Iterator[Inspection]:
        return (each for found in inputs.inspections(inputs.read(path), size) for each in found)

    old, new = (
        [*inputs.each(paths, inspected, "files", stays_here=True)] for paths in ([baseline], files or ["-"])
    )
    worse = api.regressions(old, new) if not inputs.failed else []
    if format == "json":
        console.show_json("inspect", (inspection_fields(each, worse) for each in new))
    elif not inputs.failed:
        text = "".join(regression_text(each, inputs.paint) for each in worse)
        console.show(text or f"nothing is worse than in {baseline}\n")
        for kernel, earlier in with_earlier(old, new):
            if not earlier:
                name = short_name(kernel.function.name)
                inputs.note(api.InputError(f"{baseline} has no {name}, so only its barriers were checked"))
    return inputs.status or int(bool(worse))
