"""Decide what kind of register holds each value.

  scalar  One value for the wave. It is overwritten whatever EXEC is, so waiting lanes lose theirs.
  vector  A value for each lane, written in active lanes only.
  mask    A bit for each lane, but in a scalar register, so it is always written whole.

With a vector for every value, a function does what it means. The hardware is thriftier, and divergence
lowering exists to make the two agree.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Literal

from mirtool.ir.model import Block
from mirtool.sim.flow import Nesting, flood
from mirtool.sim.program import Program, Register, Step

Bank = Literal["scalar", "vector", "mask"]
Storage = dict[Register, Bank]  # What is not listed is a vector.


def private(program: Program) -> Storage:
    """Each lane has its own copy of everything, but for constants and the masks that steer EXEC."""
    constants = [step.outputs[0] for step in program.all_steps() if step.kind == "constant"]
    return dict.fromkeys([*constants, *_control_masks(program)], "scalar")


def hardware(program: Program) -> Storage:
    """A value is scalar unless something makes it differ between lanes that run together."""
    control = _control_masks(program)
    joins, loops = _waiting_places(program)
    seeds = [register for register in program.registers.values() if register.is_vector]
    for step in program.all_steps():
        is_join = step.kind == "phi" and step.instruction.block in joins and len(defined_inputs(step)) > 1
        if is_join or step.kind == "mask" or _copies_by_lane(step) or _reads_out_of_loop(step, loops):
            seeds += step.outputs

    def may_vary(step: Step, output: Register) -> bool:
        return output not in control and output.variation != "wave" and step.kind not in _GATHERS

    steps = {output: step for step in program.all_steps() for output in step.outputs}
    varying = _spread(program, (r for r in seeds if r not in steps or may_vary(steps[r], r)), may_vary)
    return {
        register: "scalar" if register not in varying else "mask" if register.bits == 1 else "vector"
        for register in steps
        if register.origin == "virtual"
    }


_GATHERS = ("first_lane", "ballot")


def is_undefined(register: Register) -> bool:
    definition = register.value.definition if register.value else None
    return definition is not None and definition.opcode.endswith("IMPLICIT_DEF")


def defined_inputs(phi: Step) -> list[Register]:
    return [r for r in dict.fromkeys(phi.inputs) if r is not phi.outputs[0] and not is_undefined(r)]


def _copies_by_lane(step: Step) -> bool:
    operands = step.instruction.shape.operands
    return step.kind == "copy" and any(o.is_implicit and o.is_exec for o in operands)


def _spread(
    program: Program, seeds: Iterable[Register], follows: Callable[[Step, Register], bool]
) -> set[Register]:
    """The seeds, and each output that `follows` from a step that reads one of the result."""
    readers = defaultdict(list)
    for step in program.all_steps():
        for register in step.inputs:
            readers[register].append(step)
    found, work, visited = set(), list(seeds), set()
    while work:
        register = work.pop()
        found.add(register)
        for step in readers.pop(register, ()):
            if step not in visited:
                visited.add(step)
                work += [output for output in step.outputs if follows(step, output)]
    return found


def _control_masks(program: Program) -> set[Register]:
    masks = (step.outputs[0] for step in program.all_steps() if step.kind in ("if", "else", "break"))
    return _spread(program, masks, lambda step, _: step.kind in ("phi", "copy") and not _copies_by_lane(step))


def _waiting_places(program: Program) -> tuple[set[Block], dict[Block, set[Step]]]:
    """The blocks where lanes meet that came by different edges, and the SI_LOOPs around each block."""
    nesting = Nesting(program.function)
    joins: set[Block] = set()
    loops: dict[Block, set[Step]] = {block: set() for block in program.steps}
    for step in program.all_steps():
        if step.kind == "wake":
            joins.add(step.instruction.block)
        elif step.kind == "loop":
            start = step.blocks[0]
            latches = (p for p in start.predecessors if p in loops and nesting.search.is_below(p, start))
            if len(list(latches)) > 1:
                joins.add(start)
            for block in _loop_body(step, program, nesting):
                loops[block].add(step)
    return joins, loops


def _loop_body(loop: Step, program: Program, nesting: Nesting) -> set[Block]:
    """What the wave can run while some lanes wait at the loop's exit."""
    start, end = loop.blocks[0], loop.instruction.block
    cycle = nesting.outermost(end)

    def earlier(block: Block) -> list[Block]:
        sources = [] if block is start else block.predecessors
        return [
            source for source in sources if source in program.steps and nesting.outermost(source) is cycle
        ]

    before = flood(end, earlier)
    return flood(start, lambda block: [] if block is end else before.intersection(block.successors))


def _reads_out_of_loop(step: Step, loops: dict[Block, set[Step]]) -> bool:
    around = loops[step.instruction.block]
    for register in step.inputs:
        definition = register.value.definition if register.value else None
        if definition and definition.block in loops and not loops[definition.block] <= around:
            return True
    return False
