"""Decide what kind of register holds each generic value that has no bank yet, without the analyses.

With a vector for every value, a function does what it means. The hardware is thriftier, and divergence
lowering exists to make the two agree.
"""

from collections.abc import Iterable

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.types import BOOLEAN
from mirtool.sim.flow import Nesting, flood
from mirtool.sim.program import Bank
from mirtool.targets.machine import MachineTarget


def of_generic_registers(target: MachineTarget, infers: bool) -> dict[Value, Bank]:
    """What is not listed is a vector. Unless it `infers`, only constants and the masks that steer EXEC are
    not."""
    function = target.function
    generic = [
        value for value in function.values.values() if value.definition and target.bank(value) == "generic"
    ]
    if not generic:
        return {}
    if not infers:
        constants = (
            v for v in generic if v.definition and target.describe(v.definition).operation == "constant"
        )
        return dict.fromkeys([*constants, *(target.control_masks if _has_pseudos(target) else ())], "scalar")
    varying = _varying(target)
    return {
        value: "scalar" if value not in varying else "mask" if value.type == BOOLEAN else "vector"
        for value in generic
    }


def _has_pseudos(target: MachineTarget) -> bool:
    return any(
        each.shape.is_terminator and target.describe(each).control in ("if", "loop")
        for each in target.function.instructions()
    )


def _varying(target: MachineTarget) -> set[Value]:
    """A value is scalar unless something makes it differ between lanes that run together."""
    function = target.function
    joins, loops = _waiting_places(function, target)
    work = [value for value in function.values.values() if target.bank(value) in ("vector", "mask")]
    fixed: set[Value] = {
        *target.control_masks,
        *(v for v in function.values.values() if target.bank(v) == "scalar"),
    }
    for instruction in (each for block in loops for each in block.instructions if each.results):
        rule = target.rule(instruction)
        is_join = (
            instruction.shape.is_phi
            and instruction.block in joins
            and len(_defined_inputs(instruction, target)) > 1
        )
        if rule and not rule.divergent:
            fixed.update(instruction.results)
        elif rule or is_join or _copies_by_lane(instruction) or _reads_out_of_loop(instruction, loops):
            work += instruction.results
    found = {value for value in work if value not in fixed}
    work = [*found]
    while work:
        fresh = {
            result for user in work.pop().users for result in user.results if result not in fixed
        } - found
        found |= fresh
        work += fresh
    return found


def _defined_inputs(phi: Instruction, target: MachineTarget) -> set[Value]:
    return {value for value in phi.reads if value is not phi.results[0] and not target.is_undefined(value)}


def _copies_by_lane(copy: Instruction) -> bool:
    return copy.opcode == "COPY" and any(o.is_implicit and o.is_exec for o in copy.shape.operands)


def _waiting_places(
    function: Function, target: MachineTarget
) -> tuple[set[Block], dict[Block, set[Instruction]]]:
    """The blocks where lanes meet that came by different edges, and the SI_LOOPs around each block."""
    nesting = Nesting(function)
    joins: set[Block] = set()
    loops: dict[Block, set[Instruction]] = {block: set() for block in nesting.search.preorder}
    for instruction in (each for block in loops for each in block.instructions):
        control = target.describe(instruction).control
        if control in ("end_cf", "else"):
            joins.add(instruction.block)
        elif control == "loop" and instruction.targets:
            start = instruction.targets[0]
            if sum(p in loops and nesting.search.is_below(p, start) for p in start.predecessors) > 1:
                joins.add(start)
            for block in _loop_body(start, instruction.block, nesting):
                loops[block].add(instruction)
    return joins, loops


def _loop_body(start: Block, end: Block, nesting: Nesting) -> set[Block]:
    """What the wave can run while some lanes wait at the loop's exit."""
    cycle = nesting.outermost(end)

    def earlier(block: Block) -> Iterable[Block]:
        sources = [] if block is start else block.predecessors
        return (
            source
            for source in sources
            if source in nesting.search.preorder and nesting.outermost(source) is cycle
        )

    before = flood(end, earlier)
    return flood(start, lambda block: [] if block is end else before.intersection(block.successors))


def _reads_out_of_loop(instruction: Instruction, loops: dict[Block, set[Instruction]]) -> bool:
    around = loops[instruction.block]
    blocks = (value.definition.block for value in instruction.reads if value.definition)
    return any(block in loops and not loops[block] <= around for block in blocks)
