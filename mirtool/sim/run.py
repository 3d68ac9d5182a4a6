"""Decide which lanes run which block next. There are two ways, for two kinds of control flow."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mirtool.ir.model import Block, Instruction
from mirtool.sim.flow import Nesting
from mirtool.sim.program import CONTROL, Program, Register, Step
from mirtool.sim.storage import Storage
from mirtool.sim.wave import Event, Lanes, Wave
from mirtool.sim.world import World

Ending = Literal["finished", "step bound", "undefined branch", "split branch", "vector mask", "lost lanes"]


class Moment(NamedTuple):
    """One step of a trace. `inputs` are from before it, and `outputs` from after."""

    step: Step
    lanes: list[int]
    inputs: list[Lanes]
    outputs: list[Lanes]
    targets: dict[int, Block | None]  # Where a conditional branch sends each lane.


@dataclass(slots=True)
class Run:
    events: list[list[Event]]  # For each lane.
    inputs: dict[Register, Lanes]
    ending: Ending = "finished"
    last: Instruction | None = None  # Where it stopped, unless it finished.
    culprit: int = 0  # A lane that had a part in stopping it.
    steps: int = 0
    blocks: set[Block] = field(default_factory=set)
    trace: list[Moment] = field(default_factory=list)


class _Stop(Exception):
    def __init__(self, ending: Ending, step: Step | None, lane: int = 0) -> None:
        self.ending = ending
        self.step = step
        self.lane = lane


class Scheduler(ABC):
    """Runs one program any number of times."""

    def __init__(self, program: Program, storage: Storage) -> None:
        self.program = program
        self.storage = storage
        # Straight code always fits, and the cost of a run stays linear in the size of the function.
        self.default_bound = 5000 + 8 * program.size

    def run(self, world: World, *, bound: int = 0, trace: bool = False, alone: int | None = None) -> Run:
        """With `alone`, the wave has only that lane."""
        self._wave = Wave(self.program, self.storage, world)
        self._run = run = Run(self._wave.events, self._wave.inputs)
        self._bound = bound or self.default_bound
        self._traces = trace
        self._wave.set_exec(-1 if alone is None else 1 << alone)
        for argument in self.program.function.arguments:
            self._wave.read(self.program.registers[argument.name])
        try:
            self._drive()
        except _Stop as stop:
            run.ending, run.culprit = stop.ending, stop.lane
            run.last = stop.step.instruction if stop.step else None
        return run

    @abstractmethod
    def _drive(self) -> None:
        """Run blocks until every lane has ended."""

    def _enter(self, block: Block) -> list[Step]:
        steps = self.program.steps[block]
        self._run.blocks.add(block)
        self._run.steps += len(steps) + 1
        if self._run.steps > self._bound:
            raise _Stop("step bound", steps[0] if steps else None)
        return steps

    def _execute(self, step: Step) -> None:
        wave = self._wave
        if not self._traces:
            return wave.execute(step)
        inputs = [] if step.kind == "phi" else [wave.read(register) for register in step.inputs]
        wave.execute(step)
        outputs = [wave.read(register) for register in step.outputs]
        self._run.trace.append(Moment(step, wave.active, inputs, outputs, {}))

    def _choose(self, step: Step) -> dict[int, Block | None]:
        """Where a branch sends each active lane. None is on to the next instruction."""
        self._execute(step)
        cells = self._wave.read(step.inputs[0])
        self._require_defined(step)
        targets = {lane: step.cases.get(cells[lane], step.default) for lane in self._wave.active}
        self._note_targets(step, targets)
        return targets

    def _require_defined(self, step: Step) -> None:
        cells = self._wave.read(step.inputs[0])
        for lane in self._wave.active:
            if cells[lane] is None:
                raise _Stop("undefined branch", step, lane)

    def _note_targets(self, step: Step, targets: dict[int, Block | None]) -> None:
        if self._traces:
            onward = self.program.block_after(step.instruction.block)
            self._run.trace[-1].targets.update({lane: block or onward for lane, block in targets.items()})


class UnderExec(Scheduler):
    """The hardware's way: one program counter, while SI_IF, SI_ELSE and SI_LOOP turn lanes off and on."""

    def _drive(self) -> None:
        wave, block = self._wave, self.program.function.entry
        self._launched = wave.exec
        while (target := self._run_block(block)) is not None:
            wave.take_edge(wave.active, block, target)
            wave.arrive(block, target)
            block = target

    def _run_block(self, block: Block) -> Block | None:
        wave = self._wave
        for step in self._enter(block):
            if step.kind == "wake":
                wave.set_exec((wave.exec | self._control_mask(step)) & self._launched)
                self._execute(step)
            elif step.kind not in CONTROL:
                self._execute(step)
            elif step.kind == "jump":
                return step.blocks[0]
            elif step.kind == "return":
                self._execute(step)
                if lost := wave.lanes_of(self._launched & ~wave.exec):
                    raise _Stop("lost lanes", step, lost[0])
                return None
            elif target := self._branch(step) if step.kind == "branch" else self._turn_lanes_off(step):
                return target
        return self.program.block_after(block)

    def _branch(self, step: Step) -> Block | None:
        targets = self._choose(step)
        first = next(iter(targets.values()), None)
        for lane, target in targets.items():
            if target is not first:
                raise _Stop("split branch", step, lane)
        return first

    def _turn_lanes_off(self, step: Step) -> Block | None:
        """The lanes that go off take their edge now, and wait at its end for the wave."""
        wave, block, target = self._wave, step.instruction.block, step.blocks[0]
        self._execute(step)
        if step.kind == "if":
            self._require_defined(step)
            staying = wave.ballot(step.inputs[0]) or 0
        elif step.kind == "else":
            staying = wave.exec & self._control_mask(step)
        else:
            staying = wave.exec & ~self._control_mask(step)
        leaving, onward = wave.exec & ~staying, self.program.block_after(block)
        goes_on, waits_at = (target, onward) if step.kind == "loop" else (onward, target)
        self._note_targets(step, {lane: goes_on if staying >> lane & 1 else waits_at for lane in wave.active})
        if waits_at:
            wave.take_edge(wave.lanes_of(leaving), block, waits_at)
        for output in step.outputs:
            wave.broadcast(output, leaving)
        wave.set_exec(staying)
        # SI_LOOP jumps while any lane is left. The others jump over a region that no lane enters.
        return target if bool(staying) == (step.kind == "loop") else None

    def _control_mask(self, step: Step) -> int:
        register = step.inputs[0]
        mask = self._wave.read_scalar(register)
        if mask is None:
            raise _Stop("undefined branch", step, next(iter(self._wave.active), 0))
        if self.storage.get(register) != "scalar" and register.origin == "virtual":
            raise _Stop("vector mask", step)
        return mask


