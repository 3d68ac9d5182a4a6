"""The AMDGPU target for Machine IR, generic or selected."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from mirtool.ir.model import Instruction, Value
from mirtool.ir.module import MachineFrame, Signature
from mirtool.ir.operands import FrameIndex, Integer, Symbol
from mirtool.ir.types import BOOLEAN, Type
from mirtool.targets import lane_bits
from mirtool.targets.amdgpu import abi, opcodes, registers, rules
from mirtool.targets.amdgpu.subtarget import (
    FLAT,
    GLOBAL,
    PRIVATE,
    SHARED_ADDRESS_SPACES,
    Subtarget,
    may_alias,
)
from mirtool.targets.amdgpu.target import Amdgpu
from mirtool.targets.base import Bank
from mirtool.targets.description import Effect
from mirtool.targets.launch import CallingConvention, LaunchBounds
from mirtool.targets.machine import MachineTarget, MaskSyntax, WaveSizeClaim
from mirtool.targets.rules import ASSEMBLY, PRIVATE_LOAD, UNKNOWN_OPCODE, Rank, Rule, always_uniform, source

_VECTOR_INPUT = source("it reads a register that holds a value or a bit for each lane")
_VECTOR_OPERAND = _VECTOR_INPUT._replace(rank=Rank.BY_REGISTER)
_SCALAR_INPUT = always_uniform("it copies a scalar register")
_PHYSICAL_MASK = source("it takes a physical register or a constant as one bit a lane", Rank.BY_REGISTER)
# The bits of INLINEASM's second operand, which logs and later releases spell as words.
_ASSEMBLY_FLAGS = {
    "sideeffect": (1, Effect.OTHER),
    "mayload": (8, Effect.READS),
    "maystore": (16, Effect.WRITES),
    "isconvergent": (32, Effect.CONVERGENT),
}


class AmdgpuMachine(Amdgpu, MachineTarget):
    private_address_space = PRIVATE
    bank_names = ("sgpr", "vgpr", "agpr", "vcc")
    describe_opcode = staticmethod(opcodes.describe)
    physical_register = staticmethod(registers.physical_register)

    def bank(self, value: Value) -> Bank:
        return registers.bank_of_class(value.register_class, value.declared_type == BOOLEAN)

    def width(self, value: Value) -> int:
        return registers.width_of_class(value.register_class) or self.layout.width(value.type)

    def subregister(self, name: str) -> tuple[int, int] | None:
        return registers.subregister(name)

    @property
    def clears_high_half(self) -> bool:
        return self.subtarget.generation < 10

    @property
    def scalar_offset_unit(self) -> int:
        return 4 if self.subtarget.generation in (6, 7) else 1

    @property
    def has_known_convention(self) -> bool:
        unusual = ("amdgpu_cs_chain", "amdgpu_cs_chain_preserve", "amdgpu_gfx_whole_wave")
        signature = self.function.definition.signature
        types = (signature.result, *(parameter.type for parameter in signature.parameters))
        # llc gives an element of 33 bits one register, but a vector of two of them four.
        is_odd = any(
            each.kind == "vector" and each.scalar.bits > 32 and each.scalar.bits % 32 for each in types
        )
        return (
            self.subtarget.generation > 0 and signature.attributes.keys().isdisjoint(unusual) and not is_odd
        )

    def launch_bounds(self) -> LaunchBounds:
        return super().launch_bounds()._replace(wave_size=self.wave_size)

    def register_parts(self, type: Type) -> list[int]:
        return [width for _, width in abi.register_parts(type, self.layout)]

    def calling_convention(self, signature: Signature | None = None) -> CallingConvention:
        definition, module = self.function.definition, self.function.definition.module.ir
        convention = abi.Convention(
            signature or definition.signature, self.layout, self.subtarget, self.system
        )
        if signature:
            return convention.of(MachineFrame(), module, ())
        source = definition.source if "amdgpu_ps" in definition.signature.attributes else None
        is_used = [bool(argument.users) for argument in source.parse().arguments] if source else []
        return convention.of(definition.frame, module, is_used)

    def may_alias(self, first: int | None, second: int | None) -> bool:
        return may_alias(first, second)

    def mask_syntax(self, wave_size: int) -> MaskSyntax:
        return MaskSyntax(
            "$exec_lo" if wave_size == 32 else "$exec",
            f"sreg_{wave_size}",
            f"S_{{}}_B{wave_size} {{}}, {{}}, implicit-def $scc",
            f"S_MOV_B{wave_size} {{}}",
        )

    @property
    def unused_mask_units(self) -> set[str]:
        explicit = (
            o for each in self.function.instructions() for o in each.shape.operands if not o.is_implicit
        )
        is_read = any(o.register and "$vcc_hi" in o.register.units for o in explicit)
        return {"$vcc_hi"} if self.wave_size == 32 and not is_read else set()

    def assembly_effects(self, assembly: Instruction) -> Effect:
        flags = assembly.operand(1)
        number = flags.value if isinstance(flags, Integer) else 0
        words = flags.name.split() if isinstance(flags, Symbol) else []
        given = (effect for word, (bit, effect) in _ASSEMBLY_FLAGS.items() if number & bit or word in words)
        return reduce(or_, given, Effect.NONE)

    def declared_wave_sizes(self) -> Iterator[WaveSizeClaim]:
        line, both = self.function.definition.line, self.subtarget
        for size in sorted(Subtarget({}, self.options).required_wave_sizes):
            yield WaveSizeClaim(size, "the command line", line)
        for size in sorted(both.required_wave_sizes):
            yield WaveSizeClaim(size, "the function's target-cpu or target-features", line)
        if both.cpu.startswith("gfx") and not both.required_wave_sizes:
            yield WaveSizeClaim(both.wave_size, f"the default for {both.cpu}", line)

    # Divergence rules, by context

    def call_rule(self, call: Instruction) -> Rule | None:
        """An opcode that calls an intrinsic, but names none."""
        return self.unknown_rule(call)

    def register_rule(self, call: Instruction) -> Rule | None:
        return UNKNOWN_OPCODE

    def unknown_rule(self, instruction: Instruction) -> Rule | None:
        branches = instruction.shape.is_terminator and instruction.shape.names_blocks
        return UNKNOWN_OPCODE if instruction.results or branches else None

    def lowered_loop_rule(self, branch: Instruction) -> Rule | None:
        return rules.LANES_PART if self.waits_for_loop(branch) else None

    def copy_rule(self, copy: Instruction) -> Rule | None:
        operands = copy.shape.operands
        if not operands or operands[0].kind == "value":
            return None
        register = operands[0].register
        if register and register.is_vector:
            return _VECTOR_INPUT
        is_mask = copy.results and lane_bits.holds_lane_bits(self, copy.results[0])
        if is_mask and not lane_bits.has_equal_bits(copy, operands[0]):
            return _PHYSICAL_MASK
        return _SCALAR_INPUT if register else None

    def load_rule(self, load: Instruction) -> Rule | None:
        pointers = [value.type.address_space for value in load.reads if value.type.kind == "pointer"]
        # A memory operand that only names an IR value is in the space of the pointer, or of the opcode.
        implied = pointers[0] if pointers else FLAT if self.describe(load).segment == "flat" else GLOBAL
        spaces = [implied if access.address_space is None else access.address_space for access in load.memory]
        is_shared = spaces and SHARED_ADDRESS_SPACES.issuperset(spaces) and implied != PRIVATE
        return None if is_shared else PRIVATE_LOAD

    def assembly_rule(self, assembly: Instruction) -> Rule | None:
        if any(self.bank(result) != "scalar" for result in assembly.results):
            return ASSEMBLY
        return self.selected_rule(assembly)

    def selected_rule(self, instruction: Instruction) -> Rule | None:
        """As in LLVM, a selected instruction that reads a vector register is divergent, whatever that
        holds."""
        shape, description = instruction.shape, self.describe(instruction)
        if Effect.READS in description.effects and self._loads_private(instruction):
            return PRIVATE_LOAD
        values, words = self.function.values, instruction.words
        for operand in shape.operands:
            if "undef" in operand.flags:
                continue
            if operand.kind == "value" and self.bank(values[words[operand.slot]]) in ("vector", "mask"):
                return _VECTOR_OPERAND
            if operand.register and operand.register.is_vector:
                return _VECTOR_INPUT
        if shape.type == BOOLEAN and lane_bits.is_mask_logic(description):
            return None if lane_bits.adds_equal_bits(instruction) else _PHYSICAL_MASK
        if description.unit == "vector" and description.mask_operand is not None:
            mask = lane_bits.mask_operand(instruction, description)
            return None if mask and lane_bits.has_equal_bits(instruction, mask) else _PHYSICAL_MASK
        return None

    def _loads_private(self, instruction: Instruction) -> bool:
        """The stack is reached through a buffer, so a buffer load has to show that it reads something
        else."""
        memory = instruction.memory
        if (
            self.describe(instruction).segment == "buffer"
            and Effect.WRITES not in self.describe(instruction).effects
        ):
            registers_read = [register.name for register in instruction.physical_reads]
            names_frame = any(isinstance(operand, FrameIndex) for operand in instruction.operands)
            if not memory or names_frame or "$private_rsrc_reg" in registers_read:
                return True
        return any(access.loads and access.address_space == PRIVATE for access in memory)
