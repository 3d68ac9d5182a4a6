"""Have Graphviz's `dot` turn graphs into SVG, within limits of size and time."""

import re
import subprocess
import time
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import graphviz

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.render.plain import visible

MAX_BLOCKS = 400
MAX_EDGES = 800
MAX_DEPTH = 32
TIME_LIMIT_SECONDS = 20.0


class Picture(NamedTuple):
    """An `<svg>` element or why there is none. `data-block` and `data-edge` have the indices of blocks."""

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
            if blocks := re.fullmatch(r"b(\d+)(?:->b(\d+))?", title.text or ""):
                group.set("data-edge" if blocks[2] else "data-block", "-".join(filter(None, blocks.groups())))
    return Picture(ElementTree.tostring(root, encoding="unicode"))
