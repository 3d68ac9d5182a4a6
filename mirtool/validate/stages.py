"""Read a log of passes as the history of each function."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mirtool.ir.module import Definition, Module
from mirtool.syntax.logs import is_dump, read_title

_BANNER = "*** IR Dump "
_ONLY_LOOK = ("verify", "machineverifier", "lcssa-verification", "VerifierPass", "DummyCGSCCPass")
_LOWERS_DIVERGENCE = "amdgpu-global-isel-divergence-lowering"
_ADDS_PROLOGUE = "prologepilog"
_NO_MEANING = re.compile(r"^\d+B\s|\b(?:killed|dead|renamable) |; (?:preds|predecessors).*", re.M)
_CRASH = re.compile(r"""Running pass ['"](.*)['"] on (?:(?:function|module) ['"]@?(.*?)['"]|\w+)""")
_COMPLAINT = re.compile(
    r"^(?:LLVM ERROR: .*|.*: error: .*|error: .*|.*Assertion .* failed\."
    r"|UNREACHABLE .*|\*\*\* Bad machine code.*)",
    re.M,
)


class Pass(NamedTuple):
    """`flag` is its name on LLVM's command line, or else its title. `instance` counts its earlier runs."""

    flag: str
    title: str
    instance: int = 0


class Stage(NamedTuple):
    """One form of a function. `passes` lead to it from the form before. Only one of them need have changed
    it."""

    definition: Definition
    passes: tuple[Pass, ...]
    is_lowered: bool = False  # Whether generic MIR has been through divergence lowering.
    has_prologue: bool = False


class Crash(NamedTuple):
    title: str  # Of the pass, if the log says which.
    function: str
    message: str
    last_dump: str  # Its title.


def _text(definition: Definition) -> str:
    return " ".join(_NO_MEANING.sub("", definition.text).split())


class _History:
    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self._text = ""
        self._runs: Counter[str] = Counter()
        self.unchanged: Stage | None = None  # The latest dump that changed nothing.

    def add(self, definition: Definition, ran: Sequence[tuple[str, str]]) -> None:
        passes = []
        for flag, title in dict.fromkeys(ran):
            passes += [Pass(flag, title, self._runs[flag])] * (flag not in _ONLY_LOOK)
            self._runs[flag] += 1
        text = _text(definition)
        is_lowered = _LOWERS_DIVERGENCE in self._runs or "regbankselected" in definition.frame.properties
        stage = Stage(definition, tuple(passes), is_lowered, _ADDS_PROLOGUE in self._runs)
        # A function that lacks only the lowering, or the prologue, is changed by not getting it.
        if text != self._text or (self.stages and stage[2:] != self.stages[-1][2:]):
            self.stages.append(stage)
            self._text = text
        else:
            self.unchanged = stage


def histories(modules: Sequence[Module]) -> dict[str, list[Stage]]:
    """Without the dumps that change nothing. A dump of a loop counts toward the next whole one."""
    found: dict[str, _History] = {}
    pending: list[tuple[str, str]] = []
    for module in modules:
        title = read_title(module.title)
        if not title.when or not is_dump(module):
            continue
        if title.when == "After":
            pending.append((title.flag, title.name))
        for definition in module.definitions():
            if (
                module.is_machine
                and not definition.mentions("Machine code for function")
                and not definition.mentions("body:")
            ):
                raise module.source.error_on(
                    definition.line, "this dump lacks the line '# Machine code for function'"
                )
            found.setdefault(definition.name, _History()).add(definition, pending)
        if module.definitions():
            pending = []
    for history in found.values():  # A function that no pass changes is still compared once.
        history.stages += [history.unchanged] if history.unchanged and len(history.stages) == 1 else []
    return {name: history.stages for name, history in found.items()}


def crash_in(log: str) -> Crash | None:
    """From the stack dump or the error that ends a log. The innermost pass comes last."""
    start = log.rfind(_BANNER)
    tail = log[max(start, 0) :]
    complaint, running = _COMPLAINT.search(tail), _CRASH.findall(tail)
    if not (running or (complaint and start >= 0)):
        return None
    named = re.search(r"in function:? ([^\s)]+)", complaint[0]) if complaint else None
    title, function = running[-1] if running else ("", named[1] if named else "")
    return Crash(
        title,
        function,
        complaint[0].strip()[:300] if complaint else "",
        tail[len(_BANNER) :].partition(" ***")[0],
    )


def last_pass_in(trace: str) -> str:
    """From the output of `-debug-pass=Executions`, up to the first error."""
    return next(reversed(re.findall(r"Executing Pass '(.*)' on ", _COMPLAINT.split(trace)[0])), "")


def first_complaint(log: str) -> str:
    """llc goes on after some errors."""
    return found[0].strip() if (found := _COMPLAINT.search(log)) else ""
