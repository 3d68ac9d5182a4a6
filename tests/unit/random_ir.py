"""Random control flow graphs, and LLVM IR kernels that have them. Block 0 is the entry."""

import random

import networkx as nx
from hypothesis import strategies as st

from mirtool import api


def random_graph(rng):
    """Each block's successors. All blocks are reachable. About a third of the graphs are irreducible."""
    size = rng.randint(2, 13)
    graph = [[] for _ in range(size)]
    for block in range(1, size):
        graph[rng.randint(max(0, block - 3), block - 1)].append(block)
    for block in range(size - 1):
        if rng.random() < 0.5:
            graph[block].append(rng.randint(block + 1, size - 1))
    dominator = nx.immediate_dominators(digraph(graph), 0)
    keeps_reducible = rng.random() < 0.5
    for _ in range(rng.randint(0, 4)):
        source = target = rng.randrange(1, size)
        if keeps_reducible:
            while dominator[target] != 0 and rng.random() < 0.6:
                target = dominator[target]
        else:
            target = rng.randint(1, source)
        graph[source].append(target)
    return [rng.sample(sorted(set(successors)), len(set(successors))) for successors in graph]


graphs = st.integers(0, 2**32).map(lambda seed: random_graph(random.Random(seed)))


def digraph(graph):
    return nx.DiGraph(dict(enumerate(graph)))


def kernel_text(graph, rng):
    """Every block has a phi, a counter and a branch condition that is divergent now and then."""
    dominator = nx.immediate_dominators(digraph(graph), 0)

    def available(block):
        while block != 0 and rng.random() < 0.6:
            block = dominator[block]
        return f"%v{block}"

    lines = ["define amdgpu_kernel void @kernel(i32 %a) {"]
    for block, successors in enumerate(graph):
        lines.append(f"b{block}:")
        if block == 0:
            lines += ["  %id = call i32 @llvm.amdgcn.workitem.id.x()", "  %v0 = add i32 %a, 1"]
        else:
            sources = [source for source, targets in enumerate(graph) if block in targets]
            inputs = (f"[ {rng.choice([source, available(source)])}, %b{source} ]" for source in sources)
            lines.append(f"  %p{block} = phi i32 {', '.join(inputs)}")
            lines.append(f"  %w{block} = add i32 {available(dominator[block])}, 1")
            lines.append(f"  %v{block} = add i32 %p{block}, %w{block}")
        if len(successors) < 2:
            lines.append(f"  br label %b{successors[0]}" if successors else "  ret void")
            continue
        lines.append(f"  %s{block} = add i32 %v{block}, {'%id' if rng.random() < 0.3 else '%a'}")
        lines.append(f"  %c{block} = urem i32 %s{block}, {len(successors) + 1}")
        cases = " ".join(f"i32 {case}, label %b{target}" for case, target in enumerate(successors[1:]))
        lines.append(f"  switch i32 %c{block}, label %b{successors[0]} [ {cases} ]")
    return "\n".join([*lines, "}", ""])


def kernel(graph, seed=0):
    return api.parse(kernel_text(graph, random.Random(seed))).function()


def random_kernel(seed):
    return kernel(random_graph(random.Random(seed)), seed)
