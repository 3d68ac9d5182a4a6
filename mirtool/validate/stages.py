"""Read a log of passes as the history of each function."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mirtool.ir.module import Definition, IrModule, Module
from mirtool.syntax.llvm.references import References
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

    @property
    def stop_flag(self) -> str:
        return f"-stop-after={self.flag},{self.instance}" if self.instance else f"-stop-after={self.flag}"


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


def _text(dump: str) -> str:
    return " ".join(_NO_MEANING.sub("", dump).split())


class _History:
    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self._text = self._dump = ""
        self._runs: Counter[str] = Counter()
        self._indirect: list[Pass] = []  # Since its last dump, these have changed something that it uses.
        self.upcoming: list[tuple[str, str]] = []  # The pass that its last dump was made before.
        self.unchanged: Stage | None = None  # The latest dump that changed nothing.

    def _passes(self, ran: Sequence[tuple[str, str]]) -> list[Pass]:
        return [
            Pass(flag, title, self._runs[flag])
            for flag, title in dict.fromkeys(ran)
            if flag not in _ONLY_LOOK
        ]

    def note_indirect(self, ran: Sequence[tuple[str, str]]) -> None:
        if not self.stages[-1].definition.module.is_machine:
            self._indirect += self._passes(ran)

    def add(self, definition: Definition, ran: Sequence[tuple[str, str]]) -> None:
        passes, indirect, self._indirect = self._passes(ran), self._indirect, []
        self._runs.update({flag for flag, _ in ran})
        dump = definition.text
        text, self._dump = (
            self._text if dump == self._dump else _text(dump),
            dump,
        )  # Most passes change nothing.
        is_lowered = _LOWERS_DIVERGENCE in self._runs or "regbankselected" in definition.frame.properties
        if indirect:
            passes = [*dict.fromkeys(indirect + passes if text != self._text else indirect)]
        stage = Stage(definition, tuple(passes), is_lowered, _ADDS_PROLOGUE in self._runs)
        # A function that lacks only the lowering, or the prologue, is changed by not getting it.
        if indirect or text != self._text or (self.stages and stage[2:] != self.stages[-1][2:]):
            self.stages.append(stage)
            self._text = text
        else:
            self.unchanged = stage


def histories(modules: Sequence[Module]) -> dict[str, list[Stage]]:
    """Without the dumps that change nothing. A dump of a loop counts toward the next whole one."""
    found: dict[str, _History] = {}
    pending: list[tuple[str, str]] = []
    references = References()
    for module in modules:
        title = read_title(module.title)
        if not title.when or not is_dump(module):
            continue
        is_before = title.when == "Before"
        if title.when == "After" or (is_before and not module.definitions()):
            pending.append((title.flag, title.name))
        if isinstance(module, IrModule):
            for name in references.affected_by(module) & found.keys():
                found[name].note_indirect(found[name].upcoming + pending if is_before else pending)
        for definition in module.definitions():
            if (
                module.is_machine
                and not definition.mentions("Machine code for function")
                and not definition.mentions("body:")
            ):
                raise module.source.error_on(
                    definition.line, "this dump lacks the line '# Machine code for function'"
                )
            if module.is_machine and not definition.mentions("bb."):
                continue  # llc was stopped before it selected instructions.
            history = found.setdefault(definition.name, _History())
            history.add(definition, history.upcoming + pending if is_before else pending)
            history.upcoming = [(title.flag, title.name)] if is_before else []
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
