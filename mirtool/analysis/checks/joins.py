"""Phis in scalar registers where lanes meet again.

The wave takes such a phi whole from the block that it comes from. Lanes that an SI_IF parked at the join came
by another edge, so what they are due must survive in that input. A merged lane mask sees to that.

To check it, we follow the bit of one waiting lane through the code that runs meanwhile. There its bit of EXEC
is 0. Whatever we cannot compute is a variable, and a boolean function of the variables is a truth table: its
value for 64 random assignments, as one integer.
"""

import operator
from collections.abc import Callable, Iterator
from itertools import product
from random import Random
from typing import NamedTuple

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.checks.registers import Registers
from mirtool.analysis.divergence.sync_dependence import SyncDependence
from mirtool.ir.model import Block, Instruction, Operand, Value
from mirtool.ir.operands import Integer, PhysicalRegister
from mirtool.ir.types import BOOLEAN
from mirtool.targets import lane_bits

_LOGIC: dict[str, Callable[..., int]] = {
    "copy": operator.pos,
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda x, y: x & ~y,
    "orn2": lambda x, y: x | ~y,
    "nand": lambda x, y: ~(x & y),
    "nor": lambda x, y: ~(x | y),
    "xnor": lambda x, y: ~(x ^ y),
}
_MAX_TABLES = 4  # For one value. Two are enough to show a fault.


class LostInput(NamedTuple):
    """Lanes that `branch` sent another way get `value` from `phi`, in place of their own input."""

    phi: Instruction
    value: Value
    branch: Instruction


def lost_inputs(registers: Registers) -> Iterator[LostInput]:
    result, target = registers.uniformity, registers.target
    joins = SyncDependence(result.cycles, result.dominators).joins(result.divergent_branches)
    blamed = {join.place: join.branch for join in joins if isinstance(join.place, Block)}
    for block, branch in blamed.items():
        parking = [
            terminator
            for source in block.predecessors
            for terminator in source.terminators
            if target.describe(terminator).control in ("if", "else") and terminator.targets[:1] == [block]
        ]
        for phi in block.phis:
            value = phi.results[0]
            if target.bank(value) in ("vector", "generic") or value in target.control_masks:
                continue
            if registers.is_boolean_phi(phi):
                continue  # It has yet to be lowered, which is a finding of its own.
            found: Iterator[LostInput]
            if parking:
                found = (lost for each in parking for lost in _WaitingLane(registers, each).lost_by(phi))
            elif (
                not registers.is_lane_mask(value)
                and target.describe(result.divergent_branches[branch]).control
            ):
                found = _differing_inputs(phi, result.divergent_branches[branch], registers)
            else:
                continue
            yield from filter(None, [next(found, None)])


def _differing_inputs(phi: Instruction, branch: Instruction, registers: Registers) -> Iterator[LostInput]:
    """Lanes bring the inputs of the edges that the branch leads to."""
    reached = reachable(branch.block.successors, lambda block: () if block is phi.block else block.successors)
    inputs: dict[object, Value] = {}
    for value, source in phi.incoming_values():
        is_taken = source is branch.block or source in reached
        if (
            is_taken
            and value is not phi.results[0]
            and not registers.target.is_undefined(registers.original(value))
        ):
            inputs[registers.constant(value) or registers.original(value)] = value
    if len(inputs) > 1:
        yield LostInput(phi, [*inputs.values()][-1], branch)


