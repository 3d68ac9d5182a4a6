"""Which values and branches are the same in all converged lanes.

The definition is LLVM's (ConvergenceAndUniformity): two executions of a block are converged when, for each
cycle around it, both lanes have passed the header equally often since they entered. Everything starts out
uniform, and divergence spreads from the target's sources until nothing changes. Where LLVM's own analysis
departs from that definition we do not follow it: see docs/llvm-differences.md.
"""

from collections.abc import Iterator
from functools import cached_property

from mirtool.analysis.causes import AtJoin, Cause, InAssumedCycle, LeavesCycle, TemporalUse
from mirtool.analysis.cycles import Cycle, Cycles
from mirtool.analysis.dominators import dominator_tree
from mirtool.analysis.joins import Join, JoinFinder
from mirtool.analysis.waiting import WaitingLoop, reads_outside, waiting_loops
from mirtool.analysis.wellformed import check_ssa
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.targets.base import Rule, Target


class Uniformity:
    """The verdicts on one function, each with the first cause that was found for it."""

    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.dominators = dominator_tree(function)
        check_ssa(function, self.dominators)
        self.cycles = Cycles(function)
        self.divergent_values: set[Value] = set()
        self.divergent_branches: dict[Block, Instruction] = {}
        self.causes: dict[Instruction, Cause] = {}
        self.always_uniform: dict[Instruction, Rule] = {}
        self.divergent_exits: dict[Cycle, Block] = {}  # With the block whose branch is to blame.
        self.assumed_divergent: dict[Cycle, Join] = {}
        self.crossings: dict[tuple[Value, Instruction], list[Cycle]] = {}
        self.mixed_by_origin: set[Value] = set()  # Scalars whose bits may differ whatever their operands are.

    def is_divergent(self, subject: Value | Instruction | Block) -> bool:
        """Of a value at its definition, of an instruction, or of a block's branch."""
        if isinstance(subject, Block):
            return subject in self.divergent_branches
        if isinstance(subject, Value):
            return subject in self.divergent_values
        if subject.results and not subject.shape.is_terminator:
            return not self.divergent_values.isdisjoint(subject.results)
        return subject in self.causes

    def is_divergent_use(self, value: Value, user: Instruction) -> bool:
        """A value that is uniform where it is defined is still divergent after a divergent exit."""
        return value in self.divergent_values or (value, user) in self.crossings

    @property
    def is_all_uniform(self) -> bool:
        if self.divergent_values or self.divergent_branches or self.divergent_exits:
            return False
        return self.function.is_machine or not self.causes

    @cached_property
    def temporal_uses(self) -> list[TemporalUse]:
        """In the order of the file."""
        uses = [
            TemporalUse(value, user, tuple(sorted(cycles, key=lambda cycle: len(cycle.blocks))))
            for (value, user), cycles in self.crossings.items()
        ]
        return sorted(
            uses, key=lambda use: (use.value.definition.line if use.value.definition else 0, use.user.line)
        )


def analyze_uniformity(function: Function, target: Target, *, cautious: bool = True) -> Uniformity:
    """Without `cautious`, what we do not understand follows its operands. That is no sound verdict,
    but it tells which values LLVM might keep in scalar registers."""
    result = Uniformity(function, target)
    if not target.why_all_uniform():
        _Propagation(result, cautious).run()
    return result


