"""The functions that some kernels reach, with their calls of each other and of built-ins."""

from collections.abc import Sequence

from mirtool.analysis.cfg.graph import depth_first
from mirtool.analysis.kernels.body import Body, Call
from mirtool.ir.model import Instruction
from mirtool.ir.module import Definition
from mirtool.ir.operands import InlineAssembly, globals_in
from mirtool.targets.base import TargetOptions


def is_call(instruction: Instruction) -> bool:
    return instruction.opcode in ("call", "invoke", "callbr")


class CallGraph:
    """`bodies` has callees before their callers, apart from the calls that are marked as recursive."""

    def __init__(self, roots: Sequence[Body], options: TargetOptions) -> None:
        self._options = options
        self._module = roots[0].function.definition.module.ir
        self._known: dict[Definition, Body] = {body.function.definition: body for body in roots}
        self.indirect_calls: dict[Body, dict[Instruction, None]] = {}
        _, postorder = depth_first(None, lambda body: self._callees(body) if body else roots)
        self.pointed_to: list[Body] = []  # What those calls may reach.
        if self.indirect_calls:
            taken = (d for d in self._module.definitions() if self._module.is_address_taken(d.name))
            self.pointed_to = [body for body in map(self._body, taken) if not body.is_entry_point]
            everything = [*self.pointed_to, *roots]
            _, postorder = depth_first(None, lambda body: self._callees(body) if body else everything)
        self.bodies = [body for body in postorder if body]
        position = {body: number for number, body in enumerate(self.bodies)}
        for body in self.bodies:
            for call in body.calls.values():
                call.callee.callers.append(call)
                call.is_recursive = position[call.callee] >= position[body]
                call.callee.is_recursive |= call.is_recursive
                body.asks_for_id |= call.callee.asks_for_id
            body.asks_for_id |= any(each.gives and each.differs for each in body.builtins.values())
        is_library = not any(body.is_entry_point for body in roots)
        for body in self.bodies:
            definition = body.function.definition
            is_called = any(not call.is_recursive for call in body.callers) and (
                definition.signature.is_internal or not is_library
            )
            body.has_unknown_callers = not body.is_entry_point and (
                not is_called or self._module.is_address_taken(definition.name)
            )

    def _body(self, definition: Definition) -> Body:
        if definition not in self._known:
            self._known[definition] = Body(definition, self._options)
        return self._known[definition]

    def _callees(self, body: Body) -> list[Body]:
        for instruction in filter(is_call, body.instructions):
            name, builtin = instruction.callee, body.target.builtin(instruction)
            definition = self._definition(name) if name and not name.startswith("llvm.") else None
            if builtin and not (definition and builtin.yields_to_body):
                body.builtins[instruction] = builtin
            elif definition and len(definition.signature.parameters) <= len(instruction.shape.operands):
                body.calls[instruction] = Call(instruction, body, self._body(definition))
            elif not name and not isinstance(instruction.operand(0), InlineAssembly):
                self.indirect_calls.setdefault(body, {})[instruction] = None
        return [call.callee for call in body.calls.values()]

    def _definition(self, name: str) -> Definition | None:
        """C++ makes one constructor an alias of another."""
        if definition := self._module.definition(name):
            return definition
        alias = self._module.variable(name) if self._module.mentions(" alias ") else None
        return next(
            (self._module.definition(each.name) for each in globals_in(alias and alias.initializer)), None
        )
