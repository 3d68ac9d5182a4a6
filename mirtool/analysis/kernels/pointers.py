"""Which of a function's own objects each pointer leads into, and which of those objects escape.

An object is an alloca, or what a pointer argument leads to. This is Andersen's analysis, with offsets. An
object escapes once its address goes where we cannot follow, and from then on nothing is known of its content.
"""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from mirtool.analysis.kernels.body import Body, Call
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Integer, Undefined
from mirtool.ir.types import Type

Offsets = tuple[float, float]  # The least and the greatest.
Places = dict[Value | None, Offsets]  # By object. None is any other memory.
ANYWHERE: Offsets = (-inf, inf)
ELSEWHERE: Places = {None: ANYWHERE}
CASTS = ("bitcast", "addrspacecast", "freeze", "expect", "ptrmask")
_HARMLESS = (
    "icmp",
    "nop",
    "debug",
    "assume",
    "lifetime.start",
    "lifetime.end",
    "objectsize",
    "invariant.start",
)
COPIES = ("memcpy", "memmove")


class Interface(NamedTuple):
    """What a function does with its pointer arguments. One that is not `kept` escapes."""

    kept: frozenset[int] = frozenset()
    written: frozenset[int] = frozenset()
    returned: Mapping[int | None, Offsets] = {None: ANYWHERE}


def shifted(places: Places, by: Offsets) -> Places:
    return {object: (low + by[0], high + by[1]) for object, (low, high) in places.items()}


def is_exact(places: Places) -> bool:
    return len(places) == 1 and all(low == high for low, high in places.values())


