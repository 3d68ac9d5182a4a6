"""The place of each value, register and constant of a function."""

from collections.abc import Mapping

from mirtool.ir.layout import align_up
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Float, FrameIndex, Integer, PhysicalRegister
from mirtool.ir.shape import OperandShape
from mirtool.ir.types import BOOLEAN, OPAQUE, Type, integer
from mirtool.sim import addresses
from mirtool.sim.decode.constants import Constants
from mirtool.sim.places import (
    Ballot,
    Constant,
    Exec,
    InferredScalar,
    LaneBits,
    Register,
    SsaValue,
    Temporary,
    View,
)
from mirtool.sim.program import Bank, CannotRun, Place, Program
from mirtool.sim.values.bits import Bits
from mirtool.targets.machine import MachineTarget

_FIXED_REGISTERS = {
    **dict.fromkeys(("$sgpr_null", "$sgpr_null64", "$noreg", "_"), 0),
    **{"$src_shared_base": addresses.LOCAL, "$src_private_base": addresses.PRIVATE},
}


def _stays_in_its_block(value: Value) -> bool:
    """A phi is written on the edges, and a call may be, by a few lanes at a time."""
    definition = value.definition
    if definition is None or definition.opcode in ("phi", "call", "invoke", "callbr"):
        return False
    return all(user.block is definition.block and not user.shape.is_phi for user in value.users)


class Places:
    """Of LLVM IR, where every lane has its own copy of each value."""

    def __init__(self, program: Program, constants: Constants) -> None:
        self.program = program
        self.constants = constants
        self._layout = program.target.layout
        self._literals: dict[tuple[str, Type], Place] = {}

    def of_value(self, value: Value) -> Place:
        known = self.program.places
        if value.name not in known:
            known[value.name] = self._new(value)
        return known[value.name]

    def _cells(
        self, kind: type[Register], value: Value, type: Type, widths: list[int], bank: Bank
    ) -> Register:
        keys = [f"{value.name}#{k}" for k in range(len(widths))] if len(widths) != 1 else [value.name]
        return kind(value.name, type, keys, widths, bank, value)

    def _widths(self, type: Type) -> list[int]:
        return self.constants.widths(type)

    def _new(self, value: Value) -> Place:
        type = value.type
        widths = self._widths(type)
        kind = Temporary if len(widths) == 1 and _stays_in_its_block(value) else SsaValue
        return self._cells(kind, value, type, widths, "vector")

    def of_operand(self, instruction: Instruction, operand: OperandShape) -> Place:
        if operand.kind != "constant":
            return self._of_variable(instruction, operand)
        name = operand.template.format(*instruction.words)
        key = name, instruction.resolve(operand.type)
        if known := self._literals.get(key):
            return known
        decoded = instruction.decode(operand)
        place = self._of_constant(instruction, operand, decoded, name)
        if isinstance(decoded, Integer | Float):
            self._literals[key] = place
        return place

    def _of_variable(self, instruction: Instruction, operand: OperandShape) -> Place:
        return self.of_value(instruction.block.function.values[instruction.words[operand.slot]])

    def _of_constant(
        self, instruction: Instruction, operand: OperandShape, constant: Operand, name: str
    ) -> Place:
        return self.constants.place(
            constant, getattr(constant, "type", None) or instruction.resolve(operand.type), name
        )

    def of_result(self, instruction: Instruction, result: OperandShape) -> Place:
        return self.of_operand(instruction, result)


