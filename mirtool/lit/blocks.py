"""Cut a command's output into the checks for each function.

Within a function each line is checked by position, and a last check forbids any more of them.
So no line can change, appear or vanish unnoticed.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mirtool import api
from mirtool.lit.comments import split_comment
from mirtool.lit.patterns import ANY_REGISTER, NOTHING_ELSE, Check, Piece, Regex, Register, split, whole_line
from mirtool.syntax.landmarks import FIRST_BLOCK

# Keyed by the function's position in the test.
Blocks = dict[int, list[Check]]
BEFORE_FUNCTIONS = -1

_TITLE = re.compile(
    r"(?:Machine)?CycleInfo for function: (.*)|UniformityInfo for function '(.*)':"
    r'|MachineUniformityInfo for function: @"?(.*?)"?$'
)
_FINDING = re.compile(r"<stdin>(?>(?::\d++)*): in (.*?)(?:: |:$)")
_VARYING = re.compile(r"(<stdin>(?>(?::\d++)*)|(?<=\bline )\d++|%\d++)")
_NUMBERED = re.compile(r"(%\d++)")
_OPCODE = re.compile(r"\b(?:G_)?([A-Z]\w*+)")
_IN_ASSEMBLY = re.compile(r'^"?([^\s"]+)"?:.*; @.*\n(?:.*\n)*?(?=\.Lfunc_end)', re.M)
_AFTER_BODY = re.compile(r"\.\.\.|---|```|#|(?!successors|liveins)[A-Za-z]\w*+:")


class _Places:
    """Which function of the test each one of the output stands at. FileCheck needs the output's order."""

    def __init__(self, names: Sequence[str]) -> None:
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._positions.setdefault(name, []).append(position)
        self.current, self._last = BEFORE_FUNCTIONS, len(names) - 1

    def advance(self, name: str) -> int:
        # A log repeats names, llc may reorder functions, and an odd name may be printed otherwise.
        candidates = self._positions.get(name, [])
        later = bisect_right(candidates, self.current)
        self.current = candidates[later] if later < len(candidates) else min(self.current + 1, self._last)
        return self.current


def listing_blocks(output: str, names: Sequence[str], has_registers: bool) -> Blocks:
    """For the commands that print an analysis. `names` are the functions of the test."""
    # A listing has every function. Findings skip some, so a new one could come before the first label.
    blocks = {} if _TITLE.match(output) else {BEFORE_FUNCTIONS: [NOTHING_ELSE]}
    for position, lines in _sections(output, names):
        if text := "\n".join(lines).strip("\n"):
            label, *others = text.split("\n")
            registers = _registers(others) if has_registers else {}
            # A label can capture nothing.
            unnamed = dict.fromkeys(_NUMBERED.findall(label) * has_registers, Regex(ANY_REGISTER))
            checks = [whole_line("-NEXT", _listing_pieces(line, registers)) for line in others]
            blocks.setdefault(position, []).extend(
                [whole_line("-LABEL", _listing_pieces(label, unnamed)), *checks, NOTHING_ELSE]
            )
    return blocks


def _listing_pieces(line: str, registers: Mapping[str, Piece]) -> list[Piece]:
    return split(
        line, _VARYING, lambda text: registers.get(text, text) if text[0] == "%" else _any_position(text)
    )


def _sections(output: str, names: Sequence[str]) -> list[tuple[int, list[str]]]:
    places, current_name = _Places(names), None
    sections: list[tuple[int, list[str]]] = [(BEFORE_FUNCTIONS, [])]
    for line in output.split("\n"):
        start = _TITLE.match(line) or _FINDING.match(line)
        if start and (start.re is _TITLE or start[1] != current_name):
            current_name = start[start.lastindex or 0]
            sections.append((places.advance(current_name), []))
        sections[-1][1].append(line)
    return sections


def _any_position(text: str) -> Piece:
    """Paths differ between checkouts, and the checks themselves move the lines."""
    return Regex(re.sub(r"\d+", "[0-9]+", text).replace("<stdin>", ".*"))


def code_blocks(output: str, names: Sequence[str], only: str | None) -> Blocks:
    """The body of each function. The checks stand outside those, so their echo does no harm."""
    places, blocks = _Places(names), Blocks()
    for name, checks in _functions(output):
        position = places.advance(name)
        if only is None or name == only.removeprefix("@"):
            blocks.setdefault(position, []).extend(checks)
    return blocks


def _functions(output: str) -> Iterator[tuple[str, Iterator[Check]]]:
    if "\n.Lfunc_end" in output:
        for found in _IN_ASSEMBLY.finditer(output):
            yield found[1], _exact_checks(found[0].split("\n")[:-1], after=Regex(r"\.Lfunc_end.*"))
        return
    try:
        file = api.parse(output)
        definitions = file.definitions()
    except api.InputError:
        return
    starts = [definition.line - 1 for definition in definitions]
    for definition, start, end in zip(definitions, starts, [*starts[1:], None], strict=True):
        if definition.module.is_machine:
            yield definition.name, _body_checks(file.source.lines[start:end])
        else:
            *lines, last = file.source.lines[start : file.source.line_at(definition.end)]
            yield definition.name, _exact_checks(lines, after=last)


def _exact_checks(lines: list[str], after: Piece) -> Iterator[Check]:
    for number, line in enumerate([*lines, after]):
        yield whole_line("-NEXT" if number else "-LABEL", [line])


def _code(line: str) -> str:
    return "" if line.lstrip().startswith("#") else split_comment(line)[0]


def _body_checks(lines: list[str]) -> Iterator[Check]:
    yield whole_line("-LABEL", [lines[0]])
    start = next((n for n, line in enumerate(lines) if FIRST_BLOCK.match(line)), None)
    if start is None:
        return
    end = next((n for n in range(start, len(lines)) if _AFTER_BODY.match(lines[n])), None)
    body = lines[start:end]
    while end is None and not body[-1]:
        body.pop()
    registers = _registers([*map(_code, body)])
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


def _registers(lines: list[str]) -> dict[str, Piece]:
    """Those that have a number, each named after the opcode that defines it."""
    opcodes = dict.fromkeys(_NUMBERED.findall("\n".join(lines)), "")
    for line in lines:
        results, _, rest = line.partition(" = ")
        if opcode := _OPCODE.search(rest):
            for register in _NUMBERED.findall(results):
                opcodes[register] = opcodes[register] or opcode[1]
    registers: dict[str, Piece] = {}
    counts: Counter[str] = Counter()
    for register, defined_by in opcodes.items():
        name = defined_by or "VALUE"
        number = f"{'_' * name[-1].isdecimal()}{counts[name]}" if counts[name] else ""
        registers[register] = Register(name + number)
        counts[name] += 1
    return registers
