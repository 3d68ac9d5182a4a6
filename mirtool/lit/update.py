"""Give a lit test new checks: pick its RUN lines, run them, and replace what was generated before."""

from collections.abc import Callable, Sequence

from mirtool import api
from mirtool.ir.source import InputError, Source
from mirtool.lit.blocks import Blocks, code_blocks, listing_blocks
from mirtool.lit.comments import first_check, has_checks, has_own_checks, is_generated, without_checks
from mirtool.lit.patterns import Speller
from mirtool.lit.pipelines import SERVED, Commands, Pipeline
from mirtool.lit.prefixes import Conflict, Expectation, with_checks
from mirtool.lit.run_lines import NotRunnable, RunLine, run_lines
from mirtool.syntax.files import only_one
from mirtool.validate.llvm_tools import Llvm

Note = Callable[[InputError], None]


def updated(source: Source, commands: Commands, llvm: Llvm, note: Note, only: str | None, force: bool) -> str:
    """The test with new checks for each function, or for the named one."""
    runs = list(run_lines(source))

    def pipeline_of(run: RunLine) -> Pipeline:
        if not run.subcommands and any(name in SERVED for each in runs for name in each.subcommands):
            raise NotRunnable("it does not run mirtool, and other lines do")
        pipeline = Pipeline(run, commands, llvm)
        # A file of ours may have such a line, with checks that its author wrote.
        if pipeline.tools and not force and is_generated(source) and has_own_checks(source, run.prefixes):
            raise NotRunnable("mirtool did not generate them; give --force to replace them")
        return pipeline

    pipelines, reserved = _choose(source, runs, pipeline_of, note)
    ours = {prefix for pipeline in pipelines for prefix in pipeline.run.prefixes} - reserved
    lines = _lines_of(source, only)
    bare = api.File(without_checks(source, ours, lines))
    # Once the file has our note, a later run would take the checks of its other functions for ours too.
    if not force and not is_generated(source) and (line := first_check(source, ours)):
        message = "mirtool did not generate this check, and updating the file would delete it"
        raise source.error_on(
            line, message, hint="give --force to replace it, or give it a prefix of its own"
        )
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
    own = only_one(file.definitions(name))
    earlier = [definition.end for definition in file.definitions() if definition.end <= own.start]
    return range(source.line_at(earlier[-1]) + 1 if earlier else 0, source.line_at(own.end) + 1)


def _choose(
    source: Source, runs: Sequence[RunLine], pipeline_of: Callable[[RunLine], Pipeline], note: Note
) -> tuple[list[Pipeline], set[str]]:
    """The RUN lines to generate checks for, and the prefixes that belong to the others."""
    pipelines: list[Pipeline] = []
    reserved: set[str] = set()
    unnoted: list[InputError] = []

    def leave(run: RunLine, reason: str) -> None:
        reserved.update(run.prefixes)
        remark = InputError(f"left the checks of this RUN line alone: {reason}", source, run.line)
        (note if any(name in SERVED for name in run.subcommands) else unnoted.append)(remark)

    for run in runs:
        if run.prefixes:
            try:
                pipelines.append(pipeline_of(run))
            except NotRunnable as reason:
                leave(run, str(reason))
    # Generated checks claim the whole output, so they cannot be mixed with checks that have to stay.
    while bound := [pipeline for pipeline in pipelines if _is_bound(source, pipeline.run, reserved)]:
        for pipeline in bound:
            shared = next(prefix for prefix in pipeline.run.prefixes if prefix in reserved)
            pipelines.remove(pipeline)
            leave(pipeline.run, f"it shares the prefix {shared} with a RUN line that is not updated")
    if not pipelines:
        for remark in unnoted:
            note(remark)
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
    if not output.text and (pipeline.prints_code or "allow-empty" not in pipeline.run.filecheck_flags):
        hint = "" if pipeline.prints_code else "give FileCheck --allow-empty"
        raise source.error_on(pipeline.run.line, "this RUN line prints nothing to check", hint=hint)
    definitions = bare.definitions()
    names = [definition.name for definition in definitions]
    if not pipeline.prints_code:
        return listing_blocks(output.text, names, "llc" in pipeline.tools or definitions[0].module.is_machine)
    if blocks := code_blocks(output.text, names, pipeline.function):
        return blocks
    raise source.error_on(pipeline.run.line, "this RUN line prints no function as MIR, LLVM IR or assembly")
