"""Verdicts against the definition of convergence, and explanations against the function."""

from itertools import pairwise

from random_ir import random_kernel
from test_joins import joins_by_definition

from mirtool import api
from mirtool.analysis.divergence.causes import AtJoin, InAssumedCycle, LeavesCycle
from mirtool.analysis.divergence.explain import paths_to_join
from mirtool.targets.rules import Rule

LANES, STEPS = 6, 40


def run_alone(function, cycles, lane, argument):
    """What one lane computes, keyed so that converged executions, and no others, share a key."""
    known, seen, passes = {"%a": argument}, {}, {}
    previous, block = None, function.entry

    def read(operand):
        return known[operand.name] if isinstance(operand, api.Value) else operand.value

    for _ in range(STEPS):
        passes = {cycle: passes.get(cycle, 0) + (cycle.header is block) for cycle in cycles.around(block)}
        for instruction in block.instructions[:-1]:
            if instruction.opcode == "phi":
                result = next(read(value) for value, source in instruction.incoming if source is previous)
            elif instruction.opcode == "call":
                result = lane
            else:
                first, second = read(instruction.operand(0)), read(instruction.operand(1))
                result = first + second if instruction.opcode == "add" else first % second
            known[instruction.results[0].name] = seen[instruction.results[0], *passes.values()] = result
        default, *cases = block.instructions[-1].targets or [None]
        choice = read(block.instructions[-1].operand(0)) if cases else 0
        previous, block = block, cases[choice] if choice < len(cases) else default
        seen[previous, *passes.values()] = block
        if block is None:
            break
    return seen


def test_converged_lanes_agree_on_all_that_is_called_uniform():
    uniform = 0
    for seed in range(400):
        function = random_kernel(seed)
        result = api.uniformity(function)
        for argument in range(3):
            agreed = {}
            for lane in range(LANES):
                for key, outcome in run_alone(function, result.cycles, lane, argument).items():
                    if not result.is_divergent(key[0]):
                        uniform += 1
                        assert agreed.setdefault(key, outcome) == outcome, (seed, key)
    assert uniform > 100_000  # Calling everything divergent would not pass.


def check_step(step, following, result):
    fact, cause = step
    if isinstance(cause, api.Value):
        assert cause in fact.reads and following.fact is cause.definition
        return
    branch = following.fact.block
    assert following.fact.shape.is_terminator and result.is_divergent(branch)
    joins = joins_by_definition(branch, result.cycles)
    if isinstance(cause, AtJoin):
        assert fact.shape.is_phi and fact.block in joins
        first, second = paths_to_join(branch, fact.block, result)
        assert first[1] is not second[1]
        for path in (first, second):
            assert path[0] is branch and path[-1] is fact.block
            assert all(b in a.successors for a, b in pairwise(path))
    elif isinstance(cause, LeavesCycle):
        assert cause.value in fact.reads and cause.value.definition.block in cause.cycle
        assert fact.block not in cause.cycle and branch in cause.cycle
        assert joins & set(cause.cycle.exit_edges)
    else:
        assert isinstance(cause, InAssumedCycle) and fact.block in cause.cycle
        assert not cause.cycle.is_reducible and joins & set(cause.cycle.blocks)


def test_each_divergent_value_has_a_true_chain_that_ends_at_a_source():
    kinds = set()
    for seed in range(120):
        result = api.uniformity(random_kernel(seed))
        for value in result.function.values.values():
            steps = api.explain(value, result).steps
            assert bool(steps) == result.is_divergent(value)
            for step, following in pairwise(steps):
                check_step(step, following, result)
                kinds.add(type(step.cause))
            if steps:
                assert isinstance(steps[-1].cause, Rule) and "workitem.id" in steps[-1].fact.callee
    assert kinds == {api.Value, AtJoin, LeavesCycle, InAssumedCycle}
