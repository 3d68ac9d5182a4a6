import networkx as nx
import pytest
from hypothesis import given
from random_ir import digraph, graphs, kernel

from mirtool import api
from mirtool.ir.source import MAX_CYCLE_DEPTH


def cycles_by_definition(graph, blocks, depth=1):
    """Each strongly connected component is a cycle. Without its header, it holds the next level."""
    order = list(nx.dfs_preorder_nodes(digraph([successors[::-1] for successors in graph]), 0))
    part = digraph(graph).subgraph(blocks)
    for component in nx.strongly_connected_components(part):
        header = min(component, key=order.index)
        if len(component) > 1 or part.has_edge(header, header):
            yield header, depth, frozenset(component)
            yield from cycles_by_definition(graph, component - {header}, depth + 1)


def numbers(blocks):
    return frozenset(block.index for block in blocks)


@given(graphs)
def test_the_hierarchy_is_the_one_that_the_definition_gives(graph):
    found = [(cycle.header.index, cycle.depth, numbers(cycle.blocks)) for cycle in api.cycles(kernel(graph))]
    assert sorted(found) == sorted(cycles_by_definition(graph, range(len(graph))))


@given(graphs)
def test_entries_and_exits_are_the_ends_of_edges_that_cross_the_border(graph):
    edges = digraph(graph).edges
    for cycle in api.cycles(kernel(graph)):
        inside = numbers(cycle.blocks)
        leaving = [(a, b) for a, b in edges if a in inside and b not in inside]
        assert numbers(cycle.entries) == {b for a, b in edges if a not in inside and b in inside}
        assert numbers(cycle.exiting_blocks) == {a for a, _ in leaving}
        assert numbers(cycle.exit_blocks) == {b for _, b in leaving}


def nest(depth):
    """Headers 1 to `depth`, and then their latches, innermost first."""
    latches = [[depth - level, depth + level + 2] for level in range(depth)]
    return [[block + 1] for block in range(depth + 1)] + latches + [[]]


def test_nesting_is_followed_up_to_the_limit_without_recursion():
    result = api.uniformity(kernel(nest(MAX_CYCLE_DEPTH)))
    assert max(cycle.depth for cycle in result.cycles) == MAX_CYCLE_DEPTH


def test_nesting_past_the_limit_is_refused():
    with pytest.raises(api.InputError, match="limit of 1000"):
        api.cycles(kernel(nest(MAX_CYCLE_DEPTH + 1)))
