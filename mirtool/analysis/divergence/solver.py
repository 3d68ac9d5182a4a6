"""Spread divergence from the target's sources until nothing changes.

The definition is LLVM's (ConvergenceAndUniformity): two executions of a block are converged when, for each
cycle around it, both lanes have passed the header equally often since they entered. Everything starts out
uniform. Where LLVM's own analysis departs from that definition we do not follow it: see
docs/llvm-differences.md.

An instruction keeps the first cause that reaches it. So the sources take turns, the most certain first.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.cfg.wellformed import check_ssa
from mirtool.analysis.divergence.causes import (
    AtJoin,
    Cause,
    InAssumedCycle,
    LeavesCycle,
    LeavesRegion,
    SteeredBy,
)
from mirtool.analysis.divergence.sync_dependence import Join, SyncDependence
from mirtool.analysis.divergence.tokens import uses_after_region
from mirtool.analysis.divergence.uniformity import Uniformity, has_one_input
from mirtool.analysis.divergence.waiting import WaitingLoop, reads_outside, steering_conditions, waiting_loops
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.targets.base import Target
from mirtool.targets.rules import Rank, Rule


def analyze_uniformity(function: Function, target: Target, *, cautious: bool = True) -> Uniformity:
    """Without `cautious`, what we do not understand follows its operands. That is no sound verdict,
    but it tells which values LLVM might keep in scalar registers."""
    result = Uniformity(function, target)
    result.undominated_uses = check_ssa(function, lambda: result.dominators)
    if not target.why_all_uniform():
        Solver(result, cautious).run()
    return result


class Solver:
    """`run` asks LLVM's question. `analysis.kernels.levels` asks an author's, with other sources."""

    def __init__(self, result: Uniformity, cautious: bool) -> None:
        self.result = result
        self.function = result.function
        self.target = result.target
        self.cautious = cautious
        # A scalar is never divergent. But read as a lane mask it may give each lane a different bit,
        # so it passes through the worklist like the others, to the users that read it so.
        self.scalars: set[Value] = set()
        self.reached: set[Value] = set()
        self.new_values: list[Value] = []
        self.new_branches: list[Block] = []
        self.special: set[Instruction] = set()  # Those of which `mark` makes an exception.
        self.joined: set[Block] = set()
        self.uniform_results: dict[Instruction, tuple[int, ...]] = {}
        self.steered: dict[Value, list[Instruction]] = {}
        self.loops_after: dict[Block, Cycle] = {}

    def run(self) -> None:
        function, target = self.function, self.target
        sources = self.collect_rules()
        if function.is_machine:
            self.scalars = {value for value in function.values.values() if target.bank(value) == "scalar"}
            if len(function.blocks) > 1 and self.result.cycles.top_level:
                self.loops_after = {
                    branch.block: loop for branch, loop in waiting_loops(self.result.cycles, target)
                }
        self.new_values += [a for n, a in enumerate(function.arguments) if target.argument_rule(n).divergent]
        for instruction, rule in sources.pop(Rank.CERTAIN, ()):
            self.mark(instruction, rule)
        self.settle()
        if self.scalars:
            sources.setdefault(Rank.BY_REGISTER, [])
        for rank in sorted(sources):
            for instruction, rule in sources[rank]:
                if instruction not in self.result.causes:
                    self.mark(instruction, rule)
                    self.follow_values()
            if rank is Rank.BY_REGISTER:
                self.add_mixed_scalars()
            self.settle()
        self.result.divergent_values = self.reached - self.scalars

    def collect_rules(self) -> dict[Rank, list[tuple[Instruction, Rule]]]:
        """Note what is always uniform, and return the sources."""
        sources: dict[Rank, list[tuple[Instruction, Rule]]] = {}
        for instruction, rule in self.target.rules():
            if not rule.divergent:
                self.result.always_uniform[instruction] = rule
                self.special.add(instruction)
            elif self.cautious or rule.rank is not Rank.CAUTIOUS:
                sources.setdefault(rule.rank, []).append((instruction, rule))
                if rule.rank is Rank.BY_CONTROL:
                    self.uniform_results[instruction] = rule.uniform_results
                    self.special.add(instruction)
                    for condition in steering_conditions(instruction, self.target):
                        self.steered.setdefault(condition, []).append(instruction)
        return sources

    def add_mixed_scalars(self) -> None:
        unreached = (v for v in self.function.values.values() if v in self.scalars and v not in self.reached)
        mixed = list(filter(self.target.may_mix_bits, unreached))
        self.result.mixed_by_origin.update(mixed)
        self.new_values += mixed

    def mark(self, instruction: Instruction, cause: Cause) -> None:
        result = self.result
        if instruction in result.causes or instruction in result.always_uniform:
            return
        result.causes[instruction] = cause
        if instruction.shape.is_terminator and instruction.block not in result.divergent_branches:
            result.divergent_branches[instruction.block] = instruction
            self.new_branches.append(instruction.block)
        if instruction in self.uniform_results:
            spared = self.uniform_results[instruction]
            self.new_values += [value for n, value in enumerate(instruction.results) if n not in spared]
        else:
            self.new_values += instruction.results

    def settle(self) -> None:
        self.follow_values()
        while self.new_branches:
            branches, self.new_branches = self.new_branches, []
            for branch in branches:
                if branch in self.loops_after:
                    self.mark_divergent_exit(self.loops_after[branch], branch)
            if self.joins_may_matter(branches):
                for join in self.sync_dependence.joins(branches):
                    self.mark_join(join)
            self.follow_values()

    def follow_values(self) -> None:
        """Data dependence."""
        causes, scalars, steered, values = self.result.causes, self.scalars, self.steered, self.new_values
        special = self.special
        for value in values:  # The list grows as we walk it. Nearest first keeps chains short.
            for user in value.users:
                if user in causes or (value in scalars and not self.target.reads_lane_bits(user, value)):
                    continue
                if user.shape.is_terminator or user in special:
                    self.mark(user, value)
                else:  # What `mark` would do. This is the hottest loop of the analysis.
                    causes[user] = value
                    values += user.results
            if steered and value in steered:
                for branch in steered.pop(value):
                    self.mark(branch, value if value in branch.reads else SteeredBy(value))
        self.reached.update(self.new_values)
        self.new_values.clear()

    # Sync dependence

    @cached_property
    def sync_dependence(self) -> SyncDependence:
        return SyncDependence(self.result.cycles, self.result.dominators)

    @cached_property
    def uniform_phis(self) -> list[Instruction]:
        """Its last entries may have turned divergent since."""
        return [phi for block in self.function.blocks for phi in block.phis]

    def joins_may_matter(self, branches: list[Block]) -> bool:
        """Without cycles, a branch can only make phis divergent."""
        if all(len(branch.successors) < 2 for branch in branches):
            return False
        while self.uniform_phis and self.uniform_phis[-1] in self.result.causes:
            self.uniform_phis.pop()
        return bool(self.uniform_phis or self.result.cycles.top_level)

    def mark_join(self, join: Join) -> None:
        branch, place = join
        if not isinstance(place, Block):
            *_, outermost = self.result.cycles.left_between(branch, place[1])
            self.mark_divergent_exit(outermost, branch)
            return
        if place not in self.joined:
            self.joined.add(place)
            for phi in place.phis:
                if phi not in self.result.causes and self.depends_on_edge(phi):
                    self.mark(phi, AtJoin(branch))
        if cycle := self.cycle_to_assume(branch, place):
            self.assume_divergent(cycle, join)

    def depends_on_edge(self, phi: Instruction) -> bool:
        return not has_one_input(phi, self.target)

    def cycle_to_assume(self, branch: Block, join: Block) -> Cycle | None:
        """The largest cycle whose convergence, given this join, depends on the choice of a header."""
        dominates = self.result.dominators.strictly_dominates
        entered = None
        for cycle in self.result.cycles.around(join):
            if branch not in cycle:
                entered = cycle
                continue
            if cycle.is_reducible or dominates(branch, join) or dominates(cycle.header, join):
                break
            while cycle.parent and not dominates(cycle.parent.header, join):
                cycle = cycle.parent
            return cycle
        return entered if entered and not entered.is_reducible else None

    def assume_divergent(self, cycle: Cycle, join: Join) -> None:
        assumed = self.result.assumed_divergent
        if cycle in assumed or any(outer in assumed for outer in self.result.cycles.around(cycle.header)):
            return
        assumed[cycle] = join
        cause = InAssumedCycle(cycle)
        for instruction in cycle.instructions():
            if not instruction.shape.is_terminator or (instruction.results and not self.function.is_machine):
                self.mark(instruction, cause)

    # Temporal divergence

    def mark_divergent_exit(self, cycle: Cycle, branch: Block) -> None:
        if cycle in self.result.divergent_exits:
            return
        self.result.divergent_exits[cycle] = branch
        if isinstance(cycle, WaitingLoop):
            uses = [use for use in _uses_of_values_in(cycle.blocks) if reads_outside(cycle, use[1], use[0])]
        else:
            uses = self.escaping_uses.get(cycle, [])
        for value, user in uses:
            self.result.crossings.setdefault((value, user), []).append(cycle)
            self.mark(user, LeavesCycle(value, cycle))
        if self.cautious:  # LLVM's analysis does not look at tokens.
            for value, user in uses_after_region(cycle, uses, self.target):
                self.mark(user, LeavesRegion(value, cycle))

    @cached_property
    def escaping_uses(self) -> dict[Cycle, list[tuple[Value, Instruction]]]:
        """For each cycle, the uses outside it of values defined inside."""
        escaping: dict[Cycle, list[tuple[Value, Instruction]]] = {}
        cycles = self.result.cycles
        for block, cycle in cycles.innermost.items():
            for use in _uses_of_values_in([block]):
                if use[1].block not in cycle.blocks:
                    for left in cycles.left_between(block, use[1].block):
                        escaping.setdefault(left, []).append(use)
        return escaping


def _uses_of_values_in(blocks: Iterable[Block]) -> Iterator[tuple[Value, Instruction]]:
    for block in blocks:
        for instruction in block.instructions:
            for value in instruction.results:
                for user in dict.fromkeys(value.users):
                    yield value, user
