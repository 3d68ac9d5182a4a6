"""Print what `bisect` found: the pass, the counterexample, and the part of the pass's change that matters."""

import difflib
import re
import shlex
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from mirtool.analysis.cfg.graph import reachable
from mirtool.ir.model import Function, Instruction
from mirtool.render import values
from mirtool.render.findings import finding_fields, finding_text
from mirtool.render.json_format import Json, function_fields
from mirtool.render.plain import shorten
from mirtool.render.style import Paint, Style, plain
from mirtool.render.verification import (
    OUTCOME_STYLES,
    counterexample_fields,
    counterexample_lines,
    coverage_notes,
    obstacle_fields,
    obstacle_text,
)
from mirtool.validate.bisect import Bisection, Blame
from mirtool.validate.compilation import Compilation
from mirtool.validate.stages import Crash, Pass, Stage

_MAX_DIFF_LINES = 24
_CLUTTER = re.compile(
    r"\b(?:killed|dead|renamable) |, implicit(?:-def)? \$(?:exec|scc|mode)\b"
    r"| :: .*|,? debug-location .*|, !.*"
)


class _Line(NamedTuple):
    text: str
    instruction: Instruction | None


def _listing(function: Function) -> list[_Line]:
    lines = []
    for block in function.blocks:
        lines += [
            _Line(f"{block.name}:", None),
            *(_Line(f"  {_CLUTTER.sub('', i.text.strip())}", i) for i in block.instructions),
        ]
    return lines


def _cut_down(hunk: list[_Line], wanted: set[Instruction | None], most: int) -> list[str]:
    """Of a long one, the lines that are closest to those wanted."""
    places = [k for k, line in enumerate(hunk) if line.instruction and line.instruction in wanted] or [0]
    closest = sorted(
        range(len(hunk)), key=lambda k: min(abs(k - place) for place in places[:_MAX_DIFF_LINES])
    )
    kept, lines = set(closest[:most]), list[str]()
    for is_kept, run in groupby(range(len(hunk)), kept.__contains__):
        texts = [hunk[k].text for k in run]
        lines += texts if is_kept else ["..."]
    return lines


