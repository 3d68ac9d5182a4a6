"""Turn the statements of `grammars/llvm.lark` into shapes."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any

from lark.exceptions import UnexpectedToken

from mirtool.cache import long_pattern
from mirtool.ir.model import Instruction
from mirtool.ir.operands import MemoryOperand
from mirtool.ir.shape import OperandShape, Shape
from mirtool.ir.source import unquote
from mirtool.ir.types import OPAQUE, VOID, Type, integer, pointer
from mirtool.syntax.lexer import Malformed, Token
from mirtool.syntax.llvm.constants import Compound, ConstantRules
from mirtool.syntax.llvm.types import CALLS, TERMINATORS, address_space_in, pointee, result_type

_FLAG_TOKENS = {
    *("WORD", "WORD_WITH_ARGUMENTS", "LITERAL", "BINARY", "STORAGE"),
    *("STRING", "SIZED_ATTRIBUTE", "ATTRIBUTE_GROUP", "STRING_ATTRIBUTE"),
}
_ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
_ACCESSES = ("load", "store", "atomicrmw", "cmpxchg", "fence")

# A line break ends a statement that is whole, unless the next line starts with what only continues one.
_CONTINUES = "|".join(
    [
        *_ORDERINGS,
        "to|unwind|catch|filter|cleanup|personality|align",
        r"no[a-z_]+(?<!notail)|read(?:none|only)|writeonly|convergent|willreturn|speculatable|strictfp|cold|builtin",
        r"label|metadata|void|ptr|token|target|i\d+|half|b?float|double|fp128|x86_\w+|ppc_fp128",
    ]
)
_BREAK = (
    r'\n(?<!tail\n)(?=[ \t]*+(?:%(?:"[^"\n]*+"|[^\s=,]++)\s*=|(?:"[^"\n]*+"|[^\s:;"]++):|#dbg_'
    rf"|(?!(?:{_CONTINUES})\b)[A-Za-z_]\w*+(?![ \t]*(?:inbounds )?[(,\])])))"
)


class LlvmShapes(ConstantRules):
    wraps_lines = True

    def __init__(self) -> None:
        super().__init__("llvm")
        self._break = long_pattern(_BREAK)

    def stand_ins(self) -> Mapping[str, str]:
        terminal = self.terminals
        return {
            terminal["LOCAL"]: "%0",
            terminal["GLOBAL"]: "@0",
            terminal["METADATA_ID"]: "!0",
            terminal["ATTRIBUTE_GROUP"]: "#0",
            terminal["STRING"]: '""',
            terminal["COMMENT"]: ";",
            r"x(?<= f0.)[0-9A-Fa-f]++\b": "x0",  # The digits of a float such as f0x3F800000.
            rf"\n[ \t]*+{terminal['LABEL']}": "\n0:",
        }

    def split(self, body: str) -> list[str]:
        return self._break.split(body)

    def describe(self, error: UnexpectedToken) -> Malformed:
        if error.token.type.startswith("WORD") and "UNREACHABLE" in error.expected:
            return Malformed(error.token.start_pos or 0, "unknown instruction '{}'")
        return super().describe(error)

    def _spelled(self, token: Token) -> str:
        return self.template(token.start_pos, token.end_pos)

    def _flags(self, parts: list[Any]) -> tuple[str, ...]:
        tokens = (part for part in parts if isinstance(part, Token) and part.type in _FLAG_TOKENS)
        return tuple(map(self._spelled, tokens))

    def _attachments(self, parts: list[Any]) -> tuple[tuple[str, str], ...]:
        found = []
        for part, following in pairwise([*parts, parts[-1]]):
            if isinstance(part, Token) and part.type in ("ATTACHMENT", "METADATA_NAME"):
                found.append((part.partition("!")[2], self._spelled(following)))
            elif isinstance(part, Token) and part.type == "ALIGNMENT":
                kind, value = re.split(r"\b", self._spelled(part).lstrip(", "), maxsplit=2)[1:]
                found.append((kind, value.strip()))
        return tuple(found)

    # Statements

    def start(self, statements: list[tuple[Shape, int] | None]) -> list[tuple[Shape, int]]:
        return [statement for statement in statements if statement]

    def header(self, parts: list[Any]) -> tuple[Shape, int]:
        """Each parameter's template spells all of it: type, attributes and name."""
        parameters = tuple(
            part._replace(template=self.template(before.end_pos, after.start_pos))
            for before, part, after in zip(parts, parts[1:], parts[2:], strict=False)
            if isinstance(part, OperandShape)
        )
        type = next((part for part in parts if isinstance(part, Type) or part == "void"), VOID)
        flags, attachments = self._flags(parts), self._attachments(parts)
        type = type if isinstance(type, Type) else VOID
        return Shape("header", operands=parameters, type=type, flags=flags, attachments=attachments), 0

    def parameter(self, parts: list[Any]) -> OperandShape | None:
        if not parts:
            return None
        slot = self.slot(parts[-1]) if len(parts) > 1 and parts[-1].type == "LOCAL" else -1
        return OperandShape("value", "", slot, parts[0], self._flags(parts))

    def variable(self, parts: list[Any]) -> tuple[Shape, int]:
        type = next(part for part in parts if isinstance(part, Type))
        given = (part for part in parts if isinstance(part, OperandShape))
        operands = tuple(o._replace(type=type) if o.type is OPAQUE else o for o in given)
        flags, attachments = self._flags(parts), self._attachments(parts)
        return Shape("global", operands=operands, type=type, flags=flags, attachments=attachments), 0

    def type_definition(self, parts: list[Type]) -> tuple[Shape, int]:
        return Shape("type", type=parts[0]), 0

    def label(self, parts: list[Token]) -> tuple[Shape, int]:
        return Shape("label"), parts[0].start_pos

    def directive(self, _parts: list[Any]) -> None:
        return None

    def instruction(self, parts: list[Any]) -> tuple[Shape, int]:
        start = parts[0].start_pos
        name = parts.pop(0) if parts[0].type == "LOCAL" else None
        kind, opcode = parts[0].type, parts[0].split()[-1]
        operands = [part for part in parts if isinstance(part, OperandShape)]
        operands += [operand for part in parts if isinstance(part, list) for operand in part]
        types = [part for part in parts if isinstance(part, Type)]
        if kind in ("BINARY", "COMPARE", "PHI"):
            operands = [o if o.kind == "block" else o._replace(type=types[0]) for o in operands]
        attachments = self._attachments(parts)
        type, element_type = result_type(kind, opcode, types, operands), OPAQUE
        if opcode in ("alloca", "getelementptr"):
            element_type = types[0] if types else pointee(operands[0].type)
        if opcode == "alloca":
            type = pointer(address_space_in(dict(attachments).get("addrspace", "")))
        if name and type is VOID:
            raise Malformed(start, f"this {opcode} has no result to name")
        is_direct_call = opcode in CALLS and operands[0].kind == "constant" and operands[0].slot >= 0
        callee = operands.pop(0) if is_direct_call else None
        results: tuple[OperandShape, ...] = ()
        if type is not VOID:
            slot = self.slot(name) if name else -1
            results = (OperandShape("value", f"{{{slot}}}", slot, OPAQUE if type.has_names else type),)
        shape = Shape(
            "instruction",
            opcode,
            results,
            tuple(operands),
            type=type,
            element_type=element_type,
            flags=self._flags(parts[1:]),
            attachments=attachments,
            callee=callee,
            decode_memory=_memory if opcode in _ACCESSES else None,
            is_phi=opcode == "phi",
            is_terminator=opcode in TERMINATORS,
        )
        return shape, start

    # Operands

    def operand(self, parts: list[Token | Compound]) -> OperandShape:
        (part,) = parts
        if isinstance(part, Token) and part.type == "LOCAL":
            slot = self.slot(part)
            return OperandShape("value", f"{{{slot}}}", slot)
        return self.constant(part)

    def index(self, parts: list[Token]) -> OperandShape:
        return self.constant(parts[0], integer(32))

    def typed(self, parts: list[Any]) -> OperandShape:
        kind, template, slot, *_, decode, _ = parts[-1]
        flags = self._flags(parts[1:-1]) if len(parts) > 2 else ()
        return OperandShape(kind, template, slot, parts[0], flags, decode=decode)

    argument = typed

    def bundle(self, parts: list[Any]) -> list[OperandShape]:
        return [operand._replace(bundle=self._spelled(parts[0])) for operand in parts[1:]]

    def block(self, parts: list[Token]) -> OperandShape:
        slot = self.slot(parts[0])
        return OperandShape("block", f"{{{slot}}}", slot)

    predecessor = block


def _memory(instruction: Instruction) -> tuple[MemoryOperand, ...]:
    """A fence has one too, for its ordering and scope."""
    opcode, operands, flags = instruction.opcode, instruction.shape.operands, instruction.flags
    type, space = VOID, None
    if operands:
        space = operands[opcode == "store"].type.address_space
        type = instruction.type if opcode == "load" else instruction.resolve(operands[opcode != "store"].type)
    scope = next((flag for flag in flags if flag.startswith(("syncscope", "singlethread"))), "")
    access = MemoryOperand(
        opcode not in ("store", "fence"),
        opcode not in ("load", "fence"),
        type,
        space,
        int(instruction.attachment("align")[:18] or 0),
        tuple(flag for flag in flags if flag in _ORDERINGS),
        unquote(scope.removeprefix("syncscope").strip("( )")),
        "volatile" in flags,
        bool(instruction.attachment("invariant.load")),
    )
    return (access,)


@cache
def llvm_shapes() -> LlvmShapes:
    return LlvmShapes()
