"""A boolean variable of each lane, kept in a lane mask that the whole wave writes.

Assigning it must spare the lanes that are waiting: `(previous & ~exec) | (current & exec)`. Here that is
planned as a small graph and folded. `mask_code` then writes what is left.
"""

from collections.abc import Container, Iterable, Mapping

from mirtool.analysis.cfg.dominators import DominatorTree
from mirtool.analysis.cfg.ssa import Phi, SsaUpdater
from mirtool.ir.model import Block

# What a lane assigns: a register's name, a constant, or None for undefined.
Bit = str | bool | None


class Assignment:
    """At the end of `block` the active lanes take `current`, and the others keep `previous`."""

    def __init__(self, block: Block, current: Bit) -> None:
        self.block = block
        self.current = current
        self.previous: Mask = None


# A constant mask has that bit in every lane, active or not.
Mask = Assignment | Phi[Assignment] | bool | None


def plan_assignments(
    dominators: DominatorTree, region: Container[Block], entries: Iterable[Block], bits: Mapping[Block, Bit]
) -> dict[Block, Mask]:
    """The mask at the end of each block of `bits`. Lanes that have assigned may wait while `region` runs."""
    defined = {bit for bit in bits.values() if bit is not None}
    if len(defined) == 1 and isinstance(constant := next(iter(defined)), bool):
        return dict.fromkeys(bits, constant)
    assignments = {block: Assignment(block, bit) for block, bit in bits.items()}
    updater = SsaUpdater(dominators, region, entries, assignments)
    for block, assignment in assignments.items():
        assignment.previous = updater.at_start(block)
    folded = _fold([*assignments.values(), *updater.phis.values()])
    return {block: _follow(folded, assignment) for block, assignment in assignments.items()}


def _fold(nodes: list[Assignment | Phi[Assignment]]) -> dict[Mask, Mask]:
    """Find the nodes that equal a simpler mask, and rewrite the others to use that."""
    folded: dict[Mask, Mask] = {}
    size = -1
    while size != len(folded):
        size = len(folded)
        for node in nodes:
            if node in folded:
                continue
            if isinstance(node, Phi):
                node.inputs = {block: _follow(folded, mask) for block, mask in node.inputs.items()}  # type: ignore[misc]
            else:
                node.previous = _follow(folded, node.previous)
            if (simpler := _simpler(node)) is not node:
                folded[node] = simpler
    return folded


def _follow(folded: Mapping[Mask, Mask], mask: Mask) -> Mask:
    while mask in folded:
        mask = folded[mask]
    return mask


def _simpler(node: Assignment | Phi[Assignment]) -> Mask:
    if isinstance(node, Assignment):
        if node.current is None:
            return None if node.previous is node else node.previous
        is_constant = isinstance(node.current, bool) and node.previous in (None, node.current)
        return node.current is True if is_constant else node
    inputs: set[Mask] = {mask for mask in node.inputs.values() if mask is not node}
    if len(inputs) <= 1:
        return next(iter(inputs), None)
    # A constant can be made anywhere. Any other input need not dominate the phi, so it can't stand for it.
    defined = inputs - {None}
    return next(iter(defined)) if defined in ({True}, {False}) else node