class Converging(Scheduler):
    """LLVM's maximal convergence: lanes run a block together if they are in the same pass of each cycle.

    A lane's place is (header, passes, ..., header, passes, block), with blocks as ranks in reverse postorder.
    Every edge leads to a later place, so by running the earliest first we let all who can meet do so.
    """

    def __init__(self, program: Program, storage: Storage) -> None:
        super().__init__(program, storage)
        self._nesting = Nesting(program.function)

    def _drive(self) -> None:
        wave, entry = self._wave, self.program.function.entry
        waiting = {self._place((), entry): (entry, wave.exec)}
        while waiting:
            place = min(waiting)
            block, mask = waiting.pop(place)
            wave.set_exec(mask)
            for target, leaving in self._run_block(block).items():
                wave.take_edge(wave.lanes_of(leaving), block, target)
                later = self._place(place, target)
                waiting[later] = target, leaving | waiting.get(later, (target, 0))[1]

    def _place(self, earlier: tuple[int, ...], block: Block) -> tuple[int, ...]:
        passes = dict(zip(earlier[::2], earlier[1::2], strict=False))
        place: list[int] = []
        for header in self._nesting.headers_around(block):
            rank = self._nesting.rank(header)
            place += rank, passes.get(rank, 0) + (header is block)
        return (*place, self._nesting.rank(block))

    def _run_block(self, block: Block) -> dict[Block, int]:
        """The mask of the lanes that leave for each successor."""
        wave = self._wave
        leaving: dict[Block, int] = {}
        for step in self._enter(block):
            if step.kind == "jump":
                break
            if step.kind == "branch":
                for lane, target in self._choose(step).items():
                    if target:
                        leaving[target] = leaving.get(target, 0) | 1 << lane
                wave.set_exec(wave.exec & ~sum(leaving.values()))
                continue
            self._execute(step)
            if step.kind == "return":
                return leaving
        if wave.exec and (onward := self.program.block_after(block)):
            leaving[onward] = leaving.get(onward, 0) | wave.exec
        return leaving
