"""Make a kernel smaller while it still fails. No edit can make it endless or undefined."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from mirtool.analysis.cfg.graph import reachable
from mirtool.validate.kernels import operations
from mirtool.validate.kernels.kernel import Block, Kernel, Operand, Statement, type_of
from mirtool.validate.kernels.operations import ARGUMENTS
from mirtool.validate.kernels.writer import function_text, instruction_count

_TRIED_AT_ONCE = 6  # Starting llc costs about as much as compiling that many.
_INPUTS = ("i32.id", *ARGUMENTS)


def sweep(kernel: Kernel, first_failing: Callable[[Sequence[Kernel]], int | None]) -> Iterator[Kernel]:
    """Try each edit once, and yield each smaller kernel that fails."""
    text = function_text(kernel)
    for edits in (
        _fewer_edges,
        _fewer_effects,
        _fewer_blocks,
        _fewer_statements,
        _plainer_operands,
        _plainer,
    ):
        position, passing = 0, set[str]()
        while True:
            batch: list[tuple[int, Kernel, str]] = []
            for index, edited in islice(enumerate(edits(kernel)), position, None):
                position, new = index + 1, function_text(edited := _reachable_part(edited))
                if new not in passing and _weight(edited, new) < _weight(kernel, text):
                    batch.append((index, edited, new))
                    if new == text or len(batch) == _TRIED_AT_ONCE:
                        break
            if not batch:
                break
            is_dead_code = batch[-1][2] == text
            found = -1 if is_dead_code else first_failing([edited for _, edited, _ in batch])
            if found is None:
                passing.update(new for _, _, new in batch)
                continue
            _, kernel, text = batch[found]
            position = batch[0 if is_dead_code else found][0]
            yield kernel


def _weight(kernel: Kernel, text: str) -> tuple[int, int, int]:
    return instruction_count(text), sum(len(block.statements) for block in kernel.blocks), len(text)


def _reachable_part(kernel: Kernel) -> Kernel:
    """The blocks keep their order, and so back edges stay back edges."""
    kept = sorted(reachable([0], kernel.graph.__getitem__))
    number = {old: new for new, old in enumerate(kept)}
    blocks = (kernel.blocks[old] for old in kept)
    return kernel._replace(
        blocks=tuple(
            block._replace(successors=tuple(map(number.__getitem__, block.successors))) for block in blocks
        )
    )


def _with_block(kernel: Kernel, index: int, block: Block) -> Kernel:
    return kernel._replace(blocks=(*kernel.blocks[:index], block, *kernel.blocks[index + 1 :]))


def _with_statements(kernel: Kernel, index: int, place: int, *new: Statement) -> Kernel:
    old = kernel.blocks[index].statements
    return _with_block(
        kernel, index, kernel.blocks[index]._replace(statements=(*old[:place], *new, *old[place + 1 :]))
    )


def _statements(kernel: Kernel) -> Iterator[tuple[int, int, Statement]]:
    """The last first, as the earlier ones may then be dead."""
    for index, block in reversed([*enumerate(kernel.blocks)]):
        for place, statement in reversed([*enumerate(block.statements)]):
            yield index, place, statement


def _fewer_edges(kernel: Kernel) -> Iterator[Kernel]:
    for index, block in enumerate(kernel.blocks):
        for dropped in reversed(range(len(block.successors))):
            left = block.successors[:dropped] + block.successors[dropped + 1 :]
            if not left or left[0] > index:
                yield _with_block(kernel, index, block._replace(successors=left))


def _fewer_effects(kernel: Kernel) -> Iterator[Kernel]:
    """Most faults need only one store."""
    effects = [(index, place) for index, place, each in _statements(kernel) if not each.result]
    halves = [effects[: len(effects) // 2], effects[len(effects) // 2 :]] * (len(effects) > 3)
    for dropped in (*halves, *([each] for each in effects)):
        edited = kernel
        for index, place in dropped:
            edited = _with_statements(edited, index, place)
        yield edited


def _fewer_blocks(kernel: Kernel) -> Iterator[Kernel]:
    blocks = kernel.blocks
    for index, block in enumerate(blocks):
        sources = [k for k, other in enumerate(blocks) for target in other.successors if target == index]
        if index and len(block.successors) == 1:
            bypass = {index: block.successors[0]}
            edited = (
                each._replace(successors=tuple(bypass.get(k, k) for k in each.successors)) for each in blocks
            )
            yield kernel._replace(blocks=tuple(edited))
        if len(sources) == 1 and len(blocks[sources[0]].successors) == 1:
            statements = blocks[sources[0]].statements + block.statements
            yield _with_block(kernel, sources[0], block._replace(statements=statements))


def _fewer_statements(kernel: Kernel) -> Iterator[Kernel]:
    for index, place, _ in _statements(kernel):
        yield _with_statements(kernel, index, place)


def _plainer_values(type: str) -> list[Operand]:
    return [0, 1, *(each for each in _INPUTS if type_of(each) == type)]


def _plainer_statements(kernel: Kernel, statement: Statement) -> Iterator[Statement]:
    operation, result, operands = statement
    if result:
        own = [
            each for each, type in zip(operands, operation.operands, strict=True) if type == operation.result
        ]
        for value in [*own, *_plainer_values(operation.result)]:
            yield Statement(operations.copy(operation.result), result, (value,))
        for value in ("i32.id", "i32.a", "i32.b") * (operation.result == "i1"):
            yield from (
                Statement(operations.compare("ult", "i32"), result, (value, limit)) for limit in (1, 5)
            )
    elif operation.name == "store":  # What its value is computed from may be wrong already.
        sources = (each.operands for _, _, each in _statements(kernel) if each.result == operands[1])
        for value in dict.fromkeys(value for each in sources for value in each if isinstance(value, str)):
            yield Statement(operations.store(type_of(value)), "", (operands[0], value))
    for position, type in enumerate(operation.operands):
        for value in _plainer_values(type):
            yield statement._replace(operands=(*operands[:position], value, *operands[position + 1 :]))


def _plainer_operands(kernel: Kernel) -> Iterator[Kernel]:
    for index, place, statement in _statements(kernel):
        # A counter has to stay what it is.
        for plainer in _plainer_statements(kernel, statement) if ".count" not in statement.result else ():
            yield _with_statements(kernel, index, place, plainer)


def _plainer(kernel: Kernel) -> Iterator[Kernel]:
    yield kernel._replace(attributes=())
    for index, block in enumerate(kernel.blocks):
        if block.is_switch and len(block.successors) == 2:
            yield _with_block(kernel, index, block._replace(is_switch=False, is_inverted=False, selector=1))
        selectors: list[Operand] = [0, 1]
        selectors += [each.selector for each in kernel.blocks[:index] if each.is_switch == block.is_switch]
        selectors += ["i32.id", "i32.a"] * block.is_switch
        yield from (_with_block(kernel, index, block._replace(selector=each)) for each in selectors)
        yield from (_with_block(kernel, index, block._replace(limit=each)) for each in (2, 3, "i32.id"))
        # One counter that is never reset can serve every back edge.
        yield _with_block(kernel, index, block._replace(counter="i32.count0"))
    yield kernel._replace(blocks=tuple(block._replace(counter="i32.count0") for block in kernel.blocks))
