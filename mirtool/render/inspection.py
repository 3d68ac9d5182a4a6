"""What `inspect` prints: each kernel's source, with verdicts in the margin."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mirtool.analysis.checks.regressions import Item, Regression
from mirtool.analysis.inspection import Access, Barrier, Branch, Inspection
from mirtool.analysis.kernels.body import Level, Node
from mirtool.analysis.kernels.forms import Atom
from mirtool.analysis.kernels.places import is_library, own_location
from mirtool.analysis.kernels.strides import Stride
from mirtool.ir.model import Function, Instruction, Value
from mirtool.ir.module import SourceLocation
from mirtool.ir.names import KERNEL_BODY, short_name
from mirtool.render.hazards import certainty, origin_name, own_origin
from mirtool.render.json_format import Json, function_fields, located_fields
from mirtool.render.plain import shorten
from mirtool.render.source_text import (
    LONGEST_LINE,
    SourceFile,
    ir_text,
    parameter_names,
    place_text,
    quotation,
    source_file,
)
from mirtool.render.style import Paint, Style

_BRANCHES: dict[Level, tuple[str, Style]] = {
    Level.WORKGROUP: ("uniform", "good"),
    Level.WAVE: ("per wave", "place"),
    Level.ROW: ("per wave?", "warning"),
    Level.UNKNOWN: ("divergent?", "warning"),
    Level.DIVERGENT: ("DIVERGENT", "bad"),
}
_SYMBOLS = {"workgroup.id": "blockIdx", "workgroup.size": "blockDim", "workgroup.count": "gridDim"}
_NOTE_COLUMN = 64
_MAX_SOURCE_LINES = 2000


class Mark(NamedTuple):
    text: str
    style: Style
    note: str = ""


class Row(NamedTuple):
    label: str  # Mostly the number of its line.
    text: str
    marks: list[Mark]
    instruction: Instruction | None = None  # The one with the worst mark.


class View(NamedTuple):
    """Of one function."""

    title: str
    rows: list[Row]


@lru_cache(maxsize=4)
def _variables(function: Function) -> dict[str, str]:
    return {**parameter_names(function), **function.definition.variable_names()}


def _atom_name(atom: Atom) -> str:
    """Of the variable that holds it, if debug info has one."""
    if isinstance(atom, str):
        return f"{_SYMBOLS.get(atom[:-2], atom[:-2])}{atom[-2:]}"
    assert atom.definition
    names = _variables(atom.definition.function)
    stores = (user for user in atom.users if user.opcode == "store" and user.operand(0) is atom)
    for holder in (atom, *(store.operand(1) for store in stores)):
        while isinstance(holder, Value):
            if holder.name in names:
                return names[holder.name]
            cast = holder.definition
            is_cast = cast and not isinstance(cast, Node) and cast.opcode in ("addrspacecast", "bitcast")
            holder = cast.operand(0) if cast and is_cast else None
    return "?" if atom.name.startswith("#") else atom.name if atom.name[1:].isdecimal() else atom.name[1:]


def stride_text(stride: Stride) -> str:
    terms = (
        "*".join([*[str(n)] * (n != 1 or not product), *map(_atom_name, product)])
        for product, n in stride.terms.items()
    )
    return "+".join(terms).replace("+-", "-")


def _because(inspection: Inspection, instruction: Instruction) -> str:
    origin = own_origin(inspection.result, instruction)
    here, there = own_location(instruction), own_location(origin.instruction)
    elsewhere = there and here and there.file != here.file
    line = (
        f"{there.file}:{there.line}"
        if there and elsewhere
        else f"line {there.line if there else origin.instruction.line}"
    )
    return f"{origin_name(origin)}, {line}" if there or not here else origin_name(origin)


def mark_of(item: Item, inspection: Inspection | None = None) -> Mark:
    """Only with the function's `inspection` does it get a note."""
    inspection = inspection if inspection and item.instruction.function is inspection.function else None
    if isinstance(item, Branch):
        word, style = _BRANCHES[item.level]
        note = _because(inspection, item.instruction) if inspection and item.level else ""
        return Mark(word + " loop" * item.is_loop, style, note)
    if isinstance(item, Barrier):
        word, hazard = "warp sync" if item.meeting.who == "wave" else "barrier", item.hazard
        if not hazard:
            return Mark(f"{word} ok", "good")
        place = own_location(hazard.branch)
        what = "the branch" if hazard.branch.shape.is_terminator else "an operand"
        note = f"{what} on line {place.line if place else hazard.branch.line}"
        if hazard.branch.function.name != item.instruction.function.name:
            note += f" of {short_name(hazard.branch.function.name)}"
        return (
            Mark(f"{word} MISSED", "bad", note)
            if hazard.is_certain
            else Mark(f"{word} missed?", "warning", note)
        )
    if item.step and item.step.terms:
        text = f"{item.kind} {stride_text(item.step)} B/lane, {item.pattern}"
    else:
        text = f"{item.kind} {item.pattern}"
    if item.assumes_rows:
        return Mark(f"{text}?", "warning", "if the rows of the work-group fill waves")
    note = f"in runs of {item.step.run} lanes" if item.step and not item.is_whole_wave else ""
    note = _because(inspection, item.probe) if inspection and item.probe else note
    return Mark(text, "good" if item.pattern in ("broadcast", "coalesced") else "warning", note)


