"""Ask an llc whether it gets a function wrong: quickly by its last stage alone, or in full for the pass."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from mirtool.ir.source import InputError, Source
from mirtool.syntax import documents
from mirtool.targets.base import TargetOptions
from mirtool.validate.compilation import Compilation, llc_flags
from mirtool.validate.llvm_tools import Hang, Llvm
from mirtool.validate.stages import Crash, crash_in

Outcome = Literal["passed", "undecided", "counterexample", "crash"]


class Fault(NamedTuple):
    """Two are the same if their first three fields are."""

    symptom: Literal["miscompile", "crash", "hang"]
    culprit: str  # The flag of a pass. For a crash or a hang, its title.
    gist: str = ""  # Of a crash's message, without what differs from one input to the next.
    message: str = ""
    run: int = 0  # The one that shows a miscompile.
    stop: tuple[str, ...] = ()  # With this flag llc does not go on past the pass, and the fault still shows.

    def is_like(self, other: "Fault | None") -> bool:
        return other is not None and self[:3] == other[:3]


def _crash_fault(crash: Crash, is_hang: bool = False) -> Fault:
    said = re.sub(r"^.*?(?:error|ERROR): (?:.*?:\d+:\d+: )?(?:in function .*?\): )?", "", crash.message)
    gist = " ".join(
        re.findall(r"[A-Za-z_]{2,}", re.sub(r"\(in function.*| in function .*|[%$]\S+|\bt\d+:", "", said))[:8]
    )
    return Fault("hang" if is_hang else "crash", crash.title or "unknown", gist, crash.message)


class Compiler(NamedTuple):
    """`last_dumps` are the passes that leave the last whole module and the last form of a function."""

    llvm: Llvm
    flags: tuple[str, ...]
    target: TargetOptions
    last_dumps: tuple[str, ...] = ()

    def compile(self, text: str, name: str = "<input>", dumps: Sequence[str] = ()) -> Compilation:
        return Compilation(documents.modules(Source(text, name)), self.flags, self.llvm, self.target, dumps)

    def probed(self, text: str) -> "Compiler":
        """Its pipeline is whatever it runs on this module. That it cannot compile it is bad input."""
        compilation = self.compile(text)
        if compilation.crash:
            raise InputError(f"llc cannot compile even an empty kernel: {compilation.crash.message}")
        return self._replace(last_dumps=compilation.last_dumps)

    def outcomes(self, text: str, runs: Sequence[int], seed: int = 0) -> Iterator[Outcome] | str:
        """Of each function, on these runs. If llc fails, the name of the function that it was at, or ''."""
        try:
            compilation = self.compile(text, dumps=self.last_dumps)
        except InputError as error:
            crash = crash_in(error.output) if isinstance(error, Hang) else None
            return crash.function if crash else ""
        if compilation.crash:
            return compilation.crash.function
        return (compilation.verify_last(name, runs, seed).outcome for name in compilation.functions)

    def first_fault(
        self,
        text: str,
        functions: Sequence[str],
        seed: int = 0,
        name: str = "<input>",
        *,
        is_crash: bool = False,
        max_steps: int = 0,
    ) -> tuple[str, Fault] | None:
        """What `bisect` says of the first of these that it blames a pass for. Several suspects count as
        one."""
        try:
            compilation = self.compile(text, name, self.last_dumps * is_crash)
        except Hang as hang:
            return "", _crash_fault(crash_in(hang.output) or Crash("unknown", "", "", ""), is_hang=True)
        if compilation.crash:
            return "", _crash_fault(compilation.crash)
        for function in () if is_crash else filter(compilation.functions.__contains__, functions):
            if blame := compilation.bisect(function, seed=seed, max_steps=max_steps).blame:
                culprit = ",".join(each.flag for each in blame.suspects)
                stop = () if blame.exposed_by else tuple(each.stop_flag for each in blame.suspects[-1:])
                run = blame.counterexample.launch.recipe.run
                return function, Fault("miscompile", culprit, run=run, stop=stop)
        return None

    def command_flags(self, text: str) -> list[str]:
        return llc_flags(documents.modules(Source(text, ""))[0], self.flags, self.target)
