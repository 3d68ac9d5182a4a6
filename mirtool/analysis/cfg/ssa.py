"""Put a variable that several blocks of a region assign into SSA form.

Phis go on the iterated dominance frontier of the assignments (Cytron et al., 1991), and are built only
when a read reaches them. The variable is undefined on the edges that enter the region, so no phi is ever
placed outside it.
"""

from collections.abc import Container, Iterable, Mapping
from typing import Generic, TypeVar

from mirtool.analysis.cfg.dominators import DominatorTree
from mirtool.analysis.cfg.graph import reachable
from mirtool.ir.model import Block

Assigned = TypeVar("Assigned")


class Phi(Generic[Assigned]):
    def __init__(self, block: Block) -> None:
        self.block = block
        self.inputs: dict[Block, Assigned | Phi[Assigned] | None] = {}  # None is undefined.


class SsaUpdater(Generic[Assigned]):
    def __init__(
        self,
        dominators: DominatorTree,
        region: Container[Block],
        entries: Iterable[Block],
        assigned: Mapping[Block, Assigned],
    ) -> None:
        """`assigned` gives the value at the end of some blocks, in the region or just before an entry."""
        self._dominators = dominators
        self._region = region
        self._assigned = assigned
        self.phis: dict[Block, Phi[Assigned]] = {}
        self._unfilled: list[Phi[Assigned]] = []

        def frontier(block: Block) -> list[Block]:
            return [other for other in dominators.frontiers.get(block, ()) if other in region]

        beyond = [other for block in assigned if block in region for other in frontier(block)]
        self._needs_phi = reachable([*entries, *beyond], frontier)
        self._nearest = dominators.nearest_among({**assigned, **self._needs_phi})

    def at_start(self, block: Block) -> Assigned | Phi[Assigned] | None:
        value = self._look_up(block)
        while self._unfilled:
            phi = self._unfilled.pop()
            for source in phi.block.predecessors:
                phi.inputs[source] = (
                    self._assigned[source] if source in self._assigned else self._look_up(source)
                )
        return value

    def _look_up(self, start: Block) -> Assigned | Phi[Assigned] | None:
        """The nearest phi or assignment up the dominator tree."""
        if start not in self._region:
            return None
        block: Block | None = start
        if start not in self._needs_phi:
            parent = self._dominators.parent.get(start)
            block = parent and self._nearest(parent)
            if block is None or block in self._assigned:
                return self._assigned[block] if block else None
        assert block
        if block not in self.phis:
            self.phis[block] = Phi(block)
            self._unfilled.append(self.phis[block])
        return self.phis[block]
