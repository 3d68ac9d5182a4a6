"""Read the body of a function in Machine IR."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.module import Definition
from mirtool.ir.operands import PhysicalRegister
from mirtool.ir.shape import Shape, Words
from mirtool.ir.types import OPAQUE
from mirtool.syntax.builder import FunctionBuilder, seldom_collecting
from mirtool.syntax.shapes import Statement
from mirtool.targets.select import machine_target

_LIVE_IN = re.compile(r"\s*+(\$[A-Za-z_]\w*+|_)(?:\s*+:\s*+\d\w*+)?\s*+")
_NOT_SSA = "only cycles can do without it; stop llc earlier, as with -stop-before=machine-sink"


class MirBuilder(FunctionBuilder):
    def __init__(
        self, definition: Definition, says_not_ssa: bool, form: Literal["dump", "full", "short"]
    ) -> None:
        """A dump lists all successors. So does a file that llc wrote in full, until someone edits it."""
        super().__init__(definition)
        self._describe = machine_target().describe_opcode
        self._register = machine_target().physical_register
        self._form = form
        self._listed: dict[Block, list[tuple[Shape, Words, int]]] = {}
        if says_not_ssa:
            message = f"{definition.name} is not in SSA form"
            self.function.not_ssa = self.source.error_on(definition.line, message, hint=_NOT_SSA)

    @seldom_collecting()
    def build(self, statements: Iterable[Statement]) -> Function:
        block: Block | None = None
        for shape, words, line, text in statements:
            if shape.role == "label":
                label = shape.template.format(*words)
                label = label.rpartition(":")[0].strip()
                block = self.start_block(re.split(r"(?<=\d)\D", label)[0], label, line)
            elif block is None:
                raise self.source.error_on(line, "expected a block's label, such as 'bb.0:'")
            elif shape.role == "successors":
                self._listed.setdefault(block, []).append((shape, words, line))
            elif shape.role == "live-ins":
                listed = self.function.live_ins.setdefault(block, [])
                listed += self._live_ins(words[shape.operands[0].slot][1:], line)
            else:
                instruction = self.add(shape, words, block, line, text)
                for result in shape.written:
                    if result.subregister:
                        self._not_ssa(instruction, f"only a part of {words[result.slot]} is written here")
        if block is None:
            self.start_block("bb.0", "bb.0", self.function.definition.line)
        for block in self.function.blocks:
            self.link(block, self._successors(block))
        self._finish_values()
        return self.function

    def _live_ins(self, text: str, line: int) -> Iterator[PhysicalRegister]:
        for entry in text.split(",") if text.strip() else ():
            found = _LIVE_IN.match(entry)
            if rest := entry[found.end() if found else 0 :].split():
                raise self.source.error_on(line, f"unexpected '{rest[0]}'", word=rest[0])
            if found is None:
                raise self.source.error_on(line, "a register is missing from this list")
            yield self._register(found[1])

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
            return listed + [target for target, branch in named.items() if self._is_plain_branch(branch)]
        following = self.function.blocks[block.index + 1 : block.index + 2]
        return [*named, *following] if following and self._falls_through(block) else [*named]

    def _is_plain_branch(self, instruction: Instruction) -> bool:
        description = self._describe(instruction.opcode)
        return description.control == "jump" or description.operation == "br"

    def _falls_through(self, block: Block) -> bool:
        if self._form == "dump" and self._listed:
            return False
        for last in reversed(block.instructions):
            description = self._describe(last.opcode)
            if description.is_foreign and self._form == "short":
                message = f"cannot tell whether {last.opcode} falls through, as it is not an AMDGPU opcode"
                raise last.error(message, word=last.opcode, hint=f"give {block.name} a 'successors:' line")
            if description.operation != "debug":
                return description.falls_through and not description.is_foreign
        return True

    def _finish_values(self) -> None:
        """A class or a type may also be given at a use, or in the `registers:` table."""
        for value in self.values.values():
            if (
                value.register_class
                and value.definition
                and (value.register_class != "_" or value.declared_type is not OPAQUE)
            ):
                continue
            value.register_class = value.register_class or self.function.definition.declared_registers.get(
                value.name, ""
            )
            for user in dict.fromkeys(value.users):
                for operand in user.shape.operands:
                    if operand.kind == "value" and user.words[operand.slot] == value.name:
                        value.register_class = value.register_class or operand.register_class
                        value.declared_type = operand.type if value.type is OPAQUE else value.type
                        if not (value.definition or "undef" in operand.flags or self.function.not_ssa):
                            raise self.undefined(value, user)
