"""A function's divergence in a few numbers, and the sources that most of it comes from."""

from collections import Counter
from typing import NamedTuple

from mirtool.analysis.divergence.explain import Fact, source_of
from mirtool.analysis.divergence.uniformity import Uniformity


class Summary(NamedTuple):
    values: int
    divergent_values: int
    branches: int
    divergent_branches: int
    divergent_exits: int
    temporal_uses: int
    # Each divergent branch counts for the source that its chain ends at. Others may reach it too.
    sources: list[tuple[Fact, int]]


def summarize(result: Uniformity) -> Summary:
    forks = [block for block in result.function.blocks if len(block.successors) > 1]
    divergent = [result.divergent_branches[block] for block in forks if result.is_divergent(block)]
    known: dict[Fact, Fact] = {}
    return Summary(
        len(set(result.function.values.values())),
        len(result.divergent_values),
        len(forks),
        len(divergent),
        len(result.divergent_exits),
        len(result.crossings),
        Counter(source_of(branch, result, known) for branch in divergent).most_common(),
    )
