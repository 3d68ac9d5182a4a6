"""`uniformity --summary`: one row for each function, then the worst sources."""

from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import NamedTuple

from mirtool.analysis.divergence.summary import Summary, summarize
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.render.chain import fact_line, fact_text, source_places
from mirtool.render.json_format import Json, function_fields
from mirtool.render.plain import shorten

COLUMNS = ("values", "divergent", "divergent branches", "divergent exits", "temporal uses")
TOP_SOURCES = 5
_LONGEST_TEXT = 100


def cells(summary: Summary) -> list[str]:
    share = f"{summary.divergent_values / summary.values:.0%}" if summary.values else "-"
    branches = f"{summary.divergent_branches} of {summary.branches}"
    return [str(summary.values), share, branches, str(summary.divergent_exits), str(summary.temporal_uses)]


class Row(NamedTuple):
    text: str
    sources: list[tuple[int, str]]  # Each with its number of divergent branches.


def summary_row(result: Uniformity) -> Row:
    """The name is the last column, so rows can go out as they come."""
    summary, function, sources = summarize(result), result.function, []
    row = "  ".join(cell.rjust(len(column)) for cell, column in zip(cells(summary), COLUMNS, strict=True))
    for fact, count in summary.sources[:TOP_SOURCES]:
        text = shorten(fact_text(fact, result), _LONGEST_TEXT)
        origin = "".join(f"\n{'':8}at {place}" for place in source_places(fact, result)[-1:])
        sources.append((count, f"{function.source.name}:{fact_line(fact, result)}: {text}{origin}"))
    return Row(f"{row}  {function.name}\n", sources)


def summary_text(rows: Iterable[tuple[str, Row]]) -> Iterator[str]:
    """Each row comes with its heading."""
    sources: list[tuple[int, str]] = []
    for position, (heading, row) in enumerate(rows):
        yield ("" if position else "  ".join([*COLUMNS, "function\n"])) + heading + row.text
        sources += row.sources
    if sources:
        yield "\nSources of the most divergent branches:\n"
        yield from (
            f"{count:>6}  {text}\n" for count, text in nlargest(TOP_SOURCES, sources, key=lambda s: s[0])
        )


def summary_fields(result: Uniformity) -> Json:
    summary = summarize(result)
    sources = [
        {"line": fact_line(fact, result), "text": fact_text(fact, result), "divergent_branches": count}
        for fact, count in summary.sources
    ]
    return function_fields(result.function) | {"summary": summary._asdict() | {"sources": sources}}
