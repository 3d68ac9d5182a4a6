"""Verdicts against the definition of convergence, and explanations against the function."""

from itertools import pairwise

from random_ir import random_kernel
from test_joins import joins_by_definition

from mirtool import api
from mirtool.analysis.divergence.causes import AtJoin, InAssumedCycle, LeavesCycle
from mirtool.analysis.divergence.explain import paths_to_join
from mirtool.sim.values.bits import concatenate
from mirtool.sim.values.lanes import lanes_in
from mirtool.targets.rules import Rule


def test_converged_lanes_agree_on_all_that_is_called_uniform():
    """The simulator runs lanes together just if they are converged, which `test_sim_convergence` checks."""
    uniform = 0
    for number in range(200):
        function = random_kernel(number)
        result = api.uniformity(function)
        for run in (1, 2):
            for entry in api.simulate(function, lanes=8, run=run).run.trace:
                instruction, lanes = entry.step.instruction, lanes_in(entry.lanes)
                if instruction.shape.is_terminator and not result.is_divergent(instruction.block):
                    assert sum(map(bool, entry.targets.values())) < 2, (number, instruction)
                elif entry.outputs and not result.is_divergent(instruction):
                    uniform += 1
                    value = concatenate(entry.outputs[0])
                    assert len({value.lane(lane).data for lane in lanes}) == 1 or value.shadow, (
                        number,
                        instruction,
                    )
    assert uniform > 10_000  # Calling everything divergent would not pass.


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
        first, second = paths_to_join(branch, fact.block)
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
                assert isinstance(steps[-1].cause, Rule) and steps[-1].fact.opcode in ("call", "load")
    assert kinds == {api.Value, AtJoin, LeavesCycle, InAssumedCycle}
