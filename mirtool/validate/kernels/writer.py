"""Write a kernel as LLVM IR in SSA form. Only what a store or a branch needs is written."""

import re
from collections.abc import Iterable, Iterator

from mirtool.analysis.cfg.dominators import dominator_tree
from mirtool.analysis.cfg.ssa import Phi, SsaUpdater
from mirtool.ir import model
from mirtool.validate.kernels import operations
from mirtool.validate.kernels.graphs import skeleton
from mirtool.validate.kernels.kernel import Block, Kernel, Operand, Statement, type_of
from mirtool.validate.kernels.operations import ARGUMENTS, PRELUDE, Guard, spelled

TRIPLE = "amdgcn-amd-amdhsa"
Position = tuple[int, int]  # Of a statement: its block, and its place there.
_MAX_LIMIT = 4
_ARGUMENT = re.compile(r"(<.*?>|\w+) (?:<.*?>|[^,]+)")


def module_text(functions: Iterable[str]) -> str:
    text = "\n".join(functions)
    calls = {name: (result, given) for result, name, given in re.findall(r"call (.*) @(\S+)\((.*)\)", text)}
    declarations = [
        f"declare {result} @{name}({', '.join(_ARGUMENT.findall(given))})\n"
        for name, (result, given) in sorted(calls.items())
    ]
    return "\n".join([f'target triple = "{TRIPLE}"\n', text, "".join(declarations)]).rstrip() + "\n"


def function_text(kernel: Kernel, name: str = "kernel") -> str:
    """All its blocks have to be reachable."""
    body = "\n".join(_Writer(kernel).lines())
    numbers = {old: f"%v{k}" for k, old in enumerate(re.findall(r"^  (%\S+) = ", body, re.M)) if old != "%id"}
    body = re.sub(r"%[\w.]+", lambda found: numbers.get(found[0], found[0]), body)
    parameters = [f"ptr addrspace(1) noalias {each}" for each in ("%out", "%in")]
    parameters += [f"{type_of(variable)} {each}" for variable, each in ARGUMENTS.items()]
    header = " ".join([f"define amdgpu_kernel void @{name}({', '.join(parameters)})", *kernel.attributes])
    return f"{header} {{\n{body}\n}}\n"


def instruction_count(function: str) -> int:
    return function.count("\n  ")


def _constant(number: int, type: str, guard: Guard | None = None) -> str:
    if type in operations.FLOATS:
        return str(((number + 16) % 33 - 16) / 2)
    if type == "i1":
        return "true" if number & 1 else "false"
    width = operations.width_of(type)
    sign = 1 << width - 1
    elements = (((number >> k * width) + sign) % (2 * sign) - sign for k in range(operations.length_of(type)))
    texts = [str(guard.fit(each) if guard else each) for each in elements]
    element = operations.element_of(type)
    return f"<{', '.join(f'{element} {text}' for text in texts)}>" if len(texts) > 1 else texts[0]


def _counting(block: Block, index: int) -> Block:
    """With the statements that keep it from taking a back edge for ever."""
    if all(successor > index for successor in block.successors):
        return block
    is_inverted = block.is_inverted and not block.is_switch
    compare = operations.compare("uge" if is_inverted else "ult", "i32")
    added = [
        Statement(operations.binary("add", "i32"), block.counter, (block.counter, 1)),
        Statement(
            compare._replace(guards={1: operations.below(_MAX_LIMIT)}), "i1.go", (block.counter, block.limit)
        ),
    ]
    early = 2 * block.counts_first
    if block.is_switch:
        added.append(Statement(operations.select("i32"), "i32.go", ("i1.go", block.selector, -1)))
    elif block.selector != int(not is_inverted):
        both = operations.binary("or" if is_inverted else "and", "i1")
        added.append(Statement(both, "i1.go", ("i1.go", block.selector)))
    return block._replace(
        statements=(*added[:early], *block.statements, *added[early:]), selector=added[-1].result
    )


