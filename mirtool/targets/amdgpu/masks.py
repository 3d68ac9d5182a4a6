"""Recognise AMDGPU's idioms for lane masks and for values that outlive a divergent loop."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.shape import BOOLEAN, OTHER
from mirtool.targets.amdgpu import opcodes, registers

_BREAK = ("SI_IF_BREAK", "llvm.amdgcn.if.break")
_STEERING = (*_BREAK, "SI_IF", "SI_ELSE", "llvm.amdgcn.if", "llvm.amdgcn.else")


def operation(instruction: Instruction) -> str:
    """The intrinsic without its type suffixes, or the opcode without its width."""
    return re.sub(r"(?:\.i\d+)+$|_B(?:32|64)(?:_term)?$", "", instruction.callee or instruction.opcode)


def control_masks(function: Function) -> set[Value]:
    """The masks that steer EXEC. They are whole-wave values by design, wherever they are read."""
    queue = [i.results[-1] for i in function.instructions() if i.results and _steers(i)]
    found = set(queue)
    for mask in queue:
        for user in mask.users:
            if (user.shape.is_phi or _is_plain_copy(user)) and user.results and user.results[0] not in found:
                found.add(user.results[0])
                queue.append(user.results[0])
    return found


def _steers(instruction: Instruction) -> bool:
    is_candidate = instruction.shape.callee or instruction.opcode.startswith("SI_")
    return bool(is_candidate) and operation(instruction) in _STEERING


def is_break(instruction: Instruction) -> bool:
    return operation(instruction) in _BREAK


def reads_as_control_mask(user: Instruction, value: Value) -> bool:
    if is_break(user):
        return user.reads[-1] is value
    return operation(user) in ("SI_END_CF", "SI_WAVE_RECONVERGE", "SI_LOOP", "SI_ELSE", "llvm.amdgcn.end.cf")


def parks_lanes_at(terminator: Instruction) -> Block | None:
    """Where the lanes that SI_IF or SI_ELSE turns off wait for the others."""
    return next(iter(terminator.targets), None) if terminator.opcode in ("SI_IF", "SI_ELSE") else None


def is_lowered_loop(branch: Instruction) -> bool:
    """What SI_LOOP and a waterfall become: drop some lanes from EXEC, and go round while any is left."""
    if branch.opcode != "S_CBRANCH_EXECNZ":
        return False
    return any(
        opcodes.matches(r"S_(?:XOR|ANDN2)_B", instruction.opcode) and registers.writes_exec(instruction)
        for instruction in branch.block.instructions
    )


def is_boolean_phi(instruction: Instruction) -> bool:
    return instruction.opcode == "G_PHI" and instruction.results[0].type == BOOLEAN


def changes_lanes_unseen(instruction: Instruction) -> bool:
    """Whether it turns lanes on or off in a way that the control flow graph does not show."""
    name = operation(instruction)
    if name in ("SI_IF", "SI_ELSE", "SI_LOOP", "SI_END_CF"):
        return False
    is_kill = bool(re.search("KILL_|DEMOTE|amdgcn.kill|demote", name))
    return is_kill or registers.writes_exec(instruction)


def is_unlowered_branch(instruction: Instruction) -> bool:
    """Before the legalizer, divergent branches are still intrinsics that feed a G_BRCOND."""
    return bool(instruction.shape.callee) and operation(instruction) in _UNLOWERED_BRANCHES


_UNLOWERED_BRANCHES = ("llvm.amdgcn.if", "llvm.amdgcn.else", "llvm.amdgcn.loop")


def is_generic(value: Value) -> bool:
    """Whether register bank selection is still to come. A mask may have a class before that."""
    return value.type is not OTHER and value.register_class not in ("sgpr", "vgpr", "agpr", "vcc")


def is_latched(value: Value) -> bool:
    """`COPY %v, implicit $exec` asks for a vector register, in which each lane keeps its own last value."""
    copy = value.definition
    if copy is None or copy.opcode != "COPY":
        return False
    return any(operand.is_implicit and registers.is_exec(operand.template) for operand in copy.shape.operands)


def is_constant(value: Value) -> bool:
    definition = original(value).definition
    if definition is None or definition.opcode in (*opcodes.CONSTANT, *opcodes.UNDEFINED):
        return True
    return operation(definition) == "S_MOV" and all(o.kind == "constant" for o in definition.shape.operands)


def constant_bit(value: Value) -> bool | None:
    """The value of a boolean constant. None for anything else."""
    definition = original(value).definition
    if definition is None or definition.opcode != "G_CONSTANT":
        return None
    return str(definition.operand(0)).rpartition(" ")[2] not in ("0", "false")


def is_pure(instruction: Instruction) -> bool:
    """Whether running it again on the same operands surely gives the same scalar."""
    shape = instruction.shape
    if shape.is_phi or shape.callee or any(operand.kind == "physical" for operand in shape.operands):
        return False
    if shape.memory:
        return all(access.is_invariant for access in shape.memory)
    pure = (
        r"(?:[SG]_(?:MOV|ADD|SUB|MUL|AND|OR|XOR|NOT|L?SH[LR]|ASHR|BF[EM]|MIN|MAX|PACK|SEXT|ZEXT|F?CONSTANT)"
    )
    return bool(re.match(pure + r"|(?:G_)?IMPLICIT_DEF|COPY$|REG_SEQUENCE|SI_PC_ADD_REL)", shape.opcode))


def _is_plain_copy(instruction: Instruction) -> bool:
    return instruction.opcode == "COPY" and len(instruction.shape.operands) == len(instruction.reads) == 1


def original(value: Value) -> Value:
    """What a chain of plain copies starts from."""
    known = _originals(value.definition.block.function) if value.definition else {}
    chain: dict[Value, None] = {}
    while value not in known and value not in chain and value.definition and _is_plain_copy(value.definition):
        chain[value] = None
        value = value.definition.reads[0]
    value = known.get(value, value)
    known.update(dict.fromkeys(chain, value))
    return value


@lru_cache(maxsize=1)
def _originals(_function: Function) -> dict[Value, Value]:
    return {}


def restores(instruction: Instruction, register: str) -> bool:
    """Whether it copies a physical register's own value back into it, as is done before each call."""
    saved = original(instruction.reads[0]).definition if _is_plain_copy(instruction) else None
    return saved is not None and saved.opcode == "COPY" and saved.operand(0) == register


