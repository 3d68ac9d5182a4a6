"""The cycle hierarchy, as LLVM's CycleTerminology defines it.

A cycle is a largest strongly connected set of blocks. Its header is the one that a depth-first search
meets first, and its children are the cycles that remain without the header. An irreducible cycle has
several entries, so its header depends on the search. Ours takes the last successor first, as LLVM's does.
"""

from collections.abc import Iterator
from functools import cached_property

from mirtool.analysis.cfg.graph import depth_first
from mirtool.ir.model import Block, Function, Instruction
from mirtool.ir.source import MAX_CYCLE_DEPTH

Edge = tuple[Block, Block]


class Cycle:
    def __init__(self, header: Block) -> None:
        self.header = header
        self.entries = [header]
        self.blocks = {header: None}  # An ordered set, with the blocks of nested cycles.
        self.parent: Cycle | None = None
        self.children: list[Cycle] = []
        self.depth = 1

    def __contains__(self, block: Block) -> bool:
        return block in self.blocks

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    @property
    def is_reducible(self) -> bool:
        return len(self.entries) == 1

    @cached_property
    def exit_edges(self) -> list[Edge]:
        blocks = self.blocks
        return [(block, target) for block in blocks for target in block.successors if target not in blocks]

    @property
    def exiting_blocks(self) -> list[Block]:
        return list(dict.fromkeys(block for block, _ in self.exit_edges))

    @cached_property
    def exit_blocks(self) -> list[Block]:
        return list(dict.fromkeys(target for _, target in self.exit_edges))

    def __repr__(self) -> str:
        return f"depth={self.depth}: entries({' '.join(entry.name for entry in self.entries)})"


class Cycles:
    """Iterating gives every cycle, parents first, in the order that LLVM prints them."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.innermost: dict[Block, Cycle] = {}
        preorder, postorder = depth_first(function.entry, lambda block: reversed(block.successors))
        self.reverse_postorder = {block: -position for position, block in enumerate(postorder)}
        self._preorder = {block: position for position, block in enumerate(preorder)}
        self.top_level: list[Cycle] = []
        self._position: dict[Cycle, int] = {}  # In `top_level`.
        self._height: dict[Cycle, int] = {}
        for header in reversed(preorder):
            if latches := [block for block in header.predecessors if self._descends(block, header)]:
                self._collect(Cycle(header), latches)
        for cycle in self:
            cycle.depth = cycle.parent.depth + 1 if cycle.parent else 1

    def __iter__(self) -> Iterator[Cycle]:
        stack = self.top_level[::-1]
        while stack:
            cycle = stack.pop()
            yield cycle
            stack += reversed(cycle.children)

    def around(self, block: Block) -> Iterator[Cycle]:
        """The cycles that hold a block, innermost first."""
        cycle = self.innermost.get(block)
        while cycle:
            yield cycle
            cycle = cycle.parent

    def left_between(self, inside: Block, outside: Block) -> Iterator[Cycle]:
        """The cycles that hold the first block but not the second, innermost first."""
        for cycle in self.around(inside):
            if outside in cycle.blocks:
                return
            yield cycle

    def smallest_holding(self, first: Block, second: Block) -> Cycle | None:
        return next((cycle for cycle in self.around(first) if second in cycle.blocks), None)

    def _descends(self, block: Block, ancestor: Block) -> bool:
        """In the depth-first tree. An unreachable block descends from none."""
        started_later = self._preorder.get(block, -1) >= self._preorder[ancestor]
        return started_later and self.reverse_postorder[block] >= self.reverse_postorder[ancestor]

    def _collect(self, cycle: Cycle, worklist: list[Block]) -> None:
        """Walk back from the latches to the header. The cycles inside are complete already."""
        self.innermost[cycle.header] = cycle
        self._height[cycle] = 1
        while worklist:
            block = worklist.pop()
            if block in cycle.blocks:
                continue
            if block in self.innermost:
                *_, child = self.around(block)
                self._adopt(cycle, child)
                newcomers = child.entries
            else:
                self.innermost[block] = cycle
                cycle.blocks[block] = None
                newcomers = [block]
            for newcomer in newcomers:
                inside = [block for block in newcomer.predecessors if self._descends(block, cycle.header)]
                worklist += inside
                if len(inside) < sum(block in self._preorder for block in newcomer.predecessors):
                    cycle.entries.append(newcomer)
        self._position[cycle] = len(self.top_level)
        self.top_level.append(cycle)

    def _adopt(self, cycle: Cycle, child: Cycle) -> None:
        # The last cycle fills the gap, as it does in LLVM, so that both print the same order.
        position = self._position[self.top_level[-1]] = self._position[child]
        self.top_level[position] = self.top_level[-1]
        self.top_level.pop()
        child.parent = cycle
        cycle.children.append(child)
        cycle.blocks.update(child.blocks)
        self._height[cycle] = max(self._height[cycle], self._height[child] + 1)
        if self._height[cycle] > MAX_CYCLE_DEPTH:
            message = f"cycles nest deeper than the limit of {MAX_CYCLE_DEPTH}"
            raise self.function.source.error_on(cycle.header.line, message)
