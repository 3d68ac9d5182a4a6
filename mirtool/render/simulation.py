"""Print what the simulator found: a verdict, a witness or a table of steps."""

from collections.abc import Mapping, Sequence

from mirtool.ir.model import Block, Instruction
from mirtool.render.json_format import Json, function_fields, instruction_fields
from mirtool.render.plain import shorten
from mirtool.sim.program import Cell, Register
from mirtool.sim.run import Moment
from mirtool.sim.simulate import Simulation
from mirtool.sim.wave import Event, Lanes
from mirtool.validate.verify import Counterexample, Obstacle, Verification, WrongValue, allows
from mirtool.validate.witness import Witness

_ENDINGS = {
    "step bound": "did not end within the step bound",
    "undefined branch": "branched on an undefined value",
    "split branch": "reached a plain branch on which its lanes disagree, which a wave cannot take",
    "vector mask": "steered EXEC with a mask that is not in a scalar register",
    "lost lanes": "ended while some lanes were still waiting",
}
_BANKS = {
    "scalar": "a scalar: the wave has one copy, which is overwritten while lanes wait",
    "mask": "a lane mask: it is written whole, so a waiting lane keeps its bit only through a merge",
    "vector": "",
}
_MAX_LISTED = 12
_MAX_TEXT = 72


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _number(cell: Cell, undefined: str = "garbage") -> str:
    return undefined if cell is None else str(cell) if cell < 1 << 16 else hex(cell)


def _json_number(cell: Cell) -> int | str | None:
    """Many readers of JSON would round a larger one."""
    return cell if cell is None or cell < 1 << 53 else hex(cell)


def _brief(instruction: Instruction) -> str:
    text = instruction.text.strip().partition(" :: ")[0].partition(", implicit-def")[0]
    return shorten(text, _MAX_TEXT)


def _at(instruction: Instruction) -> str:
    return f"{instruction.block.function.source.name}:{instruction.line}: {_brief(instruction)}"


def _some(items: Sequence[str]) -> list[str]:
    more = len(items) - _MAX_LISTED
    return [*items[:_MAX_LISTED], *[f"and {more} more"] * (more > 0)]


def _inputs_text(inputs: Mapping[Register, Lanes]) -> str:
    def spell(cells: Lanes) -> str:
        return _number(cells[0]) if len(set(cells)) == 1 else ",".join(map(_number, cells))

    return (
        " ".join(_some([f"{register.name}={spell(cells)}" for register, cells in inputs.items()])) or "none"
    )


def _inputs_fields(inputs: Mapping[Register, Lanes]) -> Json:
    return {register.name: list(map(_json_number, cells)) for register, cells in inputs.items()}