def items_of(inspection: Inspection) -> list[Item]:
    """Those that get a mark, in the order of the IR."""
    items: list[Item] = [*inspection.branches, *inspection.barriers]
    return sorted(
        [*items, *(each for each in inspection.accesses if each.is_global)],
        key=lambda each: each.instruction.line,
    )


def _row(label: str, text: str, items: Sequence[Item], inspection: Inspection) -> Row:
    """Of several branches or barriers, only the worst of each kind is shown."""
    worst: dict[object, Item] = {}
    for item in items:
        key = (
            item.is_loop
            if isinstance(item, Branch)
            else item.meeting.who
            if isinstance(item, Barrier)
            else mark_of(item).text
        )
        worst[key] = max(worst.get(key, item), item, key=lambda each: each.severity)
    if True in worst and False in worst and worst[True].severity == worst[False].severity:
        del worst[False]  # It only guards the loop.
    first = max(items, key=lambda each: (not isinstance(each, Access), each.severity), default=None)
    marks = [
        *dict.fromkeys(
            mark_of(item, inspection)
            for item in sorted(worst.values(), key=lambda each: not isinstance(each, Branch))
        )
    ]
    return Row(label, shorten(text.expandtabs(4).rstrip(), LONGEST_LINE), marks, first and first.instruction)


def _launch_text(inspection: Inspection) -> str:
    size = [*inspection.launch.size]
    while size[1:] and size[-1] == 1:
        size.pop()
    return f"{'x'.join(map(str, size))} threads" if size else "work-group size not known"


def _own_lines(inspection: Inspection, header: SourceLocation, source: SourceFile) -> range:
    """From its header to the last line that has code, and the brace after that."""
    module, nodes = (
        inspection.function.definition.module,
        {each.attachment("dbg") for each in inspection.result.body.instructions},
    )
    outermost = (found[-1] for node in nodes if (found := module.ir.locations_of(node)))
    last = max((place.line for place in outermost if place.file == header.file), default=header.line)
    last += (source.line(last + 1) or "").startswith("}")
    return range(header.line, min(last, header.line + _MAX_SOURCE_LINES) + 1)


def _source_rows(
    inspection: Inspection, header: SourceLocation, lines: dict[int, list[Item]]
) -> Iterator[Row]:
    """All of them if the file can be read. Else those that have a mark, as their instructions."""
    source = source_file(header, inspection.function.source)
    numbers = sorted({*lines, *(_own_lines(inspection, header, source) if source.lines else ())})
    for previous, number in pairwise([0, *numbers]):
        if source.lines and previous and number > previous + 1:
            yield Row("...", "", [])
        items, text = lines.get(number, []), source.line(number)
        yield _row(
            str(number),
            ir_text(items[0].instruction) if text is None and items else text or "",
            items,
            inspection,
        )


