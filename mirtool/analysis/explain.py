"""Follow the causes of a verdict back to a source of divergence."""

from typing import NamedTuple

from mirtool.analysis.causes import AtJoin, Cause, InAssumedCycle, LeavesCycle, TemporalUse
from mirtool.analysis.graph import shortest_path, two_disjoint_paths
from mirtool.analysis.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.base import Rule, source

# An instruction, an argument, or a scalar whose bits differ.
Fact = Instruction | Value

_MIXED_BITS = source("it is a scalar, but read as a lane mask it may have a different bit for each lane")


class Step(NamedTuple):
    """`fact` is divergent for this cause, which the next step accounts for."""

    fact: Fact
    cause: Cause


class Explanation(NamedTuple):
    """A divergent subject has `steps`, which end at a source. A uniform one has none."""

    result: Uniformity
    subject: Value | Instruction | Block
    fact: Fact | None  # None for a block with no branch.
    steps: list[Step]
    divergent_uses: list[TemporalUse]  # Where a uniform value is not uniform.

    @property
    def is_divergent(self) -> bool:
        return bool(self.steps)


def explain(subject: Value | Instruction | Block, result: Uniformity) -> Explanation:
    fact: Fact | None
    if isinstance(subject, Block):
        fact = result.divergent_branches.get(subject) or next(iter(subject.terminators), None)
    else:
        fact = subject if isinstance(subject, Instruction) else subject.definition or subject
    if fact is None or not result.is_divergent(subject):
        values = subject.results if isinstance(subject, Instruction) else (subject,)
        return Explanation(
            result, subject, fact, [], [use for use in result.temporal_uses if use.value in values]
        )
    steps = []
    earlier: Fact | None = fact
    while earlier:
        steps.append(Step(earlier, cause_of(earlier, result)))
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
        case LeavesCycle(_, cycle):
            return result.divergent_branches[result.divergent_exits[cycle]]
        case InAssumedCycle(cycle):
            return result.divergent_branches[result.assumed_divergent[cycle].branch]
        case _:
            return cause if cause in result.mixed_by_origin else cause.definition or cause


def source_of(fact: Fact, result: Uniformity, known: dict[Fact, Fact]) -> Fact:
    """Where the chain from `fact` ends. `known` lets many calls share their work."""
    passed = []
    while fact not in known and (earlier := fact_behind(cause_of(fact, result), result)):
        passed.append(fact)
        fact = earlier
    end = known.get(fact, fact)
    known.update(dict.fromkeys(passed, end))
    return end


def paths_to_join(branch: Block, join: Block, result: Uniformity) -> list[list[Block]]:
    """Two paths from the branch that share no block before the join.

    If lanes meet only after going round a cycle a different number of times, there may be no such pair.
    Then these are shortest paths from two different successors.
    """
    disjoint = two_disjoint_paths(branch, join, lambda block: block.successors)
    paths = (shortest_path(first, join, lambda block: block.successors) for first in branch.successors)
    return disjoint or [[branch, *path] for path in paths if path][:2]
