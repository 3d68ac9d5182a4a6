"""The join search against its definition, done literally with one dominator tree for each branch."""

import random

import networkx as nx
from random_ir import kernel, random_graph

from mirtool import api
from mirtool.analysis.cfg.dominators import dominator_tree
from mirtool.analysis.divergence.sync_dependence import SyncDependence


def joins_by_definition(branch, cycles):
    graph = nx.DiGraph()
    around = {cycle.header: cycle for cycle in cycles.around(branch)}
    for block in cycles.function.blocks:
        for successor in block.successors:
            graph.add_edge((block, successor), successor)
            if block is branch:
                graph.add_edge("root", (block, successor))
            elif not (block in around and around[block].is_reducible):
                graph.add_edge(block, (block, successor))
    for header, cycle in around.items():
        graph.add_edges_from((header, edge) for edge in cycle.exit_edges)
    dominator = nx.immediate_dominators(graph, "root") | {"root": None}
    reached = graph.subgraph(dominator)
    return {node for node in reached if dominator[node] == "root" and reached.in_degree(node) > 1}


# The search reaches a second entry of an irreducible cycle after what follows the cycle's exit.
SIDE_ENTRY = [[1, 3], [2, 4], [3], [5, 2], [6], [6], [7, 8], [], []]


def cases(count):
    for seed in range(count):
        rng = random.Random(seed)
        function = kernel(random_graph(rng) if seed else SIDE_ENTRY)
        yield rng, function, api.cycles(function), [b for b in function.blocks if len(b.successors) > 1]


def test_each_branch_has_the_joins_of_the_definition():
    for _, function, cycles, branches in cases(500):
        for branch in branches:
            found = SyncDependence(cycles, dominator_tree(function)).joins([branch])
            assert {join.place for join in found} == joins_by_definition(branch, cycles)


def test_sharing_work_between_branches_loses_no_join_and_blames_no_wrong_branch():
    for rng, function, cycles, branches in cases(500):
        chosen = rng.sample(branches, rng.randint(0, len(branches)))
        finder, half = SyncDependence(cycles, dominator_tree(function)), len(chosen) // 2
        found = [*finder.joins(chosen[:half]), *finder.joins(chosen[half:])]
        expected = {branch: joins_by_definition(branch, cycles) for branch in chosen}
        assert {join.place for join in found} == set().union(*expected.values())
        assert all(join.place in expected[join.branch] for join in found)