def relevant_diff(blame: Blame) -> list[str]:
    """The hunks that touch what the wrong result depends on. Those about the first wrong value come first."""
    if blame.before.is_machine != blame.after.is_machine:
        return []
    old, new, found = _listing(blame.before), _listing(blame.after), blame.counterexample
    wrong = found.first_wrong
    nearest = (
        {wrong.instruction, wrong.definition}
        if wrong
        else {found.actual.instruction if found.actual else found.stopped_at}
    )
    nearest |= {
        each
        for finding in (blame.findings.all if blame.findings else ())
        for each in (finding.instruction, finding.origin)
    }
    involved, hunks = set(found.instructions), list[tuple[int, int, list[_Line]]]()

    def phis_before(instruction: Instruction | None) -> list[Instruction | None]:
        sources = (value.definition for value in instruction.reads) if instruction else ()
        return [each for each in sources if each and each.shape.is_phi and each in involved]

    nearest = {*reachable(nearest, phis_before)}
    for group in difflib.SequenceMatcher(
        None, [line.text for line in old], [line.text for line in new], autojunk=len(new) > 2000
    ).get_grouped_opcodes(1):
        lines, shown, changed = [], set[Instruction](), set[Instruction]()
        for tag, i, j, k, m in group:
            lines += [_Line(f"-{line.text}", None) for line in old[i:j] if tag != "equal"]
            lines += [
                _Line(f"{' ' if tag == 'equal' else '+'}{line.text}", line.instruction) for line in new[k:m]
            ]
            (shown if tag == "equal" else changed).update(
                line.instruction for line in new[k:m] if line.instruction
            )
        rank = 0 if changed & nearest else 1 if shown & nearest else 2 if (changed | shown) & involved else 3
        hunks.append((rank, len(hunks), lines))
    chosen: list[tuple[int, list[str]]] = []
    # The hunks that are about the first wrong value share the room.
    share = max(_MAX_DIFF_LINES // max(sum(not rank for rank, _, _ in hunks), 1) - 3, 5)
    for rank, position, lines in sorted(hunks):
        texts = _cut_down(lines, nearest, share) if len(lines) > share + 2 else [line.text for line in lines]
        if not chosen or (
            rank < 3 and sum(len(each) + 1 for _, each in chosen) + len(texts) <= _MAX_DIFF_LINES
        ):
            chosen.append((position, texts))
    diff = [shorten(line, 110) for _, lines in sorted(chosen) for line in ("...", *lines)][1:]
    return [line for before, line in pairwise(["", *diff]) if not before == line == "..."]


def reproduction(blame: Blame, compilation: Compilation, seed: int) -> list[str]:
    """Commands for a shell. A log has no command of llc, and its dump can be picked out instead."""
    name, file, last = blame.after.name, compilation.source.name, blame.suspects[-1:]
    options = ["--function", name, *[f"--seed={seed}"] * bool(seed)]
    if not compilation.command:
        run = ["--run", str(blame.counterexample.run), "--lane", str(blame.counterexample.lane)]
        return [
            shlex.join(["mirtool", "simulate", file, "--after", each.flag, *options, *run])
            for each in last
            if not each.instance
        ]
    stops = [each.stop_flag for each in last]
    return [
        shlex.join([*compilation.command, *stops, file, "-o", "wrong.mir"]),
        shlex.join(["mirtool", "verify", file, "wrong.mir", *options]),
    ]


def _pass_text(each: Pass) -> str:
    details = [each.title] * (each.title != each.flag) + [f"application {each.instance + 1}"] * bool(
        each.instance
    )
    return each.flag + f" ({', '.join(details)})" * bool(details)


def _stage_names(stages: Sequence[Stage]) -> str:
    return ", ".join(values.some([stage.passes[-1].flag for stage in stages if stage.passes]))


def _blame_lines(result: Bisection, blame: Blame, compilation: Compilation, paint: Paint) -> list[str]:
    found, seed = blame.counterexample, result.last.seed if result.last else 0
    if len(blame.suspects) == 1:
        lines = [f"first wrong pass: {paint('bad', _pass_text(blame.suspects[0]))}"]
    else:
        lines = [
            f"first wrong pass: one of {paint('bad', ', '.join(each.flag for each in blame.suspects))}",
            "  the dumps between them could not be judged",
        ]
    if blame.exposed_by:
        lines.append(
            f"  a branch over code that no lane runs hid the fault, until {blame.exposed_by.flag} removed it"
        )
    lines += [
        f"lane {found.lane} goes wrong in run {found.run} of seed {seed}",
        *(f"  {line}" for line in counterexample_lines(found)),
    ]
    if diff := relevant_diff(blame):
        styles: dict[str, Style] = {"+": "added", "-": "removed"}
        lines += [
            "what changed:",
            *(f"  {paint(styles[line[0]], line) if line[0] in styles else line}" for line in diff),
        ]
    if blame.findings:
        lines += [
            "lint finds:",
            *(
                f"  {line}"
                for each in blame.findings.all[:2]
                for line in finding_text(each, blame.findings.uniformity, paint).splitlines()
            ),
        ]
    if commands := reproduction(blame, compilation, seed):
        lines += ["to reproduce it:", *(f"  {command}" for command in commands)]
    return lines


def bisection_text(result: Bisection, compilation: Compilation, paint: Paint = plain) -> str:
    head = f"{paint(OUTCOME_STYLES[result.outcome], result.outcome)}: {result.function.name}"
    if result.blame:
        return values.lines(
            [
                f"{head}: {values.count(result.agreed, 'stage')} agreed before it went wrong",
                *_blame_lines(result, result.blame, compilation, paint),
            ]
        )
    notes, last = [], result.last
    head += f": {result.agreed} of {values.count(result.stages, 'stage')} agreed"
    if not result.stages:
        head += ", since no later dump has it"
    elif last and last.obstacle:
        head += f", but not the last: {obstacle_text(last.obstacle)}"
        head += f"\n  {values.at(last.obstacle.instruction)}" if last.obstacle.instruction else ""
    elif result.is_cut_short:
        head += ", but the compilation did not finish"
    elif last:
        head += f", the last in {values.count(last.agreed, 'run')} of {values.count(last.lanes, 'lane')}"
        notes += coverage_notes(last)
    if result.undecided and result.agreed:
        notes.append(f"undecided after {_stage_names([stage for stage, _ in result.undecided])}")
    if result.mended:
        notes.append(f"wrong after {_stage_names(result.mended)}, but right again in the end")
    if first := compilation.first_pass(result.function.name):
        notes.append(f"not tested, since the log starts after it: {first.flag}")
    return values.lines([head, *(f"  note: {note}" for note in notes)])


def crash_text(crash: Crash, paint: Paint = plain) -> str:
    which = f"'{crash.title}'" if crash.title else f"that follows the dump '{crash.last_dump}'"
    where = f" in the pass {which}" + f", on {crash.function}" * bool(crash.function)
    return values.lines(
        [
            f"{paint('bad', 'crash')}: the compiler stopped{where}",
            *[f"  {crash.message}"] * bool(crash.message),
        ]
    )


def crash_fields(crash: Crash) -> Json:
    return {
        "name": crash.function,
        "outcome": "crash",
        "pass": crash.title or None,
        "last_dump": crash.last_dump,
        "message": crash.message,
    }


def bisection_fields(result: Bisection, compilation: Compilation) -> Json:
    blame, last = result.blame, result.last
    return {
        **function_fields(result.function),
        "outcome": result.outcome,
        "stages": result.stages,
        "stages_agreed": result.agreed,
        "undecided": [
            {"passes": [each.flag for each in stage.passes], **obstacle_fields(obstacle)}
            for stage, obstacle in result.undecided
        ],
        "mended": [stage.passes[-1].flag for stage in result.mended if stage.passes],
        "obstacle": obstacle_fields(last.obstacle) if last and last.obstacle and not blame else None,
        "blame": blame
        and {
            "suspects": [each._asdict() for each in blame.suspects],
            "exposed_by": blame.exposed_by and blame.exposed_by.flag,
            "counterexample": counterexample_fields(blame.counterexample),
            "diff": relevant_diff(blame),
            "findings": [finding_fields(each, blame.findings.uniformity) for each in blame.findings.all]
            if blame.findings
            else [],
            "reproduce": reproduction(blame, compilation, last.seed if last else 0),
        },
    }