def view_of(inspection: Inspection, is_kernel: bool) -> View:
    function, header = inspection.function, inspection.function.definition.location
    remarks = [_launch_text(inspection) if is_kernel else "a function"]
    lines: dict[int, list[Item]] = {}
    rows = []
    for item in items_of(inspection):
        place = own_location(item.instruction)
        if header and place and place.file == header.file:
            lines.setdefault(place.line, []).append(item)
        elif not header or item.severity or not isinstance(item, Branch):
            label = f"{'IR ' * bool(header)}{item.instruction.line}"
            rows.append(_row(label, ir_text(item.instruction), [item], inspection))
    if header:
        rows[:0] = _source_rows(inspection, header, lines)
        source = source_file(header, function.source)
        remarks += [f"{header.file} cannot be read, so its lines show as IR"] * (not source.lines)
        remarks += [f"{header.file} has changed since it was compiled"] * source.has_changed
    else:
        remarks.append("no debug info, so these are lines of the IR")
    return View(f"{short_name(function.name)}  ({'; '.join(remarks)})", rows)


def views(
    inspections: Sequence[Inspection], *, shows_first: bool = False
) -> Iterator[tuple[Inspection, View]]:
    """Kernels, and those of the author's functions that have a mark. clang's stub gives way to its body."""
    by_name = {each.function.name: each for each in inspections}
    kernels = {name for name, each in by_name.items() if each.is_kernel}
    for name, each in by_name.items():
        if each.is_kernel and KERNEL_BODY + name in each.callees:
            continue
        is_kernel = each.is_kernel or (each.is_clone and name.removeprefix(KERNEL_BODY) in kernels)
        if (
            is_kernel
            or (shows_first and each is inspections[0])
            or (items_of(each) and not (kernels and is_library(each.function)))
        ):
            yield each, view_of(each, is_kernel)


def view_text(view: View, paint: Paint) -> str:
    width = max((len(mark.text) for row in view.rows for mark in row.marks), default=0)
    digits = max([4, *(len(row.label) for row in view.rows)])
    lines = [paint("title", view.title)]
    for row in view.rows:
        for position, mark in enumerate(row.marks or [Mark("", "faint")]):
            text = "" if position else row.text
            margin = (paint(mark.style, mark.text) if mark.text else "") + " " * (width - len(mark.text))
            note = paint("faint", f"<- {mark.note}") if mark.note else ""
            start = f"{'' if position else row.label:>{digits}}  {margin}"
            lines.append(f"{start}  {text:{_NOTE_COLUMN if note else 0}} {note}".rstrip())
    return "\n".join([*lines, "", ""])


def regression_text(regression: Regression, paint: Paint) -> str:
    def described(item: Item) -> str:
        text = mark_of(item).text
        return re.sub(r"(?<! loop)$", " branch", text) if isinstance(item, Branch) else text

    instruction, old = regression.new.instruction, regression.old
    change = f"{paint('bad', described(regression.new))}, " + (
        f"was {described(old)}" if old else "which is new"
    )
    head = f"{place_text(instruction)}: in {short_name(regression.kernel.function.name)}: {change}"
    return "".join(f"{line}\n" for line in [head, *quotation(instruction)])


def item_fields(item: Item) -> Json:
    fields = located_fields(item.instruction)
    if isinstance(item, Barrier):
        hazard = item.hazard
        return fields | {
            "scope": "wave" if item.meeting.who == "wave" else "workgroup",
            "verdict": certainty(hazard) if hazard else "ok",
            "branch": hazard and located_fields(hazard.branch),
        }
    origin = item.origin and located_fields(item.origin.instruction) | {
        "name": origin_name(item.origin),
        "message": item.origin.reason,
    }
    if isinstance(item, Branch):
        return fields | {"verdict": item.verdict, "loop": item.is_loop, "origin": origin}
    step = item.step and {"bytes": stride_text(item.step) or "0", "run": item.step.run}
    return fields | {
        "kind": item.kind,
        "space": item.space,
        "size": item.size,
        "stride": item.stride,
        "pattern": item.pattern,
        "assumes_rows": item.assumes_rows,
        "step": step,
        "origin": origin,
    }


def inspection_fields(inspection: Inspection, worse: Sequence[Regression] | None = None) -> Json:
    fields = function_fields(inspection.function) | {
        "demangled": short_name(inspection.function.name),
        "kernel": inspection.is_kernel,
        "workgroup_size": [*inspection.launch.size] or None,
        "branches": [item_fields(each) for each in inspection.branches],
        "accesses": [item_fields(each) for each in inspection.accesses],
        "barriers": [item_fields(each) for each in inspection.barriers],
    }
    if worse is not None:
        own = (each for each in worse if each.kernel is inspection)
        fields["worse"] = [
            {"now": item_fields(each.new), "was": each.old and item_fields(each.old)} for each in own
        ]
    return fields
