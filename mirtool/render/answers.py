"""What `explain` says to a kernel's author: of a line of source, and of who reaches a convergent call."""

from collections.abc import Iterator

from mirtool.analysis.checks.barriers import Arrival
from mirtool.analysis.divergence.causes import AtJoin, InAssumedCycle, LeavesCycle, LeavesRegion
from mirtool.analysis.inspection import Access, Barrier, Branch, Inspection, LineAnswer
from mirtool.analysis.kernels.body import Elsewhere, Level, Node
from mirtool.analysis.kernels.levels import Levels, Step
from mirtool.analysis.kernels.places import own_location
from mirtool.ir.model import Instruction
from mirtool.ir.names import short_name
from mirtool.render.hazards import origin_name, parting
from mirtool.render.inspection import item_fields, mark_of, stride_text
from mirtool.render.json_format import Json, function_fields, located_fields
from mirtool.render.plain import shorten
from mirtool.render.source_text import LONGEST_LINE, ir_text, line_of, place_text
from mirtool.render.style import Paint

_LONGEST_CHAIN = 12
_LEVELS = {
    Level.WORKGROUP: "the same for the whole work-group",
    Level.WAVE: "the same within a wave, but not for the work-group",
    Level.ROW: "the same within a wave only if the rows of the work-group fill waves",
    Level.UNKNOWN: "not known to be uniform",
    Level.DIVERGENT: "divergent",
}
_CAUSES = {
    AtJoin: "that depends on which way a thread went at this branch:",
    LeavesCycle: "that comes out of a loop, which threads leave at different times because of:",
    LeavesRegion: "that comes out of a loop, which threads leave at different times because of:",
    InAssumedCycle: "that is in a loop with several entries, which threads enter differently because of:",
}


def _remark(step: Step) -> str:
    result, instruction = step
    if isinstance(result.sources.get(instruction), Elsewhere):
        is_input = isinstance(instruction, Node) and instruction.role == "input"
        return "that is passed in by this call:" if is_input else "the callee computes that:"
    return _CAUSES.get(type(result.causes[instruction]), "")


def _chain(result: Levels, start: Instruction) -> list[tuple[Instruction | None, str]]:
    """One step for each line of the source, and a remark where it is more than data that flows."""
    found: list[tuple[Instruction | None, str]] = []
    origin, last = result.origin(start), None
    for step in [*result.chain(start), None]:
        instruction = step.instruction if step else origin.instruction
        place = own_location(instruction)
        key = place[:2] if place else instruction.line
        has_text = place or not (instruction.function.definition.location or not instruction.text)
        if key != last and has_text:
            found.append((instruction, ""))
            last = key
        if step and (remark := _remark(step)):
            found.append((None, remark))
            last = None
    return [*found, (None, f"source: {origin_name(origin)}: {origin.reason}")]


def _chain_lines(result: Levels, start: Instruction, full: bool) -> Iterator[str]:
    steps, file = _chain(result, start), (here := own_location(start)) and here.file
    if not full and len(steps) > _LONGEST_CHAIN:
        steps[4:-4] = [(None, f"{len(steps) - 8} more steps (--full shows them)")]
    for instruction, remark in steps:
        if instruction is None:
            yield f"{'':>7} |   {remark}"
            continue
        place, text = own_location(instruction), line_of(instruction)
        shown = ir_text(instruction) if text is None else shorten(text.strip(), LONGEST_LINE)
        yield f"{place.line if place else instruction.line:>7} | {shown}" + (
            f"  (in {place.file})" if place and place.file != file else ""
        )


def _arrival_sentence(arrival: Arrival) -> str:
    if arrival.branch is None:
        whom = (
            "all threads that call its function"
            if arrival.has_unknown_callers
            else "all threads of a work-group"
        )
        return f"is reached by {whom} or by none"
    level, doubt = arrival.result.level(arrival.branch), not arrival.result.origin(arrival.branch).is_certain
    whom = "only some threads of a wave" if level > Level.ROW else "only some waves of a work-group"
    return f"{'may be' if doubt else 'is'} reached by {whom}"


