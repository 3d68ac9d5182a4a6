"""Turn the rules of `grammars/mir.lark` into shapes."""

import re
from collections.abc import Mapping
from copy import copy
from functools import cache, lru_cache
from typing import Any

from mirtool.ir.model import Instruction
from mirtool.ir.operands import Constant, MemoryOperand
from mirtool.ir.shape import MemoryDecoder, OperandShape, Shape, Words
from mirtool.ir.types import OPAQUE, Type
from mirtool.syntax.lexer import Malformed, Token
from mirtool.syntax.mir.operands import constant, low_level_type, memory_operand
from mirtool.syntax.shapes import Chunk, ShapeReader
from mirtool.targets.select import machine_target

_ANNOTATIONS = ("debug-location", "debug-instr-number", "pcsections", "mmra", "heap-alloc-marker")
_ALLOCATED = re.compile(r"((?:(?<= )(?:dead |killed |undef )?(?:renamable )?)?\$[asv]gpr\d\w*+)")
_STAND_IN = re.compile(r"\$p\d++")


class MirShapes(ShapeReader):
    def __init__(self) -> None:
        super().__init__("mir")
        self._target = machine_target()
        self._allocated = lru_cache(maxsize=4096)(self._with_register)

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
            terminal["LIVE_INS"].replace("liveins:", r":(?<=\sliveins:)"): ":",
            rf"\n{terminal['SLOT_INDEX']}": "\n0B",
        }

    def split(self, body: str) -> list[str]:
        return body.split("\n")

    def parse(self, chunk: str) -> Chunk:
        """Allocated code has few shapes too, once its registers have no numbers and no flags for liveness. So
        those are put back later."""
        parts = _ALLOCATED.split(chunk)
        names = {f"$p{k}": name for k, name in enumerate(parts[1::2])}
        if not names or _STAND_IN.search(chunk):
            return super().parse(chunk)
        parts[1::2] = names
        try:
            general = self._chunk("".join(parts))
        except Malformed:
            return super().parse(chunk)
        shapes = tuple(copy(shape) for shape in general.shapes)
        left = dict(names)

        def named(operand: OperandShape) -> OperandShape:
            spelled = left.pop(operand.template, None)
            return self._allocated(operand, spelled) if spelled else operand

        for shape in shapes:
            shape.results, shape.operands = (
                tuple(map(named, shape.results)),
                tuple(map(named, shape.operands)),
            )
            shape.template = _STAND_IN.sub(lambda found: names[found[0]], shape.template)
        return super().parse(chunk) if left else general._replace(shapes=shapes)

    def _with_register(self, operand: OperandShape, spelled: str) -> OperandShape:
        *flags, name = spelled.split()
        register = self._target.physical_register(name)
        return operand._replace(template=name, register=register, flags=(*operand.flags, *flags))

    # Statements

    def start(self, parts: list[Any]) -> list[tuple[Shape, int]]:
        return [part for part in parts if isinstance(part, tuple)]

    def label(self, parts: list[Token]) -> tuple[Shape, int]:
        return Shape("label"), parts[0].start_pos

    def successors(self, parts: list[Token]) -> tuple[Shape, int]:
        blocks = tuple(self.block([part]) for part in parts if part.type == "BLOCK")
        return Shape("successors", operands=blocks), 0

    def live_ins(self, parts: list[Token]) -> tuple[Shape, int]:
        """Few lists are alike, so each is one word, which the builder takes apart."""
        return Shape("live-ins", operands=(OperandShape("constant", "", self.slot(parts[0])),)), 0

    def instruction(self, parts: list[Any]) -> tuple[Shape, int]:
        parts = [each for part in parts for each in (part if isinstance(part, list) else [part])]
        results: list[OperandShape] = []
        operands: list[OperandShape] = []
        flags: list[str] = []
        attachments: list[tuple[str, str]] = []
        opcode, callee, decode_memory = "", None, None
        for part in parts:
            if isinstance(part, Token):
                if part.type == "OPCODE":
                    opcode = str(part)
                else:
                    flags.append(str(part))
            elif not isinstance(part, OperandShape):
                decode_memory = part
            elif not opcode or "def" in part.flags or "implicit-def" in part.flags:
                results.append(part)
            elif part.template.startswith("intrinsic(") and part.slot >= 0:
                callee = part
            elif part.template.startswith(_ANNOTATIONS):
                kind, _, template = part.template.partition(" ")
                attachments.append(("dbg" if kind == "debug-location" else kind, template))
            else:
                operands.append(part)
        description = self._target.describe_opcode(opcode)
        shape = Shape(
            "instruction",
            opcode,
            tuple(results),
            tuple(operands),
            type=results[0].type if results else OPAQUE,
            flags=tuple(flags),
            attachments=tuple(attachments),
            callee=callee,
            decode_memory=decode_memory,
            is_phi=description.operation == "phi",
            is_terminator=description.is_terminator,
            is_debug=description.operation == "debug",
        )
        start = len(self._text) - len(self._text.removeprefix("\n0B").lstrip())
        if shape.is_phi and not _is_well_formed_phi(shape):
            raise Malformed(start, "a phi has one result, and then a register and a block for each input")
        return shape, start

    def memory(self, parts: list[Token]) -> MemoryDecoder:
        templates = [self.template(part.start_pos, part.end_pos) for part in parts]
        stack = self._target.private_address_space

        def decode(instruction: Instruction) -> tuple[MemoryOperand, ...]:
            return tuple(
                [memory_operand(template.format(*instruction.words), stack) for template in templates]
            )

        return decode

    # Operands

    def operand(self, parts: list[Any]) -> OperandShape:
        register: OperandShape = parts[-1]
        return register._replace(flags=tuple(map(str, parts[:-1]))) if len(parts) > 1 else register

    result = operand

    def register(self, parts: list[Token]) -> OperandShape:
        name, suffixes = parts[0], {part.type: str(part) for part in parts[1:]}
        slot = self.slot(name) if name.type == "VIRTUAL" else -1
        return OperandShape(
            "value" if slot >= 0 else "physical",
            f"{{{slot}}}" if slot >= 0 else str(name),
            slot,
            low_level_type(suffixes["TYPE"]) if "TYPE" in suffixes else OPAQUE,
            register_class=suffixes.get("CLASS", "")[1:].strip(),
            subregister=suffixes.get("SUBREGISTER", "")[1:],
            register=None if slot >= 0 else self._target.physical_register(str(name)),
        )

    def block(self, parts: list[Token]) -> OperandShape:
        slot = self.slot(parts[0])
        return OperandShape("block", f"{{{slot}}}", slot)

    def constant(self, parts: list[Token]) -> OperandShape | list[OperandShape]:
        if parts[0].startswith('&"') and len(parts) > 1:  # A log has no comma between asm and its flags.
            return [self._constant(parts[:1]), self._constant(parts[1:])]
        return self._constant(parts)

    def _constant(self, parts: list[Token]) -> OperandShape:
        kinds = tuple(part.type for part in parts)
        atoms = [self.template(part.start_pos, part.end_pos) for part in parts]
        slot = self.slot(parts[0])
        is_one_word = atoms == [f"{{{slot}}}"]

        def decode(_type: Type, words: Words, _module: object) -> Constant:
            return constant(
                kinds, (words[slot],) if is_one_word else tuple([atom.format(*words) for atom in atoms])
            )

        return OperandShape(
            "constant",
            self.template(parts[0].start_pos, parts[-1].end_pos) if parts[1:] else atoms[0],
            self.slot(parts[-1]) if "@" in parts[-1] else -1,
            decode=decode,
        )


def _is_well_formed_phi(phi: Shape) -> bool:
    kinds = [operand.kind for operand in phi.operands]
    return len(phi.written) == 1 and kinds == ["value", "block"] * (len(kinds) // 2)


@cache
def mir_shapes() -> MirShapes:
    return MirShapes()
