"""Find the barriers that only some threads of a work-group reach, and the shuffles that lanes are absent
from.

A block is reached by only some threads if it is control dependent, directly or not, on a branch that is not
uniform. Paths that only trap are left out of that, since they end the whole kernel anyway.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from mirtool.analysis.cfg.graph import immediate_dominators, reachable
from mirtool.analysis.kernels.analysis import Analysis
from mirtool.analysis.kernels.body import Body, Level, Origin
from mirtool.analysis.kernels.forms import entries
from mirtool.analysis.kernels.levels import Levels
from mirtool.ir.model import Block, Instruction, Operand, Value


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
    meeting: Meeting
    branch: Instruction
    level: Level
    origin: Origin
    is_certain: bool
    result: Levels  # Of the function that has the branch.


class Arrival(NamedTuple):
    """Who reaches an instruction. All do or none, unless there is a `branch`."""

    result: Levels  # Of the function that has the branch.
    branch: Instruction | None = None
    calls: tuple[Instruction, ...] = ()  # From the instruction's own function outward.
    has_unknown_callers: bool = False


def _reports(exit: Instruction) -> bool:
    """Julia traps by writing a flag, and then ending the thread."""
    before = takewhile(lambda each: each is not exit, exit.block.instructions)
    return any(
        each.opcode in ("store", "call", "atomicrmw") and not each.callee.startswith("llvm.dbg")
        for each in before
    )


class Reach:
    """For each block that only some threads reach, the branch to blame."""

    def __init__(self, result: Levels) -> None:
        self._result, self._body = result, result.body
        self.blamed: dict[Block, Instruction] = {}
        forks = [each for block, each in result.divergent_branches.items() if len(block.successors) > 1]
        if forks:
            self._successors = self._without_traps()
            self._meets_at, self._depth = self._post_dominators()
            forks.sort(key=lambda fork: (-result.level(fork), not result.origin(fork).is_certain))
            for fork in forks:
                self._flood(fork)

    def _without_traps(self) -> dict[Block, list[Block | None]]:
        """None is the end. A loop that never ends is taken to end where it would go round again."""
        body = self._body
        ends = [each.block for each in body.returns]
        ends += [
            call.block
            for call, builtin in body.builtins.items()
            if builtin.ends_thread and not _reports(call)
        ]
        ends += [cycle.header for cycle in body.cycles if not self._spins(cycle.header)]
        kept = reachable(ends, lambda block: block.predecessors)
        last_turns = {
            (block, cycle.header)
            for cycle in body.cycles.top_level
            if not any(block in kept for block in cycle.exit_blocks)
            for block in cycle.header.predecessors
            if block in cycle
        }
        return {
            block: [None if (block, to) in last_turns else to for to in block.successors if to in kept]
            or [None]
            for block in body.blocks
            if block in kept
        }

    def _spins(self, header: Block) -> bool:
        """Whether all that its cycle can lead to is a trap."""
        cycle = self._body.cycles.innermost[header]
        return bool(cycle.exit_edges) and not any(
            self._body.builtins.get(each) for each in cycle.instructions()
        )

    def _post_dominators(self) -> tuple[dict[Block, Block | None], dict[Block | None, int]]:
        backwards: dict[Block | None, list[Block | None]] = {}
        for block, successors in self._successors.items():
            for successor in successors:
                backwards.setdefault(successor, []).append(block)
        parent = immediate_dominators(None, backwards)
        depth: dict[Block | None, int] = {None: 0}
        for below, above in parent.items():
            depth[below] = depth[above] + 1
        return {block: above for block, above in parent.items() if block}, depth

    def _flood(self, fork: Instruction) -> None:
        """A block that has been blamed on another branch is left for where that one's threads meet again."""
        successors = self._successors.get(fork.block, ())
        if len(successors) < 2 or fork.block not in self._meets_at:
            return
        end, stack, seen = self._meets_at[fork.block], [*successors], set[Block]()
        while stack:
            block = stack.pop()
            if block is None or block is end or block in seen:
                continue
            seen.add(block)
            if block not in self.blamed:
                self.blamed[block] = fork
                stack += self._successors[block]
            elif (later := self._meets_at[self.blamed[block].block]) and self._depth[later] > self._depth[
                end
            ]:
                stack.append(later)


