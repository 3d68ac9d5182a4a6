"""Depth-first order and immediate dominators of any directed graph."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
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
