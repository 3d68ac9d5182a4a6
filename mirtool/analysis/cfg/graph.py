"""Searches, paths and immediate dominators of any directed graph."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def depth_first(root: Node, successors: Callable[[Node], Iterable[Node]]) -> tuple[list[Node], list[Node]]:
    """The nodes that `root` reaches, in preorder and in postorder."""
    preorder = {root: None}
    postorder = []
    stack = [(root, iter(successors(root)))]
    while stack:
        node, unvisited = stack[-1]
        for successor in unvisited:
            if successor not in preorder:
                preorder[successor] = None
                stack.append((successor, iter(successors(successor))))
                break
        else:
            postorder.append(node)
            stack.pop()
    return list(preorder), postorder


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> dict[Node, None]:
    """`starts` and all that they reach, nearest first."""
    found = dict.fromkeys(starts)
    queue = list(found)
    for node in queue:  # The list grows as we walk it.
        for successor in successors(node):
            if successor not in found:
                found[successor] = None
                queue.append(successor)
    return found


def shortest_path(start: Node, goal: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Empty if there is none."""
    came_from = {start: start}
    queue = [start]
    for node in queue:
        if node == goal:
            path = [node]
            while path[-1] != start:
                path.append(came_from[path[-1]])
            return path[::-1]
        for successor in successors(node):
            if successor not in came_from:
                came_from[successor] = node
                queue.append(successor)
    return []


def two_disjoint_paths(
    start: Node, goal: Node, successors: Callable[[Node], Iterable[Node]]
) -> list[list[Node]]:
    """Two paths that share only their ends, which may be one node. Empty if there are none.

    This is a flow of two units. Each node is split into a way in and a way out, so that one unit can pass.
    """
    flow: dict[tuple[Node, bool], list[tuple[Node, bool]]] = {}  # Where each half gets its flow from.
    source, sink = (start, True), (goal, False)

    def residual(half: tuple[Node, bool]) -> list[tuple[Node, bool]]:
        node, is_way_out = half
        ahead = [(other, False) for other in successors(node)] if is_way_out else [(node, True)]
        return [other for other in ahead if half not in flow.get(other, ())] + flow.get(half, [])

    for _ in range(2):
        path = shortest_path(source, sink, residual)
        if not path:
            return []
        for half, following in pairwise(path):
            if following in flow.get(half, ()):
                flow[half].remove(following)
            else:
                flow.setdefault(following, []).append(half)
    paths = []
    for half in flow[sink]:
        nodes = [goal]
        while half != source:
            nodes += [half[0]] * half[1]
            half = flow[half][0]
        paths.append([start, *reversed(nodes)])
    return paths


def immediate_dominators(root: Node, successors: Mapping[Node, Sequence[Node]]) -> dict[Node, Node]:
    """The immediate dominator of each node that `root` reaches. A node comes after its dominator.

    This is Semi-NCA, from Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems".
    Nodes are handled by their preorder numbers.
    """
    number: dict[Node, int] = {}
    parent: list[int] = []
    predecessors: list[list[int]] = []
    stack = [(root, 0)]
    while stack:
        node, source = stack.pop()
        if node in number:
            predecessors[number[node]].append(source)
            continue
        number[node] = here = len(parent)
        parent.append(source)
        predecessors.append([])
        for successor in successors.get(node, ()):
            stack.append((successor, here))

    semidominator, least, ancestor = parent[:], parent[:], parent[:]
    for here in range(len(parent) - 1, 0, -1):
        for other in predecessors[here]:
            if other > here:
                _compress(other, here, ancestor, least)
                other = least[other]
            if other < semidominator[here]:
                semidominator[here] = least[here] = other

    dominator = parent
    for here in range(1, len(parent)):
        while dominator[here] > semidominator[here]:
            dominator[here] = dominator[dominator[here]]
    nodes = list(number)
    return {nodes[here]: nodes[dominator[here]] for here in range(1, len(nodes))}


def _compress(node: int, limit: int, ancestor: list[int], least: list[int]) -> None:
    """Make `least[node]` the least semidominator among `node` and its ancestors numbered above `limit`."""
    path = []
    while ancestor[node] > limit:
        path.append(node)
        node = ancestor[node]
    for below in reversed(path):
        least[below] = min(least[below], least[node])
        ancestor[below] = ancestor[node]
        node = below
