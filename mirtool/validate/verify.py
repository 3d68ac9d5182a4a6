"""Test whether a transformed function still does, in every lane, what the original means.

BEFORE runs with a private copy of each value for each lane. AFTER, if it is MIR, runs on the registers that
the hardware would give it. Both get the same inputs. A pass is evidence, not proof.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal, NamedTuple

from mirtool.analysis.cfg.dominators import dominator_tree
from mirtool.analysis.cfg.wellformed import check_ssa
from mirtool.ir.model import Block, Function, Instruction
from mirtool.ir.source import InputError
from mirtool.sim import prepare, storage
from mirtool.sim.decode import decode
from mirtool.sim.program import CannotRun, Cell, Program, Register
from mirtool.sim.run import Ending, Moment, Run, Scheduler, UnderExec
from mirtool.sim.wave import Event, Lanes
from mirtool.sim.world import World
from mirtool.targets.base import FROM_FILE, TargetOptions
from mirtool.targets.select import target_for

RUNS = 32
LANES = 8
_SHORT_RUNS, _LONG_RUNS, _LONG_STEPS = 8, 2, 60_000


class WrongValue(NamedTuple):
    """The first value that a lane of AFTER reads or makes and that is not what BEFORE had there."""

    instruction: Instruction
    register: Register
    bank: storage.Bank
    expected: Cell
    actual: Cell


@dataclass(frozen=True, slots=True)
class Counterexample:
    """The two events are the first that differ. Either is None if that side had no more."""

    run: int
    inputs: dict[Register, Lanes]
    lane: int
    expected: Event | None
    actual: Event | None
    ending: Ending  # Of AFTER.
    stopped_at: Instruction | None
    first_wrong: WrongValue | None


class Obstacle(NamedTuple):
    """Why there is no verdict. `reason` is how a run ended, or else one of the words below."""

    side: Literal["before", "after"]
    reason: Ending | Literal["missing", "cannot run", "broken control flow"]
    instruction: Instruction | None = None
    detail: str = ""


@dataclass(slots=True)
class Verification:
    function: Function  # BEFORE, unless only AFTER has it.
    seed: int = 0
    lanes: int = LANES
    agreed: int = 0  # Runs in which both sides finished alike.
    events: int = 0  # How many those runs compared, over all lanes.
    unfinished: Counter[Ending] = field(default_factory=Counter)  # Runs that BEFORE did not finish.
    unreached: list[Block] = field(default_factory=list)  # Blocks of BEFORE that no agreed run entered.
    counterexample: Counterexample | None = None
    obstacle: Obstacle | None = None

    @property
    def outcome(self) -> Literal["passed", "counterexample", "undecided"]:
        if self.counterexample:
            return "counterexample"
        return "passed" if self.agreed and not self.obstacle else "undecided"


def load(function: Function, target: TargetOptions) -> Program:
    """Raises `InputError` if the function is not valid SSA, and `CannotRun` if it is beyond the simulator."""
    check_ssa(function, lambda: dominator_tree(function))
    return decode(function, target_for(function, target))


def has_one_lane(function: Function, target: TargetOptions) -> bool:
    """Whether it runs on a CPU or in a work-group of one. MIR leaves that to the attributes of its IR."""
    rules = target_for(function, target)
    return bool(rules.why_all_uniform())


def verify(
    before: Function,
    after: Function,
    target: TargetOptions = FROM_FILE,
    *,
    runs: int = RUNS,
    seed: int = 0,
    lanes: int = LANES,
) -> Verification:
    if before.is_machine != after.is_machine:
        raise InputError("cannot compare LLVM IR with MIR", after.source, after.definition.line)
    result = Verification(before, seed, 1 if has_one_lane(before, target) else lanes)
    try:
        original, changed = load(before, target), load(after, target)
    except CannotRun as error:
        is_before = error.instruction.block.function is before
        result.obstacle = Obstacle(
            "before" if is_before else "after", "cannot run", error.instruction, error.reason
        )
        return result
    if before.is_machine:
        # One scheduler for both, so that the same lanes meet at a ballot.
        _compare(result, UnderExec(original, storage.private(original)), prepare.hardware(changed), runs)
    else:
        _compare(result, prepare.meaning(original), prepare.meaning(changed), runs)
    return result


def _reference_runs(before: Scheduler, seed: int, lanes: int, runs: int) -> Iterator[tuple[int, World, Run]]:
    """A loop with a large constant count outlasts every run. Then a few long runs replace the rest."""
    all_too_long = True
    for number in range(runs):
        is_long = all_too_long and number >= _SHORT_RUNS
        if is_long and number >= _SHORT_RUNS + _LONG_RUNS:
            return
        world = World(seed, number, lanes, before.program.literals)
        run = before.run(world, bound=before.default_bound + _LONG_STEPS * is_long)
        all_too_long &= is_long or run.ending == "step bound"
        yield number, world, run


def _compare(result: Verification, before: Scheduler, after: Scheduler, runs: int) -> None:
    reached: set[Block] = set()
    first_unfinished = None
    for number, world, expected in _reference_runs(before, result.seed, result.lanes, runs):
        if expected.ending != "finished":
            result.unfinished[expected.ending] += 1
            obstacle = Obstacle("before", expected.ending, expected.last)
            first_unfinished = first_unfinished or obstacle
            if expected.ending == "split branch":  # The runs that finish are then those with no divergence.
                result.obstacle = obstacle
            continue
        bound = after.default_bound + 8 * expected.steps
        actual = after.run(world, bound=bound)
        difference = _first_difference(expected, actual)
        agree = difference is None and actual.ending == "finished"
        # Running each lane alone is dear, so we do it only before a first pass and before any blame.
        if not (agree and result.agreed) and _is_broken(before, world, expected):
            result.obstacle = Obstacle("before", "broken control flow")
            return
        if agree:
            result.agreed += 1
            result.events += sum(map(len, expected.events))
            reached |= expected.blocks
        elif difference is None and actual.ending == "step bound":
            result.obstacle = Obstacle("after", "step bound", actual.last)  # It may only be slow.
        else:
            lane, wanted, got = difference or (actual.culprit, None, None)
            old, new = (
                side.run(world, bound=limit, trace=True).trace
                for side, limit in ((before, expected.steps), (after, bound))
            )
            wrong = _first_wrong_value(old, new, lane, after.storage)
            result.counterexample = Counterexample(
                number, expected.inputs, lane, wanted, got, actual.ending, actual.last, wrong
            )
            result.obstacle = None
            return
    result.unreached = [block for block in before.program.steps if block not in reached]
    if not result.agreed:
        result.obstacle = result.obstacle or first_unfinished


def allows(expected: Cell, actual: Cell) -> bool:
    """An undefined value may become any other."""
    return expected is None or expected == actual


def _events_match(expected: Event | None, actual: Event | None) -> bool:
    if expected is None or actual is None or expected.step.label != actual.step.label:
        return False
    return len(expected.operands) == len(actual.operands) and all(
        map(allows, expected.operands, actual.operands)
    )


def _first_difference(expected: Run, actual: Run) -> tuple[int, Event | None, Event | None] | None:
    for lane, (wanted, got) in enumerate(zip(expected.events, actual.events, strict=True)):
        # A run that stopped early has not failed to do what would have come later.
        due = wanted if actual.ending == "finished" else wanted[: len(got)]
        for pair in zip_longest(due, got):
            if not _events_match(*pair):
                return lane, *pair
    return None


def _is_broken(before: Scheduler, world: World, together: Run) -> bool:
    """Whether BEFORE's own EXEC masks make a lane do something other than it does alone."""
    program = before.program
    if not program.steers_exec or _lanes_interact(program):
        return False
    for lane, events in enumerate(together.events):
        alone = before.run(world, bound=before.default_bound + together.steps, alone=lane)
        pairs = zip_longest(alone.events[lane], events)
        if alone.ending != "finished" or not all(_events_match(*pair) for pair in pairs):
            return True
    return False


