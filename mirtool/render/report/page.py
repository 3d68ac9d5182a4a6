"""Put the page together. Of a log, it has only the dumps that differ from the one before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from importlib.resources import files
from typing import NamedTuple

import graphviz
import jinja2

from mirtool.analysis.checks.lint import Findings
from mirtool.analysis.divergence.summary import summarize
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Instruction
from mirtool.ir.names import demangled
from mirtool.render import dumps
from mirtool.render.chain import fact_line, fact_text
from mirtool.render.dot import uniformity_graph
from mirtool.render.findings import finding_remarks
from mirtool.render.inspection import Row as SourceRow
from mirtool.render.inspection import View
from mirtool.render.plain import visible
from mirtool.render.report.changes import Changes, Line, across_selection, changes, line_of
from mirtool.render.report.layout import Picture, draw, why_too_large
from mirtool.render.report.listing import NONE, Listing
from mirtool.render.summary import COLUMNS, TOP_SOURCES, cells

_SCRIPTS = ("listing", "chain", "tables", "report")


class Origin(NamedTuple):
    """A source of divergence, with the number of divergent branches that go back to it."""

    branches: int
    row: int
    line: int
    text: str


@dataclass(slots=True)
class Section:
    """One function. It keeps no IR, so that a large file never lies in memory whole."""

    name: str
    title: str  # Of its dump.
    passes: str  # Those whose changes first show in that.
    is_machine: bool
    cells: list[str]
    severity: tuple[int, ...]
    origins: list[Origin]
    listing: str  # JSON that is safe inside a `<script>`.
    findings: list[tuple[str, int, str]]  # What `lint` finds: the kind, the row and the message.
    lines: list[Line]  # Only in a log.
    graph: graphviz.Digraph | None
    why_too_large: str
    source_title: str
    source: list[tuple[SourceRow, int]]  # What `inspect` shows, each with a row of the listing.
    # These are filled in when the dumps of a log are compared.
    earlier: int = NONE
    changes: Changes | None = None
    new_findings: int = 0
    folded: list[str] = field(default_factory=list)  # The later passes that leave it as it is.


def section(result: Uniformity, view: View | None = None, findings: Findings | None = None) -> Section:
    function, too_large = result.function, why_too_large(result.cycles)
    module, listing, summary = function.definition.module, Listing(result, not too_large), summarize(result)
    rows = {row.line: number for number, row in enumerate(listing.rows)}
    lines = (
        line_of(fact, result.is_divergent(fact))
        if isinstance(fact, Instruction)
        else Line("", "", fact.name, fact_text(fact, result), result.is_divergent(fact))
        for fact in listing.facts
    )
    return Section(
        visible(demangled(function.name)),
        visible(module.title),
        visible(dumps.changers(module)),
        function.is_machine,
        cells(summary),
        (summary.divergent_branches, summary.divergent_exits, summary.divergent_values),
        [
            Origin(count, listing.row(fact), fact_line(fact, result), visible(fact_text(fact, result)))
            for fact, count in summary.sources[:TOP_SOURCES]
        ],
        jinja2.utils.htmlsafe_json_dumps(listing.fields(), separators=(",", ":")),
        [
            (each.kind, listing.row(each.instruction), visible(finding_remarks(each)[0][0][1]))
            for each in (findings.all if findings else ())
            if not each.is_pending
        ],
        [line._replace(text=visible(line.text)) for line in lines] if module.title else [],
        None if too_large else uniformity_graph(result, boxes_labels=True),
        too_large,
        view.title if view else "",
        [
            (
                row._replace(instruction=None),
                rows.get(row.instruction.line, NONE) if row.instruction else NONE,
            )
            for row in (view.rows if view else ())
        ],
    )


def compared(sections: Iterable[Section]) -> list[Section]:
    """Each function's dumps together, without those that change nothing."""
    histories: dict[object, list[Section]] = {}
    for number, each in enumerate(sections):
        history = histories.setdefault(each.name if each.title else number, [])
        if history and history[-1].lines == each.lines:
            history[-1].folded.append(dumps.flag(each.title))
        else:
            history.append(each)
    kept: list[Section] = []
    for history in histories.values():
        for before, each in zip([None, *history], history, strict=False):
            known = {kind for kind, _, _ in before.findings} if before else set()
            each.new_findings = sum(kind not in known for kind, _, _ in each.findings)
            if before:
                compare = changes if before.is_machine == each.is_machine else across_selection
                each.earlier, each.changes = len(kept) - 1, compare(before.lines, each.lines)
            kept.append(each)
    return kept


def pictures_of(sections: Sequence[Section]) -> list[Picture]:
    drawn = iter(draw([each.graph for each in sections if each.graph]))
    return [next(drawn) if each.graph else Picture(why_missing=each.why_too_large) for each in sections]


def page(
    title: str,
    sections: Sequence[Section],
    pictures: Sequence[Picture],
    skipped: Sequence[dumps.Skipped] = (),
    errors: int = 0,
) -> str:
    """`errors` counts the functions that could not be read."""
    folder = files("mirtool.render.report") / "templates"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"visible": visible, "flag": dumps.flag}
    origins: dict[tuple[str, str], tuple[int, Origin]] = {}  # A log repeats them.
    for number, each in enumerate(sections):
        for origin in each.origins:
            origins.setdefault((each.name, origin.text), (number, origin))
    badness = [(bool(each.new_findings), each.severity) for each in sections]
    return environment.from_string((folder / "report.html").read_text("utf-8")).render(
        title=visible(title),
        columns=COLUMNS,
        sections=sections,
        is_log=any(each.title for each in sections),
        has_findings=any(each.findings for each in sections),
        worst=badness.index(max(badness)) if sections else NONE,
        pictures=pictures,
        origins=nlargest(TOP_SOURCES, origins.values(), key=lambda pair: pair[1].branches),
        skipped=dumps.by_reason(skipped),
        errors=errors,
        style=(folder / "report.css").read_text("utf-8"),
        script="".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    )
