"""Cycles and uniformity in the layout of LLVM 22's printers."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache

from mirtool.analysis.cycles import Cycle, Cycles
from mirtool.analysis.graph import reachable
from mirtool.analysis.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.render.plain import shorten
from mirtool.render.spelling import Spelling, spelling_for

DIVERGENT = "  DIVERGENT: "
UNIFORM = " " * len(DIVERGENT)


def cycles_listing(cycles: Cycles, *, like_llvm: bool = False) -> str:
    function = cycles.function
    spelling = spelling_for(function, like_llvm)
    title = f"{'Machine' * function.is_machine}CycleInfo for function: {_name(function, like_llvm)}"
    return "\n".join([title, *("    " * cycle.depth + spelling.cycle(cycle) for cycle in cycles), ""])


def uniformity_listing(result: Uniformity, *, like_llvm: bool = False) -> str:
    function = result.function
    name = _name(function, like_llvm)
    if not function.is_machine:
        lines = [f"UniformityInfo for function '{name}':"]
    else:
        quote = "" if re.fullmatch(r"[-A-Za-z._][-\w.]*", name, re.ASCII) else '"'
        lines = [f"MachineUniformityInfo for function: @{quote}{name}{quote}"]
    if result.is_all_uniform:
        return f"{lines[0]}\nALL VALUES UNIFORM\n"
    spelling = spelling_for(function, like_llvm)
    arguments = [n for n, argument in enumerate(function.arguments) if argument in result.divergent_values]
    lines += _section("DIVERGENT ARGUMENTS:", (DIVERGENT + spelling.argument(n) for n in arguments))
    lines += _section("CYCLES ASSUMED DIVERGENT:", (f"  {spelling.cycle(c)}" for c in assumed_cycles(result)))
    lines += _section("CYCLES WITH DIVERGENT EXIT:", (f"  {spelling.cycle(c)}" for c in exit_cycles(result)))
    if result.crossings:
        lines += _section("\nTEMPORAL DIVERGENCE LIST:", _temporal_entries(result, spelling, like_llvm))
    (_add_machine_blocks if function.is_machine else _add_blocks)(lines, result, spelling)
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


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [title, *body] if body else []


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


def _add_blocks(lines: list[str], result: Uniformity, spelling: Spelling) -> None:
    causes, divergent, uniform = result.causes, DIVERGENT + "  ", UNIFORM + "  "
    for block in result.function.blocks:
        lines.append(f"\nBLOCK {spelling.block(block)}\nDEFINITIONS")
        lines += [(divergent if i in causes else uniform) + i.text for i in spelling.listed(block)]
        lines[-1] = f"TERMINATORS\n{lines[-1]}\nEND BLOCK"


def _add_machine_blocks(lines: list[str], result: Uniformity, spelling: Spelling) -> None:
    divergent = result.divergent_values
    for block in result.function.blocks:
        lines.append(f"\nBLOCK {spelling.block(block)}\nDEFINITIONS")
        for instruction in block.instructions:
            for value in instruction.results:
                lines.append(
                    (DIVERGENT if value in divergent else UNIFORM) + _definition(spelling, value, instruction)
                )
        mark = DIVERGENT if block in result.divergent_branches else UNIFORM
        lines.append("TERMINATORS")
        lines += [mark + spelling.instruction(terminator) for terminator in block.terminators]
        lines.append("END BLOCK")
