"""Find the pass after which a function first stops doing what it did at the start.

Each form is compared with the first, so no form in between has to mean anything by itself. The last is tried
first. If it is wrong, the one run that shows it is all that the search needs.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mirtool.analysis.checks.lint import Findings, lint
from mirtool.analysis.divergence.solver import analyze_uniformity
from mirtool.ir.model import Function
from mirtool.ir.source import InputError
from mirtool.sim.program import CannotRun
from mirtool.sim.trials import wave_size_of
from mirtool.sim.wave import Run
from mirtool.targets.base import TargetOptions
from mirtool.targets.select import target_for
from mirtool.validate import skips
from mirtool.validate.counterexample import Counterexample
from mirtool.validate.excuses import Obstacle
from mirtool.validate.stages import Pass, Stage
from mirtool.validate.verify import RUNS, Verification, Verifier, common_options, reference

_RUNS_IN_BETWEEN = 8


class Blame(NamedTuple):
    """With several `suspects`, the forms between them could not be judged."""

    suspects: list[Pass]
    before: Function  # The last form that is right.
    after: Function
    counterexample: Counterexample
    findings: Findings | None  # What `lint` finds after, and not before.
    exposed_by: Pass | None = None  # If a branch hid the fault until this pass removed it.


@dataclass(slots=True)
class Bisection:
    function: Function  # The first form.
    stages: int  # How many later forms there are.
    agreed: int = 0
    last: Verification | None = None  # Of the last form.
    blame: Blame | None = None
    undecided: list[tuple[Stage, Obstacle]] = field(default_factory=list)
    mended: list[Stage] = field(default_factory=list)  # Wrong forms that later passes made right.
    is_cut_short: bool = False  # The compiler crashed, so the last form need not be the final one.

    @property
    def outcome(self) -> Literal["passed", "counterexample", "undecided"]:
        if self.blame:
            return "counterexample"
        return (
            "passed" if self.last and self.last.outcome == "passed" and not self.is_cut_short else "undecided"
        )


class _Search:
    def __init__(
        self,
        first: Function,
        stages: Sequence[Stage],
        target: TargetOptions,
        seed: int,
        advance: Callable[[], None],
        max_steps: int,
    ) -> None:
        self._first, self._stages, self._seed, self._advance = first, stages, seed, advance
        self._parsed: dict[int, Function] = {-1: first}
        last = self._function(len(stages) - 1)
        self._target = common_options(first, last, target)
        self._trials = reference(
            first, self._target, wave_size_of([first, last], self._target), seed, max_steps=max_steps
        )

    def _function(self, index: int) -> Function:
        if index not in self._parsed:
            self._parsed[index] = self._stages[index].definition.parse()
        return self._parsed[index]

    def _verifier(self, index: int, *, takes_skips: bool = True) -> Verifier:
        function = self._function(index)
        stage = self._stages[index]
        verifier = Verifier(self._trials, function, self._target, stage.is_lowered, stage.has_prologue)
        if not takes_skips and function.is_machine:
            verifier.skips_not_taken = skips.removable_skips(function, target_for(function, self._target))
        return verifier

    def _verify(
        self, index: int, runs: int | Iterable[Run] | None, *, takes_skips: bool = True
    ) -> Verification:
        try:
            return self._verifier(index, takes_skips=takes_skips).verify(runs)
        except (CannotRun, InputError) as error:
            obstacle = Obstacle(
                "after",
                "cannot run",
                getattr(error, "instruction", None),
                getattr(error, "reason", None) or getattr(error, "message", ""),
            )
            return Verification(self._first, self._seed, obstacle=obstacle)

    def verify_last(self, numbers: Sequence[int]) -> Verification:
        return self._verify(len(self._stages) - 1, self._trials.numbered(numbers))

    def bisect(self, runs: int | None) -> Bisection:
        count = len(self._stages)
        result = Bisection(self._first, count, last=(last := self._verify(count - 1, runs)))
        if (
            last.obstacle
            and last.obstacle.side == "before"
            and not last.agreed
            and last.obstacle.reason not in ("made up", "not comparable", "race")
        ):
            return result  # No form can be judged.
        few: int | list[Run] = (
            [last.counterexample.reference]
            if last.counterexample
            else min(runs or RUNS, _RUNS_IN_BETWEEN, max(last.agreed, 1))
        )
        verdicts: list[Verification] = []
        for index in range(count):
            verdicts.append(last if index == count - 1 else self._verify(index, few))
            if (
                not last.counterexample
                and verdicts[-1].outcome == "undecided"
                and not verdicts[-1].events
                and last.agreed
            ):
                verdicts[-1] = last if index == count - 1 else self._verify(index, runs)
            self._advance()
            if verdicts[-1].counterexample and last.outcome != "passed":
                result.blame = self._blame(index, verdicts, runs)
                break
        right = [index for index, verdict in enumerate(verdicts) if verdict.outcome == "passed"]
        # If the last cannot be judged, the latest that can gets all the runs.
        for index in right[-1:] if last.outcome == "undecided" and not result.blame else ():
            if (verdict := self._verify(index, runs)).counterexample:
                verdicts[index] = verdict
                result.blame = self._blame(index, verdicts, runs)
        for stage, verdict in zip(self._stages, verdicts, strict=False):
            result.agreed += verdict.outcome == "passed"
            result.undecided += [(stage, verdict.obstacle)] if verdict.obstacle else []
            result.mended += [stage] if verdict.counterexample and not result.blame else []
        return result

    def _blame(self, wrong: int, verdicts: list[Verification], runs: int | None) -> Blame:
        """An earlier form may be wrong on other inputs, or behind a branch that this pass has only
        removed."""
        exposed_by, takes_skips = None, True
        right = wrong - 1
        while right >= 0:
            verdicts[right] = self._verify(right, runs, takes_skips=takes_skips)
            if takes_skips and not verdicts[right].counterexample and self._removes_skips(right, wrong):
                hidden = self._verify(right, runs, takes_skips=False)
                if hidden.counterexample:
                    verdicts[right], exposed_by, takes_skips = hidden, self._stages[wrong].passes[-1], False
            if found := verdicts[right].counterexample:
                earlier = (
                    (k, self._verify(k, [found.reference], takes_skips=takes_skips)) for k in range(right)
                )
                wrong, verdict = next(
                    (pair for pair in earlier if pair[1].counterexample), (right, verdicts[right])
                )
                right, verdicts[wrong] = wrong, verdict
            elif verdicts[right].outcome == "passed":
                break
            right -= 1
        del verdicts[wrong + 1 :]
        before, after, found = self._function(right), self._function(wrong), verdicts[wrong].counterexample
        assert found
        if right >= 0 and before.is_machine == after.is_machine:
            verifier = self._verifier(wrong, takes_skips=takes_skips)
            verifier.take_names_from(before, self._stages[right].is_lowered)
            found = verifier.verify([found.reference]).counterexample or found
        suspects = [each for stage in self._stages[right + 1 : wrong + 1] for each in stage.passes]
        return Blame(suspects, before, after, found, self._new_findings(before, after), exposed_by)

    def _removes_skips(self, earlier: int, later: int) -> bool:
        old, new = self._function(earlier), self._function(later)
        counts = (skips.count_skips(function, target_for(function, self._target)) for function in (old, new))
        return old.is_machine and next(counts) > next(counts)

    def _new_findings(self, before: Function, after: Function) -> Findings | None:
        def findings(function: Function) -> Findings:
            return lint(analyze_uniformity(function, target_for(function, self._target)))

        if not after.is_machine or after.not_ssa or before.not_ssa:
            return None
        known = (
            {(f.kind, f.register.name) for f in findings(before).all if not f.is_pending}
            if before.is_machine
            else set()
        )
        found = findings(after)
        return (
            found._replace(
                all=[f for f in found.all if not f.is_pending and (f.kind, f.register.name) not in known]
            )
            or None
        )


def bisect(
    first: Function,
    stages: Sequence[Stage],
    target: TargetOptions,
    *,
    runs: int | None = None,
    seed: int = 0,
    advance: Callable[[], None] = lambda: None,
    max_steps: int = 0,
) -> Bisection:
    """`advance` is called as each stage is done with."""
    if not stages:
        return Bisection(first, 0, last=Verification(first, seed, obstacle=Obstacle("after", "missing")))
    try:
        return _Search(first, stages, target, seed, advance, max_steps).bisect(runs)
    except CannotRun as error:
        obstacle = Obstacle("before", "cannot run", error.instruction, error.reason)
        return Bisection(first, len(stages), last=Verification(first, seed, obstacle=obstacle))


def verify_last(
    first: Function,
    stages: Sequence[Stage],
    target: TargetOptions,
    runs: Sequence[int],
    seed: int,
    max_steps: int,
) -> Verification:
    """Only the last stage, on the runs with these numbers."""
    with suppress(CannotRun):
        if stages:
            return _Search(first, stages, target, seed, lambda: None, max_steps).verify_last(runs)
    return Verification(first, seed)
