"""Refuse a function that is not in valid SSA form, since no verdict on it would mean anything."""

from collections.abc import Callable, Iterator

from mirtool.analysis.cfg.dominators import DominatorTree, precedes
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.source import InputError

Use = tuple[Value, Instruction]


def check_ssa(function: Function, dominators: Callable[[], DominatorTree]) -> list[Use]:
    """Returns the uses that their definitions do not dominate. In LLVM IR those are errors too."""
    if function.not_ssa:
        raise function.not_ssa
    found = [use for use in _undominated(function, dominators) if _really_reads(*use)]
    if found and not function.is_machine:
        raise undominated_error(*found[0])
    return list(dict.fromkeys(found))


def undominated_error(value: Value, user: Instruction) -> InputError:
    line = value.definition.line if value.definition else 0
    return user.error(
        f"the definition of {value.name} on line {line} does not dominate this use", word=value.name
    )


def _undominated(function: Function, get_dominators: Callable[[], DominatorTree]) -> Iterator[Use]:
    """Most functions of a library have one block, and need no dominator tree."""
    for block in function.blocks:
        if block.index and block not in get_dominators():
            continue
        above = {block}  # The blocks that we have seen to dominate this one.
        may_be_phi = True
        for user in block.instructions:
            if user.shape.is_phi:
                if not may_be_phi:
                    raise user.error("a phi must come before the other instructions of its block")
                yield from _check_phi(user, get_dominators())
                continue
            may_be_phi = False
            for value in user.reads:
                definition = value.definition
                if definition is None:
                    continue
                home = definition.block
                if home is block:
                    if definition.line >= user.line and not precedes(definition, user):
                        yield value, user
                elif home not in above:
                    if get_dominators().dominates(home, block):
                        above.add(home)
                    else:
                        yield value, user


def _check_phi(phi: Instruction, dominators: DominatorTree) -> Iterator[Use]:
    predecessors, sources = set(phi.block.predecessors), phi.targets
    if predecessors != set(sources):
        for block in sources:
            if block not in predecessors:
                raise _mismatch(phi, block, "has an input from {}, which is not a predecessor of")
        missing = next(block for block in phi.block.predecessors if block not in sources)
        raise _mismatch(phi, missing, "has no input from {}, a predecessor of")
    for value, block in phi.incoming_values():
        if (
            value.definition
            and block in dominators
            and not dominators.dominates(value.definition.block, block)
        ):
            yield value, phi


def _mismatch(phi: Instruction, block: Block, problem: str) -> InputError:
    return phi.error(f"this phi {problem.format(block.name)} {phi.block.name}", word=f"%{block.name}")


def _really_reads(value: Value, user: Instruction) -> bool:
    """An operand that is marked `undef` reads nothing, so it may stand anywhere."""
    operands = (operand for operand in user.shape.operands if operand.kind == "value")
    return any(user.decode(operand) is value and "undef" not in operand.flags for operand in operands)
