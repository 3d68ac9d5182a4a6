"""The little that the simulator must know of the CFG, worked out without the analyses."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from mirtool.ir.model import Block, Function


class Search(NamedTuple):
    preorder: dict[Block, int]
    postorder: dict[Block, int]

    def is_below(self, block: Block, top: Block) -> bool:
        return self.preorder[top] <= self.preorder[block] and self.postorder[block] <= self.postorder[top]


def depth_first(function: Function) -> Search:
    """As in LLVM, the last successor comes first. That picks the headers of irreducible cycles."""
    search = Search({function.entry: 0}, {})
    path = [(function.entry, reversed(function.entry.successors))]
    while path:
        block, successors = path[-1]
        successor = next((s for s in successors if s not in search.preorder), None)
        if successor is None:
            search.postorder[block] = len(search.postorder)
            path.pop()
        else:
            search.preorder[successor] = len(search.preorder)
            path.append((successor, reversed(successor.successors)))
    return search


def is_allocated(function: Function) -> bool:
    return function.is_machine and not function.values


def flood(start: Block, neighbours: Callable[[Block], Iterable[Block]]) -> set[Block]:
    seen, work = {start}, [start]
    while work:
        fresh = [block for block in neighbours(work.pop()) if block not in seen]
        seen.update(fresh)
        work += fresh
    return seen


class Nesting:
    """Which cycles hold each block, after Havlak, "Nesting of reducible and irreducible loops" (1997)."""

    def __init__(self, function: Function) -> None:
        self.search = search = depth_first(function)
        self._headers: set[Block] = set()
        self._parent: dict[Block, Block] = {}
        self._merged: dict[Block, Block] = {}
        self.place = lru_cache(maxsize=4096)(self._place)
        self._ranks: dict[Block, tuple[int, list[int]]] = {}  # Its own, and those of the headers around it.
        sources = {b: [p for p in b.predecessors if p in search.preorder] for b in search.preorder}
        # Inner cycles come first, and each shrinks into its header.
        for header in reversed(search.preorder):
            work = [block for block in sources[header] if search.is_below(block, header)]
            if work:
                self._headers.add(header)
            while work:
                block = self.outermost(work.pop())
                if block is not header:
                    self._parent[block] = self._merged[block] = header
                    for source in sources.pop(block):
                        (work if search.is_below(source, header) else sources[header]).append(source)

    def outermost(self, block: Block) -> Block:
        """The header of the largest cycle around a block. With no cycle, the block itself."""
        path = []
        while block in self._merged:
            path.append(block)
            block = self._merged[block]
        self._merged.update(dict.fromkeys(path, block))
        return block

    def headers_around(self, block: Block) -> list[Block]:
        """Outermost first."""
        headers = [block] if block in self._headers else []
        while block in self._parent:
            block = self._parent[block]
            headers.append(block)
        return headers[::-1]

    def rank(self, block: Block) -> int:
        """Its place in reverse postorder."""
        return len(self.search.postorder) - self.search.postorder[block]

    def _place(self, earlier: tuple[int, ...], block: Block) -> tuple[int, ...]:
        """Where a lane is when it comes to `block`: each header's rank and passes, then the block's rank."""
        if block not in self._ranks:
            self._ranks[block] = self.rank(block), [*map(self.rank, self.headers_around(block))]
        own, headers = self._ranks[block]
        if not headers:
            return (own,)
        passes = dict(zip(earlier[::2], earlier[1::2], strict=False))
        place: list[int] = []
        for header in headers:
            place += header, passes.get(header, 0) + (header == own)
        return (*place, own)