def is_written_by_lane(value: Value) -> bool:
    definition = value.definition
    return (
        definition is not None
        and opcodes.writes_lane_mask(definition.opcode)
        and registers.bank(value) != "vector"
    )


def looks_like_mask(value: Value) -> bool:
    """Whether a selected scalar was computed as one bit a lane."""
    return is_written_by_lane(original(value)) or any(
        user.opcode.startswith("V_CNDMASK") for user in value.users
    )


def is_merged(mask: Value, loop: Container[Block], entries: Container[Block]) -> bool:
    """Whether a lane that has left `loop` finds its own last bit in `mask`, however long the others go on.

    Follow the bit of an inactive lane backwards. On every path it must come, unchanged, from `mask` in
    the iteration before. And nothing may touch it in that iteration after `mask`, while the lane is active.
    """
    mask = original(mask)
    pending = [(mask, False)]
    seen = set(pending)
    while pending:
        value, in_earlier_iteration = pending.pop()
        definition = value.definition
        if definition is None or definition.block not in loop:
            return False
        if definition.shape.is_phi:
            in_earlier_iteration |= definition.block in entries
            sources = [source for source, block in definition.incoming if block in loop]
        elif in_earlier_iteration:
            return False
        else:
            sources = [next(_keeps_inactive_bits_of(definition), "")]
        for source in sources:
            if not isinstance(source, Value):
                return False
            step = (original(source), in_earlier_iteration)
            if step != (mask, True) and step not in seen:
                seen.add(step)
                pending.append(step)
    return True


def _keeps_inactive_bits_of(instruction: Instruction) -> Iterator[Value | str]:
    """The operand whose bits the result has in inactive lanes, if there is one."""
    name, first, second = operation(instruction), instruction.operand(0), instruction.operand(1)
    if name in _BREAK:
        yield second
    elif name in ("S_OR", "S_XOR", "S_ANDN2"):
        if _is_zero_when_inactive(second):
            yield first
        elif name != "S_ANDN2" and _is_zero_when_inactive(first):
            yield second


def _is_zero_when_inactive(operand: Value | str, depth: int = 4) -> bool:
    if isinstance(operand, str):
        return operand == "0" or registers.is_exec(operand)
    definition = original(operand).definition
    if definition is None or not depth:
        return False
    name = operation(definition)
    zero = [_is_zero_when_inactive(definition.operand(position), depth - 1) for position in (0, 1)]
    if name in ("S_MOV", "COPY", "S_ANDN2"):
        return zero[0]
    return (
        name.startswith("V_CMP")
        or (name == "S_AND" and any(zero))
        or (name in ("S_OR", "S_XOR") and all(zero))
    )
