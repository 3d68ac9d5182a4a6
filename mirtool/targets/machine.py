"""What a target for Machine IR adds: registers, lane masks, and control flow that EXEC makes explicit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple

from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.module import Signature
from mirtool.ir.operands import PhysicalRegister
from mirtool.ir.types import BOOLEAN, Type
from mirtool.targets import lane_bits
from mirtool.targets.description import Description, Effect
from mirtool.targets.gpu import GpuTarget
from mirtool.targets.launch import CallingConvention


class MaskSyntax(NamedTuple):
    """How to write code on lane masks. `logic` takes an operation and two operands, and `move` one."""

    exec: str
    register_class: str
    logic: str
    move: str


class WaveSizeClaim(NamedTuple):
    size: int
    who: str
    line: int


class MachineTarget(GpuTarget, ABC):
    private_address_space: ClassVar[int]
    bank_names: ClassVar[tuple[str, ...]]

    @staticmethod
    @abstractmethod
    def physical_register(name: str) -> PhysicalRegister: ...

    @abstractmethod
    def width(self, value: Value) -> int:
        """Of a virtual register, by its class or else its type. 0 if neither tells."""

    @abstractmethod
    def mask_syntax(self, wave_size: int) -> MaskSyntax: ...

    @property
    @abstractmethod
    def unused_mask_units(self) -> set[str]:
        """In a small wave, an implicit operand still names the whole of a lane mask's register."""

    @abstractmethod
    def assembly_effects(self, assembly: Instruction) -> Effect: ...

    @abstractmethod
    def may_alias(self, first: int | None, second: int | None) -> bool:
        """Whether two address spaces have any memory in common."""

    @abstractmethod
    def calling_convention(self, signature: Signature | None = None) -> CallingConvention:
        """The function's own, or that of one that it calls."""

    @abstractmethod
    def register_parts(self, type: Type) -> list[int]:
        """How many of a value's bits each register that it is passed in has."""

    @abstractmethod
    def subregister(self, name: str) -> tuple[int, int] | None:
        """Its lowest bit and its width."""

    @property
    @abstractmethod
    def clears_high_half(self) -> bool:
        """Whether a 16-bit operation writes zeros to the rest of a 32-bit register."""

    @property
    @abstractmethod
    def scalar_offset_unit(self) -> int:
        """How many bytes each step of a scalar load's immediate offset counts."""

    @abstractmethod
    def declared_wave_sizes(self) -> Iterator[WaveSizeClaim]:
        """What the options and the function's attributes say."""

    def describe(self, instruction: Instruction) -> Description:
        description = self.describe_opcode(instruction.shape.opcode)
        if instruction.shape.callee:
            return self.describe_intrinsic(instruction.callee)
        if description.operation == "assembly":
            return description._replace(effects=self.assembly_effects(instruction))
        return description

    def is_undefined(self, operand: Operand | None) -> bool:
        if not isinstance(operand, Value):
            return False
        return operand.definition is None or self.describe(operand.definition).operation == "undefined"

    def phi_may_ignore_undefined(self, phi: Instruction) -> bool:
        return self.describe(phi).unit == "generic"

    def may_mix_bits(self, value: Value) -> bool:
        return lane_bits.may_mix_bits(self, value, lanes_come_on=self._sets_exec)

    def reads_lane_bits(self, user: Instruction, value: Value) -> bool:
        return lane_bits.reads_lane_bits(self, user, value)

    @cached_property
    def _sets_exec(self) -> bool:
        results = (
            result for instruction in self.function.instructions() for result in instruction.shape.results
        )
        return any(result.is_exec and not result.is_implicit for result in results)

    def waits_for_loop(self, terminator: Instruction) -> bool:
        description = self.describe(terminator)
        if description.divergence != "lowered_loop":
            return description.control in ("loop", "waterfall")
        # What SI_LOOP and a waterfall become: drop some lanes from EXEC, and go round while any is left.
        return any(
            self.describe(instruction).operation in ("xor", "andn2") and writes_exec(instruction)
            for instruction in terminator.block.instructions
        )

    def is_plain_copy(self, instruction: Instruction) -> bool:
        """Of a whole virtual register, and with no `implicit $exec`."""
        operands = instruction.shape.operands
        is_whole = len(operands) == len(instruction.reads) == 1 and not operands[0].subregister
        description = self.describe_opcode(instruction.opcode)
        return is_whole and description.operation == "copy" and not description.unit

    @cached_property
    def control_masks(self) -> dict[Value, None]:
        """The masks that steer EXEC. They are whole-wave values by design, wherever they are read."""
        steering = (i for i in self.function.instructions() if i.results)
        queue = [i.results[-1] for i in steering if self.describe(i).control in ("if", "else", "break")]
        found = dict.fromkeys(queue)
        for mask in queue:
            for user in mask.users:
                if (
                    (user.shape.is_phi or self.is_plain_copy(user))
                    and user.results
                    and user.results[0] not in found
                ):
                    found[user.results[0]] = None
                    queue.append(user.results[0])
        return found

    def wave_size_claims(self) -> Iterator[WaveSizeClaim]:
        """The most trusted come first."""
        yield from self.declared_wave_sizes()
        masks = [(value, "the mask") for value in self.control_masks]
        values = self.function.values.values()
        masks += [
            (value, "the lane mask")
            for value in values
            if value.type == BOOLEAN and self.bank(value) == "mask"
        ]
        for value, who in masks:
            if value.definition and self.width(value) in (32, 64):
                yield WaveSizeClaim(self.width(value), f"{who} {value.name}", value.definition.line)

    @cached_property
    def wave_size(self) -> int:
        """By the most trusted claim. With nothing to go by it is 64, as in llc."""
        return next((claim.size for claim in self.wave_size_claims()), 64)

    def agreed_wave_size(self) -> int:
        """For code that we write, all claims must agree."""
        first, *others = [*self.wave_size_claims()] or [WaveSizeClaim(64, "", 0)]
        for other in others:
            if other.size != first.size:
                message = f"{first.who} says wave{first.size}, but {other.who} says wave{other.size}"
                raise self.function.source.error_on(other.line, message)
        return first.size


def writes_exec(instruction: Instruction) -> bool:
    return any(result.is_exec for result in instruction.shape.results)
