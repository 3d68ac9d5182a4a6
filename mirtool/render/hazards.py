"""What `lint` says of a barrier that some threads miss: the barrier, the branch and the origin."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mirtool.analysis.checks.barriers import Hazard
from mirtool.analysis.kernels.body import Level, Node, Origin
from mirtool.analysis.kernels.levels import Levels
from mirtool.analysis.kernels.places import is_library, own_location
from mirtool.ir.model import Instruction
from mirtool.ir.names import short_name
from mirtool.render.json_format import Json, located_fields
from mirtool.render.plain import shorten
from mirtool.render.source_text import place_text, quotation, source_file
from mirtool.render.style import Paint

_IDS = {
    "workitem.id": ("threadIdx.{}", "get_local_id({})"),
    "global.id": ("the global id in {}", "get_global_id({})"),
}


class Remark(NamedTuple):
    instruction: Instruction
    text: str


def origin_name(origin: Origin) -> str:
    """As the author would say it."""
    instruction, (name, _, axis) = origin.instruction, origin.gives.rpartition(".")
    if name in _IDS:
        is_opencl = instruction.function.definition.module.ir.mentions("!kernel_arg_")
        return _IDS[name][is_opencl].format("xyz".index(axis) if is_opencl else axis)
    if origin.gives:
        return "the lane's id"
    if isinstance(instruction, Node) and instruction.role == "input":
        return "an argument"
    if instruction.callee:
        return short_name(instruction.callee).removeprefix("llvm.")
    return {"atomicrmw": "an atomic", "cmpxchg": "an atomic", "alloca": "a local variable"}.get(
        instruction.opcode, f"a {instruction.opcode}"
    )


def own_origin(result: Levels, instruction: Instruction) -> Origin:
    """If it lies in a library, the author's own call stands for it."""
    origin = result.origin(instruction)
    if is_library(origin.instruction.function) and not is_library(instruction.function):
        *_, last = (
            step.instruction
            for step in result.chain(instruction)
            if not is_library(step.instruction.function)
        )
        return origin._replace(instruction=last)
    return origin


def headline(hazard: Hazard) -> str:
    doubt = "" if hazard.is_certain else "may "
    if hazard.meeting.who == "wave":
        what = short_name(hazard.meeting.path[-1].callee).removeprefix("llvm.nvvm.") or "assembly"
        return f"lanes that this {what} waits for {doubt}miss it"
    return (
        f"some {'threads' if hazard.level > Level.ROW else 'waves'} of a work-group {doubt}miss this barrier"
    )


def remarks(hazard: Hazard) -> list[Remark]:
    """The first is the finding itself, and the last two are the branch and the origin."""
    first, *inner = hazard.meeting.path
    path = [first, *(each for each in inner if not is_library(each.function))]
    origin = own_origin(hazard.result, hazard.branch)
    calls = path[-2::-1] if len(path) < 6 else [*path[-2:-4:-1], path[0]]
    return [
        Remark(path[-1], headline(hazard)),
        *(Remark(each, "it is reached through this call") for each in calls),
        Remark(hazard.branch, f"they {'' if hazard.is_certain else 'may '}{parting(hazard.branch)}"),
        Remark(origin.instruction, f"its condition depends on {origin_name(origin)}: {origin.reason}"),
    ]


def remedy(hazard: Hazard) -> str:
    if hazard.meeting.who == "wave":
        return "move it out of the branch, or take its mask from a ballot of the branch's condition"
    return "have all threads reach it, and put only the work under the condition"


def parting(branch: Instruction) -> str:
    return "part at this branch" if branch.shape.is_terminator else "differ on an operand that says who meets"


def certainty(hazard: Hazard) -> str:
    return "certain" if hazard.is_certain else "suspected"


def distinct(hazards: Iterable[Hazard]) -> Iterator[Hazard]:
    """Unrolling makes copies, which are one finding to the author."""
    seen = set()
    for hazard in sorted(hazards, key=lambda each: not each.is_certain):
        if (key := tuple(place_text(each.instruction) for each in remarks(hazard)[:-2])) not in seen:
            seen.add(key)
            yield hazard


def hazard_text(hazard: Hazard, paint: Paint) -> str:
    first, *notes = remarks(hazard)
    problem = paint("bad" if hazard.is_certain else "warning", f"{first.text} ({certainty(hazard)})")
    name = shorten(short_name(hazard.branch.function.name), 80)
    lines = [f"{place_text(first.instruction)}: in {name}: {problem}", *quotation(first.instruction)]
    for note in notes:
        lines += [f"  {place_text(note.instruction)}: {note.text}", *quotation(note.instruction)]
    if (place := own_location(first.instruction)) and source_file(
        place, hazard.branch.function.source
    ).has_changed:
        lines.append(f"  note: {place.file} has changed since it was compiled")
    if not hazard.is_certain and hazard.origin.gives and not hazard.launch_is_known:
        lines.append("  note: the size of the work-group is not known; --workgroup-size may settle it")
    return "".join(f"{line}\n" for line in [*lines, f"  {paint('place', 'fix:')} {remedy(hazard)}"])


def kind_of(hazard: Hazard) -> str:
    return "absent-lanes" if hazard.meeting.who == "wave" else "divergent-barrier"


def hazard_fields(hazard: Hazard) -> Json:
    first, *_, branch, origin = remarks(hazard)
    return {
        "kind": kind_of(hazard),
        "instruction": located_fields(first.instruction),
        "message": first.text,
        "fix": remedy(hazard),
        "certainty": certainty(hazard),
        "calls": [*map(located_fields, hazard.meeting.path[:-1])],
        "branch": located_fields(branch.instruction),
        "origin": located_fields(origin.instruction) | {"message": origin.text},
    }
