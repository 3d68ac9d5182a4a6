"""Work out the form of a value from those of its operands, through calls too."""

from collections.abc import Mapping, Sequence

from mirtool.analysis.kernels import forms
from mirtool.analysis.kernels.body import Body, Call, Node, Origin
from mirtool.analysis.kernels.forms import Form, atom, each_of, number
from mirtool.analysis.kernels.launch import Launch
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Expression, Global, Integer, Undefined

_MAX_CALLS, _MAX_DEPTH = 64, 12  # Of those that are looked into for the form of one result.
_COPIES = ("bitcast", "addrspacecast", "freeze", "expect", "ptrtoint", "inttoptr")
_RESIZES = ("zext", "sext", "trunc")
_PER_AXIS = ("workitem.id", "global.id", "workgroup.id", "workgroup.size", "workgroup.count")


class Evaluator:
    """With `inputs`, it evaluates one call for its caller. Then no atom of the callee's may turn up."""

    def __init__(
        self,
        body: Body,
        launch: Launch,
        inputs: Mapping[Value, Form] | None = None,
        budget: list[int] | None = None,
        depth: int = 0,
    ) -> None:
        self.body, self.launch = body, launch
        self._known: dict[Value, Form] = {**(inputs or {})}
        self._budget, self._depth = budget, depth

    def form(self, operand: Operand | None) -> Form:
        if type(operand) is not Value:
            return self._of_constant(operand)
        known, stack = self._known, [operand]
        while stack:
            value = stack[-1]
            if value not in known:
                missing = [each for each in self._needs(value) if type(each) is Value and each not in known]
                if missing:
                    stack += missing
                    continue
                found = self._compute(value)
                known[value] = found if found and forms.is_small(found) else atom(value)
            stack.pop()
        return known[operand]

    @staticmethod
    def _of_constant(constant: Operand | None) -> Form:
        if isinstance(constant, Integer):
            return number(forms.signed(constant.value, constant.type.bits or 64))
        is_address = isinstance(constant, Global | Expression)
        return (
            number(0)
            if constant is None or isinstance(constant, Undefined)
            else atom(f"{'@' * is_address}{constant}")
        )

    def _forward_inputs(self, phi: Instruction) -> list[Operand]:
        """Those that are defined, and do not come round a cycle."""
        order = self.body.cycles.reverse_postorder
        return [
            operand
            for operand, block in self.body.incoming_of(phi)
            if order.get(block, 1) < order[phi.block]
            and operand is not None
            and not isinstance(operand, Undefined)
        ]

    def _needs(self, value: Value) -> Sequence[Operand | None]:
        body, instruction = self.body, value.definition
        assert instruction
        if value in body.same:
            return [body.same[value]]
        if instruction.shape.is_phi:
            return self._forward_inputs(instruction) if instruction.block in body.dominators else ()
        if isinstance(instruction, Node) or value.type.kind not in ("integer", "pointer"):
            return ()
        if instruction in body.calls:
            return [node.value for node in body.calls[instruction].inputs]
        return instruction.operands

    def _compute(self, value: Value) -> Form | None:
        body, instruction = self.body, value.definition
        assert instruction
        needed = self._needs(value)
        if value in body.same:
            return self.form(needed[0]) if needed[0] is not None else None
        if instruction.shape.is_phi:
            return self._merge(instruction, [*map(self.form, needed)]) if needed else None
        if isinstance(instruction, Node) or value.type.kind not in ("integer", "pointer"):
            return None
        operands = [*map(self.form, needed)]
        if instruction in body.calls:
            return self._result(body.calls[instruction], operands)
        if instruction in body.builtins:
            return self._builtin(instruction, body.builtins[instruction].gives, operands)
        return self._operation(instruction, body.target.describe(instruction).operation, operands)

    def _operation(self, instruction: Instruction, name: str, operands: list[Form]) -> Form | None:
        layout, given = self.body.target.layout, instruction.shape.operands
        if not given or given[0].type.kind not in ("integer", "pointer") or instruction in self.body.sources:
            return None
        width, result_width, first = layout.width(given[0].type), layout.width(instruction.type), operands[0]
        if name in _COPIES:
            return first
        if name in _RESIZES:
            if first.is_pure:
                extended = forms.wrapped(first.constant, width, as_signed=name != "zext")
                return first.with_constant(forms.wrapped(extended, result_width))
            if min(width, result_width) < 32 and (first.values or first.origin or name == "trunc"):
                return None
            may_have_wrapped = name == "zext" and "nneg" not in instruction.flags and first.tables.terms
            return first._replace(is_cut=True) if may_have_wrapped else first
        if name == "getelementptr":
            terms = layout.index_terms(instruction.element_type, instruction.operands[1:])
            for index, (scale, fixed) in zip(operands[1:], terms, strict=True):
                first = forms.add(first, forms.multiply(index, number(scale)) if scale else number(fixed))
            return first
        if name == "select":
            if all(each.is_pure for each in operands):
                chosen = each_of(lambda c, x, y: x if c else y, *(each.constant for each in operands))
                return forms.made_from([((), chosen)], *operands)
            return (
                operands[1 if first.number else 2]
                if first.number is not None
                else self._merge(instruction, operands[1:])
            )
        if name == "load":
            return self._launch_field(instruction, first, result_width)
        if name == "icmp":
            name = instruction.flags[-1]
        elif name == "or" and "disjoint" in instruction.flags:
            name = "add"
        if name not in forms.BINARY:
            return None
        result = forms.binary(name, first, operands[1], width, result_width)
        if result is None and name in ("add", "sub") and width >= 16:
            self.body.doubts.add(instruction)  # It is uniform unless bits were lost.
        return result

    def _merge(self, instruction: Instruction, choices: list[Form]) -> Form | None:
        """Of a phi or a select."""
        count = len(self.body.incoming_of(instruction)) if instruction.shape.is_phi else 2
        is_one = len(choices) == count and all(each.terms == choices[0].terms for each in choices)
        return forms.made_from(choices[0].terms.items(), *choices) if is_one else None

    def _builtin(self, call: Instruction, gives: str, operands: list[Form]) -> Form | None:
        launch = self.launch
        if gives in _PER_AXIS:
            axis = operands[0].number if operands else None
            return self._id(call, gives, axis) if axis in (0, 1, 2) else None
        if gives[:-2] in _PER_AXIS:
            return self._id(call, gives[:-2], "xyz".index(gives[-1]))
        if gives == "wave.size":
            return number(launch.wave_size) if launch.knows_waves else atom(gives)
        lanes = Form({}, Origin(call, "", gives=gives), not (launch.size and launch.knows_waves))
        if gives.startswith("lanes.below") and operands[0].number == -1:
            count = (lambda lane: min(lane, 32)) if gives.endswith("lo") else lambda lane: max(lane - 32, 0)
            return forms.add(lanes.with_constant(each_of(count, launch.lane_ids)), operands[1])
        if gives == "lane.id":
            return lanes.with_constant(launch.lane_ids)
        operation = self.body.target.describe(call).operation
        return atom(operation) if operation.endswith(".ptr") else None

    def _id(self, call: Instruction, name: str, axis: int) -> Form | None:
        launch, symbol = self.launch, f"{name}.{'xyz'[axis]}"
        if name == "workgroup.size" and launch.size and launch.is_full:
            return number(launch.size[axis])
        if name.startswith("workgroup"):
            return atom(symbol)
        if (table := launch.thread_ids(axis)) is None:
            return None
        own = Form({}, Origin(call, "", gives=symbol)).with_constant(table)
        return own if name == "workitem.id" else forms.add(own, atom(f"first {symbol}"))

    def _launch_field(self, load: Instruction, address: Form, width: int) -> Form | None:
        """HIP reads the size of the group from memory that the runtime fills."""
        pointers = [product[0] for product in address.terms if product]
        if len(pointers) != 1 or not isinstance(pointers[0], str) or address.terms[(pointers[0],)] != 1:
            return None
        content = self.body.target.launch_field(pointers[0], address.constant, width // 8)
        return self._id(load, content[:-2], "xyz".index(content[-1])) if content[:-2] in _PER_AXIS else None

    def _result(self, call: Call, inputs: list[Form]) -> Form | None:
        budget = self._budget or [_MAX_CALLS]
        if call.is_recursive or budget[0] <= 0 or self._depth >= _MAX_DEPTH:
            return None
        budget[0] -= 1
        bound = {node.value: each for node, each in zip(call.callee.inputs, inputs, strict=False)}
        found = Evaluator(call.callee, self.launch, bound, budget, self._depth + 1).form(
            call.callee.outputs[0].value
        )
        is_ours = all(
            each.definition and each.definition.function is not call.callee.function for each in found.values
        )
        if found.origin and all(found.origin is not each.origin for each in inputs):
            found = found._replace(origin=found.origin._replace(instruction=call.instruction))
        return found if is_ours else None
