"""Print a verdict of `verify`, and a witness."""

from mirtool.ir.model import Block
from mirtool.render import values
from mirtool.render.json_format import Json, function_fields, instruction_fields
from mirtool.render.style import Paint, Style, plain
from mirtool.render.values import ENDINGS, at, count, optional_instruction, some
from mirtool.sim.values.bits import Bits
from mirtool.validate.counterexample import Counterexample
from mirtool.validate.differences import Difference, Observation, wrong_bits
from mirtool.validate.excuses import Obstacle
from mirtool.validate.verify import Verification
from mirtool.validate.witness import Witness
from mirtool.validate.wrong_values import WrongValue

OUTCOME_STYLES: dict[str, Style] = {"passed": "good", "counterexample": "bad", "undecided": "warning"}
_BANKS = {
    "scalar": "a scalar: the wave has one copy, which is overwritten while lanes wait",
    "mask": "a lane mask: it is written whole, so a waiting lane keeps its bit only through a merge",
}
_OBSTACLES = {
    "missing": "{side} has no such function",
    "signature": "{side} cannot be given the same inputs: {detail}",
    "cannot run": "cannot run an instruction of {side}: {detail}",
    "nothing compared": "no run stored, returned or did anything else that could be compared",
    "made up": "the two differ, but that rests on an instruction of {side} whose result is made up: {detail}",
    "choice": "the two differ in every run, but an instruction of {side} may allow that: {detail}",
    "not comparable": "the two differ at an instruction of {side}, but {detail}",
    "race": "the two differ, but BEFORE has a data race, whose winner is open",
    "address": "the two differ, but BEFORE depends on where its stack or its local variables lie",
    "other functions": "the two differ, but {detail}",
    "not lowered": "AFTER is right only if each lane has its own copy of every value, "
    "as it does before divergence lowering",
    "broken control flow": "BEFORE is already wrong: "
    "under its own EXEC masks, a lane does not do what it does alone",
}
_ERASED = {
    "hint": "waits and sleeps",
    "ordering": "orderings and scopes",
    "fence": "fences",
    "barrier": "barriers",
    "kill": "kills",
}
_VERBS = {"store": "stores", "return": "returns", "export": "exports"}


def verification_text(verification: Verification, paint: Paint = plain) -> str:
    head = (
        f"{paint(OUTCOME_STYLES[verification.outcome], verification.outcome)}: {verification.function.name}"
    )
    if found := verification.counterexample:
        head += f": lane {found.lane} goes wrong in run {found.run} of seed {verification.seed}"
        return values.lines([head, *(f"  {line}" for line in counterexample_lines(found))])
    if obstacle := verification.obstacle:
        place = [f"  {at(obstacle.instruction)}"] if obstacle.instruction else []
        return values.lines([f"{head}: {obstacle_text(obstacle)}", *place])
    summary = f"{count(verification.agreed, 'run')} of {count(verification.lanes, 'lane')}"
    summary += f" ({count(verification.events, 'event')} compared)"
    return values.lines(
        [f"{head}: no difference in {summary}", *(f"  note: {note}" for note in coverage_notes(verification))]
    )


def coverage_notes(verification: Verification) -> list[str]:
    reasons = {"choice": "the two differed only as BEFORE allows"}
    notes = [
        f"{count(number, 'more run')} did not count: {reasons.get(reason) or 'BEFORE ' + ENDINGS[reason]}"
        for reason, number in verification.unfinished.items()
    ]
    lines = sorted({instruction.line for instruction in verification.made_up})
    listed = {
        "not tested, since no run reached it": [block.name for block in verification.unreached],
        "not compared, since lowering erases them": [_ERASED[kind] for kind in verification.not_compared],
        "unknown to mirtool, and so only matched with its like": [f"line {line}" for line in lines],
    }
    return notes + [f"{text}: {', '.join(some(items))}" for text, items in listed.items() if items]


def obstacle_text(obstacle: Obstacle) -> str:
    if obstacle.reason in _OBSTACLES:
        return _OBSTACLES[obstacle.reason].format(side=obstacle.side.upper(), detail=obstacle.detail)
    ending = ENDINGS[obstacle.reason] + f": {obstacle.detail}" * bool(obstacle.detail)
    if obstacle.side == "after":
        return f"AFTER {ending}, though BEFORE finished"
    return f"no run of BEFORE finished; the first {ending}" if obstacle.only_drops_run else f"BEFORE {ending}"


def counterexample_lines(found: Counterexample) -> list[str]:
    place = values.launch_text(found.launch, found.thread)
    lines = [f"inputs: {values.inputs_text(found.inputs, [found.thread])}" + f" ({place})" * bool(place)]
    if found.difference:
        lines += _difference_lines(found.difference, found)
    else:
        lines.append(f"AFTER {ENDINGS[found.ending]}" + f": {found.reason}" * bool(found.reason))
        lines += [f"  {at(found.stopped_at)}"] if found.stopped_at else []
    return lines + (_wrong_value_lines(found.first_wrong) if found.first_wrong else [])


def _spelled(x: Bits) -> str:
    return values.scalar(x, 0, undefined="garbage")


