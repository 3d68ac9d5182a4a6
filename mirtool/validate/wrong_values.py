"""Trace a difference back to the first value that is wrong, and to the inputs that it depends on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirtool.ir.model import Instruction
from mirtool.sim.program import Place
from mirtool.sim.values.bits import Bits, concatenate
from mirtool.sim.wave import Run, TraceEntry
from mirtool.validate.differences import wrong_bits


class WrongValue(NamedTuple):
    """The first that a lane of AFTER reads or makes, and that is not what BEFORE had there."""

    instruction: Instruction
    place: Place
    definition: Instruction | None
    expected: Bits
    actual: Bits


class Slice(NamedTuple):
    entries: list[TraceEntry]  # In their order.
    open: set[str]  # The cells that it reads from before the run.


def slice_of(run: Run, thread: int, position: int | None) -> Slice:
    """What a step depends on in one lane's run: its operands, the branches on the way, and stores if it
    loads."""
    wave, lane = divmod(thread, run.launch.wave_size)
    trace = (run.trace or [])[: None if position is None else position + 1]
    entries: list[TraceEntry] = []
    needed: set[str] = set()
    has_load = False
    for entry in reversed([each for each in trace if each.wave == wave]):
        step, is_active = entry.step, entry.lanes >> lane & 1
        written = [
            p for p in step.outputs if (is_active or p.bank != "vector") and not needed.isdisjoint(p.keys)
        ]
        if (
            written
            or not entries
            or (is_active and (step.kind in ("control", "wake") or (has_load and step.kind == "effect")))
        ):
            entries.append(entry)
            has_load |= step.kind == "source" and bool(step.inputs)
            needed.difference_update(key for place in written if is_active for key in place.keys)
            sources = [
                m.source
                for moves in _moves_into(run, entry)
                for m in moves
                if m.result.name == step.outputs[0].name
            ]
            needed.update(key for place in (*step.inputs, *sources) for key in place.keys)
    return Slice(entries[::-1], needed)


def _moves_into(run: Run, entry: TraceEntry) -> Iterator[Sequence]:  # type: ignore[type-arg]
    block = entry.step.instruction.block
    return (
        run.program.moves.get((source, block), [])
        for source in block.predecessors
        if entry.step.kind == "phi"
    )


def _own(scalars: Sequence[Bits], lane: int) -> Bits:
    return concatenate([x.lane(lane) for x in scalars])


def _is_comparable(place: Place, masks: set[str]) -> bool:
    return place.value is not None and bool(place.widths) and place.name not in masks


def _masks(run: Run) -> set[str]:
    """The scalars that have other lanes' bits too, which need not be alike."""
    target, masks = run.program.target, {"$exec", "$exec_lo"}
    masks.update(value.name for value in target.control_masks)
    for step in [*run.program.all_steps()] * 2:
        description = target.describe(step.instruction)
        reads = [*(place.name for place in step.inputs), *(value.name for value in step.instruction.reads)]
        if description.writes_mask or description.control or not masks.isdisjoint(reads):
            masks.update(place.name for place in step.outputs if place.bank == "scalar" and place.width > 1)
    return masks


def _key(place: Place, instruction: Instruction) -> tuple[str, str, int]:
    """A pass may give a name to another value, and then mostly to another operation or predicate too."""
    is_moved = instruction.shape.is_phi or instruction.opcode == "COPY"
    predicate = instruction.flags[-1:] if instruction.opcode in ("icmp", "fcmp") else []
    operation = " ".join([instruction.callee or instruction.opcode, *predicate])
    return place.name, "" if is_moved else operation, place.width


def first_wrong_value(expected: Run, actual: Run, thread: int, relevant: Slice) -> WrongValue | None:
    """Values pair up by name, and by how often the lane has made them."""
    wave, lane = divmod(thread, actual.launch.wave_size)
    masks, in_slice = _masks(expected) | _masks(actual), {id(entry) for entry in relevant.entries}

    def entries(run: Run) -> Iterator[TraceEntry]:
        return (entry for entry in run.trace or () if entry.wave == wave and entry.lanes >> lane & 1)

    history: dict[tuple[str, str, int], list[Sequence[Bits]]] = {}
    for entry in entries(expected):
        for place, scalars in zip(entry.step.outputs, entry.outputs, strict=False):
            history.setdefault(_key(place, entry.step.instruction), []).append(scalars)
    if expected.program.function.is_machine != actual.program.function.is_machine:
        history.clear()
    counts: Counter[tuple[str, str, int]] = Counter()
    due: dict[tuple[str, int], tuple[Bits, Instruction]] = {}  # What a later read should find.
    for entry in entries(actual):
        step, checked = entry.step, []
        for place, scalars in zip(step.inputs, entry.inputs, strict=False):
            if (place.name, place.width) in due and place.bank != "vector":
                checked.append((place, scalars, *due[place.name, place.width]))
        for place, scalars in zip(step.outputs, entry.outputs, strict=False):
            key = _key(place, step.instruction)
            due.pop((place.name, place.width), None)
            if _is_comparable(place, masks) and counts[key] < len(history.get(key, ())):
                due[place.name, place.width] = _own(history[key][counts[key]], lane), step.instruction
                checked.append((place, scalars, *due[place.name, place.width]))
            counts[key] += 1
        for place, scalars, wanted, definition in checked if id(entry) in in_slice else ():
            if wrong_bits(wanted, found := _own(scalars, lane))[0]:
                return WrongValue(step.instruction, place, definition, wanted, found)
    return None


def wrong_operand(
    actual: Run, thread: int, relevant: Slice, expected: Bits, found: Bits
) -> WrongValue | None:
    """With no names to go by: follow the wrong result itself back, through copies, to what computed it."""
    lane, low = thread % actual.launch.wave_size, min(found.width, 32)

    def holds(scalars: Sequence[Bits]) -> bool:
        return bool(scalars) and _own(scalars, lane).zext(low).data == found.zext(low).data

    *earlier, last = relevant.entries
    place = next(
        (p for p, scalars in zip(last.step.inputs, last.inputs, strict=False) if p.keys and holds(scalars)),
        None,
    )
    result = None
    for entry in reversed(earlier):
        if place and any(not set(output.keys).isdisjoint(place.keys) for output in entry.step.outputs):
            result = WrongValue(entry.step.instruction, place, entry.step.instruction, expected, found)
            place = entry.step.inputs[0] if entry.step.kind == "copy" and entry.step.inputs[0].keys else None
    return result
