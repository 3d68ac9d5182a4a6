"""One offline page: the summary, and each function's picture, listing and reasons.

Chains share their tails, so writing each one out would be quadratic. The page holds one step for each fact,
with the index of the step behind it, and `templates/report.js` follows those.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nlargest
from importlib.resources import files
from string import Formatter
from typing import NamedTuple

import graphviz
import jinja2

from mirtool.analysis.divergence.explain import Fact, cause_of, fact_behind, fact_of
from mirtool.analysis.divergence.summary import summarize
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.shape import Shape
from mirtool.render.chain import fact_line, fact_text, source_places
from mirtool.render.dot import uniformity_graph
from mirtool.render.inspection import Row as SourceRow
from mirtool.render.inspection import View
from mirtool.render.layout import Picture, draw, why_too_large
from mirtool.render.plain import visible
from mirtool.render.reasons import Wording, cycle_phrase, subject_name
from mirtool.render.summary import COLUMNS, TOP_SOURCES, cells

NONE = -1  # In place of an index.

# Plain text, or a value's name as (name, subject, is it divergent at this use).
Piece = str | tuple[str, int, bool]


class Row(NamedTuple):
    """A line of the listing. These tuples become JSON arrays, which the script reads by position."""

    line: int
    pieces: list[Piece]
    subject: int  # What a click on the line explains.
    place: int


class Subject(NamedTuple):
    name: str
    is_divergent: bool
    step: int
    divergent_uses: list[tuple[int, str]]  # Each has a row, and the cycle that it lies outside.


class ChainRow(NamedTuple):
    row: int
    reason: str
    earlier: int
    is_plain: bool  # It only passes on an operand's divergence, so a run of these may fold.


class Listing:
    """What the script needs to know of one function."""

    def __init__(self, result: Uniformity) -> None:
        self._result = result
        self._wording = Wording(result)
        self._subject_index: dict[Value | Instruction | Block, int] = {}
        self._row_index: dict[Fact, int] = {}
        self._step_index: dict[tuple[Fact | None, bool], int] = {}
        self._place_index: dict[tuple[str, int], int] = {}  # Each with the place that it is inlined at.
        self.rows: list[Row] = []
        self.blocks: list[tuple[str, int, int, int]] = []  # Label, line, first row, and its branch's subject.
        for argument in result.function.arguments:
            head, name, tail = fact_text(argument, result).rpartition(argument.name)
            self._add_row(
                argument, [visible(head), self._name(name, argument, None), visible(tail)], argument
            )
        for block in result.function.blocks:
            self._add_block(block)
        self.subjects = self._subjects()
        self.steps = self._steps()

    def subject(self, subject: Value | Instruction | Block) -> int:
        return self._subject_index.setdefault(subject, len(self._subject_index))

    def row(self, fact: Fact | None) -> int:
        return self._row_index.get(fact_of(fact), NONE) if fact else NONE

    def fields(self) -> dict[str, object]:
        tables = {"rows": self.rows, "blocks": self.blocks, "subjects": self.subjects, "steps": self.steps}
        return {**tables, "places": list(self._place_index)}

    def _add_block(self, block: Block) -> None:
        is_fork = len(block.successors) > 1
        branch = self.subject(block) if is_fork else NONE
        self.blocks.append((visible(block.label), block.line, len(self.rows), branch))
        for instruction in block.instructions:
            subject: Value | Instruction | Block = instruction
            if is_fork and instruction.shape.is_terminator:
                subject = block
            elif instruction.results:
                subject = max(instruction.results, key=self._result.is_divergent)
            self._add_row(instruction, list(self._pieces(instruction)), subject)

    def _add_row(self, fact: Fact, pieces: list[Piece], subject: Value | Instruction | Block) -> None:
        place = NONE
        for text in reversed(source_places(fact, self._result)):
            place = self._place_index.setdefault((visible(text), place), len(self._place_index))
        self._row_index[fact] = len(self.rows)
        self.rows.append(Row(fact_line(fact, self._result), pieces, self.subject(subject), place))

    def _pieces(self, instruction: Instruction) -> Iterator[Piece]:
        words, values = instruction.words, self._result.function.values
        for template, slot in _split_at_values(instruction.shape):
            if template:
                yield visible(template.format(*words))
            if slot != NONE:
                value = values.get(words[slot])  # A debug instruction may name a value that is gone.
                yield self._name(words[slot], value, instruction) if value else visible(words[slot])

    def _name(self, word: str, value: Value, user: Instruction | None) -> Piece:
        result = self._result
        is_divergent = result.is_divergent_use(value, user) if user else result.is_divergent(value)
        return visible(word), self.subject(value), is_divergent

    def _subjects(self) -> list[Subject]:
        result = self._result
        uses: dict[Value | Instruction | Block, list[tuple[int, str]]] = {}
        for use in result.temporal_uses:
            if not result.is_divergent(use.value):
                uses.setdefault(use.value, []).append((self.row(use.user), visible(cycle_phrase(use.cycle))))
        subjects = []
        for subject in self._subject_index:
            is_divergent = result.is_divergent(subject)
            step = self._step_index.setdefault(
                (fact_of(subject, result), is_divergent), len(self._step_index)
            )
            subjects.append(
                Subject(visible(subject_name(subject)), is_divergent, step, uses.get(subject, []))
            )
        return subjects

    def _steps(self) -> list[ChainRow]:
        steps = []
        wanted = list(self._step_index)
        for fact, is_divergent in wanted:  # It grows by the scalars whose bits differ.
            if fact is None or not is_divergent:
                steps.append(ChainRow(self.row(fact), visible(self._wording.uniform(fact)), NONE, False))
                continue
            cause, earlier = cause_of(fact, self._result), NONE
            if behind := fact_behind(cause, self._result):
                earlier = self._step_index.setdefault((behind, True), len(wanted))
                if earlier == len(wanted):
                    wanted.append((behind, True))
            reason = visible(self._wording.cause(fact))
            steps.append(ChainRow(self.row(fact), reason, earlier, isinstance(cause, Value)))
        return steps


@cache
def _split_at_values(shape: Shape) -> list[tuple[str, int]]:
    """A shape's template in parts, each with the slot of the value that follows it."""
    slots = {operand.slot for operand in (*shape.results, *shape.operands) if operand.kind == "value"}
    parts, template = [], ""
    for literal, field, _, _ in Formatter().parse(shape.template):
        template += literal.replace("{", "{{").replace("}", "}}")
        if field and int(field) in slots:
            parts.append((template, int(field)))
            template = ""
        elif field:
            template += f"{{{field}}}"
    return [*parts, (template, NONE)]