class _WaitingLane:
    def __init__(self, registers: Registers, branch: Instruction) -> None:
        self._registers = registers
        self._branch = branch
        self._variables: dict[object, int] = {}
        self._random = Random(0)

    def lost_by(self, phi: Instruction) -> Iterator[LostInput]:
        is_undefined, original = self._registers.target.is_undefined, self._registers.original
        inputs = {
            source: value for value, source in phi.incoming_values() if not is_undefined(original(value))
        }
        own = inputs.get(self._branch.block)
        if own is None:
            return
        due = self._before(own)
        later = [value for source, value in inputs.items() if self._runs_meanwhile(source)]
        tables = self._meanwhile(later)
        yield from (LostInput(phi, value, self._branch) for value in later if tables[value] - {due})

    def _runs_meanwhile(self, block: Block) -> bool:
        dominators, join = self._registers.uniformity.dominators, self._branch.targets[0]
        is_after_join = dominators.dominates(join, block) and not dominators.dominates(
            join, self._branch.block
        )
        return dominators.strictly_dominates(self._branch.block, block) and not is_after_join

    def _variable(self, key: object) -> int:
        return self._variables.setdefault(key, self._random.getrandbits(64))

    def _logic(self, value: Value) -> tuple[Callable[..., int], list[Operand]] | None:
        """How it is computed from other masks, if it is."""
        definition = value.definition
        if definition is None or any(operand.subregister for operand in definition.shape.operands):
            return None
        description = self._registers.target.describe(definition)
        operands = [definition.decode(o) for o in definition.shape.operands if not o.is_implicit]
        if description.operation == "constant":
            return operator.pos, operands
        is_logic = lane_bits.is_mask_logic(description) and description.operation in _LOGIC
        has_operands = len(operands) == (1 if description.operation in ("not", "copy") else 2)
        return (_LOGIC[description.operation], operands) if is_logic and has_operands else None

    def _is_masked_out(self, value: Value) -> bool:
        """An `and` with EXEC is 0 whatever else it reads. Stopping there keeps nested regions linear."""
        logic = self._logic(value)
        reads_exec = logic and any(isinstance(o, PhysicalRegister) and o.role == "exec" for o in logic[1])
        return bool(logic and reads_exec and logic[0] is operator.and_)

    def _before(self, operand: Operand) -> int:
        """The table of what was computed while the lane was active."""
        if isinstance(operand, Integer) and operand.value in (
            (0, 1, -1) if operand.type == BOOLEAN else (0, -1)
        ):
            return -abs(operand.value)
        if isinstance(operand, PhysicalRegister) and operand.role == "exec":
            return -1
        if isinstance(operand, Value):
            operand = self._registers.original(operand)
            if (logic := self._logic(operand)) and not any(isinstance(o, Value) for o in logic[1]):
                return logic[0](*(self._before(each) for each in logic[1]))
        return self._variable(operand.value if isinstance(operand, Integer) else operand)

    def _meanwhile(self, wanted: list[Value]) -> dict[Value, set[int]]:
        """The tables that each value may have, by the path that the other lanes take."""

        def is_later(value: Operand) -> bool:
            return isinstance(value, Value) and bool(
                value.definition and self._runs_meanwhile(value.definition.block)
            )

        def sources(value: Value) -> list[Value]:
            follows = (
                value.definition and is_later(value) and (value.definition.shape.is_phi or self._logic(value))
            )
            return (
                value.definition.reads
                if value.definition and follows and not self._is_masked_out(value)
                else []
            )

        tables: dict[Value, set[int]] = {value: set() for value in reachable(wanted, sources)}

        def of(operand: Operand) -> set[int]:
            if isinstance(operand, PhysicalRegister) and operand.role == "exec":
                return {0}
            return tables[operand] if isinstance(operand, Value) else {self._before(operand)}

        def evaluate(value: Value) -> set[int]:
            if not value.definition or not is_later(value):
                return {self._before(value)}
            if self._is_masked_out(value):
                return {0}
            if value.definition.shape.is_phi:
                return {table for source in value.definition.reads for table in tables[source]}
            if logic := self._logic(value):
                return {logic[0](*chosen) for chosen in product(*map(of, logic[1]))}
            return {0 if self._registers.is_written_by_lane(value) else self._variable(value)}

        worklist = list(tables)
        while worklist:
            value = worklist.pop()
            if len(tables[value]) < _MAX_TABLES and (new := evaluate(value) - tables[value]):
                tables[value] |= new
                worklist += [result for user in value.users for result in user.results if result in tables]
        return tables
