"""Assemble statements into a function: the part that both dialects share."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.module import Definition
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import InputError, unquote


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For work that makes many objects. Python's cycle collector would take up to a third of its time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], 500_000))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def plain_name(name: str) -> str:
    """`%"x"` and `%x` are one name. `%"1"` and `%1` are not."""
    inside = unquote(name[1:])
    return name if inside[:1].isdigit() or not inside else name[0] + inside


class Values(dict[str, Value]):
    """A value comes into being when it is first named, since a use may precede its definition."""

    has_early_use = False

    def __missing__(self, name: str) -> Value:
        self.has_early_use = True
        value = self[name] = Value(name)
        if name[-1] == '"':
            value = self[name] = self.setdefault(plain_name(name), value)
        return value


class FunctionBuilder:
    def __init__(self, definition: Definition) -> None:
        self.function = Function(definition)
        self.values = self.function.values = Values()
        self.source = self.function.source

    def start_block(self, name: str, label: str, line: int) -> Block:
        block = Block(self.function, name, label, line)
        earlier = self.function.block_named.setdefault(plain_name("%" + name), block)
        if earlier is not block:
            raise self.source.error_on(line, f"block {name} is already defined on line {earlier.line}")
        self.function.blocks.append(block)
        return block

    def add(self, shape: Shape, words: Words, block: Block, line: int, text: str) -> Instruction:
        instruction = Instruction(shape, words, block, line, text)
        block.instructions.append(instruction)
        values = self.values
        # Results come first because llc numbers registers in the order that they are named.
        for result in shape.written:
            name = words[result.slot]
            if name in values or name[-1] == '"':
                value = values[name]
                if value.definition is not None:
                    self.defined_twice(value, instruction)
            else:  # This is the same but for a call, which is dear here.
                value = values[name] = Value(name)
            value.definition = instruction
            value.declared_type = result.type
            value.register_class = result.register_class
            instruction.results += (value,)
        reads = instruction.reads
        for slot in shape.read_slots:
            value = values[words[slot]]
            value.users.append(instruction)
            reads.append(value)
        return instruction

    def defined_twice(self, value: Value, instruction: Instruction) -> None:
        raise self.second_definition(value, instruction)

    def second_definition(self, value: Value, instruction: Instruction) -> InputError:
        line = value.definition.line if value.definition else self.function.definition.line
        return instruction.error(f"{value.name} is already defined on line {line}", word=value.name)

    def block_key(self, word: str) -> str:
        return plain_name(word)

    def named_blocks(self, shape: Shape, words: Words, line: int) -> list[Block]:
        """The blocks that a statement names. From here on `block_named` knows their spellings."""
        known = self.function.block_named
        blocks = []
        for operand in shape.operands:
            if operand.kind == "block":
                word = words[operand.slot]
                if word not in known:
                    if self.block_key(word) not in known:
                        raise self.source.error_on(line, f"block {word} is not defined", word=word)
                    known[word] = known[self.block_key(word)]
                blocks.append(known[word])
        return blocks

    def link(self, block: Block, successors: Iterable[Block]) -> None:
        block.successors = list(dict.fromkeys(successors))
        for successor in block.successors:
            successor.predecessors.append(block)

    def undefined(self, value: Value, user: Instruction) -> InputError:
        return user.error(f"{value.name} is not defined", word=value.name)
