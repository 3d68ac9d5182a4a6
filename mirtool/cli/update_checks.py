"""`mirtool update-checks`."""

from collections.abc import Callable, Sequence

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.pipelines import SERVED, Pipeline
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError, Source
from mirtool.render.check_blocks import Blocks, listing_blocks, lowering_blocks
from mirtool.render.check_file import Conflict, Expectation, with_checks
from mirtool.render.check_patterns import Speller
from mirtool.syntax.check_comments import has_checks, without_checks
from mirtool.syntax.run_lines import NotRunnable, RunLine, run_lines

Note = Callable[[InputError], None]


@click.command("update-checks", cls=console.Command)
@options.files
@click.option(
    "--check", is_flag=True, help="Write nothing. Name the stale files, and exit 1 if there are any."
)
@options.function
def command(files: tuple[str, ...], check: bool, function: str | None) -> int:
    """Rewrite the CHECK lines of lit tests in place.

    It serves RUN lines that pipe cycles, uniformity, lower-divergence, safe-to-sink or lint
    into FileCheck, and runs no shell. Other RUN lines and their checks stay as they are.

    \b
    Example, for a test with `; RUN: mirtool uniformity %s | FileCheck %s`:
      mirtool update-checks test.ll
      mirtool update-checks --check tests/*.ll
    """
    inputs = Inputs()
    any_stale = False
    with Progress(len(files), "files") as progress:
        for path in files or ["-"]:
            try:
                any_stale |= _update_file(inputs, path, function and function.removeprefix("@"), check)
            except InputError as error:
                inputs.report(error)
            progress.advance()
    return inputs.status or int(check and any_stale)


def _update_file(inputs: Inputs, path: str, function: str | None, check: bool) -> bool:
    """Whether it was stale."""
    source = inputs.read(path).source
    text = updated(source, inputs.note, function)
    is_stale = text != source.saved
    Progress.clear()
    if not check and (is_stale or path == "-"):
        console.write_file(path, text)
    if is_stale and (check or path != "-"):
        console.show(f"{source.name}: {'stale' if check else 'updated'}\n")
    return is_stale


def updated(source: Source, note: Note, only: str | None = None) -> str:
    """The test with new checks for each function, or for the named one."""
    runs = list(run_lines(source))
    pipelines, reserved = _choose(source, runs, note)
    ours = {prefix for pipeline in pipelines for prefix in pipeline.run.prefixes} - reserved
    bare = api.File(without_checks(source, ours, _lines_of(source, only)))
    try:
        expectations = [
            Expectation(
                pipeline.run.line,
                [prefix for prefix in pipeline.run.prefixes if prefix in ours],
                _blocks(pipeline, bare, source, note),
            )
            for pipeline in pipelines
        ]
    except InputError:
        # Removing the checks moved the lines. Fail again, with the numbers that the user sees.
        for pipeline in pipelines:
            pipeline.output(source)
        raise
    try:
        return with_checks(bare, expectations, Speller(ours | reserved), only)
    except Conflict as conflict:
        raise source.error_on(
            conflict.line,
            f"the output for {conflict.function} differs from that of a RUN line with the same prefix",
            hint="give each a prefix of its own too, as in --check-prefixes=CHECK,WAVE32",
        ) from None


def _lines_of(source: Source, name: str | None) -> range:
    """A function's checks lie in it, or between it and the function before."""
    if name is None:
        return range(len(source.lines) + 1)
    file = api.File(source)
    own = api.only_one(file.definitions(name))
    earlier = [definition.end for definition in file.definitions() if definition.end <= own.start]
    return range(source.line_at(earlier[-1]) + 1 if earlier else 0, source.line_at(own.end) + 1)


def _choose(source: Source, runs: Sequence[RunLine], note: Note) -> tuple[list[Pipeline], set[str]]:
    """The RUN lines to generate checks for, and the prefixes that belong to the others."""
    pipelines: list[Pipeline] = []
    reserved: set[str] = set()

    def leave(run: RunLine, reason: str) -> None:
        reserved.update(run.prefixes)
        if any(name in SERVED for name in run.subcommands):
            note(InputError(f"left the checks of this RUN line alone: {reason}", source, run.line))

    for run in runs:
        if run.prefixes:
            try:
                pipelines.append(Pipeline(run))
            except NotRunnable as reason:
                leave(run, str(reason))
    # Generated checks claim the whole output, so they cannot be mixed with checks that have to stay.
    while bound := [pipeline for pipeline in pipelines if _is_bound(source, pipeline.run, reserved)]:
        for pipeline in bound:
            shared = next(prefix for prefix in pipeline.run.prefixes if prefix in reserved)
            pipelines.remove(pipeline)
            leave(pipeline.run, f"it shares the prefix {shared} with a RUN line that is not updated")
    if not pipelines:
        raise InputError(
            "there is no RUN line to generate checks for",
            source,
            hint="add one such as 'RUN: mirtool uniformity %s | FileCheck %s'",
        )
    return pipelines, reserved


def _is_bound(source: Source, run: RunLine, reserved: set[str]) -> bool:
    shared = reserved.intersection(run.prefixes)
    return len(shared) == len(run.prefixes) or any(has_checks(source, prefix) for prefix in shared)


def _blocks(pipeline: Pipeline, bare: api.File, source: Source, note: Note) -> Blocks:
    output = pipeline.output(bare.source)
    for surprise in output.surprises:
        note(surprise)
    if not output.text and (pipeline.prints_mir or "allow-empty" not in pipeline.run.filecheck_flags):
        hint = "" if pipeline.prints_mir else "give FileCheck --allow-empty"
        raise source.error_on(pipeline.run.line, "this RUN line prints nothing to check", hint=hint)
    if pipeline.prints_mir:
        return lowering_blocks(bare, api.parse(output.text), pipeline.function)
    return listing_blocks(output.text, [definition.name for definition in bare.definitions()])
