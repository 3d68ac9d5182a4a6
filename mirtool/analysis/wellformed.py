"""Refuse a function that is not in valid SSA form, since no verdict on it would mean anything."""

from mirtool.analysis.dominators import DominatorTree, precedes
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.source import InputError


def check_ssa(function: Function, dominators: DominatorTree) -> None:
    if function.not_ssa:
        raise function.not_ssa
    dominates = dominators.dominates
    for block in function.blocks:
        if block not in dominators:
            continue
        above = {block}  # The blocks that we have seen to dominate this one.
        phis = set(block.phis)
        for user in block.instructions:
            if user.shape.is_phi:
                if user not in phis:
                    raise user.error("a phi must come before the other instructions of its block")
                _check_phi(user, dominators)
                continue
            for value in user.reads:
                definition = value.definition
                if definition is None:
                    continue
                home = definition.block
                if home is block:
                    # llc does not check the order inside a block, and its own tests get it wrong.
                    if definition.line >= user.line and not (
                        function.is_machine or precedes(definition, user)
                    ):
                        _refuse_use(user, value, definition)
                elif home not in above:
                    if dominates(home, block):
                        above.add(home)
                    else:
                        _refuse_use(user, value, definition)


def _check_phi(phi: Instruction, dominators: DominatorTree) -> None:
    missing = dict.fromkeys(phi.block.predecessors)
    predecessors = set(missing)
    for value, block in phi.incoming:
        if block not in predecessors:
            raise _mismatch(phi, block, "has an input from {}, which is not a predecessor of")
        missing.pop(block, None)
        definition = value.definition if isinstance(value, Value) else None
        if definition and block in dominators and not dominators.dominates(definition.block, block):
            _refuse_use(phi, definition.results[0] if isinstance(value, str) else value, definition)
    if missing:
        raise _mismatch(phi, next(iter(missing)), "has no input from {}, a predecessor of")


def _mismatch(phi: Instruction, block: Block, problem: str) -> InputError:
    return phi.error(f"this phi {problem.format(block.name)} {phi.block.name}", word=f"%{block.name}")


def _refuse_use(user: Instruction, value: Value, definition: Instruction) -> None:
    """An operand that is marked `undef` reads nothing, so it may stand anywhere."""
    if any(
        user.resolve(operand) is value and "undef" not in operand.flags for operand in user.shape.operands
    ):
        message = f"the definition of {value.name} on line {definition.line} does not dominate this use"
        raise user.error(message, word=value.name)
