"""Test whether a transformed function still does, in every lane, what the original means.

Both run on the same inputs, and AFTER has to refine BEFORE. A pass is evidence, not proof. A counterexample
is proof, so a difference counts only once `excuses` has found nothing else to blame it on.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Literal

from mirtool.analysis.cfg.dominators import dominator_tree
from mirtool.analysis.cfg.wellformed import check_ssa
from mirtool.ir.model import Block, Function, Instruction
from mirtool.sim.decode.function import decode, has_explicit_exec
from mirtool.sim.flow import is_allocated
from mirtool.sim.program import CannotRun, Mode, Program
from mirtool.sim.schedule import default_bound
from mirtool.sim.trials import Runner, Trials, wave_size_of
from mirtool.sim.wave import Run
from mirtool.targets.base import FROM_FILE, TargetOptions
from mirtool.validate import excuses
from mirtool.validate.counterexample import Counterexample, causes_of
from mirtool.validate.differences import Difference, surest
from mirtool.validate.events import EventComparison
from mirtool.validate.excuses import Obstacle
from mirtool.validate.stores import compare_stores, stray_load

RUNS = 32
_ENOUGH_STEPS, _FEWEST_RUNS = 150_000, 4
_MAX_OBSTACLES = 6  # After this many runs that support neither verdict, more will hardly help.


@dataclass(slots=True)
class Verification:
    function: Function  # BEFORE, unless only AFTER has it.
    seed: int = 0
    lanes: int = 0  # In the fullest wave that ran.
    agreed: int = 0  # Runs in which both sides finished alike.
    events: int = 0  # How many stores, results and so on those runs compared, over all lanes.
    unfinished: Counter[str] = field(default_factory=Counter)  # Runs that did not count, by reason.
    unreached: list[Block] = field(default_factory=list)  # Blocks of BEFORE that no agreed run entered.
    not_compared: list[str] = field(default_factory=list)  # What BEFORE has, and lowering has erased.
    made_up: list[Instruction] = field(default_factory=list)  # The unknown operations that both sides share.
    counterexample: Counterexample | None = None
    obstacle: Obstacle | None = None

    @property
    def outcome(self) -> Literal["passed", "counterexample", "undecided"]:
        if self.counterexample:
            return "counterexample"
        return "passed" if self.agreed and not self.obstacle else "undecided"


def common_options(before: Function, after: Function, target: TargetOptions) -> TargetOptions:
    """llc writes into its output what it was told on its command line."""
    attributes = after.definition.signature.attributes
    triples = (function.definition.module.ir.triple for function in (after, before))
    if not (target.triple or before.is_machine):
        target = target._replace(triple=next(filter(None, triples), ""))
    if not target.features and before.is_machine != after.is_machine:
        target = target._replace(features=attributes.get("target-features", ""))
    return target._replace(cpu=target.cpu or attributes.get("target-cpu", ""))


def reference(
    before: Function,
    target: TargetOptions,
    wave_size: int,
    seed: int = 0,
    lanes: int | None = None,
    max_steps: int = 0,
) -> Trials:
    return Trials(decode(before, target, Mode(wave_size, is_reference=True)), seed, lanes, max_steps)


def verify(
    before: Function,
    after: Function,
    target: TargetOptions = FROM_FILE,
    *,
    runs: int | None = None,
    seed: int = 0,
    lanes: int | None = None,
) -> Verification:
    """Raises `InputError` for code that is not valid SSA, unless it is AFTER and there is a
    counterexample."""
    check_form(before)
    result = _verify(before, after, common_options(before, after, target), runs, seed, lanes)
    if not result.counterexample:
        check_form(after)
    return result


def check_form(function: Function) -> None:
    """Only selected code with no phis may have left SSA form."""
    is_early = any(each.shape.is_phi or each.opcode.startswith("G_") for each in function.instructions())
    if is_early or not (function.is_machine and function.not_ssa):
        check_ssa(function, cache(lambda: dominator_tree(function)))


def _verify(
    before: Function, after: Function, target: TargetOptions, runs: int | None, seed: int, lanes: int | None
) -> Verification:
    wave_size = wave_size_of([before, after], target)
    try:
        trials = reference(before, target, wave_size, seed, lanes and min(lanes, wave_size))
        verifier = Verifier(trials, after, target)
        result = verifier.verify(runs)
        if not result.counterexample:
            trials.discard()
            verifier.discard()
        return result
    except CannotRun as error:
        side: Literal["before", "after"] = "before" if error.instruction.function is before else "after"
        return Verification(
            before, seed, obstacle=Obstacle(side, "cannot run", error.instruction, error.reason)
        )


def _erased(before: Program, after: Program) -> frozenset[str]:
    """The kinds of event that the two cannot be expected to share."""
    erased = {"kill", "hint"} if before.function.is_machine or after.function.is_machine else set()
    if before.function.is_machine != after.function.is_machine:
        erased.add("ordering")
    if is_allocated(before.function) or is_allocated(after.function):
        erased.add("fence")
    bounds = before.target.launch_bounds()
    threads = math.prod(bounds.group_size) if bounds.group_size else bounds.max_threads
    return frozenset(erased | {"barrier"} if threads <= before.mode.wave_size else erased)


class Verifier:
    """`is_lowered` says whether generic MIR has been through divergence lowering, if that is known."""

    def __init__(
        self,
        trials: Trials,
        after: Function,
        target: TargetOptions,
        is_lowered: bool | None = None,
        has_prologue: bool = False,
    ) -> None:
        self._trials, self._target, self._is_lowered = trials, target, is_lowered
        before = self._before = trials.program
        may_be_lowered = after.is_machine and has_explicit_exec(after)
        infers = may_be_lowered if is_lowered is None else is_lowered
        self._after = self._runner(
            after,
            Mode(before.mode.wave_size, is_reference=False, infers_banks=infers, has_prologue=has_prologue),
        )
        self._erased = _erased(before, self._after.program)
        self._checks_loads = not any(
            each.function.is_machine or each.mentions(["dereferenceable"])
            for each in (before, self._after.program)
        )
        self._result = Verification(before.function, trials.seed)
        self._reached: set[Block] = set()
        self._namesake: Runner | None = None
        self.skips_not_taken: frozenset[str] = frozenset()

    def _runner(self, after: Function, mode: Mode) -> Runner:
        program = decode(after, self._target, mode)
        program.features |= self._before.features & {"local variables"}
        return Runner(program, self._before)

    def _reference_runs(self, wanted: int | None) -> Iterator[Run]:
        """The last eighth of them draw on the constants that only AFTER has."""
        runs, steps = wanted or RUNS, 0
        new = (
            sorted(self._after.program.constants - self._before.constants) if self._is_lowered is None else []
        )
        own = runs - runs // 8 * bool(new)
        varied = (
            self._trials.recipe(number)._replace(constants=new, only_flavour="constants")
            for number in range(own, runs)
        )
        for run in chain(
            islice(self._trials, own), (self._trials.run(self._trials.launch(r)) for r in varied)
        ):
            yield run
            steps += run.steps
            if not wanted and steps > _ENOUGH_STEPS and self._result.agreed >= _FEWEST_RUNS:
                return

    def discard(self) -> None:
        """Free both programs at once."""
        self._before.discard()
        self._after.program.discard()

    def take_names_from(self, earlier: Function, is_lowered: bool) -> None:
        """Look for the first wrong value in this form, which is right and names its values as AFTER does."""
        self._namesake = self._runner(earlier, self._before.mode._replace(infers_banks=is_lowered))

    def verify(self, runs: int | Iterable[Run] | None = None) -> Verification:
        """On that many runs of BEFORE, or on those. By default, long runs are fewer."""
        result, obstacles, first_dropped = self._result, 0, None
        result.obstacle = excuses.other_signature(self._before, self._after.program)
        for expected in (
            () if result.obstacle else runs if isinstance(runs, Iterable) else self._reference_runs(runs)
        ):
            obstacle = self.try_run(expected)
            if obstacle and obstacle.reason == "race":  # One lane alone has nobody to race with.
                self.try_run(self._trials.run(self._trials.launch(expected.launch.recipe, lanes=1)))
            if result.counterexample:
                result.obstacle = None
                return result
            if obstacle and obstacle.only_drops_run:
                result.unfinished[obstacle.reason] += 1
                first_dropped = first_dropped or obstacle
            elif obstacle:
                result.obstacle, obstacles = result.obstacle or obstacle, obstacles + 1
                if obstacles >= _MAX_OBSTACLES:
                    break
        result.unreached = [block for block in self._before.steps if block not in self._reached]
        if not result.events and not result.obstacle:
            result.obstacle = (
                first_dropped
                if first_dropped and not result.agreed
                else Obstacle("before", "nothing compared")
            )
        return result

    def _run_after(self, expected: Run, runner: Runner | None = None, *, trace: bool = False) -> Run:
        """A waterfall, or a loop for an atomic, goes round once for each lane."""
        runner, launch = runner or self._after, expected.launch
        bound = (
            default_bound(runner.program)
            + 64 * runner.program.size
            + 24 * expected.steps // len(launch.waves)
        )
        if self.skips_not_taken:
            launch = launch.varied(launch.options._replace(skips_not_taken=self.skips_not_taken))
        return runner.run(launch, bound, trace=trace)

    def _difference(self, expected: Run, actual: Run) -> Difference | None:
        events = EventComparison(expected, actual, self._erased)
        found = events.difference()
        # An event that we could not match may be a store.
        if actual.ending == "finished" and not (found and found.doubt):
            found = surest([found, compare_stores(expected, actual)])
            if not found and self._checks_loads:
                found = stray_load(expected, actual)
        return (found and found.origin and events.other_meeting(found)) or found

    def try_run(self, expected: Run) -> Obstacle | None:
        """Adds to the result, and returns why the run supports neither verdict, if it does not."""
        if expected.ending != "finished":
            return Obstacle("before", expected.ending, expected.last, expected.reason)
        actual = self._run_after(expected)
        difference = self._difference(expected, actual)
        if difference is None and actual.ending == "finished":
            broken = None if self._result.agreed else excuses.broken_control_flow(self._trials, expected, 0)
            if not broken:
                self._agree(expected)
            return broken
        if actual.ending in ("cannot run", "step bound") and not (difference and difference.is_sure):
            return Obstacle("after", actual.ending, actual.last, actual.reason)
        if actual.ending != "finished" and difference and not difference.is_sure:
            difference = None
        thread = difference.thread if difference else actual.culprit
        obstacle = excuses.for_difference(
            self._trials, expected, actual, difference, thread
        ) or self._if_not_lowered(expected)
        if obstacle is None:
            self._count_lanes(expected)
            self._result.counterexample = self._counterexample(expected, actual, difference, thread)
        return obstacle

    def _count_lanes(self, expected: Run) -> None:
        launch = expected.launch
        self._result.lanes = max(self._result.lanes, launch.launched(launch.waves[0]).bit_count())

    def _agree(self, expected: Run) -> None:
        result = self._result
        events = [event for each in expected.events.values() for event in each]
        result.agreed += 1
        self._count_lanes(expected)
        ordered = {event.instruction for event in events if event.kind == "atomic"}
        result.events += sum(
            [
                store.footprint.mask.bit_count()
                for store in expected.memory.results
                if store.instruction not in ordered
            ]
        )
        kinds: set[str] = {event.kind for event in events}
        for event in events:
            is_counted = event.address is None if event.kind == "store" else event.kind not in self._erased
            result.events += is_counted * event.lanes.bit_count()
            if event.ordering and event.kind != "unknown":
                kinds.add("ordering")
        result.not_compared = sorted({*result.not_compared, *(kinds & self._erased)})
        result.made_up += [
            instruction for instruction in expected.made_up if instruction not in result.made_up
        ]
        self._reached |= expected.blocks

    def _if_not_lowered(self, expected: Run) -> Obstacle | None:
        """Generic MIR does not say whether its lanes still have their own copy of each value."""
        program = self._after.program
        if self._before.function.is_machine or self._is_lowered is not None or not program.mode.infers_banks:
            return None
        actual = self._run_after(
            expected, self._runner(program.function, program.mode._replace(infers_banks=False))
        )
        is_right = actual.ending == "finished" and self._difference(expected, actual) is None
        return Obstacle("after", "not lowered") if is_right else None

    def _counterexample(
        self, expected: Run, actual: Run, difference: Difference | None, thread: int
    ) -> Counterexample:
        """Only now is a trace worth its cost."""
        old = self._trials.run(expected.launch, expected.steps, trace=True)
        new = self._run_after(expected, trace=True)
        namesake = self._run_after(expected, self._namesake, trace=True) if self._namesake else old
        traced = self._difference(old, new) if difference else None
        causes = causes_of(old, new, namesake, traced, thread)
        return Counterexample(
            expected, thread, difference, actual.ending, actual.reason, actual.last, *causes
        )
