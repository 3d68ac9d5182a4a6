"""Turn the rules of `grammars/mir.lark` into shapes."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from lark import Token

from mirtool.ir.shape import OTHER, MemoryAccess, Operand, Shape, Type
from mirtool.syntax.shapes import Malformed, ShapeReader
from mirtool.targets.amdgpu import opcodes
from mirtool.targets.amdgpu.subtarget import FLAT, PRIVATE

_ADDRESS_SPACE = re.compile(r"\baddrspace (\d{1,9})")
_NAMES_IR_VALUE = re.compile(r"\b(?:from|on|into) (?:%ir\.|@|`|constant-pool|got|jump-table)")
_TYPE = re.compile(r"\((?:<(?:vscale x )?(\d{1,9}) x )?([a-z]+)(\d{1,9})>?\)")
_ANNOTATIONS = ("debug-location", "debug-instr-number", "pcsections", "mmra", "heap-alloc-marker")


class MirShapes(ShapeReader):
    def __init__(self) -> None:
        super().__init__("mir")

    def stand_ins(self) -> Mapping[str, str]:
        terminal = self.terminals
        return {
            terminal["BLOCK"]: "%bb.0",
            terminal["IR_VALUE"].replace("(?:-block)?", "-block"): "%ir-block.0",
            terminal["IR_VALUE"]: "%ir.0",
            terminal["VIRTUAL"]: "%0",
            terminal["BLOCK_LABEL"]: "bb.0",
            terminal["GLOBAL"]: "@0",
            terminal["STRING"]: '""',
            terminal["COMMENT"]: ";",
            r"x(?<= f0.)[0-9A-Fa-f]++\b": "x0",  # The digits of a float such as f0x3F800000.
            r"![0-9]++": "!0",
            rf"\n{terminal['SLOT_INDEX']}": "\n0B",
        }

    def split(self, masked: str) -> list[str]:
        return masked.split("\n")

    # Statements

    def start(self, parts: list[Any]) -> list[tuple[Shape, int]]:
        return [part for part in parts if isinstance(part, tuple)]

    def label(self, parts: list[Token]) -> tuple[Shape, int]:
        return Shape("label"), parts[0].start_pos or 0

    def successors(self, parts: list[Token]) -> tuple[Shape, int]:
        blocks = tuple(self.block([part]) for part in parts if part.type == "BLOCK")
        return Shape("successors", operands=blocks), 0

    def live_ins(self, _parts: list[Token]) -> None:
        return None

    def instruction(self, parts: list[Any]) -> tuple[Shape, int]:
        results: list[Operand] = []
        operands: list[Operand] = []
        flags: list[str] = []
        memory: tuple[MemoryAccess, ...] = ()
        opcode, callee = "", None
        for part in parts:
            if isinstance(part, Token):
                if part.type == "OPCODE":
                    opcode = str(part)
                else:
                    flags.append(str(part))
            elif isinstance(part, list):
                memory = tuple(part)
            elif not opcode or "def" in part.flags or "implicit-def" in part.flags:
                results.append(part)
            elif part.template.startswith("intrinsic(") and part.slot >= 0:
                callee = part
            elif not part.template.startswith(_ANNOTATIONS):
                operands.append(part)
        shape = Shape(
            "instruction",
            opcode,
            tuple(results),
            tuple(operands),
            type=results[0].type if results else OTHER,
            flags=tuple(flags),
            callee=callee,
            memory=memory,
            is_terminator=opcodes.is_terminator(opcode),
            is_debug=opcode.startswith("DBG_"),
        )
        start = len(self._text) - len(self._text.removeprefix("\n0B").lstrip())
        if shape.is_phi and not _is_well_formed_phi(shape):
            raise Malformed(start, "a phi has one result, and then a register and a block for each input")
        return shape, start

    def memory(self, parts: list[Token]) -> list[MemoryAccess]:
        accesses = []
        for part in parts:
            space = None if _NAMES_IR_VALUE.search(part) else PRIVATE if "stack" in part else FLAT
            space = int(number[1]) if (number := _ADDRESS_SPACE.search(part)) else space
            accesses.append(MemoryAccess("load" in part, "invariant load" in part, space))
        return accesses

    # Operands

    def operand(self, parts: list[Any]) -> Operand:
        register: Operand = parts[-1]
        return register._replace(flags=tuple(map(str, parts[:-1]))) if len(parts) > 1 else register

    result = operand

    def register(self, parts: list[Token]) -> Operand:
        name, suffixes = parts[0], {part.type: str(part) for part in parts[1:]}
        slot = self.slot(name) if name.type == "VIRTUAL" else -1
        return Operand(
            "value" if slot >= 0 else "physical",
            f"{{{slot}}}" if slot >= 0 else str(name),
            slot,
            _low_level_type(suffixes.get("TYPE", "")),
            register_class=suffixes.get("CLASS", "")[1:].strip(),
            subregister=suffixes.get("SUBREGISTER", "")[1:],
        )

    def block(self, parts: list[Token]) -> Operand:
        slot = self.slot(parts[0])
        return Operand("block", f"{{{slot}}}", slot)

    def constant(self, parts: list[Token]) -> Operand:
        template = self.template(parts[0].start_pos or 0, parts[-1].end_pos or 0)
        return Operand("constant", template, self.slot(parts[-1]) if "@" in parts[-1] else -1)


def _low_level_type(text: str) -> Type:
    found = _TYPE.fullmatch(text)
    if not found:
        return OTHER
    length, number = int(found[1] or 0), int(found[3])
    if found[2] == "p":
        return Type("pointer", 64, number, length)
    return Type("integer", number, None, length)


def _is_well_formed_phi(phi: Shape) -> bool:
    kinds = [operand.kind for operand in phi.operands]
    return len(phi.written) == 1 and kinds == ["value", "block"] * (len(kinds) // 2)


@cache
def mir_shapes() -> MirShapes:
    return MirShapes()
