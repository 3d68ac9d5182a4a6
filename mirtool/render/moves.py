"""What `safe-to-sink` says."""

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.checks.sinking import (
    Clobbered,
    LiveRegister,
    MemoryDependence,
    Obstacle,
    OtherLanes,
    Pinned,
    ScalarLeavesCycle,
    SideEffect,
    SinkVerdict,
    TargetNotDominated,
    UseNotDominated,
)
from mirtool.ir.model import Function, Instruction, Value
from mirtool.ir.operands import PhysicalRegister
from mirtool.render.json_format import Json, cycle_reference, function_fields, instruction_fields
from mirtool.render.reasons import cycle_phrase, place, quoted
from mirtool.render.style import Paint

_KINDS = {
    ScalarLeavesCycle: "scalar-leaves-cycle",
    OtherLanes: "convergent",
    SideEffect: "side-effect",
    MemoryDependence: "memory",
    Clobbered: "clobbered",
    LiveRegister: "live-register",
    Pinned: "pinned",
    TargetNotDominated: "target-not-dominated",
    UseNotDominated: "use-not-dominated",
}
_WHY_LANES_MATTER = {
    "convergent": "it is convergent",
    "unknown": "mirtool does not know it, so it may be convergent",
    "reads exec": "it reads EXEC",
    "writes exec": "it writes EXEC",
    "mask as data": "its result has a zero for each inactive lane, and those bits may be read",
    "mask in loop": "each iteration there would clear the bits of lanes that have left",
    "exec": "EXEC is set on the way, and again before a use",
}


def crossing_lines(
    register: Value | PhysicalRegister, definition: Instruction, cycle: Cycle, branch: Instruction
) -> list[str]:
    return [
        f"{register.name} is written in {cycle_phrase(cycle)}",
        f"  {quoted(definition)}",
        f"lanes leave that at different times, because of the branch in {branch.block.name}",
        f"  {quoted(branch)}",
    ]


def crossing_fields(
    register: Value | PhysicalRegister, definition: Instruction, cycle: Cycle, branch: Instruction
) -> Json:
    return {
        "register": register.name,
        "definition": instruction_fields(definition),
        "cycle": cycle_reference(cycle),
        "branch": instruction_fields(branch),
    }


def sink_headline(verdict: SinkVerdict) -> str:
    return f"{'SAFE' if verdict.is_safe else 'UNSAFE'} to sink to {verdict.target.name}"


def obstacle_sentence(obstacle: Obstacle, verdict: SinkVerdict) -> str:
    target = verdict.target.name
    match obstacle:
        case ScalarLeavesCycle(register):
            return f"it reads the scalar {register.name}, which in {target} has the last iteration's value"
        case OtherLanes(reason):
            return f"other lanes may be active in {target}, and {_WHY_LANES_MATTER[reason]}"
        case SideEffect():
            return f"it has an effect, which in {target} may happen in other lanes or another number of times"
        case MemoryDependence(other):
            return f"it would change places with the {other.opcode} in {other.block.name}, which may matter"
        case Clobbered(register):
            return f"it reads {register.name}, which is written on the way"
        case LiveRegister(register):
            return f"it writes {register.name}, which is in use here or in {target}"
        case Pinned():
            return "a phi or a terminator cannot leave its block"
        case TargetNotDominated():
            return f"{verdict.instruction.block.name} does not dominate {target}"
        case UseNotDominated(value):
            return f"{target} does not dominate a use of {value.name}, which would have to move first"


def _other_instruction(obstacle: Obstacle) -> Instruction | None:
    match obstacle:
        case MemoryDependence(other) | Clobbered(_, other) | UseNotDominated(_, other):
            return other
    return None


def sink_text(verdict: SinkVerdict, paint: Paint) -> str:
    headline = paint("good" if verdict.is_safe else "bad", sink_headline(verdict))
    lines = [f"{place(verdict.instruction)} {headline}: {verdict.instruction.text}"]
    for obstacle in verdict.obstacles:
        lines.append(f"  {obstacle_sentence(obstacle, verdict)} [{_KINDS[type(obstacle)]}]")
        if isinstance(obstacle, ScalarLeavesCycle):
            lines += [f"    {line}" for line in crossing_lines(*obstacle)]
        elif other := _other_instruction(obstacle):
            lines.append(f"    {quoted(other)}")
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


def _obstacle_fields(obstacle: Obstacle, verdict: SinkVerdict) -> Json:
    fields: Json = {"kind": _KINDS[type(obstacle)], "message": obstacle_sentence(obstacle, verdict)}
    if isinstance(obstacle, ScalarLeavesCycle):
        fields |= crossing_fields(*obstacle)
    if isinstance(obstacle, Clobbered | LiveRegister):
        fields["register"] = obstacle.register.name
    if other := _other_instruction(obstacle):
        fields["use" if isinstance(obstacle, UseNotDominated) else "other"] = instruction_fields(other)
    return fields