class MachinePlaces(Places):
    """A register is what its class or bank says. `banks` has those that are inferred."""

    def __init__(
        self, program: Program, constants: Constants, target: MachineTarget, banks: Mapping[Value, Bank]
    ) -> None:
        super().__init__(program, constants)
        self._target = target
        self._banks = banks
        self.wave_size = program.mode.wave_size
        definition = program.function.definition
        self.is_from_dag = "legalized" not in definition.frame.properties and definition.source is not None
        self._scalar: type[Register] = InferredScalar if self._awaits_fixing() else Register
        self._offsets: dict[FrameIndex, int] = {}
        for index, each in definition.frame.objects.items():
            if not index.is_fixed:
                self._offsets[index] = align_up(program.frame_size, max(each.alignment, 4))
                program.frame_size = self._offsets[index] + each.size

    def _awaits_fixing(self) -> bool:
        """SelectionDAG leaves copies from vector to scalar registers. A later pass moves their users over."""
        target, function = self._target, self.program.function
        if not self.is_from_dag or function.not_ssa:
            return False
        copies = (
            i
            for i in function.instructions()
            if i.results and i.opcode in ("COPY", "REG_SEQUENCE", "PHI", "INSERT_SUBREG")
        )
        return any(
            target.bank(copy.results[0]) == "scalar"
            and any(target.bank(v) == "vector" and target.width(v) for v in copy.reads)
            for copy in copies
        )

    def _new(self, value: Value) -> Place:
        target, type, mode = self._target, value.type, self.program.mode
        bank = target.bank(value)
        if (
            bank == "mask"
            and value.register_class != "vcc"
            and not mode.infers_banks
            and self._is_generic(value)
        ):
            bank = "generic"  # It has its class only because a branch reads it.
        if bank == "generic":
            bank = self._banks.get(value, "vector")
            if bank != "mask":
                kind = (SsaValue, Register)[mode.infers_banks] if bank == "vector" else InferredScalar
                return self._cells(kind, value, type, self._widths(type), bank)
        if bank == "mask":
            width = target.width(value) if target.width(value) > 1 else self.wave_size
            whole = self._cells(Register, value, integer(width), [width], "scalar")
            return LaneBits(whole, self.wave_size) if type == BOOLEAN else whole
        kind, width = self._scalar if bank == "scalar" else Register, target.width(value)
        if type is not OPAQUE and self._layout.width(type) == width:
            return self._cells(kind, value, type, self._widths(type), bank)
        if not width:  # A boolean for each lane, which is yet to become a mask.
            return self._cells(Register, value, BOOLEAN, [1], bank)
        whole = self._cells(kind, value, OPAQUE, [min(width, 32)] * max(width // 32, 1), bank)
        return whole if type is OPAQUE else View(whole, type, self._widths(type))

    def _is_generic(self, value: Value) -> bool:
        return value.definition is not None and self._target.describe(value.definition).unit == "generic"

    def register(self, name: str) -> Place:
        return self.of_register(self._target.physical_register(name))

    def of_register(self, register: PhysicalRegister) -> Place:
        known = self.program.places
        if register.name not in known:
            known[register.name] = self._new_register(register)
        return known[register.name]

    def _new_register(self, register: PhysicalRegister) -> Place:
        name, units = register.name, register.units
        if register.role == "exec":
            return Exec(name, 32 * name.endswith("_hi"), 32 * len(units))
        if name in _FIXED_REGISTERS:
            return Constant(name, OPAQUE, [64], [Bits(64, _FIXED_REGISTERS[name])])
        if name == "$private_rsrc_reg":
            return Constant(name, OPAQUE, [128], [Bits(128, 0)])
        if register.role == "condition":
            return self._scalar(name, BOOLEAN, units, [1], "scalar")
        whole = Register(name, OPAQUE, units, [32] * len(units), "vector" if register.is_vector else "scalar")
        return View(whole, OPAQUE, [16], 16 * (register.half == "hi"), "kept") if register.half else whole

    @property
    def exec(self) -> Place:
        return self.register("$exec" if self.wave_size == 64 else "$exec_lo")

    @property
    def vcc(self) -> Place:
        return self.register("$vcc" if self.wave_size == 64 else "$vcc_lo")

    def of_result(self, instruction: Instruction, result: OperandShape) -> Place:
        whole = (
            self.of_register(result.register)
            if result.register
            else super()._of_variable(instruction, result)
        )
        return self.part(instruction, whole, result.subregister) if result.subregister else whole

    def _of_variable(self, instruction: Instruction, operand: OperandShape) -> Place:
        place = self.of_result(instruction, operand)
        if "undef" in operand.flags and self.program.mode.is_reference:
            return Constant(
                place.name, place.type, place.widths, lambda wave: [*map(wave.garbage, place.widths)]
            )
        return place

    def _of_constant(
        self, instruction: Instruction, operand: OperandShape, constant: Operand, name: str
    ) -> Place:
        if isinstance(constant, FrameIndex):
            return self._frame_address(instruction, constant, name)
        return self.constants.place(constant, getattr(constant, "type", integer(64)), name)

    def _frame_address(self, instruction: Instruction, index: FrameIndex, name: str) -> Place:
        found = self.program.function.definition.frame.objects.get(index)
        if found is None:
            raise CannotRun(instruction, f"the function's frame has no {name}")
        self.program.features.add("frame indices")
        if index.is_fixed:
            return Constant(
                name, integer(32), [32], [Bits(32, addresses.STACK_POINTER + (found.offset or 0))]
            )
        return Constant(name, integer(32), [32], lambda wave: [Bits(32, wave.frame + self._offsets[index])])

    def part(self, instruction: Instruction, whole: Place, subregister: str) -> Place:
        low, width = self._target.subregister(subregister) or (0, 0)
        whole = self.bits(whole)
        if not width or low + width > whole.width:
            raise CannotRun(instruction, f"{whole.name} has no part {subregister}")
        if isinstance(whole, Register) and set(whole.widths) == {32}:
            whole, low = whole.part(low // 32, -(-width // 32), OPAQUE), low % 32
        return whole if whole.width == width else View(whole, OPAQUE, [width], low, "kept")

    def bits(self, place: Place) -> Place:
        """As a selected instruction sees it, to which a boolean for each lane is a mask."""
        if isinstance(place, LaneBits):
            return place.whole
        is_boolean = place.value is not None and place.bank == "vector" and place.type == BOOLEAN
        return Ballot(place, self.wave_size) if is_boolean else place

    def boolean(self, place: Place, *, clears: bool = False) -> Place:
        """A lane mask, as one boolean for each lane."""
        if place.type == BOOLEAN and not (clears and isinstance(place, LaneBits)):
            return place
        return LaneBits(self.bits(place), self.wave_size, clears=clears)
