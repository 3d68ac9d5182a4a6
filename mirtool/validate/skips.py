"""Find the branches that only skip code when no lane is on, and that a later pass is free to remove."""

from mirtool.ir.model import Block, Function, Instruction
from mirtool.sim.flow import flood
from mirtool.targets.base import Target
from mirtool.targets.description import Effect


def _is_skip(instruction: Instruction, target: Target) -> bool:
    description = target.describe(instruction)
    return bool(instruction.targets) and (
        description.operation == "br.execz" or description.control in ("if", "else")
    )


def count_skips(function: Function, target: Target) -> int:
    return sum(
        _is_skip(instruction, target) for block in function.blocks for instruction in block.terminators
    )


def _needs_lanes(instruction: Instruction, target: Target) -> bool:
    """Whether it would do harm, or never end, if it ran with no lane on."""
    description = target.describe(instruction)
    if instruction.shape.is_terminator and instruction.targets:
        return description.control != "jump" and not _is_skip(instruction, target)
    is_scalar_effect = (
        description.unit == "scalar" and description.effects != Effect.NONE and description.operation != "nop"
    )
    reads_a_lane = description.operation in (
        "amdgcn.readlane",
        "amdgcn.readfirstlane",
        "amdgcn.writelane",
        "any_lane",
    )
    return (
        (is_scalar_effect and not description.operation.startswith("saveexec"))
        or reads_a_lane
        or description.control in ("call", "return", "kill")
    )


def removable_skips(function: Function, target: Target) -> frozenset[str]:
    """By the names of their blocks."""

    def is_removable(block: Block, join: Block) -> bool:
        skipped = flood(block, lambda each: [s for s in each.successors if s is not join]) - {block}
        loops_back = any(block in each.successors for each in skipped)
        return not loops_back and not any(
            _needs_lanes(i, target) for each in skipped for i in each.instructions
        )

    skips = (each for block in function.blocks for each in block.terminators if _is_skip(each, target))
    return frozenset(skip.block.name for skip in skips if is_removable(skip.block, skip.targets[0]))
