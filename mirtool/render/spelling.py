"""How names and instructions are written: as the file has them, or as LLVM would print them."""

import re
from functools import cache, lru_cache

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.shape import Shape
from mirtool.ir.source import unquote
from mirtool.render.plain import shorten
from mirtool.syntax.numbering import is_debug_call, llc_names


@lru_cache(maxsize=256)
def excerpt(instruction: Instruction) -> str:
    """For an instruction that may be quoted once for each of its operands, as a huge phi is."""
    return shorten(instruction.text)


class Spelling:
    """The file's own spelling."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def block(self, block: Block) -> str:
        return block.label

    def value(self, value: Value) -> str:
        return value.name

    def instruction(self, instruction: Instruction) -> str:
        return instruction.text

    def argument(self, position: int) -> str:
        text = self.function.definition.signature.parameters[position].text
        name = self.function.arguments[position].name
        return text if text.endswith(name) else f"{text} {name}"

    def listed(self, block: Block) -> list[Instruction]:
        return block.instructions

    def cycle_name(self, cycle: Cycle) -> str:
        return f"depth={cycle.depth}: entries({' '.join(map(self.block, cycle.entries))})"

    def cycle(self, cycle: Cycle) -> str:
        entries = set(cycle.entries)
        return " ".join([self.cycle_name(cycle), *(self.block(b) for b in cycle.blocks if b not in entries)])


class OptSpelling(Spelling):
    def listed(self, block: Block) -> list[Instruction]:
        return [i for i in block.instructions if i.results or not is_debug_call(i)]

    def block(self, block: Block) -> str:
        return unquote(block.name)

    def argument(self, position: int) -> str:
        parameter = self.function.definition.signature.parameters[position]
        name = self.function.arguments[position].name
        type_and_attributes = parameter.text.removesuffix(name).strip()
        if first := next(iter(parameter.attributes), ""):
            type_and_attributes = re.split(rf'\s"?{re.escape(first)}\b', type_and_attributes)[0]
        return f"{type_and_attributes} {name}"


class LlcSpelling(Spelling):
    """llc numbers blocks by position and registers by first appearance, and gives a class at each use."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._names = llc_names(function)

    def block(self, block: Block) -> str:
        ir_name = re.match(r'bb\.\d+(\.(?:"[^"]*"|[^\s(]+)| \(%ir-block\.[^,)]+)?', block.label)
        suffix = (ir_name[1] or "") if ir_name else ""
        return f"bb.{block.index}{suffix}{')' * suffix.startswith(' (')}"

    def value(self, value: Value) -> str:
        return self._names[value.name]

    def instruction(self, instruction: Instruction) -> str:
        template, registers = _without_classes(instruction.shape)
        words = [self._names.get(word, word) for word in instruction.words]
        for slot, subregister in registers:
            register_class = self.function.values[instruction.words[slot]].register_class
            words[slot] += f"{subregister}:{register_class or '_'}"
        return template.format(*words)


@cache
def _without_classes(shape: Shape) -> tuple[str, list[tuple[int, str]]]:
    """The template with nothing but a type after each register, and each register's slot and subregister."""
    template, registers = shape.template, []
    for operand in (*shape.results, *(shape.operands if shape.read_slots else ())):
        if operand.kind == "value":
            subregister = f".{operand.subregister}" if operand.subregister else ""
            spelled = (
                operand.template
                + subregister
                + (f":{operand.register_class}" if operand.register_class else "")
            )
            template = template.replace(spelled, operand.template)
            registers.append((operand.slot, subregister))
    return template, registers


def spelling_for(function: Function, like_llvm: bool) -> Spelling:
    if not like_llvm:
        return Spelling(function)
    return LlcSpelling(function) if function.is_machine else OptSpelling(function)