class _Propagation:
    def __init__(self, result: Uniformity, cautious: bool) -> None:
        self.result = result
        self.function = result.function
        self.target = result.target
        self.cycles = result.cycles
        self.cautious = cautious
        # A scalar is never divergent. But read as a lane mask it may give each lane a different bit,
        # so it passes through the worklist like the others, to the users that read it so.
        self.scalars: set[Value] = set()
        self.new_values: list[Value] = []
        self.new_branches: list[Block] = []
        self.joined: set[Block] = set()

    def run(self) -> None:
        self.mark_sources()
        if self.function.is_machine and self.cycles.top_level:
            for terminator, loop in waiting_loops(self.cycles, self.target):
                self.mark_divergent_exit(loop, terminator.block)
        self.follow_values()
        phis = (phi for block in self.function.blocks for phi in block.phis)
        if not self.new_branches or (
            not self.cycles.top_level and all(phi in self.result.causes for phi in phis)
        ):
            return  # Without cycles, a branch can only make phis divergent.
        finder = JoinFinder(self.cycles, self.result.dominators)
        while self.new_branches:
            branches, self.new_branches = self.new_branches, []
            for join in finder.joins(branches):
                self.mark_join(join)
            self.follow_values()

    def mark_sources(self) -> None:
        target, judges = self.target, self.target.judges()
        for position, argument in enumerate(self.function.arguments):
            if target.argument_rule(position).divergent:
                self.new_values.append(argument)
        if self.function.is_machine:
            self.scalars = set(filter(target.is_scalar, self.function.values.values()))
            self.new_values += [
                v for v in self.function.values.values() if v in self.scalars and target.may_mix_bits(v)
            ]
            self.result.mixed_by_origin.update(self.new_values)
        for block in self.function.blocks:
            for instruction in block.instructions:
                judge = judges[instruction.shape.opcode]
                if judge and (rule := judge(instruction)):
                    if not rule.divergent:
                        self.result.always_uniform[instruction] = rule
                    elif self.cautious or not rule.cautious:
                        self.mark(instruction, rule, rule.uniform_results)

    def mark(self, instruction: Instruction, cause: Cause, uniform_results: tuple[int, ...] = ()) -> None:
        result = self.result
        if instruction in result.causes or instruction in result.always_uniform:
            return
        result.causes[instruction] = cause
        if instruction.shape.is_terminator and instruction.block not in result.divergent_branches:
            result.divergent_branches[instruction.block] = instruction
            self.new_branches.append(instruction.block)
        if uniform_results:
            self.new_values += [
                v for position, v in enumerate(instruction.results) if position not in uniform_results
            ]
        else:
            self.new_values += instruction.results

    def follow_values(self) -> None:
        causes, scalars, mark = self.result.causes, self.scalars, self.mark
        for value in self.new_values:  # The list grows as we walk it. Nearest first keeps chains short.
            for user in value.users:
                if user not in causes and (value not in scalars or self.target.reads_lane_bits(user, value)):
                    mark(user, value)
        self.result.divergent_values |= set(self.new_values) - scalars
        self.new_values.clear()

    def mark_join(self, join: Join) -> None:
        branch, place = join
        if not isinstance(place, Block):
            *_, outermost = self.cycles.left_between(branch, place[1])
            self.mark_divergent_exit(outermost, branch)
            return
        if place not in self.joined:
            self.joined.add(place)
            for phi in place.phis:
                if phi not in self.result.causes and not has_one_input(phi, self.target):
                    self.mark(phi, AtJoin(branch))
        if cycle := self.cycle_to_assume(branch, place):
            self.assume_divergent(cycle, join)

    def cycle_to_assume(self, branch: Block, join: Block) -> Cycle | None:
        """The largest cycle whose convergence, given this join, depends on the choice of a header."""
        dominates = self.result.dominators.strictly_dominates
        entered = None
        for cycle in self.cycles.around(join):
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
        if cycle in assumed or any(outer in assumed for outer in self.cycles.around(cycle.header)):
            return
        assumed[cycle] = join
        cause = InAssumedCycle(cycle)
        for block in cycle.blocks:
            for instruction in block.instructions:
                if not instruction.shape.is_terminator or (
                    instruction.results and not self.function.is_machine
                ):
                    self.mark(instruction, cause)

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

    @cached_property
    def escaping_uses(self) -> dict[Cycle, list[tuple[Value, Instruction]]]:
        """For each cycle, the uses outside it of values defined inside."""
        escaping: dict[Cycle, list[tuple[Value, Instruction]]] = {}
        innermost = self.cycles.innermost
        for block, cycle in innermost.items():
            for use in _uses_of_values_in({block: None}):
                if use[1].block not in cycle.blocks:
                    for left in self.cycles.left_between(block, use[1].block):
                        escaping.setdefault(left, []).append(use)
        return escaping


def _uses_of_values_in(blocks: dict[Block, None]) -> Iterator[tuple[Value, Instruction]]:
    for block in blocks:
        for instruction in block.instructions:
            for value in instruction.results:
                for user in dict.fromkeys(value.users):
                    yield value, user


def has_one_input(phi: Instruction, target: Target) -> bool:
    """Whether a phi gives the same whichever edge a lane comes by. Undefined inputs may take any value."""
    ignores_undefined = target.phi_may_ignore_undefined(phi)
    inputs = set()
    for operand in phi.shape.operands[::2]:
        input = phi.resolve(operand)
        if input is not phi.results[0] and not (ignores_undefined and target.is_undefined(input)):
            inputs.add((input, operand.subregister))
    return len(inputs) <= 1
