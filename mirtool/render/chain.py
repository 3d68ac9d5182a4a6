"""What `explain` prints: a chain of steps, each at its line."""

from collections.abc import Iterator
from itertools import groupby

from mirtool.analysis.divergence.causes import AtJoin
from mirtool.analysis.divergence.explain import Explanation, Fact, Link, paths_to_join
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.render.plain import shorten
from mirtool.render.reasons import Wording, cycle_phrase, subject_name
from mirtool.render.spelling import Spelling, excerpt
from mirtool.render.style import Paint, plain
from mirtool.targets.rules import Rule

_LONGEST_PLAIN_RUN = 3
_LONGEST_PATH = 8
_LONGEST_TEXT = 160


def fact_line(fact: Fact, result: Uniformity) -> int:
    instruction = fact if isinstance(fact, Instruction) else fact.definition
    return instruction.line if instruction else result.function.definition.line


def fact_text(fact: Fact, result: Uniformity) -> str:
    if isinstance(fact, Instruction):
        return excerpt(fact)
    if fact in result.function.arguments:
        return f"argument {Spelling(result.function).argument(result.function.arguments.index(fact))}"
    return fact.definition.text if fact.definition else fact.name


def source_places(fact: Fact, result: Uniformity) -> list[str]:
    """Where it is in the kernel's own source, innermost first, as far as debug info tells."""
    found = result.function.definition.module.locations(fact) if isinstance(fact, Instruction) else []
    return [
        f"{place.file}:{place.line}" + (f" ({place.function})" if place.function else "") for place in found
    ]


def explanation_text(explanation: Explanation, paint: Paint = plain, *, full: bool = False) -> str:
    result, fact = explanation.result, explanation.fact
    verdict = paint("bad", "is divergent") if explanation.is_divergent else paint("good", "is uniform")
    lines = [f"{subject_name(explanation.subject)} {verdict} in {result.function.name}"]
    if explanation.is_divergent:
        for is_plain, group in groupby(explanation.steps, lambda step: isinstance(step.cause, Value)):
            lines += _run(list(group), result, folds=is_plain and not full, full=full)
    else:
        lines += _entry(fact, result, full) if fact else []
        lines.append(_detail(Wording(result).uniform(fact)))
    if explanation.divergent_uses:
        lines.append("but these uses of it are divergent:")
    for use in explanation.divergent_uses:
        lines += _entry(use.user, result, full)
        lines.append(_detail(f"lanes leave {cycle_phrase(use.cycle)} in different iterations before this"))
    return "\n".join([*lines, ""])


def _run(steps: list[Link], result: Uniformity, *, folds: bool, full: bool) -> Iterator[str]:
    if folds and len(steps) > _LONGEST_PLAIN_RUN:
        yield from _step(steps[0], result, full)
        yield f"{'...':>7} | {len(steps) - 2} more steps of plain data flow (--full shows them)"
        steps = steps[-1:]
    for step in steps:
        yield from _step(step, result, full)


def _step(step: Link, result: Uniformity, full: bool) -> Iterator[str]:
    yield from _entry(step.fact, result, full)
    yield _detail("source: " * isinstance(step.cause, Rule) + Wording(result).cause(step.fact))
    if isinstance(step.cause, AtJoin) and isinstance(step.fact, Instruction):
        for path in paths_to_join(step.cause.branch, step.fact.block):
            yield _detail(f"  {_path(path, full)}")


def _entry(fact: Fact, result: Uniformity, full: bool) -> list[str]:
    text = fact_text(fact, result) if full else shorten(fact_text(fact, result), _LONGEST_TEXT)
    places = source_places(fact, result)
    if not full and len(places) > 3:
        places = [*places[:2], "...", places[-1]]
    return [
        f"{fact_line(fact, result):>7} | {text}",
        *([_detail("at " + ", inlined at ".join(places))] if places else []),
    ]


def _detail(text: str) -> str:
    return f"{'':>7} |   {text}"


def _path(path: list[Block], full: bool) -> str:
    names = [block.name for block in path]
    if not full and len(names) > _LONGEST_PATH:
        names[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2] = ["..."]
    return " -> ".join(names)
