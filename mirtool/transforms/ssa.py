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
        self._known: dict[Block, Assigned | Phi[Assigned] | None] = {}

        def frontier(block: Block) -> list[Block]:
            return [other for other in dominators.frontiers.get(block, ()) if other in region]

        beyond = [other for block in assigned if block in region for other in frontier(block)]
        self._needs_phi = reachable([*entries, *beyond], frontier)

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
        """Climb the dominator tree to the nearest phi or assignment."""
        block: Block | None = start
        climbed = []
        value: Assigned | Phi[Assigned] | None = None
        while block is not None and block in self._region:
            if block in self._known:
                value = self._known[block]
                break
            climbed.append(block)
            if block in self._needs_phi:
                value = self.phis[block] = Phi(block)
                self._unfilled.append(value)
                break
            block = self._dominators.parent.get(block)
            if block is not None and block in self._assigned:
                value = self._assigned[block]
                break
        self._known.update(dict.fromkeys(climbed, value))
        return value
