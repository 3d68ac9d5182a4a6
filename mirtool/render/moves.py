"""What `safe-to-sink` and `lint` say: sentences about scalars that leave divergent loops."""

from collections.abc import Iterator

from mirtool.analysis.cycles import Cycle
from mirtool.analysis.lint import Findings
from mirtool.analysis.sinking import (
    Obstacle,
    OtherLanes,
    Pinned,
    ScalarLeavesCycle,
    SinkVerdict,
    TargetNotDominated,
    UseNotDominated,
)
from mirtool.analysis.stale_reads import StaleRead
from mirtool.ir.model import Function, Instruction, Value
from mirtool.render.json_format import Json, cycle_reference, function_fields, instruction_fields
from mirtool.render.reasons import cycle_phrase, quoted

SCOPE = "This judges divergence only, not memory dependences or registers written on the way.\n"


def _place(instruction: Instruction) -> str:
    function = instruction.block.function
    return f"{function.source.name}:{instruction.line}: in {function.name}:"


def _name(register: Value | str) -> str:
    return register.name if isinstance(register, Value) else register


def _crossing(register: Value | str, definition: Instruction, cycle: Cycle, branch: Instruction) -> list[str]:
    return [
        f"{_name(register)} is written in {cycle_phrase(cycle)}",
        f"  {quoted(definition)}",
        f"lanes leave that at different times, because of the branch in {branch.block.name}",
        f"  {quoted(branch)}",
    ]


def sink_headline(verdict: SinkVerdict) -> str:
    return f"{'SAFE' if verdict.is_safe else 'UNSAFE'} to sink to {verdict.target.name}"


def obstacle_sentence(obstacle: Obstacle, verdict: SinkVerdict) -> str:
    target = verdict.target.name
    match obstacle:
        case ScalarLeavesCycle(register):
            return f"it reads the scalar {_name(register)}, which in {target} has the last iteration's value"
        case OtherLanes(reason):
            return f"other lanes may be active in {target}, and {reason}"
        case Pinned():
            return "a phi or a terminator cannot leave its block"
        case TargetNotDominated():
            return f"{verdict.instruction.block.name} does not dominate {target}"
        case UseNotDominated(value):
            return f"{target} does not dominate a use of {value.name}, which would have to move first"


def sink_text(verdict: SinkVerdict) -> str:
    lines = [f"{_place(verdict.instruction)} {sink_headline(verdict)}: {verdict.instruction.text}"]
    for obstacle in verdict.obstacles:
        lines.append(f"  {obstacle_sentence(obstacle, verdict)}")
        if isinstance(obstacle, ScalarLeavesCycle):
            lines += [f"    {line}" for line in _crossing(*obstacle)]
        elif isinstance(obstacle, UseNotDominated):
            lines.append(f"    {quoted(obstacle.user)}")
    if verdict.is_safe:
        lines.append("  each lane would read the same values there")
    return "\n".join([*lines, ""])


def sink_fields(function: Function, verdicts: list[SinkVerdict]) -> Json:
    moves = [
        {
            "instruction": instruction_fields(verdict.instruction),
            "to": verdict.target.name,
            "safe": verdict.is_safe,
            "obstacles": [_obstacle_fields(obstacle, verdict) for obstacle in verdict.obstacles],
        }
        for verdict in verdicts
    ]
    return function_fields(function) | {"moves": moves}


_OBSTACLE_KINDS = {
    ScalarLeavesCycle: "scalar-leaves-cycle",
    OtherLanes: "convergent",
    Pinned: "pinned",
    TargetNotDominated: "target-not-dominated",
    UseNotDominated: "use-not-dominated",
}


def _obstacle_fields(obstacle: Obstacle, verdict: SinkVerdict) -> Json:
    fields: Json = {"kind": _OBSTACLE_KINDS[type(obstacle)], "message": obstacle_sentence(obstacle, verdict)}
    if isinstance(obstacle, ScalarLeavesCycle):
        fields |= _crossing_fields(*obstacle)
    elif isinstance(obstacle, UseNotDominated):
        fields["use"] = instruction_fields(obstacle.user)
    return fields


def _crossing_fields(
    register: Value | str, definition: Instruction, cycle: Cycle, branch: Instruction
) -> Json:
    return {
        "register": _name(register),
        "definition": instruction_fields(definition),
        "cycle": cycle_reference(cycle),
        "branch": instruction_fields(branch),
    }


def _read_crossing(
    findings: Findings, read: StaleRead
) -> tuple[Value | str, Instruction, Cycle, Instruction]:
    result, cycle = findings.uniformity, read.cycles[-1]
    return read.register, read.definition, cycle, result.divergent_branches[result.divergent_exits[cycle]]


def _findings(findings: Findings) -> Iterator[tuple[Instruction, str, str, StaleRead | None]]:
    """Each finding's instruction, what is wrong, and what would mend it."""
    lowering = "run mirtool lower-divergence" if findings.awaits_lowering else ""
    for read in findings.reads:
        name = _name(read.register)
        if read.kind == "mask":
            problem = f"the lane mask {name} is read after a divergent exit without having been merged"
            remedy = f"merge it inside the loop, as (previous & ~exec) | ({name} & exec), and read that"
        else:
            problem = f"the scalar {name} is read where lanes arrive from different iterations"
            remedy = (
                f"keep this inside the loop, or copy {name} to a vector register there, with implicit $exec"
            )
        yield read.user, problem, lowering or remedy, read
    for phi in findings.phis:
        problem = f"the divergent boolean phi {phi.results[0].name} is not a phi of lane masks"
        yield phi, problem, lowering or "lower divergence before register banks are selected", None


def lint_text(findings: Findings) -> str:
    lines = []
    for instruction, problem, remedy, read in sorted(_findings(findings), key=lambda found: found[0].line):
        lines += [f"{_place(instruction)} {problem}", f"    {quoted(instruction)}"]
        lines += [f"  {line}" for line in _crossing(*_read_crossing(findings, read))] if read else []
        lines.append(f"  fix: {remedy}")
    return "".join(f"{line}\n" for line in lines)


def lint_fields(findings: Findings) -> Json:
    entries = [
        {
            "kind": read.kind if read else "phi",
            "instruction": instruction_fields(instruction),
            "message": problem,
            "fix": remedy,
        }
        | (_crossing_fields(*_read_crossing(findings, read)) if read else {})
        for instruction, problem, remedy, read in sorted(_findings(findings), key=lambda found: found[0].line)
    ]
    return function_fields(findings.uniformity.function) | {"findings": entries}
