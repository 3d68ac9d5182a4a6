"""The converging scheduler, against LLVM's definitions of a cycle and of convergence."""

import random
from collections import defaultdict

import networkx
import pytest

from mirtool import api
from mirtool.ir.model import Block, Function
from mirtool.sim.flow import Nesting, depth_first

LANES = 6


def random_function(seed: int) -> Function:
    """Any CFG. Each branch follows a call, whose made-up result differs by lane and by visit."""
    rng = random.Random(seed)
    size = rng.randint(2, 8)
    lines = ['target triple = "amdgcn"', "define void @f() {"]
    for k in range(size):
        forward, anywhere = rng.randint(k + 1, min(k + 2, size)), rng.randint(1, size)
        first, second = rng.sample((forward, anywhere), 2)
        lines += [f"b{k}:", f"  %c{k} = call i1 @coin()", f"  br i1 %c{k}, label %b{first}, label %b{second}"]
    return api.parse("\n".join([*lines, f"b{size}:", "  ret void", "}", ""])).function()


def cycles_by_definition(function: Function) -> dict[Block, list[Block]]:
    """A cycle is a strongly connected region. Its children are the cycles left without its header."""
    preorder = depth_first(function).preorder
    graph = networkx.DiGraph((block, successor) for block in preorder for successor in block.successors)
    around: dict[Block, list[Block]] = {block: [] for block in preorder}
    regions = [set(preorder)]
    for region in regions:
        for cycle in networkx.strongly_connected_components(graph.subgraph(region)):
            header = min(cycle, key=preorder.__getitem__)
            if len(cycle) > 1 or header in header.successors:
                for block in cycle:
                    around[block].append(header)
                regions.append(cycle - {header})
    return around


@pytest.mark.parametrize("seed", range(60))
def test_lanes_run_together_exactly_when_they_are_converged(seed: int) -> None:
    function = random_function(seed)
    around, nesting = cycles_by_definition(function), Nesting(function)
    assert {block: nesting.headers_around(block) for block in around} == around

    run = api.simulate(function, lanes=LANES, seed=seed, max_steps=100_000).run
    calls = [
        (entry.step.instruction.block, entry.lanes) for entry in run.trace if entry.step.kind == "effect"
    ]
    converged = defaultdict(int)
    for lane in range(LANES):
        passes = {}
        for block in (block for block, lanes in calls if lanes >> lane & 1):
            passes = {header: passes.get(header, 0) + (header is block) for header in around[block]}
            converged[block.name, *passes.values()] |= 1 << lane

    assert run.ending == "finished"
    together = [(block.name, lanes) for block, lanes in calls]
    assert sorted(together) == sorted((place[0], lanes) for place, lanes in converged.items())


def test_a_long_function_needs_no_deep_stack() -> None:
    blocks = "".join(f"b{k}:\n  br label %b{k + 1}\n" for k in range(3000))
    function = api.parse(f"define void @f() {{\n{blocks}b3000:\n  ret void\n}}\n").function()
    run = api.simulate(function, api.TargetOptions("amdgcn"), lanes=2).run
    assert (run.ending, len(run.blocks)) == ("finished", 3001)
