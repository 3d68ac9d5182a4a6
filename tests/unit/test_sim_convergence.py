"""The converging scheduler, against LLVM's definitions of a cycle and of convergence."""

from collections import defaultdict

import networkx
import pytest

from mirtool import api
from mirtool.ir.model import Block, Function
from mirtool.sim.flow import Nesting, depth_first
from mirtool.validate.kernels.generator import random_kernel

LANES = 6


def random_function(seed: int) -> Function:
    """Any CFG. Each branch follows a call, whose made-up result differs by lane and by visit."""
    graph = [block.successors for block in random_kernel(seed).blocks]
    lines = ['target triple = "amdgcn"', "define void @f() {"]
    for k, successors in enumerate(graph):
        cases = " ".join(f"i2 {case}, label %b{target}" for case, target in enumerate(successors[1:]))
        lines += [f"b{k}:", f"  %c{k} = call i2 @die()"]
        lines.append(
            f"  switch i2 %c{k}, label %b{successors[0]} [ {cases} ]" if successors else "  ret void"
        )
    return api.parse("\n".join([*lines, "}", ""])).function()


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
        (entry.step.instruction.block, entry.lanes) for entry in run.trace if entry.step.instruction.callee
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