def _lines(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


# verify


def verification_text(verification: Verification) -> str:
    head = f"{verification.outcome}: {verification.function.name}"
    if found := verification.counterexample:
        head += f": lane {found.lane} goes wrong in run {found.run + 1} of seed {verification.seed}"
        return _lines([head, *(f"  {line}" for line in _counterexample_lines(found))])
    if obstacle := verification.obstacle:
        place = [f"  {_at(obstacle.instruction)}"] if obstacle.instruction else []
        return _lines([f"{head}: {_obstacle_text(obstacle)}", *place])
    lines = [
        f"{head}: no difference in {_count(verification.agreed, 'run')} of "
        f"{_count(verification.lanes, 'lane')} ({_count(verification.events, 'event')} compared)"
    ]
    for ending, count in verification.unfinished.items():
        lines.append(f"  note: {_count(count, 'more run')} did not count: BEFORE {_ENDINGS[ending]}")
    if verification.unreached:
        names = _some([block.name for block in verification.unreached])
        lines.append(f"  note: not tested, since no run reached it: {', '.join(names)}")
    return _lines(lines)


def _obstacle_text(obstacle: Obstacle) -> str:
    side = obstacle.side.upper()
    match obstacle.reason:
        case "missing":
            return f"{side} has no such function"
        case "cannot run":
            return f"cannot run an instruction of {side}: {obstacle.detail}"
        case "broken control flow":
            return "BEFORE is already wrong: under its own EXEC masks, a lane does not do what it does alone"
    if obstacle.side == "after":
        return f"AFTER {_ENDINGS[obstacle.reason]}, though BEFORE finished"
    return f"no run of BEFORE finished; the first {_ENDINGS[obstacle.reason]}"


def _counterexample_lines(found: Counterexample) -> list[str]:
    lines = [f"inputs: {_inputs_text(found.inputs)}"]
    expected, actual = found.expected, found.actual
    if expected and actual and expected.step.label == actual.step.label:
        operands = zip(actual.step.inputs, expected.operands, actual.operands, strict=False)
        wrong = [f"{r.name} is {_number(y)}, not {_number(x)}" for r, x, y in operands if not allows(x, y)]
        lines += [_at(actual.step.instruction), f"  {'; '.join(wrong) or 'the operands differ in number'}"]
    elif expected or actual:
        for side, event in ("BEFORE", expected), ("AFTER", actual):
            lines.append(f"next in {side}: {_at(event.step.instruction) if event else 'nothing'}")
    else:
        lines.append(f"AFTER {_ENDINGS[found.ending]}")
        lines += [f"  {_at(found.stopped_at)}"] if found.stopped_at else []
    return lines + (_wrong_value_lines(found.first_wrong) if found.first_wrong else [])


def _definition(register: Register) -> Instruction | None:
    return register.value.definition if register.value else None


def _wrong_value_lines(wrong: WrongValue) -> list[str]:
    name, definition = wrong.register.name, _definition(wrong.register)
    lines = [f"first wrong value: {name} is {_number(wrong.actual)}, not {_number(wrong.expected)}"]
    if definition is not wrong.instruction:
        lines.append(f"  read at    {_at(wrong.instruction)}")
    if definition:
        lines.append(f"  defined at {_at(definition)}")
    return lines + [f"  {name} is {_BANKS[wrong.bank]}"] * (wrong.bank != "vector")


def _optional_instruction(instruction: Instruction | None) -> Json | None:
    return instruction_fields(instruction) if instruction else None


def _event_fields(event: Event | None) -> Json | None:
    if event is None:
        return None
    return {**instruction_fields(event.step.instruction), "operands": list(map(_json_number, event.operands))}


def _counterexample_fields(found: Counterexample) -> Json:
    wrong = found.first_wrong
    return {
        "run": found.run + 1,
        "inputs": _inputs_fields(found.inputs),
        "lane": found.lane,
        "expected": _event_fields(found.expected),
        "actual": _event_fields(found.actual),
        "ending": found.ending,
        "stopped_at": _optional_instruction(found.stopped_at),
        "first_wrong_value": wrong
        and {
            "value": wrong.register.name,
            "bank": wrong.bank,
            "expected": _json_number(wrong.expected),
            "actual": _json_number(wrong.actual),
            "at": instruction_fields(wrong.instruction),
            "definition": _optional_instruction(_definition(wrong.register)),
        },
    }


def verification_fields(verification: Verification) -> Json:
    obstacle, found = verification.obstacle, verification.counterexample
    return {
        **function_fields(verification.function),
        "outcome": verification.outcome,
        "seed": verification.seed,
        "lanes": verification.lanes,
        "runs_agreed": verification.agreed,
        "runs_unfinished": dict(verification.unfinished),
        "events_compared": verification.events,
        "unreached_blocks": [block.name for block in verification.unreached],
        "counterexample": _counterexample_fields(found) if found else None,
        "obstacle": obstacle
        and {
            "side": obstacle.side,
            "reason": obstacle.reason,
            "message": _obstacle_text(obstacle),
            "at": _optional_instruction(obstacle.instruction),
        },
    }


# Witnesses


def witness_text(witness: Witness) -> str:
    def does(lane: int, outcome: int | Block) -> str:
        if isinstance(outcome, Block):
            return f"lane {lane} goes to {outcome.name}"
        return f"lane {lane} has {witness.subject.name} = {_number(outcome)}"

    subject = witness.subject
    what = f"the branch of {subject.name}" if isinstance(subject, Block) else subject.name
    lines = [
        f"witness: {', but '.join(map(does, witness.lanes, witness.outcomes))}",
        f"  the two are converged at the wave's execution {witness.execution} of {what}",
        f"  inputs: {_inputs_text(witness.inputs)}",
    ]
    if witness.opaque:
        lines.append("  it rests on made-up results, which real code may never give, of:")
        lines += [f"    {line}" for line in _some(list(map(_at, witness.opaque)))]
    return _lines(lines)


def witness_fields(witness: Witness) -> Json:
    return {
        "subject": witness.subject.name,
        "inputs": _inputs_fields(witness.inputs),
        "lanes": list(witness.lanes),
        "outcomes": [o.name if isinstance(o, Block) else _json_number(o) for o in witness.outcomes],
        "execution": witness.execution,
        "opaque": list(map(instruction_fields, witness.opaque)),
    }


# simulate


def _columns(moment: Moment) -> list[tuple[Register, Lanes]]:
    """What a step's rows show: its results, or else what it stores or returns."""
    step = moment.step
    if step.kind in ("effect", "return") and not step.outputs:
        operands = zip(step.inputs, moment.inputs, strict=True)
        named = [pair for pair in operands if pair[0].origin != "literal" or "store" in step.label]
        return named[:1] if "store" in step.label.lower() else named
    return [] if moment.targets else list(zip(step.outputs, moment.outputs, strict=True))


def _cells(moment: Moment, register: Register, cells: Lanes) -> list[str]:
    def spell(lane: int, cell: Cell) -> str:
        if lane in moment.lanes:
            return _number(cell, "?")
        return f"({_number(cell)})" if cell is not None and register in moment.step.outputs else "."

    return [spell(lane, cell) for lane, cell in enumerate(cells)]


def _rows(simulation: Simulation, number: int, moment: Moment) -> list[list[str]]:
    lanes, instruction = range(simulation.lanes), moment.step.instruction
    bodies = [[register.name, *_cells(moment, register, cells)] for register, cells in _columns(moment)]
    if not bodies:
        targets = [moment.targets.get(lane) for lane in lanes]
        word = "goes to" if moment.targets else "wakes" if moment.step.kind == "wake" else ""
        bodies = [[word, *(target.name if target else "." * bool(moment.targets) for target in targets)]]
    mask = "".join("1" if lane in moment.lanes else "." for lane in lanes)
    first = [str(number), instruction.block.name, mask, *bodies[0], _brief(instruction)]
    return [first, *(["", "", "", *body, ""] for body in bodies[1:])]


def simulation_text(simulation: Simulation) -> str:
    rows = [
        ["step", "block", "EXEC", "value", *(f"lane {k}" for k in range(simulation.lanes)), "instruction"]
    ]
    for number, moment in simulation.shown:
        rows += _rows(simulation, number, moment)
    widths = [min(max(map(len, column)), 24) for column in zip(*rows, strict=True)]
    right = {0, *range(4, 4 + simulation.lanes)}
    table = [
        "  ".join(
            cell.rjust(width) if k in right else cell.ljust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    run = simulation.run
    registers = "private" if simulation.banks is None else "the hardware's"
    lines = [
        f"{simulation.program.function.name}: {_count(simulation.lanes, 'lane')}, {registers} registers",
        f"inputs: {_inputs_text(run.inputs)}",
        "",
        *table,
        "",
        "(n) is what an inactive lane would find in the register, and ? is undefined.",
    ]
    if run.ending != "finished":
        lines.append(f"note: the wave {_ENDINGS[run.ending]}")
        lines += [f"  {_at(run.last)}"] if run.last else []
    return _lines(lines)


def simulation_fields(simulation: Simulation) -> Json:
    def step_fields(number: int, moment: Moment) -> Json:
        targets = [moment.targets.get(lane) for lane in range(simulation.lanes)]
        return {
            "step": number,
            **instruction_fields(moment.step.instruction),
            "active": moment.lanes,
            "values": _inputs_fields(dict(_columns(moment))),
            "targets": [target and target.name for target in targets] if moment.targets else None,
        }

    banks = simulation.banks
    return {
        **function_fields(simulation.program.function),
        "lanes": simulation.lanes,
        "banks": None if banks is None else {register.name: bank for register, bank in banks.items()},
        "inputs": _inputs_fields(simulation.run.inputs),
        "ending": simulation.run.ending,
        "stopped_at": _optional_instruction(simulation.run.last),
        "steps": [step_fields(*shown) for shown in simulation.shown],
    }
