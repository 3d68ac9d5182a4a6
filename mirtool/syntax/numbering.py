"""What LLVM's own readers change in a function, which matters wherever we speak as they do."""

from mirtool.ir.model import Function, Instruction
from mirtool.targets.base import Target


def llc_names(function: Function) -> dict[str, str]:
    """llc numbers registers by their first appearance and blocks by their position."""
    order = dict.fromkeys([*function.definition.declared_registers, *function.values])
    names = {name: f"%{number}" if name[1:].isdecimal() else name for number, name in enumerate(order)}
    return names | {word: f"%bb.{block.index}" for word, block in function.block_named.items()}


def is_debug_call(instruction: Instruction) -> bool:
    """opt turns these into debug records, which it leaves out of its reports."""
    return (
        bool(instruction.shape.callee) and Target.describe_intrinsic(instruction.callee).operation == "debug"
    )