def _difference_lines(difference: Difference, found: Counterexample) -> list[str]:
    expected, actual = difference.expected, difference.actual

    def place(side: Observation) -> str:
        return "" if side.address is None else values.address(side.address, found.launch, found.thread)

    def deed(side: Observation | None) -> str:
        if side and side.kind == "store":
            stored = ", ".join(map(_spelled, side.operands))
            return f"{at(side.instruction)} (it stores {stored} to {place(side) or 'a local variable'})"
        return at(side.instruction) if side else "nothing"

    if actual and difference.aspect == "bounds":
        return [
            at(actual.instruction),
            f"  it loads from {place(actual)}, and BEFORE needs no buffer that long",
        ]
    if not (expected and actual) or difference.aspect == "presence":
        word = "next in" if difference.byte is None else "in"
        return [f"{word} BEFORE: {deed(expected)}", f"{word} AFTER: {deed(actual)}"]
    if difference.aspect in ("value", "final value"):
        pairs = [*enumerate(zip(expected.operands, actual.operands, strict=False))]
        k, (x, y) = next(
            (pair for pair in pairs if pair[1][0].width != pair[1][1].width or wrong_bits(*pair[1])[0]),
            pairs[0],
        )
        verb = "leaves" if difference.aspect == "final value" else _VERBS.get(actual.kind, "takes")
        where = f" {'to' if verb == 'stores' else 'at'} {place(actual)}" * bool(
            place(actual)
        ) + f" in position {k}" * (len(pairs) > 1)
        detail = f"it {verb} {_spelled(y)}{where}, not {_spelled(x)}"
    elif difference.aspect == "address":
        detail = f"it goes to {place(actual)}, not {place(expected)}"
    elif difference.aspect == "lanes":
        met, due = (values.lane_ranges(side.lanes) for side in (actual, expected))
        detail = f"the lanes that meet here are {met}, not {due}"
    else:
        detail = f"its ordering is {actual.ordering or 'none'}, not {expected.ordering}"
    return [at(actual.instruction), f"  {detail}"]


def _wrong_value_lines(wrong: WrongValue) -> list[str]:
    name, definition = wrong.place.name, wrong.definition
    lines = [f"first wrong value: {name} is {_spelled(wrong.actual)}, not {_spelled(wrong.expected)}"]
    if definition is not wrong.instruction:
        lines.append(f"  read at    {at(wrong.instruction)}")
    if definition:
        lines.append(f"  defined at {at(definition)}")
    is_overwritten = definition is not wrong.instruction or wrong.place.bank == "mask"
    return lines + [f"  {name} is {_BANKS.get(wrong.place.bank)}"] * (
        is_overwritten and wrong.place.bank != "vector"
    )


def _observation_fields(side: Observation | None) -> Json | None:
    if side is None:
        return None
    operands = [values.json_value([x], 0) for x in side.operands]
    address = [] if side.address is None else [values.json_number(side.address)]
    return {**instruction_fields(side.instruction), "operands": operands + address, "kind": side.kind}


def counterexample_fields(found: Counterexample) -> Json:
    wrong, launch = found.first_wrong, found.launch
    return {
        "run": found.run,
        "inputs": values.inputs_fields(found.inputs, launch, found.thread // launch.wave_size),
        "lane": found.lane,
        "thread": found.thread,
        "work_group_size": [*launch.group_size],
        "differs_in": found.difference and found.difference.aspect,
        "expected": _observation_fields(found.expected),
        "actual": _observation_fields(found.actual),
        "ending": found.ending,
        "stopped_at": optional_instruction(found.stopped_at),
        "first_wrong_value": wrong
        and {
            "value": wrong.place.name,
            "bank": wrong.place.bank,
            "expected": values.json_value([wrong.expected], 0),
            "actual": values.json_value([wrong.actual], 0),
            "at": instruction_fields(wrong.instruction),
            "definition": optional_instruction(wrong.definition),
        },
    }


def obstacle_fields(obstacle: Obstacle) -> Json:
    return {
        "side": obstacle.side,
        "reason": obstacle.reason,
        "message": obstacle_text(obstacle),
        "at": optional_instruction(obstacle.instruction),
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
        "not_compared": verification.not_compared,
        "made_up": [*map(instruction_fields, verification.made_up)],
        "counterexample": counterexample_fields(found) if found else None,
        "obstacle": obstacle and obstacle_fields(obstacle),
    }


def witness_text(witness: Witness) -> str:
    def does(lane: int, outcome: int | Block) -> str:
        if isinstance(outcome, Block):
            return f"lane {lane} goes to {outcome.name}"
        return f"lane {lane} has {witness.subject.name} = {values.number(outcome)}"

    if not witness.is_proof:
        head = "no witness: lanes differed only through a made-up result, which real code may never give:"
        return values.lines([head, *(f"  {at(instruction)}" for instruction in witness.opaque)])
    subject, threads = (
        witness.subject,
        [witness.wave * witness.launch.wave_size + lane for lane in witness.lanes],
    )
    what = f"the branch of {subject.name}" if isinstance(subject, Block) else subject.name
    place = values.launch_text(witness.launch, threads[1])
    return values.lines(
        [
            f"witness: {', but '.join(map(does, witness.lanes, witness.outcomes))}",
            f"  the two are converged at the wave's execution {witness.execution} of {what}",
            f"  inputs: {values.inputs_text(witness.inputs, threads)}"
            + f" (lane {witness.lanes[1]} is {place})" * bool(place),
        ]
    )


def search_fields(found: Witness | None) -> Json:
    """Only a proof is a witness."""
    rests_on = [*map(instruction_fields, found.opaque)] if found else []
    return {"witness": witness_fields(found) if found and found.is_proof else None, "made_up": rests_on}


def witness_fields(witness: Witness) -> Json:
    return {
        "subject": witness.subject.name,
        "inputs": values.inputs_fields(witness.inputs, witness.launch, witness.wave),
        "lanes": list(witness.lanes),
        "outcomes": [o.name if isinstance(o, Block) else values.json_number(o) for o in witness.outcomes],
        "execution": witness.execution,
        "opaque": list(map(instruction_fields, witness.opaque)),
    }
