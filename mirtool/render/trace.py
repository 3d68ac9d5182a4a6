"""Print a simulation as a table of steps."""

from collections.abc import Sequence

from mirtool.ir.types import Type
from mirtool.render import values
from mirtool.render.json_format import Json, function_fields, instruction_fields
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.program import Place
from mirtool.sim.simulate import Simulation
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, concatenate
from mirtool.sim.wave import TraceEntry

MAX_COLUMNS = 8
_MAX_ELEMENTS = 16


def lanes_that_matter(simulation: Simulation) -> list[int]:
    """Of a large wave: one lane for each path that some take, and then the first few and the last."""
    count = simulation.lanes
    if count <= MAX_COLUMNS:
        return [*range(count)]
    masks = [*{mask for _, entry in simulation.shown for mask in (entry.lanes, *entry.targets.values())}]
    by_path = {tuple(mask >> lane & 1 for mask in masks): lane for lane in reversed(range(count))}
    culprit = [simulation.run.culprit % count] * (simulation.run.ending != "finished")
    chosen = [*dict.fromkeys([*culprit, *sorted(by_path.values())])][:MAX_COLUMNS]
    spare = [lane for lane in (0, 1, count - 1, 2) if lane not in chosen]
    return sorted(chosen + spare[: max(4 - len(chosen), 0)])


def _columns(entry: TraceEntry) -> list[tuple[Place, Sequence[Bits]]]:
    """What a step's rows show: its results, or else what it stores or returns."""
    step = entry.step
    if step.kind == "effect" and not step.outputs:
        operands = [pair for pair in zip(step.inputs, entry.inputs, strict=True) if pair[1]]
        return (
            operands[:1]
            if step.instruction.opcode in ("store", "G_STORE")
            else [pair for pair in operands if pair[0].keys]
        )
    return (
        [] if entry.targets else [pair for pair in zip(step.outputs, entry.outputs, strict=False) if pair[1]]
    )


def _parts(place: Place, scalars: Sequence[Bits]) -> list[tuple[str, Bits, Type]]:
    """A row for each element, up to a few. A register with no type is one number, unless it is a long one."""
    if place.type.kind == "opaque" and place.width <= 64:
        return [(place.name, concatenate(scalars), place.type)]
    types = [place.type] * len(scalars) if place.type.kind == "opaque" else scalars_of(place.type)
    rows = enumerate(zip(scalars[:_MAX_ELEMENTS], types, strict=False))
    return [(f"  [{k}]" if k else place.name, *row) for k, row in rows]


def _cell(entry: TraceEntry, place: Place, text: str, lane: int, written: dict[str, int]) -> str:
    if entry.lanes >> lane & 1:
        return text
    has_content = place.bank != "vector" or written.get(place.name, 0) >> lane & 1
    return f"({text})" if place in entry.step.outputs and has_content and text != "?" else "."


def _rows(number: int, entry: TraceEntry, shown: list[int], written: dict[str, int]) -> list[list[str]]:
    """`written` has the lanes that have written each register so far."""
    instruction = entry.step.instruction
    for place in entry.step.outputs:
        written[place.name] = written.get(place.name, 0) | entry.lanes
    bodies = [
        [name, *(_cell(entry, place, values.scalar(x, lane, type), lane, written) for lane in shown)]
        for place, scalars in _columns(entry)
        for name, x, type in _parts(place, scalars)
    ]
    if not bodies:
        targets = [
            next((b.name for b, mask in entry.targets.items() if mask >> lane & 1), "." * bool(entry.targets))
            for lane in shown
        ]
        bodies = [["goes to" if entry.targets else "wakes" if entry.step.kind == "wake" else "", *targets]]
    mask = "".join("1" if entry.lanes >> lane & 1 else "." for lane in shown)
    first = [str(number), instruction.block.name, mask, *bodies[0], values.brief(instruction)]
    return [first, *(["", "", "", *body, ""] for body in bodies[1:])]


def simulation_text(simulation: Simulation, chosen: Sequence[int] = ()) -> str:
    """`chosen` are the lanes to show."""
    shown, run = (
        [lane for lane in chosen if lane < simulation.lanes] or lanes_that_matter(simulation),
        simulation.run,
    )
    rows = [["step", "block", "EXEC", "value", *(f"lane {k}" for k in shown), "instruction"]]
    written: dict[str, int] = {}
    for number, entry in simulation.shown:
        rows += _rows(number, entry, shown, written)
    widths = [min(max(map(len, column)), 24) for column in zip(*rows, strict=True)]
    right = {0, *range(4, 4 + len(shown))}
    table = [
        "  ".join(
            cell.rjust(width) if k in right else cell.ljust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    function = simulation.program.function
    is_selected = function.is_machine and not any(
        each.opcode.startswith("G_") for each in function.instructions()
    )
    registers = "the hardware's" if simulation.on_hardware or is_selected else "private"
    start = run.launch.waves[0] * run.launch.wave_size
    lines = [
        f"{function.name}: {values.count(simulation.lanes, 'lane')}, {registers} registers",
        f"inputs: {values.inputs_text([*run.launch.inputs.values()], [start + lane for lane in shown])}",
        "",
        *table,
        "",
        "(n) is what an inactive lane would find in the register, ? is undefined, and n~ is made up.",
    ]
    if len(shown) < simulation.lanes and not chosen:
        lines.append(
            f"note: only {len(shown)} lanes are shown, chosen by their paths; pick others with --lane"
        )
    if run.ending != "finished":
        lines.append(f"note: the wave {values.ENDINGS[run.ending]}" + f": {run.reason}" * bool(run.reason))
        lines += [f"  {values.at(run.last)}"] if run.last else []
    return values.lines(lines)


def simulation_fields(simulation: Simulation) -> Json:
    everyone, run = range(simulation.lanes), simulation.run

    def step_fields(number: int, entry: TraceEntry) -> Json:
        targets = [
            next((b.name for b, mask in entry.targets.items() if mask >> lane & 1), None) for lane in everyone
        ]
        columns = _columns(entry)
        return {
            "step": number,
            **instruction_fields(entry.step.instruction),
            "active": lanes.lanes_in(entry.lanes),
            "values": {
                place.name: [values.json_value(scalars, lane) for lane in everyone]
                for place, scalars in columns
            },
            "made_up": [place.name for place, scalars in columns if any(x.marks.origin for x in scalars)],
            "targets": targets if entry.targets else None,
        }

    banks = {name: place.bank for name, place in simulation.program.places.items() if place.value}
    return {
        **function_fields(simulation.program.function),
        "lanes": simulation.lanes,
        "banks": banks if simulation.on_hardware else None,
        "inputs": values.inputs_fields([*run.launch.inputs.values()], run.launch, run.launch.waves[0]),
        "ending": run.ending,
        "stopped_at": values.optional_instruction(run.last),
        "steps": [step_fields(*shown) for shown in simulation.shown],
    }
