"""Run the commands of a RUN line, with no shell and no files."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from mirtool.ir.source import InputError, Source, decode, encode
from mirtool.lit.llvm_flags import objection
from mirtool.lit.run_lines import NotRunnable, RunLine, Stage
from mirtool.validate.llvm_tools import Llvm

SERVED = ("cycles", "uniformity", "lower-divergence", "safe-to-sink", "lint")


class Finished(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Commands(Protocol):
    """mirtool's command line, which lies in a layer above this one."""

    def options(self, arguments: Sequence[str]) -> Mapping[str, Any]:
        """As the command itself reads them, so that no spelling of `-o FILE` gets past."""

    def run(self, arguments: Sequence[str], stdin: bytes, merges_stderr: bool) -> Finished: ...


class Output(NamedTuple):
    text: str
    surprises: list[InputError]  # Exit statuses on which lit will fail the test.


class Pipeline:
    """Raises `NotRunnable` unless each command reads only the test or the pipe, and only prints."""

    def __init__(self, run: RunLine, commands: Commands, llvm: Llvm) -> None:
        self.run = run
        self._commands, self._llvm = commands, llvm
        self._stages = run.stages()
        *_, last = [self._options(stage) for stage in self._stages]
        if last.get("format", "text") not in ("text", "llvm", None) or last.get("diff"):
            raise NotRunnable("checks are generated only for the formats text and llvm")
        self.function: str | None = last.get("function")
        self.tools = [stage.tool.partition("-")[0] for stage in self._stages if stage.tool]
        self.prints_code = bool(self._stages[-1].tool) or self._stages[-1].arguments[0] == "lower-divergence"

    def output(self, test: Source) -> Output:
        """The test goes in through stdin, so that its path cannot show in the output."""
        piped, surprises = b"", []
        for stage in self._stages:
            given = encode(test.saved) if stage.reads_test else piped
            # Remarks on stderr are no part of the code.
            merges = stage.merges_stderr and not (self.prints_code and stage is self._stages[-1])
            if stage.tool:
                status, piped, stderr = self._run_llvm(stage, given, merges, test)
            else:
                status, piped, stderr = self._commands.run(stage.arguments, given, merges)
            ending = f"{stage.tool or 'mirtool ' + stage.arguments[0]} exits with status {status}"
            if status if stage.tool else status == 2:
                said = decode(stderr).strip()
                said = said.replace("<stdin>", test.name) if stage.reads_test else said
                raise InputError(f"{ending}:\n{said}", test, self.run.line)
            if status == 0 if stage.expected_status is None else status != stage.expected_status:
                problem = f"{ending}, which this RUN line does not expect, so the test will fail"
                surprises.append(InputError(problem, test, self.run.line))
        return Output(decode(piped), surprises)

    def _run_llvm(self, stage: Stage, given: bytes, merges_stderr: bool, test: Source) -> Finished:
        """llc tells MIR by the file's name, which it does not get."""
        is_mir = stage.tool.startswith("llc") and test.name.endswith(".mir") and _names_test(stage)
        language = ["-x=mir"] * (
            is_mir and not any(re.match("--?x(?:=|$)", each) for each in stage.arguments)
        )
        command = [self._llvm.program(stage.tool), *language, *stage.arguments]
        with tempfile.TemporaryDirectory(prefix="mirtool-") as folder:
            done = self._llvm.execute(command, decode(given), test, folder)
        return Finished(done.returncode, done.stderr * merges_stderr + done.stdout, done.stderr)

    def _options(self, stage: Stage) -> Mapping[str, Any]:
        if stage.tool:
            has_output = any(re.match("--?o(?:=|$)", each) for each in stage.arguments)
            if stage.tool.startswith("llc") and _names_test(stage) and not has_output:
                raise NotRunnable("it writes a file; give llc -o -")
            if reason := objection(stage.arguments):
                raise NotRunnable(reason)
            return {}
        if stage.arguments[0] not in SERVED:
            raise NotRunnable(f"checks are not generated for mirtool {stage.arguments[0]}")
        options = self._commands.options(stage.arguments)
        if options.get("output") not in ("-", None):
            raise NotRunnable("it writes a file")
        if options.get("line"):
            raise NotRunnable("new checks would move the line that --line names; use --instr")
        if list(options.get("files") or [options.get("file") or "-"]) != ["-"]:
            raise NotRunnable("it reads a file other than %s")
        return options


def _names_test(stage: Stage) -> bool:
    """As against `< %s`."""
    words = zip(["", *stage.arguments], stage.arguments, strict=False)
    return stage.reads_test and any(word == "-" and before.lstrip("-") != "o" for before, word in words)
