"""Which blocks only some threads of a work-group reach.

Those are the ones that are control dependent, directly or not, on a branch that is not uniform. Paths that
only trap are left out of that, since they end the whole kernel anyway.
"""

from collections.abc import Mapping, Sequence

from mirtool.analysis.cfg.dominators import precedes
from mirtool.analysis.cfg.graph import immediate_dominators, reachable
from mirtool.analysis.kernels.levels import Levels
from mirtool.ir.model import Block, Instruction


class Reach:
    """A path to one of `lasting` is no trap, even if it never returns.

    `exits` may end a thread. If a callee does that for only some, they map to its branch that decides.
    """

    def __init__(
        self, result: Levels, lasting: Sequence[Instruction], exits: Mapping[Instruction, Instruction | None]
    ) -> None:
        self._body = result.body
        self.blamed: dict[Block, Instruction] = {}  # The branch that keeps some threads from a block.
        self._partial_exits: dict[Block, list[tuple[Instruction, Instruction]]] = {}
        self._rejoins: dict[Block, Block | None] = {}  # Where the threads that a blamed block lacks are back.
        forks = [each for block, each in result.divergent_branches.items() if len(block.successors) > 1]
        if forks:
            self._successors = self._without_traps({each.block for each in exits}, lasting)
            self._meets_at, self._depth = self._post_dominators()
            forks.sort(key=lambda fork: (-result.level(fork), not result.origin(fork).is_certain))
            for fork in forks:
                self._flood(fork)
        gone: dict[Block, Instruction] = {}
        for call, branch in exits.items():
            if branch:
                self._partial_exits.setdefault(call.block, []).append((call, branch))
                later = reachable(
                    call.block.successors, lambda block: () if block in gone else block.successors
                )
                gone.update((block, branch) for block in later if block not in gone)
        self.blamed = gone | self.blamed

    def branch_before(self, instruction: Instruction) -> Instruction | None:
        """The one that keeps some threads from it."""
        calls = self._partial_exits.get(instruction.block, ())
        earlier = (branch for call, branch in calls if precedes(call, instruction))
        return self.blamed.get(instruction.block) or next(earlier, None)

    def _without_traps(
        self, exits: set[Block], lasting: Sequence[Instruction]
    ) -> dict[Block, list[Block | None]]:
        """None is the end. A loop that never ends is taken to end where it would go round again."""
        body = self._body
        ends = [*exits, *(each.block for each in (*body.returns, *lasting))]
        ends += [cycle.header for cycle in body.cycles if not self._spins(cycle.header)]
        kept = reachable(ends, lambda block: block.predecessors)
        last_turns = {
            (block, cycle.header)
            for cycle in body.cycles.top_level
            if not any(block in kept for block in cycle.exit_blocks)
            for block in cycle.header.predecessors
            if block in cycle
        }
        found: dict[Block, list[Block | None]] = {}
        for block in filter(kept.__contains__, body.blocks):
            found[block] = [
                None if (block, to) in last_turns else to for to in block.successors if to in kept
            ]
            if block in exits or not found[block]:
                found[block].append(None)
        return found

    def _spins(self, header: Block) -> bool:
        """Whether all that its cycle can lead to is a trap."""
        cycle = self._body.cycles.innermost[header]
        return bool(cycle.exit_edges) and not any(map(self._body.builtins.get, cycle.instructions()))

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
                self.blamed[block], self._rejoins[block] = fork, end
                stack += self._successors[block]
            elif self._depth[later := self._rejoins[block]] > self._depth[end]:
                stack.append(later)
