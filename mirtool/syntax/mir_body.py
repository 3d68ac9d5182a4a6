"""Read the body of a function in Machine IR."""

import re
from collections.abc import Iterable

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.module import Definition
from mirtool.ir.shape import OTHER, Shape, Words
from mirtool.syntax.builder import FunctionBuilder
from mirtool.targets.amdgpu import opcodes

_NOT_SSA = "only cycles can do without it; stop llc earlier, as with -stop-before=machine-sink"


class MirBuilder(FunctionBuilder):
    def __init__(self, definition: Definition, says_not_ssa: bool) -> None:
        super().__init__(definition)
        self._listed: dict[Block, list[tuple[Shape, Words, int]]] = {}
        if says_not_ssa:
            message = f"{definition.name} is not in SSA form"
            self.function.not_ssa = self.source.error_on(definition.line, message, hint=_NOT_SSA)

    def build(self, statements: Iterable[tuple[Shape, Words, int]]) -> Function:
        block: Block | None = None
        for shape, words, line in statements:
            if shape.role == "label":
                label = shape.template.format(*words)
                label = label.rpartition(":")[0].strip()
                block = self.start_block(re.split(r"(?<=\d)\D", label)[0], label, line)
            elif block is None:
                raise self.source.error_on(line, "expected a block's label, such as 'bb.0:'")
            elif shape.role == "successors":
                self._listed.setdefault(block, []).append((shape, words, line))
            else:
                instruction = self.add(shape, words, block, line)
                for result in shape.written:
                    if result.subregister:
                        self._not_ssa(instruction, f"only a part of {words[result.slot]} is written here")
        if block is None:
            self.start_block("bb.0", "bb.0", self.function.definition.line)
        for block in self.function.blocks:
            self.link(block, self._successors(block))
        self._finish_values()
        return self.function

    def block_key(self, word: str) -> str:
        return ".".join(word.split(".", 2)[:2])

    def defined_twice(self, value: Value, instruction: Instruction) -> None:
        if self.function.not_ssa is None:
            self._not_ssa(instruction, self.second_definition(value, instruction).message)

    def _not_ssa(self, instruction: Instruction, why: str) -> None:
        message = f"{self.function.name} is not in SSA form: {why}"
        self.function.not_ssa = self.function.not_ssa or instruction.error(message, hint=_NOT_SSA)

    def _successors(self, block: Block) -> list[Block]:
        """Those that the block lists. With no list, those that it branches or falls through to."""
        named = {
            target: instruction
            for instruction in block.instructions
            if instruction.shape.names_blocks
            for target in self.named_blocks(instruction.shape, instruction.words, instruction.line)
            if not instruction.shape.is_phi
        }
        if block in self._listed:
            listed = [target for listing in self._listed[block] for target in self.named_blocks(*listing)]
            # llc does not always check the list, and an edge that we missed could hide divergence.
            return listed + [
                target for target, branch in named.items() if branch.opcode in opcodes.PLAIN_BRANCHES
            ]
        last = next((i for i in reversed(block.instructions) if not i.opcode.startswith("DBG_")), None)
        falls_through = last is None or not opcodes.is_barrier(last.opcode)
        return [*named, *self.function.blocks[block.index + 1 : block.index + 1 + falls_through]]

    def _finish_values(self) -> None:
        """A class or a type may also be given at a use, or in the `registers:` table."""
        for value in self.values.values():
            if (
                value.register_class
                and value.definition
                and (value.register_class != "_" or value.type != OTHER)
            ):
                continue
            value.register_class = value.register_class or self.function.definition.declared_registers.get(
                value.name, ""
            )
            for user in dict.fromkeys(value.users):
                for operand in user.shape.operands:
                    if operand.kind == "value" and user.words[operand.slot] == value.name:
                        value.register_class = value.register_class or operand.register_class
                        value.type = operand.type if value.type is OTHER else value.type
                        if not (value.definition or "undef" in operand.flags or self.function.not_ssa):
                            raise self.undefined(value, user)
