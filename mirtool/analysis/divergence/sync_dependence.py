"""Sync dependence: where lanes that part at a branch meet again, and so which phis depend on the branch.

The term is from Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control
Flow Graphs" (2021).

Take the graph that starts at a root which owns the branch's edges. In it the header of each cycle around
the branch leads to all exit edges of that cycle, meaning "in a later iteration", and a reducible header
leads nowhere else. A *join* is a node that two disjoint paths reach: one with two predecessors whose
immediate dominator is the root. A join at an exit edge means that lanes leave in different iterations.

One dominator tree for each branch would be quadratic. Three things keep the work small:

- A search covers one cycle only. It notes which exit edges are joins, and the search beyond them is made
  once for all branches of the cycle. That gives the same joins, since two disjoint paths from different
  exits are disjoint whichever branch made one of those exits a join.
- Paths enter what a block dominates only through that block, so the search steps to its frontier.
- It stops when all paths have merged into one.

Paths may go round an irreducible cycle and come back from behind, so neither of the first two holds
there. The search then covers the outermost irreducible cycle, edge by edge.
"""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycle, Cycles, Edge
from mirtool.analysis.cfg.dominators import DominatorTree
from mirtool.analysis.cfg.graph import immediate_dominators, reachable
from mirtool.ir.model import Block

# The root leads to one numbered node for each group of lanes that starts out together.
_ROOT = -1
_Node = Block | Edge | int
_Graph = dict[_Node, list[_Node]]


class Join(NamedTuple):
    """Lanes that part at the end of `branch` meet at a block, or take an exit edge at different times."""

    branch: Block
    place: Block | Edge


class _Group(NamedTuple):
    edges: list[Edge]
    branch: Block