def arrival_text(name: str, arrival: Arrival, paint: Paint, *, full: bool) -> str:
    lines = [f"{name} {paint('bad' if arrival.branch else 'good', _arrival_sentence(arrival))}"]
    if arrival.branch:
        lines += [f"{'':>7} |   it is called at {place_text(call)}" for call in arrival.calls]
        lines += [
            f"{'':>7} |   they {parting(arrival.branch)}:",
            *_chain_lines(arrival.result, arrival.branch, full),
        ]
    else:
        lines.append(
            f"{'':>7} |   each branch that decides whether it runs is the same for the whole work-group"
        )
    return "\n".join([*lines, ""])


def _steps_fields(result: Levels, start: Instruction) -> list[Json]:
    return [located_fields(each) if each else {"message": remark} for each, remark in _chain(result, start)]


def arrival_fields(arrival: Arrival) -> Json:
    level = arrival.result.level(arrival.branch) if arrival.branch else Level.WORKGROUP
    return {
        "reached_by": "workgroup" if not level else "some waves" if level <= Level.ROW else "some threads",
        "message": _arrival_sentence(arrival),
        "calls": [*map(located_fields, arrival.calls)],
        "steps": _steps_fields(arrival.result, arrival.branch) if arrival.branch else [],
    }


def _subject(item: Branch | Access | Barrier | Instruction) -> Instruction | None:
    """What has the level that it rests on."""
    return (
        item
        if isinstance(item, Instruction)
        else item.probe
        if isinstance(item, Access)
        else item.instruction
    )


def _item_text(
    item: Branch | Access | Barrier | Instruction, inspection: Inspection, paint: Paint, full: bool
) -> str:
    instruction, result = item if isinstance(item, Instruction) else item.instruction, inspection.result
    head = f"{place_text(instruction)}: in {short_name(inspection.function.name)}:"
    if isinstance(item, Barrier):
        what = (
            "the call"
            if item.meeting.inner
            else "the warp operation"
            if item.meeting.who == "wave"
            else "the barrier"
        )
        return arrival_text(f"{head} {what}", inspection.arrival_at(instruction), paint, full=full)
    subject = _subject(item)
    level = result.level(subject) if subject else Level.WORKGROUP
    if isinstance(item, Access):
        mark = mark_of(item)
        lines = [f"{head} {paint(mark.style, mark.text)}" + f", {mark.note}" * bool(mark.note)]
        reason = "all lanes of a wave use one address"
        if item.step and item.step.terms:
            reason = f"each lane's address is {stride_text(item.step)} bytes past that of the lane before"
        elif item.pattern != "broadcast":
            reason = "its address follows the thread's id, but in no even steps"
        if not level and item.pointer and result.level(item.pointer) > Level.ROW:
            lines.append(f"{'':>7} |   {reason}")
            subject, level = item.pointer, result.level(item.pointer)
    else:
        what = (
            "its value"
            if isinstance(item, Instruction)
            else "the loop's exit"
            if item.is_loop
            else "the branch"
        )
        lines = [f"{head} {what} is {paint('bad' if level > Level.ROW else 'good', _LEVELS[level])}"]
        reason = "nothing that it depends on differs between threads"
    lines += _chain_lines(result, subject, full) if subject and level else [f"{'':>7} |   {reason}"]
    return "\n".join([*lines, ""])


def answer_text(answer: LineAnswer, paint: Paint, *, full: bool) -> str:
    return "".join(dict.fromkeys(_item_text(item, answer.inspection, paint, full) for item in answer.items))


def answer_fields(answer: LineAnswer) -> Json:
    result = answer.inspection.result

    def fields(item: Branch | Access | Barrier | Instruction) -> Json:
        if isinstance(item, Barrier):
            return item_fields(item) | arrival_fields(answer.inspection.arrival_at(item.instruction))
        own = (
            located_fields(item) | {"verdict": result.level(item).verdict}
            if isinstance(item, Instruction)
            else item_fields(item)
        )
        subject = _subject(item)
        return own | {"steps": _steps_fields(result, subject) if subject and result.level(subject) else []}

    return function_fields(answer.inspection.function) | {"answers": [*map(fields, answer.items)]}
