"""What `lint` says."""

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.checks.lint import Finding, Kind
from mirtool.analysis.checks.stale_reads import StaleRead
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Instruction, Value
from mirtool.ir.operands import PhysicalRegister
from mirtool.render.json_format import Json, instruction_fields
from mirtool.render.moves import crossing_fields, crossing_lines
from mirtool.render.reasons import place, quoted
from mirtool.render.style import Paint

# What is wrong, what the finding's origin is to it, and what would mend it. `{0}` is the register.
_WORDING: dict[Kind, tuple[str, str, str]] = {
    "scalar": (
        "the scalar {0} is read where lanes arrive from different iterations",
        "",
        "keep this inside the loop, or copy {0} to a vector register there, with implicit $exec",
    ),
    "mask": (
        "the lane mask {0} is read after a divergent exit without having been merged",
        "",
        "merge it inside the loop, as (previous & ~exec) | ({0} & exec), and read that",
    ),
    "phi": (
        "the divergent boolean phi {0} is not a phi of lane masks",
        "",
        "lower divergence before register banks are selected",
    ),
    "scalar-phi": (
        "the phi {0} is in a scalar register, but lanes reach it by different edges",
        "they part at",
        "put {0} in a vector register",
    ),
    "unmerged-join": (
        "the lane mask {0} reaches this join without the bits of the lanes that wait here",
        "they wait since",
        "merge it before the join, as (their input & ~exec) | ({0} & exec)",
    ),
    "divergent-in-scalar": (
        "{0} is in a scalar register, but its value differs between lanes",
        "the divergence comes from",
        "put {0} in a vector register, or take one lane's value with readfirstlane",
    ),
    "mask-width": (
        "this operation on lane masks takes {0}, which is not the wave's whole EXEC",
        "",
        "use B32 operations and $exec_lo in wave32, and B64 operations and $exec in wave64",
    ),
    "mask-in-vector-phi": (
        "the lane mask {0} feeds a phi of vector registers, so each lane gets all its bits",
        "it is written by",
        "make it a phi of lane masks, or pick each lane's value with V_CNDMASK first",
    ),
    "use-before-definition": (
        "{0} is read before it has been written",
        "it is written by",
        "move this after the definition of {0}",
    ),
}


def _wording(finding: Finding) -> list[str]:
    problem, origin, remedy = (text.format(finding.register.name) for text in _WORDING[finding.kind])
    if finding.is_pending:
        is_generic = finding.kind != "divergent-in-scalar"
        remedy = (
            "run mirtool lower-divergence"
            if is_generic
            else f"unless si-fix-sgpr-copies is still to run, {remedy}"
        )
    return [problem, origin, remedy]


def _crossing(
    read: StaleRead, result: Uniformity
) -> tuple[Value | PhysicalRegister, Instruction, Cycle, Instruction]:
    cycle = read.cycles[-1]
    return read.register, read.definition, cycle, result.divergent_branches[result.divergent_exits[cycle]]


def finding_text(finding: Finding, result: Uniformity, paint: Paint) -> str:
    problem, origin, remedy = _wording(finding)
    lines = [f"{place(finding.instruction)} {paint('bad', problem)}", f"    {quoted(finding.instruction)}"]
    if finding.read:
        lines += [f"  {line}" for line in crossing_lines(*_crossing(finding.read, result))]
    elif finding.origin:
        lines += [f"  {origin}", f"    {quoted(finding.origin)}"]
    return "".join(f"{line}\n" for line in [*lines, f"  {paint('place', 'fix:')} {remedy}"])


def finding_fields(finding: Finding, result: Uniformity) -> Json:
    problem, _, remedy = _wording(finding)
    instruction = instruction_fields(finding.instruction)
    common = {"kind": finding.kind, "instruction": instruction, "message": problem, "fix": remedy}
    if finding.read:
        return common | crossing_fields(*_crossing(finding.read, result))
    origin = instruction_fields(finding.origin) if finding.origin else None
    return common | {"register": finding.register.name, "origin": origin}


def finding_remarks(finding: Finding) -> tuple[list[tuple[Instruction, str]], str]:
    """What is wrong and where it comes from, and then the remedy."""
    problem, origin, remedy = _wording(finding)
    behind = finding.read.definition if finding.read else finding.origin
    return [
        (finding.instruction, problem),
        *([(behind, origin or "it is written by")] if behind else []),
    ], remedy
