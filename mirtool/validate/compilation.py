"""A compilation to bisect: a log that the user gives, or one that we have llc write."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from mirtool.ir.module import Definition, Module
from mirtool.ir.source import InputError, Source
from mirtool.syntax import documents
from mirtool.syntax.logs import read_title
from mirtool.targets.base import TargetOptions
from mirtool.validate.bisect import Bisection, bisect, verify_last
from mirtool.validate.llvm_tools import Llvm
from mirtool.validate.stages import (
    Crash,
    Pass,
    Stage,
    crash_in,
    first_complaint,
    histories,
    last_pass_in,
)
from mirtool.validate.verify import Verification

LOG_NAME = "<llc>"
_WARNINGS = 10_000  # Those about its flags stand within so many characters of the start.


def llc_flags(module: Module, flags: Sequence[str], target: TargetOptions) -> list[str]:
    """With the target. llc's own default would be the machine that it runs on."""
    has_triple = module.ir.triple or any(re.match("--?m(?:triple|arch)", flag) for flag in flags)
    triple = target.triple or ("" if has_triple else "amdgcn-amd-amdhsa")
    given = zip(("mtriple", "mcpu", "mattr"), target._replace(triple=triple), strict=True)
    return ["-x=mir"] * module.is_machine + [f"-{flag}={value}" for flag, value in given if value] + [*flags]


def _with_flags(target: TargetOptions, flags: Sequence[str], source: Source) -> TargetOptions:
    """The simulator has to take the code for what llc makes it for."""
    given = re.findall(r"(?:^| )--?m(cpu|attr)[= ](\S+)", " ".join(flags))
    cpus = [value for flag, value in given if flag == "cpu"]
    if target.cpu and cpus and cpus[-1] != target.cpu:
        raise InputError(f"--mcpu says {target.cpu}, but llc's flags say {cpus[-1]}", source)
    features = [target.features, *(value for flag, value in given if flag == "attr")]
    return target._replace(features=",".join(features)) if target.features else target


class Compilation:
    """`command` is llc with its flags, and is empty for a log. With `dumps`, llc shows only those passes."""

    def __init__(
        self,
        modules: Sequence[Module],
        flags: Sequence[str],
        llvm: Llvm,
        target: TargetOptions,
        dumps: Sequence[str] = (),
    ) -> None:
        self.source = source = modules[0].source
        self._input, self._llvm, self._target = modules[0], llvm, _with_flags(target, flags, source)
        self.command: list[str] = []
        if any(module.title for module in modules):
            if flags:
                raise InputError("this is a log, so there is no llc to take the flags", source)
            self.log = source
        elif len(modules) > 1:
            raise InputError("the file has several modules, and llc takes one", source)
        else:
            self.command = [llvm.program("llc"), *llc_flags(self._input, flags, target)]
            self._check_triple()
            self.log, modules = self._compile(
                [f"-print-after={','.join(dumps)}" if dumps else "-print-after-all"]
            )
        self._modules = modules
        self._histories = histories(modules)
        self.crash: Crash | None = crash_in(self.log.text)
        if self.crash and self.command and not self.crash.title:
            # A fatal error comes with no stack of passes.
            _, trace = llvm.run([*self.command, "-debug-pass=Executions", "-o", "-"], self._input)
            self.crash = self.crash._replace(title=last_pass_in(trace))

    def _check_triple(self) -> None:
        named = re.findall(r" --?m(?:triple|arch)[= ](\S+)", " ".join(self.command))
        triple = named[-1] if named else self._input.ir.triple
        if not triple.startswith("amdg"):
            hint = "a log of opt -print-after-all works for any target"
            raise InputError(f"only AMDGPU's machine code can be run, and this is for {triple}", hint=hint)

    def _compile(self, more: Sequence[str]) -> tuple[Source, list[Module]]:
        status, text = self._llvm.run([*self.command, *more, "-o", "-"], self._input)
        for refusal in re.finditer(r"^'(.*)' is not a recognized \w+", text[:_WARNINGS], re.M):
            if refusal[1] in " ".join(self.command[1:]):
                raise InputError(f"llc says that {refusal[0]}")
        if "*** IR Dump " not in text and not crash_in(text):
            raise self._llvm.failure(self.command[0], status, text, self.source)
        if status and not crash_in(text):
            text += f"\n{first_complaint(text) or f'error: llc ended with status {status}'}\n"
        log = Source(text, LOG_NAME)
        return log, documents.modules(log) if "*** IR Dump " in text else []

    @cached_property
    def functions(self) -> dict[str, Definition]:
        """The first form of each."""
        if self.command:
            return {definition.name: definition for definition in self._input.definitions()}
        return {name: stages[0].definition for name, stages in self._histories.items()}

    def stages(self, name: str) -> list[Stage]:
        """The later forms of a function."""
        return self._histories.get(name, [])[not self.command :]

    def first_pass(self, name: str) -> Pass | None:
        """Of a log that starts after it, which leaves that pass untested."""
        return None if self.command else next(iter(self._histories[name][0].passes), None)

    @property
    def last_dumps(self) -> tuple[str, ...]:
        """The passes whose dumps are all that `verify_last` needs."""
        whole = [each for each in self._modules if not each.is_machine and not each.ir.is_excerpt]
        last = [each for each in self._modules if each.definitions()]
        return tuple(dict.fromkeys(read_title(each.title).flag for each in (*whole[-1:], *last[-1:])))

    def verify_last(self, name: str, runs: Sequence[int], seed: int = 0, max_steps: int = 0) -> Verification:
        """On the runs with these numbers."""
        return verify_last(
            self.functions[name].parse(), self.stages(name), self._target, runs, seed, max_steps
        )

    def bisect(
        self,
        name: str,
        *,
        runs: int | None = None,
        seed: int = 0,
        advance: Callable[[], None] = lambda: None,
        max_steps: int = 0,
    ) -> Bisection:
        first = self.functions[name].parse()
        search = partial(bisect, first, target=self._target, runs=runs, seed=seed, max_steps=max_steps)
        result = search(self.stages(name), advance=advance)
        result.is_cut_short = self.crash is not None
        if (
            self.command
            and result.blame
            and len(result.blame.suspects) > 1
            and not result.blame.before.is_machine
        ):
            # Whole modules, before each pass too, show what the dump of a loop or a region does not.
            _, modules = self._compile(
                [
                    "-print-before-all",
                    "-print-after-all",
                    "-print-module-scope",
                    f"-filter-print-funcs={name}",
                ]
            )
            closer = search(histories(modules).get(name, []))
            if closer.blame and 0 < len(closer.blame.suspects) < len(result.blame.suspects):
                return closer
        return result
