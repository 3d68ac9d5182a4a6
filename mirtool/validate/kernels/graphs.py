"""Random control-flow graphs. Block 0 is the entry, and an edge to the same or a lower number is a back
edge."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from mirtool.analysis.cfg.graph import immediate_dominators
from mirtool.ir.model import Function
from mirtool.ir.source import Source
from mirtool.syntax import documents

Graph = Sequence[Sequence[int]]  # Each block's successors.


class Topology(NamedTuple):
    blocks: int
    shortcuts: float  # The chance that a block has one more edge forward.
    back_edges: int
    is_reducible: bool
    shares_headers: bool

    @staticmethod
    def drawn(rng: Random, blocks: int) -> "Topology":
        is_reducible = rng.random() < 0.5
        back_edges = rng.randint(0 if is_reducible else 2, 2 + blocks // 4) * (blocks > 1)
        return Topology(
            blocks, rng.choice((0.3, 0.6, 0.9, 0.9)), back_edges, is_reducible, rng.random() < 0.3
        )


def random_graph(rng: Random, topology: Topology) -> list[list[int]]:
    """The entry reaches every block. A cycle may have no exit."""
    size = topology.blocks
    graph: list[list[int]] = [[] for _ in range(size)]
    for block in range(1, size):
        graph[max(0, block - rng.choice((1, 1, 1, 2, 3)))].append(block)
    for block in range(size - 1):
        if rng.random() < topology.shortcuts:
            graph[block].append(rng.randint(block + 1, min(size - 1, block + rng.choice((3, size)))))
    dominator, header = immediate_dominators(0, dict(enumerate(graph))), 0
    for _ in range(topology.back_edges):
        source = target = rng.randrange(1, size)
        if topology.is_reducible:
            while dominator[target] and (header < target if header else rng.random() < 0.6):
                target = dominator[target]
        else:
            target = header if 0 < header <= source else rng.randint(1, source)
        graph[source].append(target)
        header = target * topology.shares_headers
    return [rng.sample(sorted(set(successors)), len(set(successors))) for successors in graph]


def skeleton(graph: Graph) -> Function:
    """A kernel that has this graph and nothing else. All its branches are divergent."""
    lines = ["define amdgpu_kernel void @skeleton() {"]
    for block, successors in enumerate(graph):
        lines += [f"b{block}:", *["%id = call i32 @llvm.amdgcn.workitem.id.x()"] * (not block)]
        cases = " ".join(f"i32 {case}, label %b{target}" for case, target in enumerate(successors[1:]))
        lines.append(f"switch i32 %id, label %b{successors[0]} [ {cases} ]" if successors else "ret void")
    (module,) = documents.modules(Source("\n".join([*lines, "}", ""]), "<skeleton>"))
    return module.definitions()[0].parse()
