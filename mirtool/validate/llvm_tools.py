"""Find and run the user's own `opt` or `llc`, and read the uniformity that it prints."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from subprocess import PIPE
from typing import IO

from mirtool.ir.model import Function
from mirtool.ir.module import Module
from mirtool.ir.source import InputError, Source, decode, encode
from mirtool.targets.base import TargetOptions

_FUNCTION = re.compile(
    r"""^(?:UniformityInfo for function '(.*)':|MachineUniformityInfo for function: +@?"?(.*?)"?)$""", re.M
)
_MACHINE_VALUE = re.compile(r"DIVERGENT: (%[^\s:]+):")
_OLDEST = 17  # The first to have the uniformity analysis.
_IR_LINE = ("  DIVERGENT: ", " " * 13)


@dataclass
class LlvmVerdicts:
    """One function's report. It has no blocks if LLVM printed ALL VALUES UNIFORM."""

    divergent_names: set[str] = field(default_factory=set)
    blocks: list[list[bool]] = field(default_factory=list)  # In IR, each instruction's verdict.
    divergent_branches: set[int] = field(default_factory=set)  # By the block's position.


class Hang(InputError):
    """A program took too long. `output` is its stderr, which ends with the passes that it was in."""

    output = ""


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


class Llvm:
    def __init__(self, folder: str | None, timeout: float) -> None:
        self._folder = folder
        self._timeout = timeout
        self._module: Module | None = None
        self._reports: dict[str, list[LlvmVerdicts]] | InputError = {}

    def program(self, name: str) -> str:
        """The newest. Distributions put the version in the name, as in `opt-22`."""
        folder = self._folder and os.path.abspath(self._folder)
        plain = shutil.which(name, path=folder)
        versions = ((number, shutil.which(f"{name}-{number}", path=folder)) for number in range(40, 10, -1))
        number, numbered = next((pair for pair in versions if pair[1]), (0, None))
        if plain and numbered and not os.path.samefile(plain, numbered):
            return plain if self._version(plain) >= number else numbered
        if path := plain or numbered:
            return path
        where = f"in {self._folder}" if self._folder else "on PATH"
        raise InputError(f"there is no {name} {where}", hint="name LLVM's bin folder with --llvm")

    def _version(self, program: str) -> int:
        said = re.search(r"LLVM version (\d+)", decode(self.execute([program, "--version"], "", None).stdout))
        return int(said[1]) if said else 0

    def verdicts(self, function: Function, target: TargetOptions) -> LlvmVerdicts:
        """LLVM runs once for each module, whether or not it succeeds."""
        definition = function.definition
        if definition.module is not self._module:
            self._module = definition.module
            try:
                self._reports = self._uniformity(self._module, target)
            except InputError as error:
                self._reports = error
        if isinstance(self._reports, InputError):
            raise self._reports
        found, position = self._reports.get(function.name, []), 0
        if not found and function.name.isdecimal():
            unnamed = [each for each in definition.module.definitions() if each.name.isdecimal()]
            found, position = self._reports.get("", []), unnamed.index(definition)
        if position >= len(found):
            raise function.source.error_on(definition.line, f"LLVM printed nothing for {function.name}")
        return found[position]

    def _uniformity(self, module: Module, target: TargetOptions) -> dict[str, list[LlvmVerdicts]]:
        """By function name. Only unnamed functions share one."""
        if module.is_machine:
            command = [self.program("llc"), "-x=mir", "-run-pass=print-machine-uniformity", "-o", os.devnull]
        else:
            command = [self.program("opt"), "-passes=print<uniformity>", "-disable-output"]
        flags = zip(("mtriple", "mcpu", "mattr"), target, strict=True)
        command += [f"-{flag}={value}" for flag, value in flags if value]
        status, output = self.run(command, module)
        if status:
            raise self.failure(command[0], status, output, module.source)
        parts = _FUNCTION.split(output)
        reports: dict[str, list[LlvmVerdicts]] = {}
        for ir_name, machine_name, report in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            reports.setdefault(ir_name or machine_name or "", []).append(
                _read_report(report, module.is_machine)
            )
        return reports

    def run(self, command: list[str], module: Module) -> tuple[int, str]:
        """Its status and its stderr. The module is its stdin."""
        source = module.source
        # The blank lines make LLVM's line numbers those of the file.
        text = "\n" * (source.line_at(module.start) - 1) + source.text[module.start : module.end]
        done = self.execute(command, text, source)
        return done.returncode, decode(done.stderr)

    def execute(
        self, command: list[str], text: str, source: Source | None, folder: str | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
        # LLVM does not buffer stderr, and a pipe would wake us for each word of a log.
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    command, stdin=PIPE, stdout=PIPE, stderr=log, env=environment, cwd=folder
                )
            except OSError as error:
                raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
            with process:
                try:
                    stdout, _ = process.communicate(encode(text), self._timeout)
                    return subprocess.CompletedProcess(command, process.returncode, stdout, _content(log))
                except subprocess.TimeoutExpired:
                    message = f"{command[0]} gave no answer in {self._timeout:g} seconds"
                    hang = Hang(message, source, hint="allow it more with --timeout")
                    process.send_signal(signal.SIGABRT)  # LLVM then says where it is.
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(1)
                    hang.output = decode(_content(log))
                    raise hang from None
                finally:
                    process.kill()

    def failure(self, program: str, status: int, output: str, source: Source) -> InputError:
        lines = output.splitlines()
        said = next((line for line in lines if re.search("(?i)error|bad machine", line)), "".join(lines[:1]))
        hint = "wave32 code needs --mcpu, such as gfx1010" if "Bad machine code" in said else ""
        if 0 < (version := self._version(program)) < _OLDEST:
            hint = f"that is LLVM {version}; install {_OLDEST} or later, or name its bin folder with --llvm"
        return InputError(f"{program} failed with status {status}: {said.strip()[:300]}", source, hint=hint)


def _read_report(report: str, is_machine: bool) -> LlvmVerdicts:
    found = LlvmVerdicts()
    heading, *blocks = report.split("\nBLOCK ")
    found.divergent_names.update(re.findall(r'^  DIVERGENT: .*?(%(?:"[^"]*"|[^\s"%]+))$', heading, re.M))
    for position, block in enumerate(blocks):
        definitions, _, terminators = block.partition("TERMINATORS\n")
        if terminators.startswith("  DIVERGENT:"):
            found.divergent_branches.add(position)
        if is_machine:
            found.divergent_names.update(_MACHINE_VALUE.findall(definitions))
        else:
            lines = [line for line in definitions.split("\n") if line.startswith(_IR_LINE)]
            found.blocks.append([line.startswith(_IR_LINE[0]) for line in lines])
            found.divergent_names.update(re.findall(r"^  DIVERGENT: +(%.*?) = ", block, re.M))
    return found