class _Writer:
    def __init__(self, kernel: Kernel) -> None:
        self._blocks = [_counting(block, index) for index, block in enumerate(kernel.blocks)]
        self._function = skeleton(kernel.graph)
        self._dominators = dominator_tree(self._function)
        self._updaters: dict[str, SsaUpdater[Position]] = {}
        self._needed: dict[Position | tuple[str, Phi[Position]], str] = {}  # With the name of each.
        self._queue: list[Position | tuple[str, Phi[Position]]] = []
        self._prelude: dict[str, str] = {}

    def lines(self) -> Iterator[str]:
        ends = [self._terminator(index) for index in range(len(self._blocks))]
        for index, block in enumerate(self._blocks):
            for place, statement in enumerate(block.statements):
                if not statement.result:
                    self._need((index, place))
        code: list[list[tuple[int, str]]] = [[] for _ in self._blocks]
        for needed in self._queue:  # The list grows as we walk it.
            match needed:
                case (int(index), int(place)):
                    code[index].append((place, self._statement(index, place)))
                case (str(variable), Phi() as phi):
                    code[phi.block.index].append((-1, self._phi(variable, phi)))
        code[0] += [(-1, PRELUDE[variable].format(r=name)) for variable, name in self._prelude.items()]
        for index, end in enumerate(ends):
            yield f"b{index}:"
            for _, text in sorted(code[index], key=lambda pair: pair[0]):
                yield from (f"  {line}" for line in text.split("; "))
            yield f"  {end}"

    def _need(self, needed: Position | tuple[str, Phi[Position]]) -> str:
        if needed not in self._needed:
            self._needed[needed] = f"%t{len(self._needed)}"
            self._queue.append(needed)
        return self._needed[needed]

    def _updater(self, variable: str) -> SsaUpdater[Position]:
        if variable not in self._updaters:
            assigned: dict[model.Block, Position] = {
                self._function.blocks[index]: (index, place)
                for index, block in enumerate(self._blocks)
                for place, statement in enumerate(block.statements)
                if statement.result == variable
            }
            self._updaters[variable] = SsaUpdater(self._dominators, self._dominators.parent, [], assigned)
        return self._updaters[variable]

    def _read(self, operand: Operand, type: str, index: int) -> str:
        value = self._value(operand, index)
        return _constant(value, type) if isinstance(value, int) else value

    def _value(self, operand: Operand, index: int, place: int | None = None) -> str | int:
        """Its name or its number, just before that statement or else at the end of the block."""
        if isinstance(operand, int):
            return operand
        if operand in PRELUDE:
            return self._prelude.setdefault(operand, "%id" if operand == "i32.id" else f"%{operand}")
        if operand in ARGUMENTS:
            return ARGUMENTS[operand]
        earlier = [
            k for k, each in enumerate(self._blocks[index].statements[:place]) if each.result == operand
        ]
        found = (
            (index, earlier[-1]) if earlier else self._updater(operand).at_start(self._function.blocks[index])
        )
        if found is None:
            return 0
        if isinstance(found, Phi):
            return self._need((operand, found))
        statement = self._blocks[found[0]].statements[found[1]]
        return self._need(found) if statement.operation.code else self._value(statement.operands[0], *found)

    def _statement(self, index: int, place: int) -> str:
        operation, _, operands = self._blocks[index].statements[place]
        result, lines, texts = self._needed[index, place], list[str](), []
        for position, (operand, type) in enumerate(zip(operands, operation.operands, strict=True)):
            guard = operation.guards.get(position)
            text = self._value(operand, index, place)
            if isinstance(text, int):
                texts.append(_constant(text, type, guard))
                continue
            for opcode, number in guard.steps if guard else ():
                name, bits = f"{result}.g{len(lines)}", _constant(operations.splat(number, type), type)
                lines.append(f"{name} = {opcode} {spelled(type)} {text}, {bits}")
                text = name
            texts.append(text)
        texts += [self._read(each, "", index) for each in operation.implicit]
        return "; ".join([*lines, operation.code.format(*texts, r=result)])

    def _phi(self, variable: str, phi: Phi[Position]) -> str:
        type = type_of(variable)
        inputs = (
            f"[ {self._read(variable, type, source)}, %b{source} ]"
            for source, block in enumerate(self._blocks)
            for target in block.successors
            if target == phi.block.index
        )
        return f"{self._needed[variable, phi]} = phi {spelled(type)} {', '.join(inputs)}"

    def _terminator(self, index: int) -> str:
        block = self._blocks[index]
        labels = [f"label %b{target}" for target in block.successors]
        if len(labels) < 2:
            return f"br {labels[0]}" if labels else "ret void"
        if block.is_switch:
            cases = " ".join(f"i32 {case}, {label}" for case, label in enumerate(labels[1:]))
            return f"switch i32 {self._read(block.selector, 'i32', index)}, {labels[0]} [ {cases} ]"
        ways = labels if block.is_inverted else labels[::-1]
        return f"br i1 {self._read(block.selector, 'i1', index)}, {', '.join(ways)}"
