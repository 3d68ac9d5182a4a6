"""Search for a run in which two converged lanes really disagree on a value or a branch."""

from collections.abc import Mapping
from dataclasses import dataclass

from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.source import InputError
from mirtool.sim import prepare
from mirtool.sim.program import CannotRun, Register, Step
from mirtool.sim.run import Moment, Run
from mirtool.sim.wave import Lanes
from mirtool.sim.world import World
from mirtool.targets.base import FROM_FILE, TargetOptions
from mirtool.validate.verify import LANES, has_one_lane, load

RUNS = 48


@dataclass(frozen=True, slots=True)
class Witness:
    subject: Value | Block
    inputs: dict[Register, Lanes]
    lanes: tuple[int, int]
    outcomes: tuple[int | Block, int | Block]  # What each lane computes, or where it goes.
    execution: int  # Which of the wave's executions of the subject it is, counting from 1.
    opaque: list[Instruction]  # Those whose made-up results it rests on. With none, the run is exact.


def telling_subject(subject: Value | Instruction | Block, result: Uniformity) -> Value | Block:
    """An instruction is divergent by a result, by its branch, or else by what it reads."""
    if not isinstance(subject, Instruction):
        return subject
    values = [value for value in (*subject.results, *subject.reads) if result.is_divergent(value)]
    return subject.block if subject.shape.is_terminator or not values else values[0]


def find_witness(
    function: Function, subject: Value | Block, target: TargetOptions = FROM_FILE, *, seed: int = 0
) -> Witness | None:
    """A block stands for its branch. None proves nothing: the search is short, and not all code runs."""
    try:
        if has_one_lane(function, target):
            return None
        program = load(function, target)
    except (CannotRun, InputError):
        return None
    scheduler = prepare.meaning(program)
    bound = 1000 + 8 * program.size  # Lanes that differ at all mostly do so in the first passes of a loop.
    for number in range(RUNS):
        run = scheduler.run(World(seed, number, LANES, program.literals), bound=bound, trace=True)
        if witness := _witness_in(run, subject):
            return witness
    return None


def _witness_in(run: Run, subject: Value | Block) -> Witness | None:
    for register, cells in run.inputs.items():
        if register.value is subject and (pair := _two_that_differ(dict(enumerate(cells)))):
            return Witness(subject, run.inputs, *pair, 1, [])
    execution = 0
    for position, moment in enumerate(run.trace):
        outcomes = _outcomes(moment, subject)
        execution += bool(outcomes)
        if pair := _two_that_differ(outcomes):
            return Witness(subject, run.inputs, *pair, execution, _opaque_causes(run.trace[: position + 1]))
    return None


def _outcomes(moment: Moment, subject: Value | Block) -> Mapping[int, int | Block | None]:
    if moment.step.instruction.block is subject:
        return moment.targets
    for register, cells in zip(moment.step.outputs, moment.outputs, strict=True):
        if register.value is subject:
            return {lane: cells[lane] for lane in moment.lanes}
    return {}


def _two_that_differ(
    outcomes: Mapping[int, int | Block | None],
) -> tuple[tuple[int, int], tuple[int | Block, int | Block]] | None:
    """An undefined value differs from nothing."""
    defined = [(lane, outcome) for lane, outcome in outcomes.items() if outcome is not None]
    for lane, outcome in defined:
        if outcome != defined[0][1]:
            return (defined[0][0], lane), (defined[0][1], outcome)
    return None


def _opaque_causes(trace: list[Moment]) -> list[Instruction]:
    """The opaque steps that fed the last step of the trace, or a branch on the way to it."""
    writers: dict[Register, set[Step]] = {}
    for moment in trace:
        for output in moment.step.outputs:
            writers.setdefault(output, set()).add(moment.step)
    causes = {trace[-1].step, *(moment.step for moment in trace if moment.targets)}
    work = list(causes)
    while work:
        for register in work.pop().inputs:
            fresh = writers.pop(register, set()) - causes
            causes |= fresh
            work += fresh
    opaque = (step.instruction for step in causes if step.kind in ("opaque", "effect"))
    return sorted(opaque, key=lambda instruction: instruction.line)
