"""The tables from which the page's script shows a function.

Chains share their tails, so writing each one out would be quadratic. The page holds one step for each fact,
with the index of the step behind it, and `templates/chain.js` follows those.
"""

from collections.abc import Iterator
from functools import cache
from string import Formatter
from typing import NamedTuple

from mirtool.analysis.divergence.causes import AtJoin
from mirtool.analysis.divergence.explain import Fact, cause_of, fact_behind, fact_of, paths_to_join
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.ir.shape import Shape
from mirtool.render.chain import fact_line, fact_text, source_places
from mirtool.render.plain import shorten, visible
from mirtool.render.reasons import Wording, cycle_phrase, subject_name
from mirtool.render.source_text import line_of, place_text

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
    join: int = NONE


class Listing:
    """What the script needs to know of one function."""

    def __init__(self, result: Uniformity, has_paths: bool = True) -> None:
        """Finding the paths to all joins is quadratic, so a large function goes without."""
        self._has_paths = has_paths
        self._join_index: dict[tuple[Block, Block], int] = {}
        self._result = result
        self._wording = Wording(result)
        self._subject_index: dict[Value | Instruction | Block, int] = {}
        self._row_index: dict[Fact, int] = {}
        self._step_index: dict[tuple[Fact | None, bool], int] = {}
        self._place_index: dict[tuple[str, int], int] = {}  # Each with the place that it is inlined at.
        self.rows: list[Row] = []
        self.blocks: list[tuple[str, int, int, int]] = []  # Label, line, first row, and its branch's row.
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
        joins = [
            [[block.index for block in path] for path in paths_to_join(*ends)] for ends in self._join_index
        ]
        return {**tables, "places": list(self._place_index), "joins": joins, "branches": [*self._branches()]}

    @property
    def facts(self) -> list[Fact]:
        """One for each row."""
        return [*self._row_index]

    def _branches(self) -> Iterator[tuple[int, str, str]]:
        """The divergent ones: each one's block, its place, and its line of the source."""
        for block in self._result.function.blocks:
            if len(block.successors) > 1 and (branch := self._result.divergent_branches.get(block)):
                place = place_text(branch) if source_places(branch, self._result) else f"line {branch.line}"
                yield block.index, visible(place), visible(shorten((line_of(branch) or "").strip()))

    def _add_block(self, block: Block) -> None:
        is_fork = len(block.successors) > 1
        first = len(self.rows)
        for instruction in block.instructions:
            subject: Value | Instruction | Block = instruction
            if is_fork and instruction.shape.is_terminator:
                subject = block
            elif instruction.results:
                subject = max(instruction.results, key=self._result.is_divergent)
            self._add_row(instruction, list(self._pieces(instruction)), subject)
        branch = self.row(fact_of(block, self._result)) if is_fork else NONE
        self.blocks.append((visible(block.label), block.line, first, branch))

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
            join = NONE
            if isinstance(cause, AtJoin) and isinstance(fact, Instruction) and self._has_paths:
                join = self._join_index.setdefault((cause.branch, fact.block), len(self._join_index))
            steps.append(ChainRow(self.row(fact), reason, earlier, isinstance(cause, Value), join))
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
