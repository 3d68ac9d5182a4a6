"""Cut a command's output into the checks for each function.

Within a function each line is checked by position, and a last check forbids any more of them.
So no line can change, appear or vanish unnoticed.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from mirtool import api
from mirtool.lit.comments import split_comment
from mirtool.lit.patterns import NOTHING_ELSE, Check, Piece, Regex, Register, split, whole_line
from mirtool.syntax.landmarks import FIRST_BLOCK

# Keyed by the function's position in the test.
Blocks = dict[int, list[Check]]
BEFORE_FUNCTIONS = -1

_TITLE = re.compile(
    r"(?:Machine)?CycleInfo for function: (.*)|UniformityInfo for function '(.*)':"
    r'|MachineUniformityInfo for function: @"?(.*?)"?$'
)
_FINDING = re.compile(r"<stdin>(?>(?::\d++)*): in (.*?)(?:: |:$)")
_POSITION = re.compile(r"(<stdin>(?>(?::\d++)*)|(?<=\bline )\d++)")
_NUMBERED = re.compile(r"(%\d++)")
_OPCODE = re.compile(r"\b(?:G_)?([A-Z]\w*+)")
_AFTER_BODY = re.compile(r"\.\.\.|---|```|#|(?!successors|liveins)[A-Za-z]\w*+:")


def listing_blocks(output: str, names: Sequence[str]) -> Blocks:
    """For the commands that print an analysis. `names` are the functions of the test."""
    # A listing has every function. Findings skip some, so a new one could come before the first label.
    blocks = {} if _TITLE.match(output) else {BEFORE_FUNCTIONS: [NOTHING_ELSE]}
    for position, lines in _sections(output, names).items():
        if text := "\n".join(lines).strip("\n"):
            label, *others = (split(line, _POSITION, _any_position) for line in text.split("\n"))
            checks = [whole_line("-LABEL", label), *(whole_line("-NEXT", line) for line in others)]
            blocks.setdefault(position, []).extend([*checks, NOTHING_ELSE])
    return blocks


def _sections(output: str, names: Sequence[str]) -> dict[int, list[str]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)
    sections: dict[int, list[str]] = {}
    current, current_name = BEFORE_FUNCTIONS, None
    for line in output.split("\n"):
        start = _TITLE.match(line) or _FINDING.match(line)
        if start and (start.re is _TITLE or start[1] != current_name):
            current_name = start[start.lastindex or 0]
            # A log repeats names, and an odd name may be printed otherwise than it is spelled.
            candidates = positions.get(current_name, [])
            later = bisect_right(candidates, current)
            current = candidates[later] if later < len(candidates) else min(current + 1, len(names) - 1)
        sections.setdefault(current, []).append(line)
    return sections


def _any_position(text: str) -> Piece:
    """Paths differ between checkouts, and the checks themselves move the lines."""
    return Regex(re.sub(r"\d+", "[0-9]+", text).replace("<stdin>", ".*"))


def lowering_blocks(before: api.File, after: api.File, name: str | None) -> Blocks:
    """The bodies of the lowered functions. The checks stand outside them, so their echo does no harm."""
    blocks = {}
    for position, (definition, old, new) in enumerate(
        zip(after.definitions(), _function_lines(before), _function_lines(after), strict=True)
    ):
        if name is None or definition.name == name.removeprefix("@"):
            known = {register for line in old for register in _NUMBERED.findall(_code(line))}
            blocks[position] = list(_body_checks(new, known))
    return blocks


def _function_lines(file: api.File) -> Iterator[list[str]]:
    starts = [definition.line - 1 for definition in file.definitions()]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        yield file.source.lines[start:end]


def _code(line: str) -> str:
    return "" if line.lstrip().startswith("#") else split_comment(line)[0]


def _body_checks(lines: list[str], known: set[str]) -> Iterator[Check]:
    yield whole_line("-LABEL", [lines[0]])
    start = next((n for n, line in enumerate(lines) if FIRST_BLOCK.match(line)), None)
    if start is None:
        return
    end = next((n for n in range(start, len(lines)) if _AFTER_BODY.match(lines[n])), None)
    body = lines[start:end]
    while end is None and not body[-1]:
        body.pop()
    registers = _new_registers(body, known)
    for number, line in enumerate(body):
        code = _code(line)
        pieces = split(code, _NUMBERED, lambda register: registers.get(register, register))
        if code != line:
            pieces.append(Regex("[;#].*") if code else Regex("[[:blank:]]*[;#].*"))
        if number or start:
            yield whole_line("-NEXT" if number else "", pieces)
    if end is None:
        yield NOTHING_ELSE
    else:
        yield whole_line("-NEXT", [Regex("#.*") if lines[end].startswith("#") else lines[end]])


def _new_registers(body: list[str], known: set[str]) -> dict[str, Register]:
    """The registers that lowering made, each named after the opcode that defines it."""
    registers: dict[str, Register] = {}
    counts: Counter[str] = Counter()
    for line in body:
        results, _, rest = _code(line).partition(" = ")
        if opcode := _OPCODE.search(rest):
            name = opcode[1]
            for register in _NUMBERED.findall(results):
                if register not in known:
                    number = f"{'_' * name[-1].isdecimal()}{counts[name]}" if counts[name] else ""
                    registers[register] = Register(name + number)
                    counts[name] += 1
    return registers
