"""`mirtool lint`."""

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

import click

from mirtool import api
from mirtool.analysis.checks.lint import Findings
from mirtool.cli import console, formats, options
from mirtool.cli.inputs import Inputs
from mirtool.render import findings
from mirtool.render.json_format import Json
from mirtool.render.style import Paint

if TYPE_CHECKING:
    from mirtool.analysis.checks.barriers import Hazard
    from mirtool.render.sarif import Result


class Hazards(NamedTuple):
    function: api.Function
    all: list["Hazard"]


def _in_ir(inputs: Inputs, file: api.File, size: tuple[int, ...]) -> Iterator[Hazards]:
    from mirtool.render.hazards import distinct

    for inspections in inputs.inspections(file, size, trusts_callers=True):
        yield from (Hazards(each.function, [*distinct(each.hazards)]) for each in inspections if each.hazards)


def _in_file(inputs: Inputs, file: api.File, size: tuple[int, ...]) -> Iterator[Findings | Hazards]:
    ir, machine = copy(file), copy(file)
    machine.modules = [module for module in file.modules if module.is_machine]
    ir.modules = [module for module in file.modules if not module.is_machine]
    if ir.has_functions or not machine.modules:
        yield from _in_ir(inputs, ir, size)
    if machine.modules:
        yield from api.first_appearances(
            inputs.results_in(machine, lambda each: api.lint(each, inputs.target))
        )


def _text(found: Findings | Hazards, paint: Paint) -> str:
    if isinstance(found, Hazards):
        from mirtool.render.hazards import hazard_text

        return "".join(hazard_text(each, paint) for each in found.all)
    function = found.uniformity.function
    title = function.definition.module.title
    when = f"{function.name}: first seen in the dump {title[:1].lower()}{title[1:]}\n" if title else ""
    return when + findings.lint_text(found, paint)


def _fields(found: Findings | Hazards) -> Json:
    if isinstance(found, Findings):
        return findings.lint_fields(found)
    from mirtool.render.hazards import hazards_fields

    return hazards_fields(*found)


def _results(found: Findings | Hazards) -> list["Result"]:
    from mirtool.render import hazards
    from mirtool.render.sarif import Result

    if isinstance(found, Findings):
        return [Result(each.kind, not each.is_pending, *findings.finding_remarks(each)) for each in found.all]
    return [
        Result(hazards.kind_of(each), each.is_certain, hazards.remarks(each), hazards.remedy(each))
        for each in found.all
    ]


@click.command("lint", cls=console.Command)
@options.files
@options.workgroup_size
@options.output_format("text", "json", "sarif")
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], size: tuple[int, ...], format: str) -> int:
    """Find barriers that can hang in LLVM IR, and values that their registers cannot hold in MIR.

    It exits 1 if there is a finding. On generic MIR it lists what lower-divergence has yet to lower.
    On a -print-after-all log it names the first pass after which a finding appears.

    \b
    Example:
      mirtool lint kernel.ll --workgroup-size 256
      llc -print-after-all kernel.ll 2>&1 | mirtool lint
    """
    count = 0
    inputs.keeps_functions = True

    def all_findings() -> Iterator[Findings | Hazards]:
        nonlocal count
        for file in inputs.files(files):
            for found in _in_file(inputs, file, size):
                count += 1
                yield found

    if format == "json":
        formats.show_json("lint", map(_fields, all_findings()))
    elif format == "sarif":
        from mirtool.render.sarif import sarif_text

        console.show(sarif_text(result for found in all_findings() for result in _results(found)))
    else:
        for found in all_findings():
            console.show(_text(found, inputs.paint))
    return inputs.status or int(count > 0)