class Origin(NamedTuple):
    """A source of divergence, with the number of divergent branches that go back to it."""

    branches: int
    row: int
    line: int
    text: str


class Section(NamedTuple):
    """One function. It keeps no IR, so that a large file never lies in memory whole."""

    name: str
    dump: str
    cells: list[str]
    origins: list[Origin]
    listing: str  # JSON that is safe inside a `<script>`.
    graph: graphviz.Digraph | None
    why_too_large: str
    source_title: str
    source: list[tuple[SourceRow, int]]  # What `inspect` shows, each with a row of the listing.


def section(result: Uniformity, view: View | None = None) -> Section:
    listing, summary = Listing(result), summarize(result)
    origins = [
        Origin(count, listing.row(fact), fact_line(fact, result), visible(fact_text(fact, result)))
        for fact, count in summary.sources[:TOP_SOURCES]
    ]
    rows = {row.line: number for number, row in enumerate(listing.rows)}
    too_large = why_too_large(result.cycles)
    return Section(
        visible(result.function.name),
        visible(result.function.definition.module.title),
        cells(summary),
        origins,
        jinja2.utils.htmlsafe_json_dumps(listing.fields(), separators=(",", ":")),
        None if too_large else uniformity_graph(result),
        too_large,
        view.title if view else "",
        [(row, rows.get(row.instruction.line, NONE) if row.instruction else NONE) for row in view.rows]
        if view
        else [],
    )


def pictures_of(sections: Sequence[Section]) -> list[Picture]:
    drawn = iter(draw([each.graph for each in sections if each.graph]))
    return [next(drawn) if each.graph else Picture(why_missing=each.why_too_large) for each in sections]


def page(title: str, sections: Sequence[Section], pictures: Sequence[Picture], left_out: int = 0) -> str:
    """`left_out` counts the functions that could not be analysed."""
    folder = files("mirtool.render") / "templates"
    html, style, script = ((folder / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["visible"] = visible
    origins = ((number, origin) for number, each in enumerate(sections) for origin in each.origins)
    return environment.from_string(html).render(
        title=visible(title),
        columns=COLUMNS,
        sections=sections,
        pictures=pictures,
        origins=nlargest(TOP_SOURCES, origins, key=lambda pair: pair[1].branches),
        left_out=left_out,
        style=style,
        script=script,
    )