def _lanes_interact(program: Program) -> bool:
    return any(
        step.kind in ("first_lane", "ballot")
        or (step.kind != "mask" and program.exec in step.inputs)
        or (step.kind == "opaque" and step.inputs and any(r.variation == "wave" for r in step.outputs))
        or (step.kind == "effect" and any(r.variation != "lane" for r in step.outputs))
        for step in program.all_steps()
    )


# A lowering adds and removes copies, phis and mask operations, but leaves these in their order.
_LANDMARKS = ("compute", "opaque", "effect", "return", "first_lane", "ballot", "break", "if", "branch")


def _first_wrong_value(
    before: list[Moment], after: list[Moment], lane: int, banks: storage.Storage
) -> WrongValue | None:
    def landmarks(trace: list[Moment]) -> list[Moment]:
        return [moment for moment in trace if moment.step.kind in _LANDMARKS and lane in moment.lanes]

    for old, new in zip(landmarks(before), landmarks(after), strict=False):
        if old.step.label != new.step.label or len(old.inputs) != len(new.inputs):
            return None
        registers = [*new.step.inputs, *new.step.outputs]
        if new.step.kind in ("break", "if"):
            del registers[1:]  # Their masks speak of other lanes too.
        for register, wanted, got in zip(
            registers, old.inputs + old.outputs, new.inputs + new.outputs, strict=False
        ):
            if not allows(wanted[lane], got[lane]):
                bank = banks.get(register, "vector")
                return WrongValue(new.step.instruction, register, bank, wanted[lane], got[lane])
    return None
