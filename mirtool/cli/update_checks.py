"""`mirtool update-checks`."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.files import write_file
from mirtool.cli.inputs import Inputs
from mirtool.cli.main import load_command
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError
from mirtool.lit.pipelines import Finished
from mirtool.lit.update import updated
from mirtool.validate.llvm_tools import Llvm


@click.command("update-checks", cls=console.Command)
@options.files
@click.option(
    "--check", is_flag=True, help="Write nothing. Name the stale files, and exit 1 if there are any."
)
@click.option("--force", is_flag=True, help="Replace checks that mirtool did not generate.")
@options.function
@options.llvm()
def command(
    files: tuple[str, ...], check: bool, force: bool, function: str | None, folder: str | None, timeout: float
) -> int:
    """Rewrite the CHECK lines of lit tests in place.

    It serves RUN lines that pipe cycles, uniformity, lower-divergence, safe-to-sink or lint
    into FileCheck, with llc and opt before or after them. It runs no shell and loads no plugin. Other RUN
    lines and their checks stay as they are.

    \b
    Example, for a test with `; RUN: mirtool uniformity %s | FileCheck %s`:
      mirtool update-checks test.ll
      mirtool update-checks --check tests/*.ll
    """
    inputs, only = Inputs(), function and function.removeprefix("@")
    stale = inputs.each(
        files or ["-"],
        lambda path: [_update_file(inputs, api.llvm(folder, timeout), path, only, check, force)],
        "files",
        stays_here=True,
    )
    any_stale = any([*stale])
    return inputs.status or int(check and any_stale)


def _update_file(
    inputs: Inputs, llvm: Llvm, path: str, function: str | None, check: bool, force: bool
) -> bool:
    """Whether it was stale."""
    source = inputs.read(path).source
    text = updated(source, _InProcess(), llvm, inputs.note, function, force)
    is_stale = text != source.saved
    Progress.clear()
    if not check and (is_stale or path == "-"):
        write_file(path, text, source)
    if is_stale and (check or path != "-"):
        console.show(f"{source.name}: {'stale' if check else 'updated'}\n")
    return is_stale


class _InProcess:
    def options(self, arguments: Sequence[str]) -> Mapping[str, Any]:
        name, *rest = arguments
        return load_command(name).make_context(name, rest, resilient_parsing=True).params

    def run(self, arguments: Sequence[str], stdin: bytes, merges_stderr: bool) -> Finished:
        (name, *rest), stdout = arguments, io.BytesIO()
        stderr = stdout if merges_stderr else io.BytesIO()
        with console.redirected(stdin, stdout, stderr):
            try:
                status = load_command(name).main(rest, f"mirtool {name}", standalone_mode=False)
            except click.ClickException as error:
                console.diagnose(InputError(error.format_message()))
                status = error.exit_code
        return Finished(status, stdout.getvalue(), stderr.getvalue())
