"""`mirtool lint`."""

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mirtool import api
from mirtool.analysis.checks.lint import Finding, Findings, first_appearances
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs
from mirtool.render import findings
from mirtool.render.json_format import Json, function_fields
from mirtool.render.sarif import sarif_result, sarif_text

if TYPE_CHECKING:
    from mirtool.analysis.checks.barriers import Hazard
    from mirtool.render.dumps import Skipped


class Shown(NamedTuple):
    """A finding, in the format that was asked for."""

    body: Any
    kind: str = ""
    is_pending: bool = False


class Listed(NamedTuple):
    """The findings of one function."""

    fields: Json
    all: list[Shown]
    name_in_log: str | None = None

    def only(self, kept: list[Shown]) -> "Listed":
        return self._replace(all=kept)


class Linter(NamedTuple):
    inputs: Inputs
    size: tuple[int, ...]
    format: str

    def _hazard(self, hazard: "Hazard") -> Shown:
        from mirtool.render import hazards

        if self.format == "sarif":
            remarks, remedy = hazards.remarks(hazard), hazards.remedy(hazard)
            return Shown(sarif_result(hazards.kind_of(hazard), hazard.is_certain, remarks, remedy))
        if self.format == "json":
            return Shown(hazards.hazard_fields(hazard))
        return Shown(hazards.hazard_text(hazard, self.inputs.paint))

    def _finding(self, finding: Finding, found: Findings) -> Any:
        if self.format == "sarif":
            return sarif_result(finding.kind, not finding.is_pending, *findings.finding_remarks(finding))
        if self.format == "json":
            return findings.finding_fields(finding, found.uniformity)
        return findings.finding_text(finding, found.uniformity, self.inputs.paint)

    def _in_machine_code(self, function: api.Function) -> tuple[int, Listed]:
        found = api.lint(function, self.inputs.target)
        shown = [Shown(self._finding(each, found), each.kind, each.is_pending) for each in found.all]
        return function.definition.module.start, Listed(function_fields(function), shown, found.name_in_log)

    def in_file(self, file: api.File) -> Iterator[Listed]:
        ir, machine = copy(file), copy(file)
        machine.modules = [module for module in file.modules if module.is_machine]
        ir.modules = [module for module in file.modules if not module.is_machine]
        found: list[Listed] = []
        modules, titles = 0, dict[int, str]()
        skipped: list[Skipped] = []
        if ir.has_functions or not machine.modules:
            from mirtool.render.hazards import distinct

            for inspections in self.inputs.inspections(ir, self.size, trusts_callers=True):
                modules += 1
                found += [
                    Listed(function_fields(each.function), [*map(self._hazard, distinct(each.hazards))])
                    for each in inspections
                    if each.hazards
                ]
        if machine.modules:
            results = [*self.inputs.results_in(machine, self._in_machine_code, skipped)]
            titles = {start: each.fields["dump"] for start, each in results}
            found += first_appearances(each for _, each in results)
        yield from found
        if any(module.title for module in file.modules) and (modules or titles):
            from mirtool.render.dumps import lint_verdict

            count = sum(len(each.all) for each in found)
            verdict = lint_verdict(count, modules, [*filter(None, titles.values())], skipped)
            self.inputs.note(api.InputError(verdict, file.source))


def _text(found: Listed) -> str:
    title = found.fields["dump"] if found.name_in_log else ""
    when = f"{found.name_in_log}: first seen in the dump {title[:1].lower()}{title[1:]}\n" if title else ""
    return when + "".join(each.body for each in found.all)


@click.command("lint", cls=console.Command)
@options.files
@options.workgroup_size
@options.output_format("text", "json", "sarif")
@options.jobs
@options.inputs
def command(inputs: Inputs, files: tuple[str, ...], size: tuple[int, ...], format: str) -> int:
    """Find barriers that can hang, and values that their registers cannot hold.

    The first are in LLVM IR and the second in MIR. It exits 1 if there is a finding.
    On generic MIR it lists what lower-divergence has yet to lower.
    On a -print-after-all log it names the first pass after which a finding appears.

    \b
    Example:
      mirtool lint kernel.ll --workgroup-size 256
      llc -print-after-all kernel.ll 2>&1 | mirtool lint
    """
    count = 0

    def listed() -> Iterator[Listed]:
        nonlocal count
        for found in inputs.each_file(files, Linter(inputs, size, format).in_file):
            count += 1
            yield found

    if format == "json":
        console.show_json("lint", (f.fields | {"findings": [each.body for each in f.all]} for f in listed()))
    elif format == "sarif":
        console.show(sarif_text(each.body for found in listed() for each in found.all))
    else:
        for found in listed():
            console.show(_text(found))
    return inputs.status or int(count > 0)
