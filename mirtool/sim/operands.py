"""Turn the operands of one function into registers."""

import re
import zlib

from mirtool.ir.model import Function, Instruction, Value
from mirtool.ir.shape import OperandShape as Operand
from mirtool.ir.types import Type
from mirtool.sim.program import CannotRun, Cell, Register
from mirtool.targets.base import Target
from mirtool.targets.select import machine_target

_MAX_BITS = 1 << 14
_MIR_POINTER_BITS: dict[int | None, int] = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}
_WORDS: dict[str, Cell] = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0}


def fingerprint(text: str) -> int:
    """Unlike `hash`, it is the same in every process."""
    return zlib.crc32(text.encode(errors="surrogateescape"))


def _symbol(spelling: str) -> int:
    """A number for a float, a global or the like. It ignores what llc changes when it reprints one."""
    spelling = re.sub(r"/\*.*?\*/|(?<=!)\d+|\s", "", spelling)
    # It drops the names of stack objects, and numbers the fixed ones backwards.
    spelling = re.sub(r"(%stack\.\d+|%fixed-stack)\..*", r"\1", spelling)
    if decimal := re.fullmatch(r"(?:half|b?float|double)?(-?\d+\.\d*(?:e[-+]?\d+)?)", spelling):
        spelling = repr(float(decimal[1]))
    return fingerprint(spelling)


class Operands:
    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.registers: dict[str, Register] = {}
        self.literals = {0, -1}  # A lowering adds these two, and must not change the inputs by that.
        self.exec = Register("$exec", 64, "exec")
        self._undefined = _undefined_values(function)

    def _widths(self, type: Type) -> tuple[int, int]:
        """The bits of the whole and of one element. What has no known size counts as 64 bits."""
        element = type.scalar.bits or 64
        if type.scalar.kind == "pointer" and self.function.is_machine:
            element = _MIR_POINTER_BITS.get(type.scalar.address_space, 64)
        return element * max(type.length * (type.kind == "vector"), 1), element

    def of_value(self, value: Value) -> Register:
        if value.name not in self.registers:
            bits, element = self._widths(value.type)
            is_vector = self.target.bank(value) in ("vector", "mask")
            self.registers[value.name] = Register(
                value.name, min(bits, _MAX_BITS), "virtual", value, is_vector=is_vector, element_bits=element
            )
        return self.registers[value.name]

    def _physical(self, name: str) -> Register:
        physical = machine_target().physical_register(name)
        if physical.role == "exec":
            return Register(name, 32, "literal", number=0) if name == "$exec_hi" else self.exec
        if name not in self.registers:
            is_vector = physical.is_vector
            bits = min(32 * len(physical.units or "x"), _MAX_BITS)
            self.registers[name] = Register(
                name, bits, "physical", variation="lane" if is_vector else "wave", is_vector=is_vector
            )
        return self.registers[name]

    def outputs(self, instruction: Instruction) -> list[Register]:
        results = instruction.shape.results
        if any(self._widths(operand.type)[0] > _MAX_BITS for operand in results):
            raise CannotRun(instruction, f"its result is wider than {_MAX_BITS} bits")
        physical = [operand.template for operand in results if operand.kind == "physical"]
        return [self.of_value(value) for value in instruction.results] + [
            self._physical(name) for name in physical if name != "$scc"
        ]

    def inputs(self, instruction: Instruction, *, settles_undefined: bool) -> list[Register]:
        """With `settles_undefined`, a plain `undef` reads as some number, so that `br i1 undef` can run."""
        return [
            self._input(instruction, operand, settles_undefined)
            for operand in instruction.shape.operands
            if operand.kind != "block"
            and not operand.template.startswith("intpred(")
            and not (operand.is_implicit and re.match(r"\$(?:exec|scc|mode)", operand.template))
        ]

    def _input(self, instruction: Instruction, operand: Operand, settles_undefined: bool) -> Register:
        decoded = instruction.decode(operand)
        found = decoded if isinstance(decoded, Value) else operand.template.format(*instruction.words).strip()
        if isinstance(found, Value):
            register = self.of_value(found)
            if settles_undefined and (found in self._undefined or "undef" in operand.flags):
                return Register(found.name, register.bits, "arbitrary")
            return register
        if operand.kind == "physical":
            return self._physical(found)
        bits = min(self._widths(operand.type)[0], _MAX_BITS)
        if found in ("undef", "poison"):
            return Register(found, bits, "arbitrary" if settles_undefined else "literal")
        if self.function.is_machine and (typed := re.fullmatch(r"i([1-9]\d{0,3}) +(\S+)", found)):
            bits, found = int(typed[1]), typed[2]
        if re.fullmatch(r"-?[0-9]{1,4000}", found):
            number: Cell = int(found)
            self.literals.add(int(found))
        else:
            number = _WORDS[found] if found in _WORDS else _symbol(found)
        return Register(found, bits, "literal", number=(number or 0) % (1 << bits))


def _undefined_values(function: Function) -> set[Value]:
    """G_IMPLICIT_DEF and its copies. An IMPLICIT_DEF stays garbage, since no lane should ever read one."""
    found = [v for i in function.instructions() if i.opcode == "G_IMPLICIT_DEF" for v in i.results]
    seen = set(found)
    for value in found:
        copies = [v for user in value.users if user.opcode == "COPY" for v in user.results if v not in seen]
        seen.update(copies)
        found += copies
    return seen
