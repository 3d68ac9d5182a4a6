"""Search for a run in which two converged lanes really disagree on a value or a branch."""

from collections.abc import Mapping
from dataclasses import dataclass

from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.source import InputError
from mirtool.sim.decode.function import decode
from mirtool.sim.launch import Input, Launch
from mirtool.sim.program import CannotRun, Mode
from mirtool.sim.trials import Trials, wave_size_of
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, Origin, concatenate, gravest
from mirtool.sim.wave import Run, TraceEntry
from mirtool.targets.base import FROM_FILE, TargetOptions
from mirtool.validate.wrong_values import slice_of

RUNS = 24


@dataclass(frozen=True, slots=True)
class Witness:
    subject: Value | Block
    launch: Launch
    inputs: list[Input]  # Those that the two outcomes depend on.
    wave: int
    lanes: tuple[int, int]
    outcomes: tuple[int | Block, int | Block]  # What each lane computes, or where it goes.
    execution: int  # Which of the wave's executions of the subject it is, counting from 1.
    opaque: list[Instruction]  # Those whose made-up results it rests on.

    @property
    def is_proof(self) -> bool:
        return not self.opaque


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
        trials = Trials(
            decode(function, target, Mode(wave_size_of([function], target), True, checks_exec=False)), seed
        )
    except (CannotRun, InputError):
        return None
    bound = (
        1000 + 8 * trials.program.size
    )  # Lanes that differ at all mostly do so in the first passes of a loop.
    doubtful = None
    for number in range(RUNS):
        witness = _witness_in(trials.run(trials.launch(trials.recipe(number)), bound, trace=True), subject)
        if witness and witness.is_proof:
            return witness
        doubtful = doubtful or witness
    return doubtful


def _witness_in(run: Run, subject: Value | Block) -> Witness | None:
    launch, wave = run.launch, run.launch.waves[0]
    for given in launch.inputs.values():
        if given.name == subject.name and isinstance(subject, Value) and given.values:
            whole, start = concatenate(given.values), wave * launch.wave_size
            outcomes = {
                lane: lanes.at(whole.data, start + lane) for lane in lanes.lanes_in(launch.launched(wave))
            }
            pair = _two_that_differ(outcomes)
            return pair and Witness(subject, launch, [given], wave, *pair, 1, [])
    execution, steered = 0, None
    for position, entry in enumerate(run.trace or ()):
        if entry.step.kind == "control":
            steered = gravest((steered, *(x.marks.origin for scalars in entry.inputs for x in scalars)))
        found, origin = _outcomes(entry, subject) if entry.wave == wave else ({}, None)
        execution += bool(found)
        if pair := _two_that_differ(found):
            open = {
                key.partition("#")[0]
                for lane in pair[0]
                for key in slice_of(run, wave * launch.wave_size + lane, position).open
            }
            opaque = [
                each.instruction
                for each in (gravest((origin, steered, _steered_address(run, position))),)
                if each
            ]
            return Witness(
                subject,
                launch,
                [i for i in launch.inputs.values() if i.name in open],
                wave,
                *pair,
                execution,
                opaque,
            )
    return None


def _steered_address(run: Run, position: int) -> Origin | None:
    accesses = (entry for entry in (run.trace or [])[: position + 1] if entry.step.kind == "source")
    return (
        gravest(x.marks.origin for entry in accesses for scalars in entry.inputs for x in scalars)
        if run.steered_by
        else None
    )


def _outcomes(entry: TraceEntry, subject: Value | Block) -> tuple[Mapping[int, int | Block], Origin | None]:
    """An undefined value differs from nothing."""
    if entry.step.instruction.block is subject:
        return {lane: block for block, mask in entry.targets.items() for lane in lanes.lanes_in(mask)}, None
    for place, scalars in zip(entry.step.outputs, entry.outputs, strict=False):
        if place.value is subject and scalars:
            whole: Bits = concatenate(scalars)
            undefined = whole.marks.undefined | whole.marks.poison
            defined = (lane for lane in lanes.lanes_in(entry.lanes) if not lanes.at(undefined, lane))
            return {lane: lanes.at(whole.data, lane) for lane in defined}, whole.marks.origin
    return {}, None


def _two_that_differ(
    outcomes: Mapping[int, int | Block],
) -> tuple[tuple[int, int], tuple[int | Block, int | Block]] | None:
    ordered = sorted(outcomes.items(), key=lambda item: item[0])
    for lane, outcome in ordered:
        if outcome != ordered[0][1]:
            return (ordered[0][0], lane), (ordered[0][1], outcome)
    return None