class Barriers:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.meetings: dict[Body, list[Meeting]] = {}
        self._wave_conditions: dict[Body, set[tuple[int, ...]]] = {}
        self._reach: dict[Body, Reach] = {}
        self._shown: dict[Body, dict[tuple[str, object], Meeting]] = {}  # One of each kind, for its callers.
        is_stale = True
        while is_stale:
            count = sum(map(len, self._shown.values()))
            for body in analysis.bodies:
                self._collect(body)
            has_cycle = analysis.graph.pointed_to or any(body.is_recursive for body in analysis.bodies)
            is_stale = bool(has_cycle) and sum(map(len, self._shown.values())) > count

    def reach(self, body: Body) -> Reach:
        if body not in self._reach:
            self._reach[body] = Reach(self._analysis.results[body])
        return self._reach[body]

    def arrival(self, body: Body, block: Block) -> Arrival:
        """The worst over all the ways in which its function is called."""
        found, seen = [], set[Body]()
        queue: list[tuple[Body, Block, tuple[Instruction, ...]]] = [(body, block, ())]
        for owner, place, calls in queue:  # The list grows as we walk it.
            if branch := self.reach(owner).blamed.get(place):
                found.append(Arrival(self._analysis.results[owner], branch, calls))
            if owner not in seen:
                seen.add(owner)
                queue += [
                    (each.caller, each.instruction.block, (*calls, each.instruction))
                    for each in owner.callers
                ]
        nobody = Arrival(
            self._analysis.results[body], has_unknown_callers=any(each.has_unknown_callers for each in seen)
        )
        return max(
            found, key=lambda each: each.result.level(each.branch) if each.branch else 0, default=nobody
        )

    def _mask(self, body: Body, operand: Operand | None) -> int | Value | None:
        form = self._analysis.forms[body].form(operand)
        inputs = (node.value for node in body.inputs if form.terms == {(node.value,): 1})
        return next(inputs, None) if form.number is None else form.number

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
            shown = (
                each
                for callee in self._analysis.graph.pointed_to
                for each in self._shown.get(callee, {}).values()
            )
            barrier = next((each for each in shown if each.who != "wave"), None)
            found += [Meeting(instruction, "any barrier", -1, barrier)] * bool(barrier)
        self.meetings[body] = sorted(found, key=lambda meeting: meeting.instruction.line)
        for meeting in self.meetings[body]:
            if meeting.mask is not None and len(self._shown.setdefault(body, {})) < 16:
                self._shown[body].setdefault((meeting.who, meeting.mask), meeting)

    def hazards(self, body: Body) -> Iterator[Hazard]:
        if not self.meetings[body]:
            return
        result, blamed = self._analysis.results[body], self.reach(body).blamed
        for meeting in self.meetings[body]:
            if branch := blamed.get(meeting.instruction.block):
                level, origin = result.level(branch), result.origin(branch)
                is_certain: bool | None = origin.is_certain and meeting.who != "any barrier"
                if meeting.who == "wave":
                    is_certain = (
                        self._lanes_are_absent(body, meeting, branch, origin) if level > Level.ROW else None
                    )
                elif level <= Level.ROW and self._are_staggered(body, branch):
                    is_certain = False
                if is_certain is not None:
                    yield Hazard(meeting, branch, level, origin, is_certain, result)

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
        if branch.opcode != "br" or not branch.reads:
            return None
        form = self._analysis.forms[body].form(branch.operand(0))
        return entries(form.constant) if form.is_pure and type(form.constant) is tuple else None

    def _lanes_are_absent(
        self, body: Body, meeting: Meeting, branch: Instruction, origin: Origin
    ) -> bool | None:
        """None if there is no cause to think so, and else whether it is certain."""
        mask, launch = meeting.mask, self._analysis.launch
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
