"""Read the body of a function in LLVM IR."""

from collections.abc import Iterable

from mirtool.ir.model import Block, Function
from mirtool.ir.module import Definition
from mirtool.ir.shape import Shape, Words
from mirtool.syntax.builder import FunctionBuilder, seldom_collecting
from mirtool.syntax.shapes import Statement


class LlvmBuilder(FunctionBuilder):
    def __init__(self, definition: Definition, header: Shape, words: Words) -> None:
        super().__init__(definition)
        # What has no name takes the next number. These track how far we have looked for the last one.
        self._number = -1
        self._searched = (0, 0)
        for parameter in header.operands:
            name = words[parameter.slot] if parameter.slot >= 0 else f"%{self._number + 1}"
            if name in self.values:
                raise self.source.error_on(definition.line, f"two arguments are called {name}", word=name)
            self._saw(name[1:])
            self.values[name].declared_type = definition.module.resolve(parameter.type, words)
            self.function.arguments.append(self.values[name])
        self.values.has_early_use = False

    @seldom_collecting()
    def build(self, statements: Iterable[Statement], last_line: int) -> Function:
        block: Block | None = None
        add = self.add
        for shape, words, line, text in statements:
            if shape.role != "instruction":
                if shape.role in ("global", "type"):
                    raise self.source.error_on(line, "this cannot stand inside a function")
                if shape.role == "header":
                    raise self.source.error_on(
                        line, "a function starts here, but the last has no closing '}'"
                    )
                self._check_ended(block, line)
                name = shape.template.format(*words).strip()
                name = name[: name.rindex(":")]
                block = self.start_block(name, name, line)
                continue
            if block is None:
                name = self._next_number()
                block = self.start_block(name, name, line)
            if shape.written and shape.written[0].slot < 0:
                words = (*words, "%" + self._next_number())
            add(shape, words, block, line, text)
            if shape.is_terminator:
                block = None
        self._check_ended(block, last_line)
        if not self.function.blocks:
            raise self.source.error_on(last_line, f"function {self.function.name} has no blocks")
        self._link_blocks()
        for source in self.function.entry.predecessors:
            raise source.instructions[-1].error("nothing may branch to the entry block")
        if self.values.has_early_use or any(argument.definition for argument in self.function.arguments):
            self._check_definitions()
        return self.function

    def _check_ended(self, block: Block | None, line: int) -> None:
        if block is not None:
            raise self.source.error_on(line, f"block {block.name} does not end with a terminator")

    def _saw(self, name: str) -> None:
        if name.isdecimal():
            self._number = int(name[:18])

    def _next_number(self) -> str:
        first_block, first_instruction = self._searched
        for block in self.function.blocks[first_block:]:
            if not first_instruction:
                self._saw(block.name)
            for instruction in block.instructions[first_instruction:]:
                for result in instruction.results:
                    self._saw(result.name[1:])
            self._searched, first_instruction = (block.index, len(block.instructions)), 0
        return str(self._number + 1)

    def _link_blocks(self) -> None:
        # LLVM lists the predecessor that it read last first.
        for block in reversed(self.function.blocks):
            last = block.instructions[-1]
            self.link(block, self.named_blocks(last.shape, last.words, last.line))
            for phi in block.phis:
                self.named_blocks(phi.shape, phi.words, phi.line)

    def _check_definitions(self) -> None:
        arguments = set(self.function.arguments)
        for value in self.values.values():
            if value.definition is None:
                if value not in arguments:
                    raise self.undefined(value, value.users[0])
            elif value in arguments:
                line = self.function.definition.line
                raise value.definition.error(f"{value.name} is already defined on line {line}")
