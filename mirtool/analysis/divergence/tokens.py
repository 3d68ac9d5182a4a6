"""Convergence tokens that leave a cycle, as in LLVM's ConvergentOperations ("Controlled Maximal
Convergence").

A token's *convergence region* is where it is live. Lanes that took their token in different iterations stay
apart there, even outside the cycle, so each such group has its own ballot or first lane. That is uniform
inside the region. But the groups meet where the region ends, and from there on it is divergent.
"""

from collections.abc import Iterable, Iterator

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.cfg.graph import reachable
from mirtool.ir.model import Block, Instruction, Value
from mirtool.targets.base import Target

Use = tuple[Value, Instruction]


def uses_after_region(cycle: Cycle, escaping: Iterable[Use], target: Target) -> Iterator[Use]:
    """The uses of each group's own values where groups meet again, or at a branch that could part them."""
    tokens = [value for value in dict.fromkeys(value for value, _ in escaping) if _is_token(value, target)]
    if not tokens:
        return
    region = _region(cycle, tokens, target)
    convergent = (each for each in region if target.describe(each).is_convergent)
    own = reachable(
        (value for instruction in convergent for value in instruction.results),
        lambda value: (result for user in value.users if user in region for result in user.results),
    )
    for value in own:
        if not _is_token(value, target):
            yield from (
                (value, user) for user in value.users if user not in region or user.shape.is_terminator
            )


def _is_token(value: Value, target: Target) -> bool:
    return value.definition is not None and target.describe(value.definition).is_token


def _region(cycle: Cycle, tokens: list[Value], target: Target) -> dict[Instruction, None]:
    """Where any of them is live outside the cycle. A token that is taken there keeps the groups apart too."""

    def before(block: Block) -> list[Block]:
        return [source for source in block.predecessors if source not in cycle and source not in whole]

    region: dict[Instruction, None] = {}
    whole: set[Block] = set()
    for token in tokens:  # The list grows as we walk it.
        for user in token.users:
            if user.block not in cycle:
                earlier = reachable(before(user.block), before)
                whole.update(earlier)
                live = [instruction for block in earlier for instruction in block.instructions]
                live += user.block.instructions[: user.block.instructions.index(user) + 1]
                tokens += [
                    v for each in live if each not in region for v in each.results if _is_token(v, target)
                ]
                region.update(dict.fromkeys(live))
    return region
