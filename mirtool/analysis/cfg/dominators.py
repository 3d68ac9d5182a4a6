"""Dominator and post-dominator trees of a function."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise

from mirtool.analysis.cfg.graph import immediate_dominators
from mirtool.ir.model import Block, Function, Instruction


class DominatorTree:
    """`parent` maps each block in the tree to its immediate dominator, or to None for a root."""

    def __init__(self, parent: dict[Block, Block | None]) -> None:
        self.parent = parent
        # Number the tree in preorder, so that what a block dominates is a range of numbers.
        self._size = size = dict.fromkeys(parent, 1)
        for block, above in reversed(parent.items()):
            if above:
                size[above] += size[block]
        self._number: dict[Block, int] = {}
        next_free: dict[Block | None, int] = {None: 0}
        for block, above in parent.items():
            self._number[block] = number = next_free[above]
            next_free[above] = number + size[block]
            next_free[block] = number + 1

    def __contains__(self, block: Block) -> bool:
        return block in self.parent

    def dominates(self, above: Block, below: Block) -> bool:
        """A block dominates itself. A block outside the tree neither dominates nor is dominated."""
        number = self._number
        return above in number and 0 <= number.get(below, -1) - number[above] < self._size[above]

    def strictly_dominates(self, above: Block, below: Block) -> bool:
        return above is not below and self.dominates(above, below)

    def nearest_among(self, blocks: Iterable[Block]) -> Callable[[Block], Block | None]:
        """How to find the lowest of these that dominates a block, without climbing the whole tree."""
        ordered = sorted(filter(self.__contains__, blocks), key=self._number.__getitem__)
        above: dict[Block, Block | None] = {}

        def climb(start: Block | None, block: Block) -> Block | None:
            while start and not self.dominates(start, block):
                start = above[start]
            return start

        for previous, block in pairwise([None, *ordered]):
            assert block
            above[block] = climb(previous, block)

        def nearest(block: Block) -> Block | None:
            place = bisect_right(ordered, self._number.get(block, -1), key=self._number.__getitem__)
            return climb(ordered[place - 1] if place else None, block)

        return nearest

    @cached_property
    def children(self) -> dict[Block | None, list[Block]]:
        children: dict[Block | None, list[Block]] = {block: [] for block in (None, *self.parent)}
        for block, above in self.parent.items():
            children[above].append(block)
        return children

    @cached_property
    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block of a dominator tree, where paths first leave what it strictly dominates."""
        frontiers: dict[Block, list[Block]] = {block: [] for block in self.parent}
        for block, above in self.parent.items():
            for predecessor in block.predecessors:
                runner = predecessor if predecessor in frontiers else None
                while runner and runner is not above and block not in frontiers[runner][-1:]:
                    frontiers[runner].append(block)
                    runner = self.parent[runner]
        return frontiers


class Subtrees:
    """The blocks that any of a few dominates."""

    def __init__(self, tree: DominatorTree, roots: list[Block]) -> None:
        self._tree, self._roots = tree, roots

    def __contains__(self, block: object) -> bool:
        return isinstance(block, Block) and any(self._tree.dominates(root, block) for root in self._roots)


def dominator_tree(function: Function) -> DominatorTree:
    """It holds the blocks that the entry reaches."""
    successors = {block: block.successors for block in function.blocks}
    return DominatorTree({function.entry: None, **immediate_dominators(function.entry, successors)})


def post_dominator_tree(function: Function) -> DominatorTree:
    """It holds the blocks that reach one with no successors."""
    backwards: dict[Block | None, list[Block | None]] = {b: [*b.predecessors] for b in function.blocks}
    backwards[None] = [block for block in function.blocks if not block.successors]
    return DominatorTree(
        {block: above for block, above in immediate_dominators(None, backwards).items() if block}
    )


def precedes(first: Instruction, second: Instruction) -> bool:
    """Whether `first` comes before `second` in the block that holds both."""
    if first.line != second.line:
        return first.line < second.line
    return first.block.instructions.index(first) < first.block.instructions.index(second)
