"""What `inspect` says of each function: its branches, its accesses and its barriers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.checks.barriers import Arrival, Barriers, Hazard, Meeting
from mirtool.analysis.kernels.analysis import Analysis, analyses
from mirtool.analysis.kernels.body import Body, Level, Node, Origin
from mirtool.analysis.kernels.launch import Launch
from mirtool.analysis.kernels.levels import Levels
from mirtool.analysis.kernels.strides import Pattern, Site, Stride, pattern_of, stride_of
from mirtool.ir.model import Function, Instruction, Value
from mirtool.ir.module import Definition, Module
from mirtool.ir.names import KERNEL_BODY
from mirtool.targets.base import TargetOptions
from mirtool.targets.select import is_entry_point, target_for

PATTERNS: tuple[Pattern, ...] = ("broadcast", "coalesced", "strided", "scattered")  # The best first.


class Branch(NamedTuple):
    instruction: Instruction
    level: Level
    is_loop: bool  # It decides whether a loop goes round again.
    origin: Origin | None

    @property
    def verdict(self) -> str:
        return self.level.verdict

    @property
    def severity(self) -> int:
        return self.level


class Access(NamedTuple):
    """An access of private memory has no `pattern`. A scattered one may have an `origin`."""

    instruction: Instruction
    kind: str
    space: str
    size: int
    pattern: Pattern | None = None
    step: Stride | None = None
    is_whole_wave: bool = False  # The step holds for all lanes of a wave.
    origin: Origin | None = None
    probe: Instruction | None = None  # What its address depends on, apart from the thread's id.
    pointer: Instruction | None = None  # What computes its address.
    assumes_rows: bool = False  # Its pattern holds only if the rows of the work-group fill waves.

    @property
    def stride(self) -> int | None:
        """Bytes from one lane to the next, if that is a constant."""
        return self.step.number if self.step and self.is_whole_wave else None

    @property
    def is_global(self) -> bool:
        """Whether it may go to the device's memory, where the pattern matters. A kernel's arguments do
        not."""
        return self.space in ("global", "unknown") or (
            self.space == "constant" and self.pattern != "broadcast"
        )

    @property
    def severity(self) -> int:
        return PATTERNS.index(self.pattern) if self.pattern else 0


class Barrier(NamedTuple):
    """Or a shuffle or a vote that names its lanes, or a call of a function that has any of those."""

    meeting: Meeting
    hazard: Hazard | None

    @property
    def instruction(self) -> Instruction:
        return self.meeting.instruction

    @property
    def severity(self) -> int:
        return 1 + self.hazard.is_certain if self.hazard else 0


@dataclass(slots=True)
class Inspection:
    function: Function
    is_kernel: bool
    launch: Launch
    branches: list[Branch]
    accesses: list[Access]
    barriers: list[Barrier]
    hazards: list[Hazard]  # Those whose branch is in this function.
    callees: list[str]
    result: Levels
    check: Barriers

    @property
    def is_clone(self) -> bool:
        return self.function.name.startswith(KERNEL_BODY)

    def arrival_at(self, instruction: Instruction) -> Arrival:
        """It may be an instruction of another copy of the function."""
        body, block = self.result.body, instruction.block
        own = (each for each in body.instructions if each.block.index == block.index)
        return self.check.arrival(body, next(islice(own, _position_of(instruction), None)))


def _position_of(instruction: Instruction) -> int:
    return [each for each in instruction.block.instructions if type(each) is not Node].index(instruction)


class LineAnswer(NamedTuple):
    """What one function has on a line of the source. If that is nothing else, it is its least uniform
    value."""

    inspection: Inspection
    items: Sequence[Branch | Access | Barrier | Instruction]


def on_line(inspections: Sequence[Inspection], file: str, line: int) -> list[LineAnswer]:
    """`file` is the end of a path."""

    def is_there(instruction: Instruction) -> bool:
        places = instruction.function.definition.module.locations(instruction)
        paths = (PurePosixPath(each.folder, each.file).parts for each in places if each.line == line)
        return any(path[-len(wanted) :] == wanted for path in paths)

    wanted, found = PurePosixPath(file).parts, []
    for each in inspections:
        everything: list[Branch | Access | Barrier] = [*each.branches, *each.barriers]
        everything += [access for access in each.accesses if access.is_global]
        if items := [item for item in everything if is_there(item.instruction)]:
            found.append(LineAnswer(each, items))
        elif values := [value for value in each.function.instructions() if value.results and is_there(value)]:
            found.append(LineAnswer(each, [max(reversed(values), key=each.result.level)]))
    return found


def with_callees(first: Inspection, everything: Sequence[Inspection]) -> list[Inspection]:
    by_name = {
        each.function.name: each for each in everything if each.function.source is first.function.source
    }
    return [*map(by_name.__getitem__, reachable([first.function.name], lambda name: by_name[name].callees))]


def roots_for(module: Module, wanted: Sequence[Definition] | None) -> list[Definition]:
    """A helper is judged by what the kernels pass it. In a module with no kernel, all functions are."""
    if wanted and all(map(is_entry_point, wanted)):
        return [*wanted]
    kernels = [*filter(is_entry_point, module.definitions())]
    return [*dict.fromkeys([*kernels, *(wanted or ())])] if kernels else [*module.definitions()]


def inspect(
    module: Module,
    wanted: Sequence[Definition] | None,
    options: TargetOptions,
    size: tuple[int, ...],
    *,
    trusts_callers: bool = False,
) -> list[Inspection]:
    """In the order of the file, or each wanted one before its callees.

    A function that runs under several launches gets the worst of each
    verdict."""
    found: dict[str, Inspection] = {}
    for analysis in analyses(roots_for(module, wanted), options, size, trusts_callers=trusts_callers):
        for new in _inspections(analysis):
            if (old := found.setdefault(new.function.name, new)) is not new:
                _keep_worst(old, new)
    everything = sorted(found.values(), key=lambda each: each.function.definition.line)
    chosen = (found[each.name] for each in wanted or () if each.name in found)
    return (
        [*{id(each): each for first in chosen for each in with_callees(first, everything)}.values()]
        if wanted
        else everything
    )


def arrival_at(call: Instruction, options: TargetOptions, size: tuple[int, ...]) -> Arrival | None:
    definition, target = call.function.definition, target_for(call.function, options)
    builtin, description = target.builtin(call), target.describe(call)
    is_convergent = "convergent" in definition.module.ir.call_attributes(call) or (builtin and builtin.meets)
    if target.why_all_uniform() or not (
        is_convergent or (call.callee.startswith("llvm.") and description.is_convergent)
    ):
        return None
    return inspect(definition.module, [definition], options, size)[0].arrival_at(call)


def _keep_worst(old: Inspection, new: Inspection) -> None:
    old.branches = [
        max(pair, key=lambda each: each.severity) for pair in zip(old.branches, new.branches, strict=True)
    ]
    for k, (first, second) in enumerate(zip(old.accesses, new.accesses, strict=True)):
        worst = max(first, second, key=lambda each: each.severity)
        old.accesses[k] = worst._replace(
            is_whole_wave=worst.is_whole_wave and first.stride == second.stride,
            space=first.space if first.space == second.space else "unknown",
        )
    mildest_first = sorted(new.barriers + old.barriers, key=lambda each: each.severity)
    barriers = {(each.instruction.line, each.meeting.who): each for each in mildest_first}
    old.barriers = [barriers[key] for key in sorted(barriers)]
    lines = {(each.meeting.instruction.line, each.branch.line) for each in old.hazards}
    old.hazards += [
        each for each in new.hazards if (each.meeting.instruction.line, each.branch.line) not in lines
    ]


def _inspections(analysis: Analysis) -> list[Inspection]:
    check = Barriers(analysis)
    hazards: dict[Body, list[Hazard]] = {}
    inside: dict[
        tuple[Body, bool], Hazard
    ] = {}  # The surest in it or in what it calls, for waves and for the group.

    def is_news(hazard: Hazard, body: Body) -> bool:
        """Not if its callee is at fault by itself."""
        call = body.calls.get(hazard.meeting.instruction)
        known = inside.get((call.callee, hazard.meeting.who == "wave")) if call else None
        return not known or known.is_certain < hazard.is_certain

    for body in analysis.bodies:
        hazards[body] = [each for each in check.hazards(body) if is_news(each, body)]
        inner = (
            inside.get((call.callee, is_wave)) for call in body.calls.values() for is_wave in (False, True)
        )
        for each in sorted([*hazards[body], *filter(None, inner)], key=lambda each: not each.is_certain):
            inside.setdefault((body, each.meeting.who == "wave"), each)
    above: dict[tuple[Body, bool], Hazard] = {}  # One of a call that leads to it.
    found = []
    for body in reversed(analysis.bodies):
        barriers, own = [], {(each.meeting.instruction, each.meeting.who): each for each in hazards[body]}
        for meeting in check.meetings[body]:
            call, is_wave = body.calls.get(meeting.instruction), meeting.who == "wave"
            hazard = own.get((meeting.instruction, meeting.who)) or above.get((body, is_wave))
            is_indirect = meeting.instruction in analysis.graph.indirect_calls.get(body, ())
            for callee in [call.callee] if call else analysis.graph.pointed_to if is_indirect else ():
                if hazard:
                    above.setdefault((callee, is_wave), hazard)
            barriers.append(
                Barrier(meeting, hazard or (inside.get((call.callee, is_wave)) if call else None))
            )
        result = analysis.results[body]
        found.append(
            Inspection(
                body.function,
                body.is_entry_point,
                analysis.launch,
                [_branch(each, result) for each in sorted(body.forks, key=lambda each: each.line)],
                sorted(
                    (_access(*each, result, analysis) for each in analysis.sites[body]),
                    key=lambda each: each.instruction.line,
                ),
                barriers,
                hazards[body],
                [*dict.fromkeys(call.callee.function.name for call in body.calls.values())],
                result,
                check,
            )
        )
    return found


def _branch(instruction: Instruction, result: Levels) -> Branch:
    block, level = instruction.block, result.level(instruction)
    cycle = result.cycles.innermost.get(block)
    is_loop = cycle is not None and any(each not in cycle for each in block.successors)
    is_loop = is_loop and cycle is not None and (block is cycle.header or cycle.header in block.successors)
    return Branch(instruction, level, is_loop, result.origin(instruction) if level else None)


def _access(site: Site, space: str, result: Levels, analysis: Analysis) -> Access:
    access, launch = Access(site.instruction, site.kind, space, site.size), analysis.launch
    if site not in analysis.addresses:
        return access
    address, probe = analysis.addresses[site]
    if result.level(probe) > Level.ROW:
        return access._replace(pattern="scattered", origin=result.origin(probe), probe=probe)
    step = stride_of(address, launch)
    pattern = pattern_of(address, step, site.size, launch)
    return access._replace(
        pattern=pattern,
        step=step,
        is_whole_wave=step is not None and step.run == launch.wave_size,
        pointer=site.pointer.definition if isinstance(site.pointer, Value) else None,
        assumes_rows=pattern == "broadcast" and result.level(probe) is Level.ROW,
    )
