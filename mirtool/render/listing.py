"""Cycles and uniformity in the layout of LLVM 22's printers."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycle, Cycles
from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.render.plain import shorten
from mirtool.render.spelling import Spelling, spelling_for
from mirtool.render.style import Paint, plain

DIVERGENT = "  DIVERGENT: "
UNIFORM = " " * len(DIVERGENT)


class _Marks(NamedTuple):
    """The fixed text of a listing, painted once."""

    divergent: str
    block: str  # A template for its name.
    terminators: str
    end: str


@cache
def _marks(paint: Paint) -> _Marks:
    block = f"\n{paint('place', 'BLOCK {}')}\n{paint('faint', 'DEFINITIONS')}"
    divergent = DIVERGENT.replace(DIVERGENT.strip(), paint("bad", DIVERGENT.strip()))
    return _Marks(divergent, block, paint("faint", "TERMINATORS"), paint("faint", "END BLOCK"))


def cycles_listing(cycles: Cycles, paint: Paint = plain, *, like_llvm: bool = False) -> str:
    function = cycles.function
    spelling = spelling_for(function, like_llvm)
    title = f"{'Machine' * function.is_machine}CycleInfo for function: {_name(function, like_llvm)}"
    return "\n".join(
        [paint("title", title), *("    " * cycle.depth + spelling.cycle(cycle) for cycle in cycles), ""]
    )


def uniformity_listing(result: Uniformity, paint: Paint = plain, *, like_llvm: bool = False) -> str:
    function = result.function
    name = _name(function, like_llvm)
    if not function.is_machine:
        title = f"UniformityInfo for function '{name}':"
    else:
        quote = "" if re.fullmatch(r"[-A-Za-z._][-\w.]*", name, re.ASCII) else '"'
        title = f"MachineUniformityInfo for function: @{quote}{name}{quote}"
    lines = [paint("title", title)]
    if result.is_all_uniform:
        return f"{lines[0]}\n{paint('good', 'ALL VALUES UNIFORM')}\n"
    spelling, marks = spelling_for(function, like_llvm), _marks(paint)

    def add_section(heading: str, body: list[str]) -> None:
        lines.extend([paint("warning", heading), *body] if body else [])

    arguments = [n for n, argument in enumerate(function.arguments) if argument in result.divergent_values]
    add_section("DIVERGENT ARGUMENTS:", [marks.divergent + spelling.argument(n) for n in arguments])
    if result.assumed_divergent or result.divergent_exits:
        add_section("CYCLES ASSUMED DIVERGENT:", [f"  {spelling.cycle(c)}" for c in assumed_cycles(result)])
        add_section("CYCLES WITH DIVERGENT EXIT:", [f"  {spelling.cycle(c)}" for c in exit_cycles(result)])
        add_section("\nTEMPORAL DIVERGENCE LIST:", [*_temporal_entries(result, spelling, like_llvm)])
    (_add_machine_blocks if function.is_machine else _add_blocks)(lines, result, spelling, marks)
    lines.append("")
    return "\n".join(lines)


def assumed_cycles(result: Uniformity) -> list[Cycle]:
    """The outermost ones, since the rest follow from those."""
    assumed = result.assumed_divergent
    around = result.cycles.around
    return _in_file_order(c for c in assumed if sum(outer in assumed for outer in around(c.header)) == 1)


def exit_cycles(result: Uniformity) -> list[Cycle]:
    return _in_file_order(result.divergent_exits)


def _in_file_order(cycles: Iterable[Cycle]) -> list[Cycle]:
    return sorted(cycles, key=lambda cycle: (cycle.header.index, cycle.depth))


def _name(function: Function, like_llvm: bool) -> str:
    is_unnamed = not function.is_machine and function.name.isdecimal()
    return "" if like_llvm and is_unnamed else function.name


def _temporal_entries(result: Uniformity, spelling: Spelling, like_llvm: bool) -> Iterator[str]:
    """Cycles and users recur here, so long ones are cut short. That keeps the list linear in the input."""
    is_machine = result.function.is_machine
    indent = "" if is_machine else "  "
    spell = cache(lambda user: shorten(spelling.instruction(user)))
    spell_cycle = cache(
        lambda cycle: shorten(spelling.cycle(cycle)) if like_llvm else spelling.cycle_name(cycle)
    )
    llvm_lists = cache(lambda cycle: _blocks_that_llvm_scans(result, cycle))
    for value, user, cycles in result.temporal_uses:
        definition = value.definition
        assert definition
        if like_llvm:
            is_divergent = value in result.divergent_values
            cycles = tuple(
                c
                for c in cycles
                if definition.block in llvm_lists(c) and not (is_divergent and _is_assumed(result, c))
            )
        for cycle in cycles if like_llvm else cycles[-1:]:
            register = f"{spelling.value(value)}: " if is_machine else indent
            yield f"Value         :{register}{spell(definition)}"
            yield f"Used by       :{indent}{spell(user)}"
            yield f"Outside cycle :{spell_cycle(cycle)}\n"


def _blocks_that_llvm_scans(result: Uniformity, cycle: Cycle) -> Container[Block]:
    """LLVM lists a value only if its block dominates an exit."""
    parent = result.dominators.parent
    return reachable(
        cycle.exit_blocks, lambda block: [above] if (above := parent.get(block)) and above in cycle else []
    )


def _is_assumed(result: Uniformity, cycle: Cycle) -> bool:
    assumed = result.assumed_divergent
    return bool(assumed) and any(outer in assumed for outer in result.cycles.around(cycle.header))


def _definition(spelling: Spelling, value: Value, instruction: Instruction) -> str:
    return f"{spelling.value(value)}: {spelling.instruction(instruction)}"


def _add_blocks(lines: list[str], result: Uniformity, spelling: Spelling, marks: _Marks) -> None:
    causes, divergent, uniform = result.causes, marks.divergent + "  ", UNIFORM + "  "
    for block in result.function.blocks:
        lines.append(marks.block.format(spelling.block(block)))
        lines += [(divergent if i in causes else uniform) + i.text for i in spelling.listed(block)]
        lines[-1] = f"{marks.terminators}\n{lines[-1]}\n{marks.end}"


def _add_machine_blocks(lines: list[str], result: Uniformity, spelling: Spelling, marks: _Marks) -> None:
    divergent = result.divergent_values
    for block in result.function.blocks:
        lines.append(marks.block.format(spelling.block(block)))
        for instruction in block.instructions:
            for value in instruction.results:
                lines.append(
                    (marks.divergent if value in divergent else UNIFORM)
                    + _definition(spelling, value, instruction)
                )
        mark = marks.divergent if block in result.divergent_branches else UNIFORM
        lines.append(marks.terminators)
        lines += [mark + spelling.instruction(terminator) for terminator in block.terminators]
        lines.append(marks.end)
