"""Control-flow graphs as DOT and as SVG. Cycles are nested clusters, and each mark is also a word."""

import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import graphviz

from mirtool.analysis.cycles import Cycle, Cycles, Edge
from mirtool.analysis.uniformity import Uniformity
from mirtool.analysis.waiting import WaitingLoop
from mirtool.ir.model import Block
from mirtool.ir.source import encode

MAX_BLOCKS = 400
MAX_EDGES = 800
MAX_DEPTH = 32
TIME_LIMIT_SECONDS = 20.0

_LONGEST_NAME = 60
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff\ufffe\uffff]")
_FONT = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "11"}
_RED, _GREY = "#b3261e", "#57606a"
_DIVERGENT_BRANCH = {"style": "filled,rounded,bold", "color": _RED, "fillcolor": "#fdecea"}
_DIVERGENT_EXIT = {"label": " divergent\\n exit", "style": "dashed,bold", "color": _RED, "fontcolor": _RED}


def visible(text: str) -> str:
    """Control characters and stray bytes as LLVM escapes them, since DOT and HTML cannot hold them."""
    if text.isprintable():
        return text
    spaced = text.replace("\t", " ")
    return _UNPRINTABLE.sub(lambda found: "".join(f"\\{byte:02X}" for byte in encode(found[0])), spaced)


def cycles_graph(cycles: Cycles) -> graphviz.Digraph:
    return _graph(cycles, None)


def uniformity_graph(result: Uniformity) -> graphviz.Digraph:
    return _graph(result.cycles, result)


def _graph(cycles: Cycles, result: Uniformity | None) -> graphviz.Digraph:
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
        graph.attr("graph", **_cluster_style(cycle, result))
        add_blocks(cycle)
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
    short = (line if len(line) <= _LONGEST_NAME else line[: _LONGEST_NAME - 3] + "..." for line in lines)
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


class Picture(NamedTuple):
    """An `<svg>` element whose nodes have their block's index as `data-block`, or why there is none."""

    svg: str = ""
    why_missing: str = ""


def why_too_large(cycles: Cycles) -> str:
    """Empty if `dot` can be expected to lay it out, and a reader to make use of that."""
    blocks = cycles.function.blocks
    for size, limit, what in (
        (len(blocks), MAX_BLOCKS, "blocks"),
        (sum(len(block.successors) for block in blocks), MAX_EDGES, "edges"),
        (max((cycle.depth for cycle in cycles), default=0), MAX_DEPTH, "levels of cycles"),
    ):
        if size > limit:
            return f"the function is too large to lay out: it has {size:,} {what}, and the limit is {limit}"
    return ""


def draw(graphs: Sequence[graphviz.Digraph], seconds: float = TIME_LIMIT_SECONDS) -> list[Picture]:
    """Pictures without titles, from one run of `dot` and one more for each graph that it stops at."""
    sources = [_untitled(graph) for graph in graphs]
    # Equal graphs are drawn once. Small ones go first, so that a slow one costs few others their picture.
    waiting = sorted(dict.fromkeys(sources), key=len)
    pictures: dict[str, Picture] = {}
    deadline = time.monotonic() + seconds
    while waiting:
        numbered = "".join(f"digraph g{number} {source}" for number, source in enumerate(waiting))
        output, problem, can_go_on = _run_dot(numbered, deadline - time.monotonic(), seconds)
        drawn: list[Picture] = []
        for svg in re.findall(r"<svg\b.*?</svg>", output, re.DOTALL):
            # If `dot` skips a graph, the next one's picture must not take its place.
            if f"<title>g{len(drawn)}</title>" in svg:
                drawn.append(_picture(svg))
        # A `dot` that cannot draw even the smallest graph is broken, and is not started again.
        works = drawn or any(picture.svg for picture in pictures.values())
        drawn += [Picture(why_missing=problem)] * (1 if can_go_on and works else len(waiting))
        pictures.update(zip(waiting, drawn, strict=False))
        del waiting[: len(drawn)]
    return [pictures[source] for source in sources]


def _untitled(graph: graphviz.Digraph) -> str:
    """Its source from the opening brace on."""
    copy = graph.copy()
    del copy.graph_attr["label"]
    return str(copy.source).removeprefix(f"digraph {graph.name} ")


def _run_dot(source: str, seconds_left: float, limit: float) -> tuple[str, str, bool]:
    """What it printed, what to say of a graph that it did not draw, and whether another run could help."""
    try:
        # The graphviz package runs `dot` with no time limit, so we run it ourselves.
        run = subprocess.run(
            ["dot", "-Tsvg"], input=source.encode(), capture_output=True, timeout=seconds_left
        )
    except FileNotFoundError:
        return "", "Graphviz's dot is not on the PATH", False
    except OSError as error:
        return "", f"dot could not be started: {error.strerror}", False
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").decode(errors="replace"), f"dot took more than {limit:g} s", False
    complaint = run.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
    problem = f"dot failed: {visible(complaint) or f'exit status {run.returncode}'}"
    return run.stdout.decode(errors="replace"), problem, True


def _picture(svg: str) -> Picture:
    """Ids would repeat on a page of many pictures, and titles would show our node ids as tooltips."""
    try:
        root = ElementTree.fromstring(svg.replace(' xmlns="http://www.w3.org/2000/svg"', "", 1))
    except ElementTree.ParseError as error:
        return Picture(why_missing=f"dot wrote SVG that cannot be read: {error}")
    for group in list(root.iter("g")):
        group.attrib.pop("id", None)
        for title in group.findall("title"):
            group.remove(title)
            if group.get("class") == "node":
                group.set("data-block", (title.text or "").removeprefix("b"))
    return Picture(ElementTree.tostring(root, encoding="unicode"))
