"""Share out the search for faults of an llc among processes, and keep the smallest finding of each kind.

Which failures are shrunk depends only on their order among the kernels. So a seed and a count give the same
findings on any number of cores.
"""

import math
import signal
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import Pool
from queue import Empty, SimpleQueue
from typing import Any

from mirtool.ir.source import InputError
from mirtool.targets.base import TargetOptions
from mirtool.validate import hunting
from mirtool.validate.faults import Compiler
from mirtool.validate.hunting import Batch, Finding
from mirtool.validate.kernels.kernel import Block, Kernel
from mirtool.validate.kernels.writer import function_text, module_text
from mirtool.validate.llvm_tools import Llvm
from mirtool.workers import cores

_BATCH = 32
_ALWAYS_SHRUNK = 4  # Of the failures of one pass. After those, only the 9th, the 16th, the 25th and so on.
_GRACE_SECONDS = 20  # Past the deadline, to shrink the only finding of a pass.
_STOPS = (signal.SIGINT, signal.SIGTERM)
_WAVE64 = "-mattr=+wavefrontsize64"
_ROTATION = [
    *((f"-mcpu=gfx{number}",) for number in ("1030", "900", "1100", "942", "1200", "90a", "1010")),
    *((f"-mcpu=gfx{number}", _WAVE64) for number in ("1030", "1100", "1200")),
]


@dataclass(slots=True)
class Tally:
    kernels: int = 0
    undecided: int = 0
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # By symptom and pass.
    own_seconds: float = 0  # Of CPU time.
    llc_seconds: float = 0


def _compilers(llvm: Llvm, flags: Sequence[str], target: TargetOptions) -> list[Compiler]:
    """Of the processors in rotation, those that this llc knows."""
    has_cpu = target.cpu or any(flag.lstrip("-").startswith("mcpu") for flag in flags)
    has_size = "wavefrontsize" in " ".join([*flags, target.features])
    choices = [()] if has_cpu else [each for each in _ROTATION if not (has_size and _WAVE64 in each)]
    empty, found, refusals = module_text([function_text(Kernel((Block(),)))]), [], []
    for choice in choices:
        try:
            found.append(Compiler(llvm, (*choice, *flags), target).probed(empty))
        except InputError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def _start_worker() -> None:
    """Ctrl-C is for the main process. An idle worker has no handler: it might never get to run one."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)


def _end_job(*_: object) -> None:
    """The exception ends the worker's llc. The alarm ends the worker, should a finalizer swallow that."""
    signal.alarm(2)
    sys.exit()


def _timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, list[float]]:
    before = hunting.cpu_seconds()
    signal.signal(signal.SIGTERM, _end_job)
    try:
        result = job(*arguments)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return result, [now - then for now, then in zip(hunting.cpu_seconds(), before, strict=True)]