class SyncDependence:
    def __init__(self, cycles: Cycles, dominators: DominatorTree) -> None:
        self._cycles = cycles
        self._dominators = dominators
        # For each cycle that bounds a search, the exit edges that are joins, and the branch to blame.
        self._split_exits: dict[Cycle, dict[Edge, Block]] = {}
        self._unfinished: dict[Cycle, None] = {}
        self._scanned: dict[Cycle, set[Block]] = {}
        self._outermost_irreducible: dict[Cycle | None, Cycle | None] = {None: None}
        for cycle in cycles:
            outer = self._outermost_irreducible[cycle.parent]
            self._outermost_irreducible[cycle] = outer or (None if cycle.is_reducible else cycle)

    def joins(self, branches: Iterable[Block]) -> Iterator[Join]:
        """The joins of these branches. Those that an earlier call gave may be left out."""
        for branch in branches:
            if branch in self._dominators and len(branch.successors) > 1:
                innermost = self._cycles.innermost.get(branch)
                groups = [_Group([(branch, target)], branch) for target in branch.successors]
                yield from self._search(groups, self._outermost_irreducible[innermost] or innermost)
        while self._unfinished:
            deepest = max(cycle.depth for cycle in self._unfinished)
            for cycle in [cycle for cycle in self._unfinished if cycle.depth == deepest]:
                del self._unfinished[cycle]
                split = self._split_exits[cycle]
                groups = [_Group([edge], branch) for edge, branch in split.items()]
                groups.append(
                    _Group([edge for edge in cycle.exit_edges if edge not in split], groups[0].branch)
                )
                yield from self._search(groups, cycle.parent)

    def _search(self, groups: list[_Group], scope: Cycle | None) -> Iterator[Join]:
        graph = self._explore(groups, scope)
        origin: dict[_Node, _Node] = {}  # The child of the root that dominates each node.
        for node, dominator in immediate_dominators(_ROOT, graph).items():
            origin[node] = node if dominator == _ROOT else origin[dominator]
        blame = _blame(graph, groups)
        for node, branch in blame.items():
            if isinstance(node, int):
                continue
            if origin[node] == node:
                yield Join(branch, node)
                if scope and isinstance(node, tuple) and node[1] not in scope:
                    self._split(scope, node, branch)
            if (
                scope
                and scope.is_reducible
                and isinstance(node, Block)
                and origin[node] != origin[scope.header]
            ):
                for edge in self._exits_under(node, scope):
                    yield Join(branch, edge)
                    self._split(scope, edge, branch)

    def _explore(self, groups: list[_Group], scope: Cycle | None) -> _Graph:
        """As much of the graph as can hold a join."""
        branch, order = groups[0].branch, self._cycles.reverse_postorder
        edge_by_edge = scope is not None and not scope.is_reducible
        goal = scope.header if scope and not edge_by_edge else None
        later: dict[Block, list[Edge]] = {}  # From each header to the exits that it leads to.
        if scope and edge_by_edge:
            around = (cycle for cycle in self._cycles.around(branch) if cycle.depth >= scope.depth)
            later = {cycle.header: cycle.exit_edges for cycle in around}
        elif scope:
            later = {scope.header: [edge for group in groups for edge in group.edges if edge[1] not in scope]}
        exits = {edge for edges in later.values() for edge in edges}
        graph: _Graph = {_ROOT: [*range(len(groups))]}
        pending: list[tuple[float, Block]] = []

        def visit(block: Block) -> Block:
            if block not in graph:
                graph[block] = []
                heappush(pending, (inf if block is goal else order[block], block))
            return block

        def take(edge: Edge) -> _Node:
            if edge not in exits:
                return visit(edge[1])
            if edge not in graph:
                graph[edge] = [visit(edge[1])] if scope and edge[1] in scope else []
            return edge

        for number, group in enumerate(groups):
            graph[number] = [take(edge) for edge in group.edges]
        may_come_back = False
        while pending:
            _, block = heappop(pending)
            is_last = not pending and not may_come_back and not self._in_other_irreducible(block, branch)
            if is_last and not (edge_by_edge and not exits.isdisjoint(graph)):
                if not goal:
                    break
                if block is not goal:  # All paths have merged here, and they go on to the header.
                    graph[block] = [visit(goal)]
                    continue
            may_come_back = may_come_back or self._in_other_irreducible(block, branch)
            may_come_back |= edge_by_edge and not self._dominators.strictly_dominates(branch, block)
            graph[block] = [take(edge) for edge in later.get(block, ())]
            if block is branch or (block in later and self._cycles.innermost[block].is_reducible):
                continue
            if edge_by_edge:
                graph[block] += [take((block, target)) for target in block.successors]
            else:
                frontier = self._dominators.frontiers[block]
                graph[block] += [visit(target) for target in frontier if not scope or target in scope]
        return graph

    def _in_other_irreducible(self, block: Block, branch: Block) -> bool:
        """Through such a cycle's header, paths lead to blocks that come earlier in reverse postorder."""
        if not self._outermost_irreducible[self._cycles.innermost.get(block)]:
            return False
        return not all(cycle.is_reducible for cycle in self._cycles.left_between(block, branch))

    def _exits_under(self, block: Block, cycle: Cycle) -> Iterator[Edge]:
        """The exit edges of the blocks that `block` dominates, apart from those that were given before."""
        scanned = self._scanned.setdefault(cycle, set())
        stack = [block]
        while stack:
            block = stack.pop()
            if block in cycle and block not in scanned:
                scanned.add(block)
                stack += self._dominators.children[block]
                yield from ((block, target) for target in block.successors if target not in cycle)

    def _split(self, cycle: Cycle, edge: Edge, branch: Block) -> None:
        split = self._split_exits.setdefault(cycle, {})
        if edge not in split:
            split[edge] = branch
            self._unfinished[cycle] = None


def _blame(graph: _Graph, groups: list[_Group]) -> dict[_Node, Block]:
    """For each node, the branch of the first group that reaches it. A join is also a join of that branch."""
    if all(group.branch is groups[0].branch for group in groups):
        return dict.fromkeys(graph, groups[0].branch)
    blame: dict[_Node, Block] = {}
    for number, group in enumerate(groups):
        start: list[_Node] = [number]
        unclaimed = reachable(start, lambda node: [other for other in graph[node] if other not in blame])
        blame.update(dict.fromkeys(unclaimed, group.branch))
    return blame
