"""Which kind of memory a generic pointer really leads to, followed through casts, variables and calls.

A pointer that is read from memory which threads share is taken not to lead to private memory. If it did, and
several threads read the same one, then all but one would use another thread's stack.
"""

from collections.abc import Iterable, Mapping
from enum import Flag, auto

from mirtool.analysis.kernels.body import Body, Level, Node, Origin
from mirtool.analysis.kernels.memory import Memory, Read
from mirtool.analysis.kernels.pointers import CASTS, is_exact
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Expression, Global, Integer, Undefined


class Space(Flag):
    NONE = 0
    GLOBAL = auto()
    SHARED = auto()
    CONSTANT = auto()
    PRIVATE = auto()  # An object whose content is followed.
    STRAY = auto()  # Private memory whose content is not.


_NAMED = {"global": Space.GLOBAL, "shared": Space.SHARED, "constant": Space.CONSTANT}
_OWN = Space.PRIVATE | Space.STRAY
_UNTRACKED = "it may read private memory whose address has escaped, and each thread has its own"


def name_of(space: Space) -> str:
    return (
        "private"
        if space and space in _OWN
        else next((k for k, v in _NAMED.items() if v == space), "unknown")
    )


class Spaces:
    """With `trusts_callers`, the callers that are not in the module pass pointers to global memory."""

    def __init__(self, memories: Mapping[Body, Memory], trusts_callers: bool) -> None:
        self._memories, self._trusts_callers = memories, trusts_callers
        self._bodies = {body.function: body for body in memories}
        has_strays = any(
            (body.has_unknown_callers and not trusts_callers)
            or any(map(memory.pointers.is_own, memory.pointers.escaped))
            for body, memory in memories.items()
        )
        self._any = Space.GLOBAL | Space.SHARED | (Space.STRAY if has_strays else Space.NONE)
        self._known: dict[Value, Space] = {}
        self._users: dict[Value, list[Value]] = {}

    def of(self, body: Body, pointer: Operand | None) -> Space:
        if type(pointer) is not Value:
            return self._of_constant(body, pointer)
        if pointer not in self._known:
            self._solve(pointer)
        return self._known[pointer]

    def _of_constant(self, body: Body, constant: Operand | None) -> Space:
        while isinstance(constant, Expression):
            if named := _NAMED.get(body.target.space_of(constant.type.address_space)):
                return named
            constant = constant.operands[0][0]
        if isinstance(constant, Global):
            variable = body.function.definition.module.ir.variable(constant.name)
            space = variable.address_space if variable else 0
            name = body.target.space_of(space)
            return _NAMED.get(name, Space.STRAY if name or space else Space.GLOBAL)
        is_null = isinstance(constant, Integer) and not constant.value
        return Space.NONE if constant is None or is_null or isinstance(constant, Undefined) else self._any

    def _solve(self, first: Value) -> None:
        """It finds all that the pointer depends on, and then iterates until nothing changes."""
        self._known[first] = Space.NONE
        pending = [first]
        while pending:
            value = pending.pop()
            space, needed = self._known[value], list[Value]()
            space |= self._transfer(value, needed)
            if space not in _OWN and self._is_private(value):
                space = space & _OWN | Space.STRAY
            for other in needed:
                if value not in (users := self._users.setdefault(other, []))[-1:]:
                    users.append(value)
                if other not in self._known:
                    self._known[other] = Space.NONE
                    pending.append(other)
            if space != self._known[value]:
                self._known[value] = space
                pending += dict.fromkeys(self._users.get(value, ()))

    def _is_private(self, value: Value) -> bool:
        assert value.definition
        target, type = self._bodies[value.definition.function].target, value.type.scalar
        return type.kind == "pointer" and target.space_of(type.address_space) == "private"

    def _transfer(self, value: Value, needed: list[Value]) -> Space:
        instruction = value.definition
        assert instruction
        body = self._bodies[instruction.function]
        memory = self._memories[body]

        def union(operands: Iterable[Operand | None], owner: Body = body) -> Space:
            space = Space.NONE
            for operand in operands:
                if type(operand) is Value:
                    needed.append(operand)
                    space |= self._known.get(operand, Space.NONE)
                else:
                    space |= self._of_constant(owner, operand)
            return space

        type_ = value.type.scalar
        if type_.kind == "pointer" and (named := _NAMED.get(body.target.space_of(type_.address_space))):
            return named
        if memory.pointers.is_own(value):
            return Space.STRAY if value in memory.pointers.escaped else Space.PRIVATE
        if read := memory.reads.get(instruction):
            held = union([read.pointer])
            space = union(read.versions) if Space.PRIVATE in held else Space.NONE
            space |= Space.GLOBAL if held & (Space.GLOBAL | Space.CONSTANT) else Space.NONE
            return space | (
                self._any
                if Space.STRAY in held
                else Space.GLOBAL | Space.SHARED
                if Space.SHARED in held
                else Space.NONE
            )
        if value in body.same:
            return union([body.same[value]])
        if instruction.shape.is_phi:
            return union(operand for operand, _ in body.incoming_of(instruction))
        if isinstance(instruction, Node) and instruction.role == "input":
            position = body.inputs.index(instruction)
            space = union(call.inputs[position].value for call in body.callers)
            if body.is_entry_point or (body.has_unknown_callers and self._trusts_callers):
                return space | Space.GLOBAL
            return space | (self._any if body.has_unknown_callers else Space.NONE)
        if call := body.output_of.get(instruction):
            return union([call.callee.outputs[call.outputs.index(instruction)].value])
        if isinstance(instruction, Node):
            return union(instruction.reads)
        operation = body.target.describe(instruction).operation
        if operation in (*CASTS, "getelementptr", "extractvalue", "ptrtoint", "inttoptr"):
            return union(instruction.operands[:1])
        if operation == "select":
            return union(instruction.operands[1:])
        if operation == "insertvalue":
            return union(instruction.operands[:2])
        return self._any

    def settle_reads(self) -> None:
        """Make each read depend on what decides its result. All are asked about before any is changed."""
        found = [
            (body, node, read, self._of_read(body, node, read))
            for body, memory in self._memories.items()
            for node, read in memory.reads.items()
        ]
        for body, node, read, space in found:
            is_one_place = space == Space.PRIVATE and is_exact(read.places)
            reads: list[Operand] = (
                [*node.reads] if node in body.builtins else [] if is_one_place else [read.pointer]
            )
            body.depend_only(node, [*reads, *read.versions] if Space.PRIVATE in space else reads)
            if Space.STRAY in space:
                source = Level.UNKNOWN, Origin(node, _UNTRACKED, is_certain=False)
                body.sources[node] = max(body.sources.get(node, source), source, key=lambda each: each[0])
            elif is_one_place and read.is_whole_cell and node.results:
                body.same[node.results[0]] = read.versions[0] if read.versions else None
            elif len(read.versions) > 1:
                body.doubts.add(node)

    def _of_read(self, body: Body, node: Instruction, read: Read) -> Space:
        if self._memories[body].is_own(read):
            return Space.PRIVATE
        builtin = body.builtins.get(node)
        return _NAMED[builtin.space] if builtin and builtin.space else self.of(body, read.pointer)