def _pool(jobs: int) -> Pool:
    """Until a worker has its own handlers, signals wait."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        return Pool(jobs, _start_worker)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Campaign:
    """Iterating runs it, and yields `findings` each time that they change."""

    def __init__(
        self,
        llvm: Llvm,
        flags: Sequence[str],
        target: TargetOptions,
        seed: int,
        count: int | None,
        seconds: float | None,
        jobs: int | None,
    ) -> None:
        self._deadline = time.monotonic() + (seconds or math.inf)
        self._compilers = _compilers(llvm, flags, target)
        self._seed, self._count = seed, sys.maxsize if count is None else count
        self._jobs = jobs or cores()
        self.tally = Tally()
        self.findings: list[Finding] = []
        self._started = self._counted = 0  # Batches.
        self._early: dict[int, Batch] = {}  # Those that ended before an earlier one.
        self._cases: dict[tuple[int, str], Finding] = {}  # By kernel and pass.
        self._to_shrink = deque[Finding]()
        self._shrinking = Counter[tuple[str, str]]()
        self._search_lead = 0.0  # Seconds of searching, less those of shrinking.

    def __iter__(self) -> Iterator[list[Finding]]:
        done = SimpleQueue[tuple[int | None, Any]]()
        with _pool(self._jobs) as pool:
            running = 0
            while True:
                while running < self._jobs and (task := self._next_task()):

                    def report(result: Any, batch: int | None = task[0]) -> None:
                        done.put((batch, result))

                    pool.apply_async(_timed, task[1:], callback=report, error_callback=report)
                    running += 1
                if not running or time.monotonic() > self._deadline + 1.5 * _GRACE_SECONDS:
                    return
                try:
                    self._take(*done.get(timeout=1))
                except Empty:
                    continue
                running -= 1
                if (kept := self._smallest()) != self.findings:
                    self.findings = kept
                    yield kept

    def _next_task(self) -> tuple[Any, ...] | None:
        """The number of its batch if it has one, the job, and its arguments."""
        batch, first = self._started, self._started * _BATCH
        can_search = first < self._count and time.monotonic() < self._deadline
        settled = self._settled()
        for finding in sorted(self._to_shrink, key=lambda each: each.may_slip):  # Those are slow.
            is_first = finding.fault[:2] not in settled | self._shrinking.keys()
            # Better examples of what is known get no more than half of the cores, and of the time.
            has_room = 2 * self._shrinking.total() < self._jobs and self._search_lead >= 0
            if is_first or not can_search or has_room:
                self._to_shrink.remove(finding)
                deadline = self._deadline + _GRACE_SECONDS * (finding.fault[:2] not in settled)
                if time.monotonic() < deadline:
                    self._shrinking[finding.fault[:2]] += 1
                    return None, hunting.shrink, finding, deadline
        if not can_search:
            return None
        self._started += 1
        compiler, numbers = (
            self._compilers[batch % len(self._compilers)],
            range(first, min(first + _BATCH, self._count)),
        )
        return batch, hunting.search, compiler, self._seed, numbers, self._deadline

    def _take(self, batch: int | None, outcome: tuple[Any, list[float]] | BaseException) -> None:
        if isinstance(outcome, BaseException):
            raise outcome
        result, (own, llc) = outcome
        self.tally.own_seconds += own
        self.tally.llc_seconds += llc
        self._search_lead += -(own + llc) if batch is None else own + llc
        if batch is None:
            self._shrinking -= Counter([result[0].fault[:2]])
            for finding in result:
                self._follow(finding)
            return
        self.tally.kernels += len(result.outcomes)
        self.tally.undecided += result.outcomes.count("undecided")
        self._early[batch] = result
        while self._counted in self._early:
            for finding in self._early.pop(self._counted).findings:
                self.tally.failures[finding.fault[:2]] += 1
                ordinal = self.tally.failures[finding.fault[:2]]
                if ordinal <= _ALWAYS_SHRUNK or math.isqrt(ordinal) ** 2 == ordinal:
                    self._follow(finding)
            self._counted += 1

    def _follow(self, finding: Finding) -> None:
        self._cases[finding.number, finding.fault.culprit] = finding
        if not finding.is_shrunk:
            self._to_shrink.appendleft(finding)

    def _settled(self) -> set[tuple[str, str]]:
        return {finding.fault[:2] for finding in self._cases.values() if finding.is_shrunk}

    def _smallest(self) -> list[Finding]:
        """Until a finding is shrunk its kind is not known, so it stands only for a pass that has no other."""
        settled, smallest = self._settled(), dict[tuple[str, str], Finding]()
        for finding in sorted(self._cases.values(), key=lambda each: (each.size, each.number)):
            if finding.is_shrunk or finding.fault[:2] not in settled:
                kind = finding.kind if finding.is_shrunk else finding.fault.symptom
                smallest.setdefault((finding.fault.culprit, kind), finding)
        return [smallest[key] for key in sorted(smallest)]
