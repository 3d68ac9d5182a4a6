"""Follow the causes of a verdict back to a source of divergence."""

from typing import NamedTuple, overload

from mirtool.analysis.cfg.graph import shortest_path, two_disjoint_paths
from mirtool.analysis.divergence.causes import (
    AtJoin,
    Cause,
    InAssumedCycle,
    LeavesCycle,
    LeavesRegion,
    SteeredBy,
    TemporalUse,
)
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.rules import Rank, Rule, source

# An instruction, an argument, or a scalar whose bits differ.
Fact = Instruction | Value

_MIXED_BITS = source(
    "it is a scalar, but read as a lane mask it may have a different bit for each lane", Rank.BY_REGISTER
)


class Link(NamedTuple):
    """`fact` is divergent for this cause, which the next link accounts for."""

    fact: Fact
    cause: Cause


class Explanation(NamedTuple):
    """A divergent subject has `steps`, which end at a source. A uniform one has none."""

    result: Uniformity
    subject: Value | Instruction | Block
    fact: Fact | None  # None for a block with no branch.
    steps: list[Link]
    divergent_uses: list[TemporalUse]  # Where a uniform value is not uniform.

    @property
    def is_divergent(self) -> bool:
        return bool(self.steps)


@overload
def fact_of(subject: Value | Instruction) -> Fact: ...
@overload
def fact_of(subject: Value | Instruction | Block, result: Uniformity) -> Fact | None: ...
def fact_of(subject: Value | Instruction | Block, result: Uniformity | None = None) -> Fact | None:
    """What a verdict on the subject is about: a value's definition, or a block's branch if it has one."""
    if isinstance(subject, Block):
        return (result and result.divergent_branches.get(subject)) or next(iter(subject.terminators), None)
    return subject if isinstance(subject, Instruction) else subject.definition or subject


def explain(subject: Value | Instruction | Block, result: Uniformity) -> Explanation:
    fact = fact_of(subject, result)
    if fact is None or not result.is_divergent(subject):
        values = subject.results if isinstance(subject, Instruction) else (subject,)
        return Explanation(
            result, subject, fact, [], [use for use in result.temporal_uses if use.value in values]
        )
    steps = []
    earlier: Fact | None = fact
    while earlier:
        steps.append(Link(earlier, cause_of(earlier, result)))
        earlier = fact_behind(steps[-1].cause, result)
    return Explanation(result, subject, fact, steps, [])


def cause_of(fact: Fact, result: Uniformity) -> Cause:
    if isinstance(fact, Value):
        arguments = result.function.arguments
        return result.target.argument_rule(arguments.index(fact)) if fact in arguments else _MIXED_BITS
    return result.causes[fact]


def fact_behind(cause: Cause, result: Uniformity) -> Fact | None:
    """The divergent operand or branch that a cause rests on. A source rests on nothing."""
    match cause:
        case Rule():
            return None
        case AtJoin(branch):
            return result.divergent_branches[branch]
        case LeavesCycle(_, cycle) | LeavesRegion(_, cycle):
            return result.divergent_branches[result.divergent_exits[cycle]]
        case InAssumedCycle(cycle):
            return result.divergent_branches[result.assumed_divergent[cycle].branch]
        case _:
            value = cause.value if isinstance(cause, SteeredBy) else cause
            return value if value in result.mixed_by_origin else fact_of(value)


def source_of(fact: Fact, result: Uniformity, known: dict[Fact, Fact]) -> Fact:
    """Where the chain from `fact` ends. `known` lets many calls share their work."""
    passed = []
    while fact not in known and (earlier := fact_behind(cause_of(fact, result), result)):
        passed.append(fact)
        fact = earlier
    end = known.get(fact, fact)
    known.update(dict.fromkeys(passed, end))
    return end


def paths_to_join(branch: Block, join: Block) -> list[list[Block]]:
    """Two paths from the branch that share no block before the join.

    If lanes meet only after going round a cycle a different number of times, there may be no such pair.
    Then these are shortest paths from two different successors.
    """
    disjoint = two_disjoint_paths(branch, join, lambda block: block.successors)
    paths = (shortest_path(first, join, lambda block: block.successors) for first in branch.successors)
    return disjoint or [[branch, *path] for path in paths if path][:2]
