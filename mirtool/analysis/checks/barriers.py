"""Find the barriers that some threads of a work-group miss, and the shuffles that some lanes do."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from mirtool.analysis.kernels.analysis import Analysis
from mirtool.analysis.kernels.body import Body, Level, Origin
from mirtool.analysis.kernels.forms import entries
from mirtool.analysis.kernels.levels import Levels
from mirtool.analysis.kernels.reach import Reach
from mirtool.ir.model import Instruction, Operand, Value

_MAX_MASKS = 16  # That a function shows to its callers.


class Meeting(NamedTuple):
    """Threads have to reach `instruction` together. If that is a call, `inner` is what its callee has."""

    instruction: Instruction
    who: str  # As in `Builtin.meets`.
    mask: int | Value | None = -1  # The lanes of a wave that do. None if it is computed, and so trusted.
    inner: "Meeting | None" = None

    @property
    def path(self) -> list[Instruction]:
        """The calls, and then the barrier or the shuffle itself."""
        found, meeting = [self.instruction], self
        while meeting.inner:
            meeting = meeting.inner
            found.append(meeting.instruction)
        return found


class Hazard(NamedTuple):
    """`branch` may also be the meeting itself, if an operand decides who takes part."""

    meeting: Meeting
    branch: Instruction
    level: Level
    origin: Origin
    is_certain: bool
    result: Levels  # Of the function that has the branch.
    launch_is_known: bool


class Arrival(NamedTuple):
    """Who reaches an instruction. All do or none, unless there is a `branch`."""

    result: Levels  # Of the function that has the branch.
    branch: Instruction | None = None
    calls: tuple[Instruction, ...] = ()  # From the instruction's own function outward.
    has_unknown_callers: bool = False


class Barriers:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.meetings: dict[Body, list[Meeting]] = {}
        self._wave_conditions: dict[Body, set[tuple[int, ...]]] = {}
        self._reach: dict[Body, Reach] = {}
        self._shown: dict[Body, dict[tuple[str, object], Meeting]] = {}  # One of each kind, for its callers.
        self._exits: dict[Body, Instruction | None] = {}  # Those that may end a thread. See `Reach.exits`.
        self._results = {body.function: result for body, result in analysis.results.items()}
        is_stale = True
        while is_stale:
            count = sum(map(len, self._shown.values()))
            for body in analysis.bodies:
                self._collect(body)
            has_cycle = analysis.graph.pointed_to or any(body.is_recursive for body in analysis.bodies)
            is_stale = bool(has_cycle) and sum(map(len, self._shown.values())) > count
        for body in analysis.bodies:
            if body.callers and (exits := self._exits_in(body)):
                branches = (branch or self.reach(body).branch_before(each) for each, branch in exits.items())
                self._exits[body] = next(filter(None, branches), None)

    def _exits_in(self, body: Body) -> dict[Instruction, Instruction | None]:
        own = (each for each, builtin in body.builtins.items() if builtin.ends_thread)
        return {
            **{each: None for each in own if not self._is_trap(body, each)},
            **{each: self._exits[c.callee] for each, c in body.calls.items() if c.callee in self._exits},
        }

    def _is_trap(self, body: Body, exit: Instruction) -> bool:
        """Julia traps by raising a flag that all threads share, and then ending the thread."""
        analysis = self._analysis
        before = {*takewhile(lambda each: each is not exit, exit.block.instructions)}
        for site, _ in analysis.sites[body]:
            if site.instruction in before and site.kind != "load" and site in analysis.addresses:
                address, probe = analysis.addresses[site]
                if not address.tables.terms and analysis.results[body].level(probe) < Level.DIVERGENT:
                    return True
        return any(
            body.target.describe(each).control == "call" and each not in body.builtins for each in before
        )

    def _may_recur(self, body: Body, meeting: Meeting) -> bool:
        """Whether it is a barrier that threads may go on meeting at, though they never return."""
        while meeting.instruction.block not in body.cycles.innermost:
            call = body.calls.get(meeting.instruction)
            if not (call and meeting.inner) or call.callee.returns:
                return False
            body, meeting = call.callee, meeting.inner
        return meeting.who != "wave"

    def reach(self, body: Body) -> Reach:
        if body not in self._reach:
            lasting = [each.instruction for each in self.meetings[body] if self._may_recur(body, each)]
            self._reach[body] = Reach(self._analysis.results[body], lasting, self._exits_in(body))
        return self._reach[body]

    def _parting(self, body: Body, instruction: Instruction) -> Instruction | None:
        """What keeps some threads from taking part in it."""
        if branch := self.reach(body).branch_before(instruction):
            return branch
        guard = body.guards.get(instruction)
        if not (guard and self._analysis.results[body].level(guard)):
            return None
        return guard if any(each.instruction is instruction for each in self.meetings[body]) else None

    def arrival(self, body: Body, instruction: Instruction) -> Arrival:
        """The worst over all the ways in which its function is called."""
        found, seen = [], set[Body]()
        queue: list[tuple[Body, Instruction, tuple[Instruction, ...]]] = [(body, instruction, ())]
        for owner, place, calls in queue:  # The list grows as we walk it.
            if branch := self._parting(owner, place):
                found.append(Arrival(self._results[branch.function], branch, calls))
            if owner not in seen:
                seen.add(owner)
                queue += [
                    (each.caller, each.instruction, (*calls, each.instruction)) for each in owner.callers
                ]
        nobody = Arrival(
            self._analysis.results[body], has_unknown_callers=any(each.has_unknown_callers for each in seen)
        )
        return max(
            found, key=lambda each: each.result.level(each.branch) if each.branch else 0, default=nobody
        )

    def _mask(self, body: Body, operand: Operand | None) -> int | Value | None:
        form = self._analysis.forms[body].form(operand)
        if form.number is not None or len(form.values) != 1 or form.terms != {(form.values[0],): 1}:
            return form.number
        (mask,) = form.values
        return mask if mask.definition in body.inputs or self._names_its_lanes(body, mask) else None

    def _names_its_lanes(self, body: Body, mask: Value) -> bool:
        """Whether it is `activemask`, or a ballot of `true`."""
        call = mask.definition
        if not call or not (builtin := body.builtins.get(call)):
            return False
        is_ballot = builtin.differs == "waves" and "ballot" in body.target.describe(call).operation
        return builtin.names_lanes or (
            is_ballot and bool(self._analysis.forms[body].form(call.operand(-1)).number)
        )

    def _collect(self, body: Body) -> None:
        found = []
        for instruction, builtin in body.builtins.items():
            if builtin.meets:
                mask = -1 if builtin.mask is None else self._mask(body, instruction.operand(builtin.mask))
                found.append(Meeting(instruction, builtin.meets, mask))
        for instruction, call in body.calls.items():
            for inner in self._shown.get(call.callee, {}).values():
                mask = inner.mask
                if isinstance(mask, Value):
                    position = next(k for k, node in enumerate(call.callee.inputs) if node.value is mask)
                    mask = self._mask(body, call.inputs[position].value)
                found.append(Meeting(instruction, inner.who, mask, inner))
        for instruction in self._analysis.graph.indirect_calls.get(body, ()):
            inside = (
                each
                for callee in self._analysis.graph.pointed_to
                for each in self._shown.get(callee, {}).values()
            )
            barrier = next((each for each in inside if each.who != "wave"), None)
            if barrier:
                found.append(Meeting(instruction, "any barrier", -1, barrier))
        self.meetings[body] = sorted(found, key=lambda meeting: meeting.instruction.line)
        for meeting in self.meetings[body]:
            shown = self._shown.setdefault(body, {})
            is_own = isinstance(meeting.mask, Value) and meeting.mask.definition not in body.inputs
            if meeting.mask is not None and not is_own and (meeting.mask == -1 or len(shown) < _MAX_MASKS):
                shown.setdefault((meeting.who, meeting.mask), meeting)

    def hazards(self, body: Body) -> Iterator[Hazard]:
        for meeting in self.meetings[body]:
            if not (branch := self._parting(body, meeting.instruction)):
                continue
            result = self._results[branch.function]
            level, origin = result.level(branch), result.origin(branch)
            is_certain: bool | None = origin.is_certain and meeting.who != "any barrier"
            if result.body is not body or not branch.shape.is_terminator:
                # It is a guard, or in a callee, where it may be other callers that make it divergent.
                is_certain = None if meeting.who == "wave" and level <= Level.ROW else False
            elif meeting.who == "wave" and level is Level.ROW and origin.gives.endswith((".y", ".z")):
                is_certain = False if meeting.mask == -1 else None  # A wave may have several rows.
            elif meeting.who == "wave":
                is_certain = (
                    self._lanes_are_absent(body, meeting, branch, origin) if level > Level.ROW else None
                )
            elif level <= Level.ROW and self._are_staggered(body, branch):
                is_certain = False
            if is_certain is not None:
                yield Hazard(
                    meeting, branch, level, origin, is_certain, result, bool(self._analysis.launch.size)
                )

    def _are_staggered(self, body: Body, branch: Instruction) -> bool:
        """Hardware counts the waves that arrive, at whichever barrier. Some compilers put waves out of step
        so."""
        result, blamed = self._analysis.results[body], self.reach(body).blamed
        if body not in self._wave_conditions:
            forks = {blamed.get(each.instruction.block) for each in self.meetings[body] if each.who != "wave"}
            by_wave = (fork for fork in forks if fork and result.level(fork) <= Level.ROW)
            tables = ((self._condition(body, fork), blamed.get(fork.targets[0]) is fork) for fork in by_wave)
            self._wave_conditions[body] = {
                tuple(bool(x) == way for x in table) for table, way in tables if table
            }
        return len(self._wave_conditions[body]) > 1 and self._condition(body, branch) is not None

    def _condition(self, body: Body, branch: Instruction) -> tuple[int, ...] | None:
        """For each thread, if it depends on nothing but the thread's id."""
        if branch.opcode != "br" or not branch.reads or branch.function is not body.function:
            return None
        form = self._analysis.forms[body].form(branch.operand(0))
        return entries(form.constant) if form.is_pure and type(form.constant) is tuple else None

    def _lanes_are_absent(
        self, body: Body, meeting: Meeting, branch: Instruction, origin: Origin
    ) -> bool | None:
        """None if there is no cause to think so, and else whether it is certain."""
        mask, launch = meeting.mask, self._analysis.launch
        if isinstance(mask, Value) and mask.definition and mask.definition not in body.inputs:
            return None if self._parting(body, mask.definition) else False  # It was taken before they parted.
        if not isinstance(mask, int):
            return None
        if mask & 0xFFFF_FFFF == 0xFFFF_FFFF:
            return origin.is_certain
        if self._condition(body, branch) is None:
            return False
        present, block = set(range(launch.threads)), meeting.instruction.block
        while above := body.dominators.parent[block]:
            fork = next(each for each in above.instructions if each.shape.is_terminator)
            if block.predecessors == [above] and (table := self._condition(body, fork)):
                present = {thread for thread in present if bool(table[thread]) == (block is fork.targets[0])}
            block = above
        named = [lane for lane in range(launch.wave_size) if mask >> lane & 1]
        firsts = {thread - thread % launch.wave_size for thread in present}
        return (
            any(
                first + lane < launch.threads and first + lane not in present
                for first in firsts
                for lane in named
            )
            or None
        )
