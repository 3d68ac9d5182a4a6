"""What the registers of Machine IR hold: constants, lane masks, and values that outlive a divergent loop."""

from collections.abc import Container, Iterator
from functools import cached_property

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.divergence.causes import is_beyond_llvm
from mirtool.analysis.divergence.solver import analyze_uniformity
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Operand, Value
from mirtool.ir.operands import Integer, PhysicalRegister
from mirtool.ir.types import BOOLEAN, OPAQUE
from mirtool.targets import lane_bits
from mirtool.targets.base import Bank
from mirtool.targets.description import Effect
from mirtool.targets.machine import MachineTarget


class Registers:
    """What the virtual registers of one function hold, and where they live."""

    def __init__(self, uniformity: Uniformity) -> None:
        assert isinstance(uniformity.target, MachineTarget)
        self.uniformity = uniformity
        self.target = uniformity.target
        self._originals: dict[Value, Value] = {}

    def bank(self, value: Value) -> Bank:
        """By its bank or class, or else where its uniformity will put it."""
        bank = self.target.bank(value)
        if bank != "generic":
            return bank
        if value.type == BOOLEAN:
            return "mask"
        return "vector" if value in self._divergent_to_llvm or self._is_latched(value) else "scalar"

    @cached_property
    def _divergent_to_llvm(self) -> set[Value]:
        """What we call divergent only out of caution, llc may still keep in a scalar register."""
        result = self.uniformity
        if any(map(is_beyond_llvm, result.causes.values())):
            result = analyze_uniformity(result.function, result.target, cautious=False)
        return result.divergent_values

    def _is_latched(self, value: Value) -> bool:
        """`COPY %v, implicit $exec` asks for a vector register, in which each lane keeps its own last
        value."""
        copy = value.definition
        if copy is None or self.target.describe(copy).operation != "copy":
            return False
        return any(operand.is_implicit and operand.is_exec for operand in copy.shape.operands)

    def is_generic(self, value: Value) -> bool:
        """Whether register bank selection is still to come. A mask may have a class before that."""
        return value.type is not OPAQUE and value.register_class not in self.target.bank_names

    def is_boolean_phi(self, instruction: Instruction) -> bool:
        is_generic = instruction.shape.is_phi and self.target.describe(instruction).unit == "generic"
        return is_generic and instruction.results[0].type == BOOLEAN

    def original(self, value: Value) -> Value:
        """What a chain of plain copies starts from."""
        known, is_copy = self._originals, self.target.is_plain_copy
        chain: dict[Value, None] = {}
        while value not in known and value not in chain and value.definition and is_copy(value.definition):
            chain[value] = None
            value = value.definition.reads[0]
        value = known.get(value, value)
        known.update(dict.fromkeys(chain, value))
        return value

    def constant(self, value: Value) -> Operand | None:
        """The constant that it is given, if any."""
        definition = self.original(value).definition
        if definition and self.target.describe(definition).operation in ("constant", "copy"):
            explicit = [operand for operand in definition.shape.operands if not operand.is_implicit]
            if len(explicit) == 1 and explicit[0].kind == "constant":
                return definition.decode(explicit[0])
        return None

    def is_constant(self, value: Value) -> bool:
        """An undefined value counts as one."""
        return self.constant(value) is not None or self.target.is_undefined(self.original(value))

    def is_pure(self, instruction: Instruction) -> bool:
        """Whether running it again on the same operands surely gives the same scalar."""
        description = self.target.describe(instruction)
        if instruction.shape.is_phi or instruction.physical_reads or description.operation == "assembly":
            return False
        if memory := instruction.memory:
            return all(access.is_invariant for access in memory)
        return description.effects is Effect.NONE

    def restores(self, instruction: Instruction, register: PhysicalRegister) -> bool:
        """Whether it copies a physical register's own value back into it, as is done before each call."""
        saved = (
            self.original(instruction.reads[0]).definition if self.target.is_plain_copy(instruction) else None
        )
        return (
            saved is not None
            and self.target.describe(saved).operation == "copy"
            and saved.operand(0) == register
        )

    # Lane masks

    def is_written_by_lane(self, value: Value) -> bool:
        definition = value.definition
        return bool(
            definition and self.target.describe(definition).writes_mask and self.bank(value) != "vector"
        )

    def mask_read_by(self, user: Instruction) -> Operand | None:
        operand = lane_bits.mask_operand(user, self.target.describe(user))
        return user.decode(operand) if operand else None

    def reads_as_control_mask(self, user: Instruction, value: Value) -> bool:
        control = self.target.describe(user).control
        return user.reads[-1] is value if control == "break" else control in ("end_cf", "loop", "else")

    def _is_logic(self, instruction: Instruction | None) -> bool:
        return instruction is not None and lane_bits.is_mask_logic(self.target.describe(instruction))

    @cached_property
    def read_as_masks(self) -> dict[Value, None]:
        """The values whose bits end up being read as one for each lane."""

        def operands(value: Value) -> list[Value]:
            is_whole = value.definition and not any(o.subregister for o in value.definition.shape.operands)
            return (
                value.definition.reads
                if value.definition and is_whole and self._is_logic(value.definition)
                else []
            )

        function = self.uniformity.function
        read = (
            mask for user in function.instructions() if isinstance(mask := self.mask_read_by(user), Value)
        )
        return reachable(
            [*read, *(v for v in function.values.values() if self.target.bank(v) == "mask")], operands
        )

    @cached_property
    def _made_of_masks(self) -> dict[Value, None]:
        def results(value: Value) -> Iterator[Value]:
            return (
                r
                for user in value.users
                if self._is_logic(user)
                for r in user.results
                if self.bank(r) != "vector"
            )

        return reachable(filter(self.is_written_by_lane, self.uniformity.function.values.values()), results)

    def is_made_of_masks(self, value: Value) -> bool:
        return value in self._made_of_masks

    def is_lane_mask(self, value: Value) -> bool:
        """Whether a scalar was computed as one bit a lane, or is read so."""
        return value in self.read_as_masks or value in self._made_of_masks

    def is_merged(self, mask: Value, loop: Container[Block], entries: Container[Block]) -> bool:
        """Whether a lane that has left `loop` finds its own last bit in `mask`, however long the others go
        on.

        Follow the bit of an inactive lane backwards. On every path it must come, unchanged, from `mask` in
        the iteration before. And nothing may touch it in that iteration after `mask`, while the lane is
        active.
        """
        mask = self.original(mask)
        pending = [(mask, False)]
        seen = set(pending)
        while pending:
            value, in_earlier_iteration = pending.pop()
            definition = value.definition
            if definition is None or definition.block not in loop:
                return False
            sources: list[Operand | None]
            if definition.shape.is_phi:
                in_earlier_iteration |= definition.block in entries
                sources = [source for source, block in definition.incoming if block in loop]
            elif in_earlier_iteration:
                return False
            else:
                sources = [self._keeps_inactive_bits_of(definition)]
            for source in sources:
                if not isinstance(source, Value):
                    return False
                step = (self.original(source), in_earlier_iteration)
                if step != (mask, True) and step not in seen:
                    seen.add(step)
                    pending.append(step)
        return True

    def _keeps_inactive_bits_of(self, instruction: Instruction) -> Operand | None:
        """The operand whose bits the result has in inactive lanes, if there is one."""
        description, first, second = (
            self.target.describe(instruction),
            instruction.operand(0),
            instruction.operand(1),
        )
        if description.control == "break":
            return second
        if description.unit == "scalar" and description.operation in ("or", "xor", "andn2"):
            if self._is_zero_when_inactive(second):
                return first
            if description.operation != "andn2" and self._is_zero_when_inactive(first):
                return second
        return None

    def _is_zero_when_inactive(self, operand: Operand | None, depth: int = 4) -> bool:
        if not isinstance(operand, Value):
            is_exec = isinstance(operand, PhysicalRegister) and operand.role == "exec"
            return is_exec or (isinstance(operand, Integer) and operand.value == 0)
        definition = self.original(operand).definition
        if definition is None or not depth:
            return False
        description = self.target.describe(definition)
        if not lane_bits.is_mask_logic(description):
            return description.writes_mask
        zero = [self._is_zero_when_inactive(definition.operand(position), depth - 1) for position in (0, 1)]
        if description.operation in ("copy", "andn2"):
            return zero[0]
        return (
            any(zero)
            if description.operation == "and"
            else description.operation in ("or", "xor") and all(zero)
        )
