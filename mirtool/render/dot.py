"""Control-flow graphs as DOT. Cycles are nested clusters, and each mark is also a word."""

from collections.abc import Iterator

import graphviz

from mirtool.analysis.cfg.cycles import Cycle, Cycles, Edge
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.analysis.divergence.waiting import WaitingLoop
from mirtool.ir.model import Block
from mirtool.render.plain import shorten, visible

_LONGEST_NAME = 60
_FONT = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "11"}
_RED, _GREY = "#b3261e", "#57606a"
_DIVERGENT_BRANCH = {"style": "filled,rounded,bold", "color": _RED, "fillcolor": "#fdecea"}
_DIVERGENT_EXIT = {"label": " divergent\\n exit", "style": "dashed,bold", "color": _RED, "fontcolor": _RED}


def cycles_graph(cycles: Cycles) -> graphviz.Digraph:
    return _graph(cycles, None)


def uniformity_graph(result: Uniformity, *, boxes_labels: bool = False) -> graphviz.Digraph:
    """With `boxes_labels` a cycle's label is a node, since `dot` leads edges round nothing else."""
    return _graph(result.cycles, result, boxes_labels)


def _graph(cycles: Cycles, result: Uniformity | None, boxes_labels: bool = False) -> graphviz.Digraph:
    function = cycles.function
    title = _label(*filter(None, [function.name, function.definition.module.title]))
    graph = graphviz.Digraph(
        "cfg",
        graph_attr=_FONT | {"label": title, "labelloc": "t", "ranksep": "0.3", "bgcolor": "white"},
        node_attr=_FONT | {"shape": "box", "style": "filled", "fillcolor": "white", "height": "0.3"},
        edge_attr=_FONT | {"color": _GREY, "arrowsize": "0.7"},
    )
    own_blocks: dict[Cycle | None, list[Block]] = {}
    for block in function.blocks:
        own_blocks.setdefault(cycles.innermost.get(block), []).append(block)
    entries = {entry for cycle in cycles for entry in cycle.entries}

    def add_blocks(cycle: Cycle | None) -> None:
        for block in own_blocks.get(cycle, []):
            role = "header" if cycle and block is cycle.header else "entry" if block in entries else ""
            _add_block(graph, block, role, result is not None and _parts_lanes(block, result))

    add_blocks(None)
    # `Digraph.subgraph` indents its child again at each level, which is quadratic. So we write the braces.
    depth = 0
    for cycle in cycles:
        graph.body += ["\t}\n"] * (depth - cycle.depth + 1)
        graph.body.append(f"\tsubgraph cluster_{_node(cycle.header)} {{\n")
        style = _cluster_style(cycle, result)
        graph.attr("graph", **style | ({"label": ""} if boxes_labels else {}))
        add_blocks(cycle)
        if boxes_labels:
            text = graphviz.nohtml(style["label"].replace(" divergent", "\\ndivergent"))
            graph.node(
                f"label_{_node(cycle.header)}", text, shape="plain", style="", fontcolor=style["fontcolor"]
            )
        depth = cycle.depth
    graph.body += ["\t}\n"] * depth
    exits = set(_divergent_exits(result)) if result else set()
    for block in function.blocks:
        for target in block.successors:
            graph.edge(_node(block), _node(target), **(_DIVERGENT_EXIT if (block, target) in exits else {}))
    return graph


def _node(block: Block) -> str:
    """Never the block's name, in which a colon would mean a port."""
    return f"b{block.index}"


def _label(*lines: str) -> str:
    """Graphviz gives a meaning to backslashes, to entities, and to angle brackets around the whole."""
    short = (shorten(line, _LONGEST_NAME) for line in lines)
    escaped = (graphviz.escape(visible(line).replace("&", "&amp;")) for line in short)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label


def _parts_lanes(block: Block, result: Uniformity) -> bool:
    """A return of a divergent value is a divergent terminator too, but no branch."""
    return len(block.successors) > 1 and result.is_divergent(block)


def _add_block(graph: graphviz.Digraph, block: Block, role: str, is_divergent: bool) -> None:
    lines = [block.label, *([f"cycle {role}"] if role else []), *(["divergent branch"] * is_divergent)]
    style = (_DIVERGENT_BRANCH if is_divergent else {}) | ({"peripheries": "2"} if role else {})
    graph.node(_node(block), _label(*lines), **style)


def _cluster_style(cycle: Cycle, result: Uniformity | None) -> dict[str, str]:
    """A cluster inherits what it does not set, so each sets everything."""
    marks = []
    if result and cycle in result.divergent_exits:
        marks.append("has a divergent exit")
    if result and cycle in result.assumed_divergent:
        marks.append("assumed divergent")
    return {
        "label": _label(f"{'' if cycle.is_reducible else 'irreducible '}cycle, depth {cycle.depth}", *marks),
        "labeljust": "l",
        "labelloc": "b",  # At the top, the edge into the header would cross it.
        "style": "rounded,filled" + ("" if cycle.is_reducible else ",dashed"),
        "fillcolor": "#f1f4f8" if cycle.depth % 2 else "#e2e8f0",
        "color": _RED if marks else _GREY,
        "fontcolor": _RED if marks else _GREY,
    }


def _divergent_exits(result: Uniformity) -> Iterator[Edge]:
    """The edges out of each cycle that lanes leave at different times."""
    # An edge that leaves any such cycle leaves the innermost one, so one test an edge is enough.
    nearest: dict[Cycle | None, Cycle | None] = {None: None}
    for cycle in result.cycles:
        nearest[cycle] = cycle if cycle in result.divergent_exits else nearest[cycle.parent]
    for block, innermost in result.cycles.innermost.items():
        if left := nearest[innermost]:
            yield from ((block, target) for target in block.successors if target not in left)
    for loop in result.divergent_exits:
        if isinstance(loop, WaitingLoop):
            yield from ((loop.latch, target) for target in loop.latch.successors if target not in loop)
