"""The registers of a wave, and what each step that is not a branch does to them."""

import re
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from mirtool.ir.model import Block
from mirtool.sim.program import Cell, Program, Register, Step
from mirtool.sim.storage import Storage, defined_inputs, is_undefined
from mirtool.sim.world import World

Lanes = Sequence[Cell]  # A register, lane by lane. It is replaced and never changed, so a trace can keep it.


class Event(NamedTuple):
    """Something that one lane did and that could be seen from outside."""

    step: Step
    operands: tuple[Cell, ...]


@cache
def _is_unlike_a_count(label: str) -> bool:
    """Floats and addresses seldom bound a loop, so nothing is gained by keeping them small."""
    return bool(re.match(r"(?i)(?:G_)?(?:f(?!pto[su]i)|[su]itofp|getelementptr|alloca)", label))


class Wave:
    def __init__(self, program: Program, storage: Storage, world: World) -> None:
        self.program = program
        self.storage = storage
        self.world = world
        self.width = world.lanes
        self.exec = 0
        self.active: list[int] = []
        self.events: list[list[Event]] = [[] for _ in range(self.width)]
        self.inputs: dict[Register, Lanes] = {}  # Those that have been read.
        self._effects = 0
        self._cells: dict[Register, Lanes] = {}
        self._garbage: Lanes = [None] * self.width
        self._positions = {argument: k for k, argument in enumerate(program.function.arguments)}

    def set_exec(self, mask: int) -> None:
        self.exec = mask & ((1 << self.width) - 1)
        self.active = self.lanes_of(mask)
        self._cells[self.program.exec] = [self.exec] * self.width

    def lanes_of(self, mask: int) -> list[int]:
        return [lane for lane in range(self.width) if mask >> lane & 1]

    def read(self, register: Register) -> Lanes:
        return self._cells.get(register) or self._cells.setdefault(register, self._first_value(register))

    def read_scalar(self, register: Register) -> Cell:
        return self.read(register)[self.active[0] if self.active else 0]

    def _first_value(self, register: Register) -> Lanes:
        if register.origin == "arbitrary":
            return [self.world.answer(register, "undef")] * self.width
        if register.origin in ("argument", "physical"):
            key = str(self._positions[register.value]) if register.value else register.name
            self.inputs[register] = self.world.input(register, key)
            return self.inputs[register]
        return [register.number] * self.width

    def _write(self, register: Register, cells: Sequence[Cell], lanes: Sequence[int]) -> None:
        """`cells` are what `lanes` computed. What becomes of the other lanes depends on the bank."""
        bank = self.storage.get(register)
        if bank == "scalar":
            self._cells[register] = [cells[0]] * self.width
        elif len(lanes) == self.width:
            self._cells[register] = cells
        else:
            merged = list(self._garbage if bank == "mask" else self._cells.get(register, self._garbage))
            for lane, cell in zip(lanes, cells, strict=True):
                merged[lane] = cell
            self._cells[register] = merged

    def _lanes_for(self, output: Register) -> list[int]:
        """A scalar is computed once, even when no lane is active."""
        return (self.active[:1] or [0]) if self.storage.get(output) == "scalar" else self.active

    # Phis

    def take_edge(self, lanes: Sequence[int], source: Block, target: Block) -> None:
        """A vector phi is a copy on the edge, made by each lane as it leaves, though it may wait there."""
        moves = [
            (phi.outputs[0], self.read(phi.input_from[source]))
            for phi in self.program.phis[target]
            if self.storage.get(phi.outputs[0], "vector") == "vector"
        ]
        for output, cells in moves:
            self._write(output, [cells[lane] for lane in lanes], lanes)

    def arrive(self, source: Block, target: Block) -> None:
        """Any other phi is one copy, from the block that the wave as a whole comes from."""
        moves = []
        for phi in self.program.phis[target]:
            output, chosen = phi.outputs[0], phi.input_from[source]
            bank = self.storage.get(output)
            if bank == "mask":
                moves.append((output, self.read(chosen)))
            elif bank == "scalar":
                if is_undefined(chosen):  # The register allocator lets the defined input stay in place.
                    chosen = next(iter(defined_inputs(phi)), chosen)
                moves.append((output, [self.read_scalar(chosen)] * self.width))
        self._cells.update(moves)

    # Other steps

    def execute(self, step: Step) -> None:
        match step.kind:
            case "constant" if self.storage.get(step.outputs[0]) == "scalar":
                self._cells[step.outputs[0]] = [step.operations[0](step.inputs[0].number)] * self.width
            case "copy" if self.storage.get(step.outputs[0]) == "mask" and self._copies_whole(step.inputs[0]):
                self._cells[step.outputs[0]] = self.read(step.inputs[0])
            case "compute" | "copy" | "constant":
                self._compute(step)
            case "mask":
                self._combine_masks(step)
            case "undefined":
                for output in step.outputs:
                    lanes = self._lanes_for(output)
                    self._write(output, [None] * len(lanes), lanes)
            case "opaque":
                self._make_up_results(step)
            case "effect" | "return" if self.active:
                self._observe(step)
            case "lane_id":
                given = self.world.given.get(step.outputs[0].name, range(self.width))
                lanes = self._lanes_for(step.outputs[0])
                self._write(step.outputs[0], [given[lane] for lane in lanes], lanes)
            case "first_lane":
                self.broadcast(step.outputs[0], self.read_scalar(step.inputs[0]))
            case "ballot":
                self.broadcast(step.outputs[0], self.ballot(step.inputs[0]))
            case "break":
                leaving, left = self.ballot(step.inputs[0]), self.read_scalar(step.inputs[1])
                self.broadcast(step.outputs[0], None if leaving is None or left is None else leaving | left)

    def ballot(self, condition: Register) -> Cell:
        cells, mask = self.read(condition), 0
        for lane in self.active:
            cell = cells[lane]
            if cell is None:
                return None
            mask |= (cell & 1) << lane
        return mask

    def broadcast(self, output: Register, cell: Cell) -> None:
        lanes = self._lanes_for(output)
        self._write(output, [cell] * len(lanes), lanes)

    def _copies_whole(self, source: Register) -> bool:
        """A scalar true may become EXEC or all ones, so only false says anything of inactive lanes."""
        bank = self.storage.get(source)
        return source.bits == 1 and (bank == "mask" or (bank == "scalar" and self.read(source)[0] == 0))

    def _compute(self, step: Step) -> None:
        columns = [self.read(register) for register in step.inputs]
        for output, operation in zip(step.outputs, step.operations, strict=True):
            lanes = self._lanes_for(output)
            if len(lanes) > 1:
                self._write(output, list(map(operation, *map(itemgetter(*lanes), columns))), lanes)
            elif lanes:
                self._write(output, [operation(*map(itemgetter(lanes[0]), columns))], lanes)
            else:
                self._write(output, [], lanes)

    def _combine_masks(self, step: Step) -> None:
        output = step.outputs[0]
        bits = list(map(step.operations[0], *map(self._lane_bits, step.inputs)))
        lanes = range(self.width) if self.storage.get(output) == "mask" else self._lanes_for(output)
        self._write(output, [bits[lane] for lane in lanes], lanes)

    def _lane_bits(self, register: Register) -> Lanes:
        cells = self.read(register)
        if register.bits == 1:
            return cells
        return [None if cell is None else cell >> lane & 1 for lane, cell in enumerate(cells)]

    def _observe(self, step: Step) -> None:
        columns = [self.read(register) for register in step.inputs]
        for lane in self.active:
            self.events[lane].append(Event(step, tuple([column[lane] for column in columns])))
        self._effects += 1
        self._make_up_results(step)

    def _make_up_results(self, step: Step) -> None:
        columns = [self.read(register) for register in step.inputs]
        for position, output in enumerate(step.outputs):
            lanes = self._lanes_for(output)
            if output.name in self.world.given and output.origin == "virtual":
                self._write(output, [self.world.given[output.name][lane] for lane in lanes], lanes)
                continue
            questions = [self._question(step, output, columns, lane) for lane in lanes]
            answer = self.world.noise if _is_unlike_a_count(step.label) else self.world.answer
            answers = {
                question: None if question is None else answer(output, step.label, position, *question)
                for question in set(questions)
            }
            self._write(output, [answers[question] for question in questions], lanes)

    def _question(
        self, step: Step, output: Register, columns: list[Lanes], lane: int
    ) -> tuple[int, ...] | None:
        """All that a made-up result depends on. An effect answers anew each time, so that polling ends."""
        is_effect = step.kind == "effect"
        if is_effect and output.variation != "operands":
            return (lane, len(self.events[lane])) if output.variation == "lane" else (self._effects,)
        askers = self.active if output.variation == "wave" else [lane]
        cells = [column[asker] for asker in askers for column in columns]
        numbers = [cell for cell in cells if cell is not None]
        if len(numbers) < len(cells):
            return None
        if output.variation == "wave":  # How many lanes ask must not change a work-group's id.
            numbers = list(dict.fromkeys(numbers))
        return (lane if output.variation == "lane" else 0, self._effects * is_effect, *numbers)
