import networkx as nx
from hypothesis import given
from random_ir import digraph, graphs, kernel

from mirtool.analysis.cfg.dominators import dominator_tree, post_dominator_tree
from mirtool.analysis.cfg.graph import two_disjoint_paths


def reached_without(graph, starts, gate):
    rest = graph.subgraph(set(graph) - {gate})
    return {node for start in starts if start != gate for node in {start, *nx.descendants(rest, start)}}


@given(graphs)
def test_a_dominator_is_on_every_path_from_the_entry(graph):
    function = kernel(graph)
    tree = dominator_tree(function)
    for gate in function.blocks:
        spared = reached_without(digraph(graph), [0], gate.index)
        assert [tree.dominates(gate, block) for block in function.blocks] == [
            n not in spared for n in range(len(graph))
        ]


@given(graphs)
def test_a_post_dominator_is_on_every_path_to_a_return(graph):
    function = kernel(graph)
    tree, backwards = post_dominator_tree(function), digraph(graph).reverse()
    returns = [block for block, successors in enumerate(graph) if not successors]
    live = reached_without(backwards, returns, None)
    for gate in function.blocks:
        cut_off = live - reached_without(backwards, returns, gate.index)
        assert {block.index for block in function.blocks if tree.dominates(gate, block)} == cut_off


@given(graphs)
def test_the_frontier_is_where_strict_dominance_ends(graph):
    function = kernel(graph)
    tree = dominator_tree(function)
    for block in function.blocks:
        beyond = {s for b in function.blocks if tree.dominates(block, b) for s in b.successors}
        assert set(tree.frontiers[block]) == {b for b in beyond if not tree.strictly_dominates(block, b)}


@given(graphs)
def test_two_disjoint_paths_are_found_whenever_they_exist(graph):
    whole = digraph(graph)
    for goal in range(1, len(graph)):
        paths = two_disjoint_paths(0, goal, graph.__getitem__)
        assert bool(paths) == (len(list(nx.node_disjoint_paths(whole, 0, goal))) > 1)
        if paths:
            assert all(nx.is_path(whole, path) and path[0] == 0 and path[-1] == goal for path in paths)
            assert paths[0] != paths[1] and set(paths[0]) & set(paths[1]) == {0, goal}
