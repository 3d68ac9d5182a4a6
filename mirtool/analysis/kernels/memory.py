"""Put the objects that do not escape into SSA form, as SROA would, so that `-O0` is no harder than `-O2`.

An object is cut into *cells* wherever one of its accesses starts or ends. Each write gives the cells that it
may touch a new version, and a read depends on the versions of those that it may touch. The cells of what an
argument leads to are further inputs of the function, and those that it writes are further outputs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from mirtool.analysis.cfg.ssa import Phi, SsaUpdater
from mirtool.analysis.kernels.body import Body, Call, Node
from mirtool.analysis.kernels.pointers import COPIES, Places, Pointers, is_exact
from mirtool.ir.model import Block, Instruction, Operand, Value
from mirtool.ir.operands import Integer

_MAX_CELLS = 64  # An object with more is one cell, which keeps the work linear.
Cell = tuple[Value, float, float]  # An object, and the bytes from one offset up to another.
Part = tuple[int, float, float]  # The same of what an argument leads to, by its position.


class Read(NamedTuple):
    """What it depends on is settled only once it is known where `pointer` leads."""

    pointer: Operand
    places: Places
    versions: list[Value]
    is_whole_cell: bool


class Transfer(NamedTuple):
    """An access of the bytes from `start` up to `end`, counted from where its pointer leads."""

    pointer: Operand
    start: float
    end: float
    writes: bool


class Memory:
    def __init__(self, body: Body, pointers: Pointers, others: Mapping[Body, "Memory"]) -> None:
        self._body, self.pointers, self._others = body, pointers, others
        self.reads: dict[Instruction, Read] = {}
        self.input_parts: list[Part] = []  # For the inputs that follow the arguments.
        self.output_parts: list[Part] = []  # For the outputs that follow the result.
        self._edges: dict[Value, list[float]] = {}
        self._latest: dict[Cell, dict[Block, Value]] = {}
        self._updaters: dict[Cell, SsaUpdater[Value]] = {}
        self._phis: dict[Phi[Value], Node] = {}
        self._unfilled: list[Phi[Value]] = []
        self._pending: list[tuple[Cell, Instruction, list[Value]]] = []  # Reads of what a block starts with.
        exit = body.exit if body.callers else None
        transfers = {each: found for each in body.instructions if (found := self._transfers(each))}
        self._cut(transfers)
        self._add_inputs()
        for instruction in body.instructions:
            if instruction in body.calls:
                self._call(body.calls[instruction], transfers.get(instruction, []))
            elif instruction in transfers:
                self._access(instruction, transfers[instruction])
        self._add_outputs(exit)
        self._resolve()

    def is_own(self, read: Read) -> bool:
        """Whether it is sure to read this function's own memory."""
        return all(object and self.pointers.is_own(object) for object in read.places)

    def _size(self, instruction: Instruction) -> int:
        return self._body.target.layout.store_size(instruction.memory[0].type)

    def _transfers(self, instruction: Instruction) -> list[Transfer]:
        """Reads come first."""
        body, opcode = self._body, instruction.opcode
        if opcode in ("load", "store"):
            pointer = instruction.decode(instruction.shape.operands[opcode == "store"])
            is_tracked = any(self.pointers.places(pointer))
            return [Transfer(pointer, 0, is_tracked and self._size(instruction), opcode == "store")]
        if instruction in body.calls:
            other = (
                None if body.calls[instruction].is_recursive else self._others[body.calls[instruction].callee]
            )
            parts = (
                [*((p, False) for p in other.input_parts), *((p, True) for p in other.output_parts)]
                if other
                else []
            )
            return [
                Transfer(instruction.operands[k], start, end, writes) for (k, start, end), writes in parts
            ]
        if not instruction.shape.callee and instruction not in body.builtins:
            return []
        if (builtin := body.builtins.get(instruction)) and builtin.access in ("load", "store"):
            return [Transfer(instruction.operands[builtin.pointer], -inf, inf, builtin.access == "store")]
        operation = body.target.describe(instruction).operation
        if operation not in (*COPIES, "memset"):
            return []
        target, source, length, *_ = instruction.operands
        size = length.value if isinstance(length, Integer) and length.value >= 0 else inf
        return [*[Transfer(source, 0, size, False)] * (operation in COPIES), Transfer(target, 0, size, True)]

    # Cells

    def _cut(self, transfers: Mapping[Instruction, list[Transfer]]) -> None:
        edges: dict[Value, set[float]] = {}
        for pointer, start, end, _ in (each for found in transfers.values() for each in found):
            for object, (low, high) in self.pointers.places(pointer).items():
                if object:
                    edges.setdefault(object, set()).update((low + start, high + end))
        copies = [
            found for each, found in transfers.items() if len(found) == 2 and each not in self._body.calls
        ]
        for source, target in (
            *copies,
            *(pair[::-1] for pair in reversed(copies)),
        ):  # A copy keeps fields apart.
            sides = [self.pointers.places(each.pointer) for each in (source, target)]
            if all(map(is_exact, sides)):
                ((old, (start, _)),), ((new, (shifted_start, _)),) = (side.items() for side in sides)
                assert old and new
                inside = [edge - start for edge in edges[old] if 0 < edge - start < source.end]
                edges[new].update(shifted_start + edge for edge in inside[:_MAX_CELLS])
        self._edges = {object: sorted(found) for object, found in edges.items()}
        for found in self._edges.values():
            if len(found) > _MAX_CELLS:
                del found[1:-1]

    def _cells(self, places: Places, start: float, end: float) -> Iterator[Cell]:
        for object, (low, high) in places.items():
            if object:
                edges = self._edges[object]
                for k in range(max(bisect_right(edges, low + start) - 1, 0), bisect_left(edges, high + end)):
                    yield object, edges[k], edges[k + 1]

    # Versions

    def _depend_on(self, cell: Cell, user: Instruction, versions: list[Value]) -> None:
        """Appends the cell's version here, now or once all versions are known. An undefined one is left
        out."""
        if version := self._latest.get(cell, {}).get(user.block):
            versions.append(version)
        else:
            self._pending.append((cell, user, versions))

    def _read(self, node: Instruction, transfer: Transfer) -> None:
        places = self.pointers.places(transfer.pointer)
        cells = [*self._cells(places, transfer.start, transfer.end)]
        is_whole = (
            is_exact(places)
            and len(cells) == 1
            and cells[0][2] - cells[0][1] == transfer.end - transfer.start
        )
        read = self.reads[node] = Read(transfer.pointer, places, [], is_whole)
        for cell in cells:
            self._depend_on(cell, node, read.versions)

    def _write(
        self, at: Instruction, transfer: Transfer, value: Operand | None, source: Transfer | None = None
    ) -> None:
        """It writes `value`, or what `source` reads."""
        places = self.pointers.places(transfer.pointer)
        offset = next(iter(places.values()))[0]
        made = []
        for cell in self._cells(places, transfer.start, transfer.end):
            low, high = (cell[1] - offset, cell[2] - offset) if is_exact(places) else (-inf, inf)
            if source:
                value = (fetch := self._body.add("use", at)).value
                self._read(fetch, source._replace(start=max(low, 0), end=min(high, source.end)))
            node = self._body.add("version", at, [value])
            if not (is_exact(places) and transfer.start <= low and high <= transfer.end < inf):
                self._keep_old(node, cell, transfer.pointer if not is_exact(places) else None)
            elif (low, high) == (transfer.start, transfer.end) or source:
                self._body.same[node.value] = value
            made.append((cell, node.value))
        for cell, version in made:
            self._latest.setdefault(cell, {})[at.block] = version

    def _keep_old(self, node: Node, cell: Cell, pointer: Operand | None) -> None:
        self._body.depend(node, [pointer])
        self._body.doubts.add(node)
        self._depend_on(cell, node, node.reads)

    def _access(self, instruction: Instruction, transfers: list[Transfer]) -> None:
        first, last = transfers[0], transfers[-1]
        if not last.writes:
            self._read(instruction, first)
        elif instruction.opcode == "store":
            self._write(instruction, last, instruction.operand(0))
        elif any(self.pointers.places(last.pointer)):
            if first is last:
                self._write(instruction, last, self._body.add("use", instruction, instruction.reads).value)
            elif last.end < inf:
                self._write(instruction, last, None, first)
            else:
                self._read(fetch := self._body.add("use", instruction), first)
                self._write(
                    instruction,
                    last,
                    self._body.add("use", instruction, [fetch.value, *instruction.reads]).value,
                )

    # Across calls

    def _call(self, call: Call, transfers: list[Transfer]) -> None:
        body, instruction = self._body, call.instruction
        for operand in instruction.operands[: len(call.callee.function.arguments)]:
            call.inputs.append(body.add("use", instruction, [operand]))
            body.same[call.inputs[-1].value] = operand
        call.outputs.append(instruction)
        for transfer in transfers:
            node = body.add("output" if transfer.writes else "use", instruction)
            if transfer.writes:
                call.outputs.append(node)
                self._write(instruction, transfer, node.value)
            else:
                call.inputs.append(node)
                self._read(node, transfer)
        body.output_of.update(dict.fromkeys(call.outputs, call))

    def _argument_cells(self) -> Iterator[tuple[Cell, Part]]:
        for object, position in self.pointers.arguments.items():
            for cell in (
                self._cells({object: (0, 0)}, self._edges[object][0], self._edges[object][-1])
                if object in self._edges
                else ()
            ):
                yield cell, (position, *cell[1:])

    def _add_inputs(self) -> None:
        body = self._body
        for cell, part in self._argument_cells():
            node = body.add("input", body.function.entry)
            node.line = body.function.definition.line
            body.inputs.append(node)
            self.input_parts.append(part)
            self._latest[cell] = {body.function.entry: node.value}

    def _add_outputs(self, exit: Block | None) -> None:
        body = self._body
        if not body.callers:
            return
        at = exit or body.function.entry
        results = [(each.operand(0), each.block) for each in body.returns]
        result = body.add_phi(at, results).value if len(results) > 1 else results[0][0] if results else None
        body.outputs.append(body.add("use", at, [result]))
        body.same[body.outputs[0].value] = result
        written, given = self.pointers.interface.written, {node.value for node in body.inputs}
        for cell, part in self._argument_cells() if exit else ():
            if part[0] in written and any(each not in given for each in self._latest[cell].values()):
                body.outputs.append(node := body.add("use", at))
                self.output_parts.append(part)
                self._depend_on(cell, node, node.reads)

    # Phis

    def _resolve(self) -> None:
        for cell, user, versions in self._pending:
            if cell in self._latest and user.block.index and (version := self._at_start(cell, user.block)):
                versions.append(version)
        while self._unfilled:
            phi = self._unfilled.pop()
            incoming = [(self._version(found), block) for block, found in phi.inputs.items()]
            self._body.incoming[self._phis[phi]] = [*incoming]
            self._body.depend(self._phis[phi], (version for version, _ in incoming))

    def _at_start(self, cell: Cell, block: Block) -> Value | None:
        dominators, assigned = self._body.dominators, self._latest[cell]
        if len(assigned) == 1 and dominators.strictly_dominates(only := next(iter(assigned)), block):
            return assigned[only]
        if cell not in self._updaters:
            self._updaters[cell] = SsaUpdater(dominators, dominators.parent, [], assigned)
        return self._version(self._updaters[cell].at_start(block))

    def _version(self, found: Value | Phi[Value] | None) -> Value | None:
        if not isinstance(found, Phi):
            return found
        if found not in self._phis:
            self._phis[found] = self._body.add_phi(found.block, [])
            self._unfilled.append(found)
        return self._phis[found].value
