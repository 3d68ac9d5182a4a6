"""The input with verdicts as comments. It stays valid input, and annotating it again changes nothing."""

import re
from collections.abc import Iterable, Iterator

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.analysis.checks.sinking import SinkVerdict
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Function
from mirtool.render import moves
from mirtool.render.reasons import Wording
from mirtool.syntax.edits import Edits

# The line that a comment goes above, and its text. Comments name no line numbers, since they shift those.
Note = tuple[int, str]

UNIFORMITY = r"DIVERGENT(?: ARGUMENTS)?"
CYCLES = r"CYCLE"
SINKING = r"(?:UN)?SAFE to sink to [^\s:]+"


def annotate(edits: Edits, function: Function, kind: str, notes: Iterable[Note]) -> None:
    """Replace the function's comments of this kind. Each stands above its line, indented like it."""
    source, definition = edits.source, function.definition
    ours = re.compile(rf"[ \t]*; {kind}: ").match
    first = (
        definition.line - 1
        if definition.line > 1 and ours(source.lines[definition.line - 2])
        else definition.line
    )
    for line in range(first, source.line_at(definition.end) + 1):
        if ours(source.lines[line - 1]):
            edits.set_line(line, None)
    for line, text in notes:
        edits.insert_line(line - 1, f"{edits.indent_of(line)}; {text}")


def uniformity_notes(result: Uniformity) -> Iterator[Note]:
    function, wording = result.function, Wording(result, with_lines=False)
    if arguments := [argument.name for argument in function.arguments if result.is_divergent(argument)]:
        yield function.definition.line, f"DIVERGENT ARGUMENTS: {', '.join(arguments)}"
    for instruction in function.instructions():
        if result.is_divergent(instruction):
            names = ", ".join(value.name for value in instruction.results if result.is_divergent(value))
            subject = names or (
                "the branch"
                if len(instruction.block.successors) > 1 and instruction.shape.is_terminator
                else instruction.opcode
            )
            yield instruction.line, f"DIVERGENT: {subject}, as {wording.cause(instruction)}"


def cycle_notes(cycles: Cycles) -> Iterator[Note]:
    for block, cycle in cycles.innermost.items():
        role = "the header of" if block is cycle.header else "an entry of" if block in cycle.entries else "in"
        exits = ", and exits it" if any(successor not in cycle for successor in block.successors) else ""
        line = block.instructions[0].line if block.instructions else block.line
        yield line, f"CYCLE: {block.name} is {role} {cycle!r}{exits}"


def sink_notes(verdicts: Iterable[SinkVerdict]) -> Iterator[Note]:
    for verdict in verdicts:
        reasons = "; ".join(moves.obstacle_sentence(obstacle, verdict) for obstacle in verdict.obstacles)
        yield (
            verdict.instruction.line,
            f"{moves.sink_headline(verdict)}: {reasons or 'each lane would read the same values'}",
        )