class Pointers:
    def __init__(self, body: Body, interfaces: Mapping[Body, Interface]) -> None:
        self._body, self._interfaces = body, interfaces
        self.arguments = {
            value: position
            for position, value in enumerate(body.function.arguments)
            if self._may_be_private(value.type, position)
        }
        allocas = [each for each in body.instructions if each.opcode == "alloca"]
        self.objects = [*self.arguments, *(each.results[0] for each in allocas)]
        parameters = body.function.definition.signature.parameters
        self._own = {*self.objects} - {
            v for v, k in self.arguments.items() if "byval" not in parameters[k].attributes
        }
        # Each run of one that is not in the entry block makes another object.
        self.escaped = {each.results[0] for each in allocas if each.block is not body.function.entry}
        self.escaped.update(self.arguments if body.is_recursive else ())
        self._written: set[Value | None] = set()
        self._places: dict[Value, Places] = {object: {object: (0, 0)} for object in self.objects}
        self._held: dict[Value | None, Places] = {object: {**ELSEWHERE} for object in self.arguments}
        self._returned: Places = {}
        self._has_changed = bool(self.objects)
        relevant = [each for each in body.instructions if self._has_pointers(each)] if self.objects else []
        for each in relevant:
            if each.shape.type.kind == "pointer":
                self._places.setdefault(each.results[0], {})
        while self._has_changed:
            self._has_changed = False
            for instruction in relevant:
                self._visit(instruction)

    def _may_be_private(self, type: Type, position: int) -> bool:
        body = self._body
        if type.kind != "pointer" or body.target.space_of(type.address_space) not in ("", "private"):
            return False
        is_copy = "byval" in body.function.definition.signature.parameters[position].attributes
        return is_copy or bool(body.callers and not body.is_recursive)

    @staticmethod
    def _has_pointers(instruction: Instruction) -> bool:
        return instruction.shape.type.kind == "pointer" or any(
            o.type.kind == "pointer" for o in instruction.shape.operands
        )

    def is_own(self, value: Value) -> bool:
        """Whether it is an alloca, or an argument that is passed as a copy."""
        return value in self._own

    def places(self, pointer: Operand | None) -> Places:
        """An object that has escaped is like any other memory."""
        found = self._places.get(pointer) if type(pointer) is Value else None
        if not found or self.escaped.isdisjoint(found):
            return found or ELSEWHERE
        return {
            object: offsets for object, offsets in found.items() if object not in self.escaped
        } | ELSEWHERE

    @property
    def interface(self) -> Interface:
        own = {value: k for value, k in self.arguments.items() if value not in self._own}
        returned = {
            own.get(object) if object else None: offsets for object, offsets in self._returned.items()
        }
        return Interface(
            frozenset(position for value, position in self.arguments.items() if value not in self.escaped),
            frozenset(position for value, position in own.items() if value in self._written),
            returned if self.objects else {None: ANYWHERE},
        )

    def _of(self, operand: Operand | None) -> Places:
        if type(operand) is Value:
            return self._places.get(operand, ELSEWHERE)
        return {} if isinstance(operand, Undefined) else ELSEWHERE

    def _grow(self, known: Places, more: Places) -> None:
        """Offsets that change at all are given up on, so that a pointer in a loop settles."""
        for object, (low, high) in more.items():
            if object not in known:
                known[object], self._has_changed = (low, high), True
            elif low < known[object][0] or high > known[object][1]:
                known[object], self._has_changed = ANYWHERE, True

    def _give(self, instruction: Instruction, places: Places) -> None:
        self._grow(self._places.setdefault(instruction.results[0], {}), places)

    def _escape(self, places: Places) -> None:
        for object in places:
            if object and object not in self.escaped:
                self.escaped.add(object)
                self._has_changed = True
        self._expose(places)

    def _expose(self, places: Places) -> None:
        """Their bytes are read or written as something else, so the pointers in them are lost track of."""
        for object in filter(None, places):
            held = self._held.setdefault(object, {})
            self._has_changed |= not self.escaped.issuperset(filter(None, held))
            self.escaped.update(filter(None, held))
            self._grow(held, ELSEWHERE)

    def _visit(self, instruction: Instruction) -> None:
        body, operands = self._body, instruction.operands
        operation = body.target.describe(instruction).operation
        gives_pointer = instruction.shape.type.kind == "pointer"
        if operation == "alloca":
            if instruction.results[0] in self.escaped:
                self._expose(self._places[instruction.results[0]])
        elif operation == "getelementptr" and gives_pointer:
            self._give(instruction, shifted(self._of(operands[0]), self._offsets(instruction, operands)))
        elif operation in CASTS and gives_pointer:
            self._give(
                instruction, shifted(self._of(operands[0]), ANYWHERE if operation == "ptrmask" else (0, 0))
            )
        elif operation in ("phi", "select") and gives_pointer:
            for operand in operands[::2] if operation == "phi" else operands[1:]:
                self._give(instruction, self._of(operand))
        elif operation == "load":
            self._load(instruction, self._of(operands[0]), gives_pointer)
        elif operation == "store":
            self._store(operands[0], instruction.shape.operands[0].type, self._of(operands[1]))
        elif operation == "ret":
            self._grow(self._returned, self._of(operands[0]))
        elif operation not in _HARMLESS:
            if instruction in body.calls:
                self._call(body.calls[instruction], operands)
                return
            self._other(instruction, operation, operands)
            if gives_pointer:
                self._give(instruction, ELSEWHERE)

    def _offsets(self, gep: Instruction, operands: list[Operand]) -> Offsets:
        """An index that is not known may lead out of its array: LLVM IR allows that, though C does not."""
        indices, offset = operands[1:], 0
        terms = self._body.target.layout.index_terms(gep.element_type, indices)
        for index, (scale, fixed) in zip(indices, terms, strict=True):
            if not isinstance(index, Integer):
                return ANYWHERE
            offset += index.value * scale + fixed
        return offset, offset

    def _load(self, load: Instruction, places: Places, gives_pointer: bool) -> None:
        if not gives_pointer:
            self._expose(places)
            return
        self._give(load, {})
        for object in places:
            self._give(load, self._held.get(object, {}) if object else ELSEWHERE)

    def _store(self, value: Operand, type: Type, places: Places) -> None:
        self._written.update(places)
        if type.kind != "pointer":
            self._expose(places)
            return
        for object in places:
            if object is None or object in self.arguments:
                self._escape(self._of(value))
            else:
                self._grow(self._held.setdefault(object, {}), self._of(value))

    def _other(self, instruction: Instruction, operation: str, operands: list[Operand]) -> None:
        builtin = self._body.builtins.get(instruction)
        accessed = {0: "store", 1: "load"} if operation in (*COPIES, "memset") else {}
        if builtin and builtin.access in ("load", "store"):
            accessed = {builtin.pointer % len(operands): builtin.access}
        for position, operand in enumerate(operands):
            if position not in accessed:
                self._escape(self._of(operand))
                continue
            self._expose(self._of(operand))
            self._written.update(self._of(operand) if accessed[position] == "store" else ())

    def _call(self, call: Call, operands: list[Operand]) -> None:
        """The callee takes its arguments to lead to different objects, or else to be only read."""
        interface = Interface() if call.is_recursive else self._interfaces[call.callee]
        given = [self._of(operand) for operand in operands]
        for position, places in enumerate(given):
            others = (other for k, other in enumerate(given) if k != position)
            is_written = position in interface.written
            is_shared = is_written and any(object in other for other in others for object in places if object)
            (self._expose if position in interface.kept and not is_shared else self._escape)(places)
            self._written.update(places if is_written else ())
        if call.instruction.shape.type.kind == "pointer":
            self._give(call.instruction, {})
            for source, offsets in interface.returned.items():
                self._give(call.instruction, ELSEWHERE if source is None else shifted(given[source], offsets))
