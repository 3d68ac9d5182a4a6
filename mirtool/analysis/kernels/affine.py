"""Work out the forms of a function's values, and let the dependence graph profit from them.

A value whose tables are the same throughout a wave depends on its atoms alone, and not on the thread's id.
A phi such as `i` in `for (i = tid; i < n; i += 256)` is split into its table and a new phi for the rest. So
it is the solver that decides whether `i` is affine in the id: it is if that new phi is uniform.
"""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.kernels import forms
from mirtool.analysis.kernels.body import Body, Call, Level, Node, Origin
from mirtool.analysis.kernels.forms import Form, atom, each_of, entries, number
from mirtool.analysis.kernels.launch import Launch
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Expression, Global, Integer, Undefined
from mirtool.ir.types import BOOLEAN

_BY_WAVE = "it depends on the thread's id, though only on which wave the thread is in"
_BY_ROW = (
    "it depends on the thread's id, and is the same in a wave only if the rows of the work-group fill waves"
)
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
            return (
                first
                if min(width, result_width) >= 32 or not (first.values or first.origin or name == "trunc")
                else None
            )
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
        return forms.binary(name, first, operands[1], width, result_width) if name in forms.BINARY else None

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


class Forms(Evaluator):
    """Of a function as all its callers call it. They have to have been refined first."""

    def __init__(self, body: Body, launch: Launch, callers: Mapping[Body, "Forms"]) -> None:
        super().__init__(body, launch)
        self._rests: list[tuple[Node, Instruction, Form]] = []
        self._steps: dict[forms.Atom, int] = {}  # What each such rest is a multiple of.
        sources = [call.results[0] for call in body.instructions if self._gives_id(call)]
        if not (body.is_recursive or body.has_unknown_callers or body.is_entry_point):
            sources += self._bind_inputs(callers)
        self.by_thread = reachable(sources, self._dependents)  # What may have tables.

    def _gives_id(self, call: Instruction) -> bool:
        if call in self.body.calls:
            return bool(call.results) and self.body.calls[call].callee.asks_for_id
        builtin = self.body.builtins.get(call)
        return bool(builtin and builtin.gives and builtin.differs and call.results)

    def _dependents(self, value: Value) -> Iterable[Value]:
        return (result for user in value.users for result in user.results)

    def _bind_inputs(self, callers: Mapping[Body, "Forms"]) -> list[Value]:
        """An input that has the same table at all calls is that table plus a new input."""
        body, bound = self.body, []
        for position, node in enumerate([*body.inputs]):
            passed = [(callers[call.caller], call.inputs[position].value) for call in body.callers]
            if not all(value in caller.by_thread or caller.is_constant(value) for caller, value in passed):
                continue
            given = [caller.form(value) for caller, value in passed]
            common = given[0]._replace(terms={}).with_constant(given[0].constant)
            rests = [forms.subtract(each, common) for each in given]
            if any(type(rest.constant) is tuple for rest in rests) or (
                any(rest.terms for rest in rests) and not common.tables.terms
            ):
                continue
            if any(rest.terms for rest in rests):
                body.inputs.append(rest_input := body.add("input", body.function.entry))
                rest_input.line, common = node.line, forms.add(common, atom(rest_input.value))
                for call, rest in zip(body.callers, rests, strict=True):
                    call.inputs.append(call.caller.add("use", call.instruction))
                    callers[call.caller].stand_for(call.inputs[-1], [rest])
            self._known[node.value] = forms.made_from(common.terms.items(), *given)
            bound += [node.value] * bool(common.origin)
        return bound

    def is_constant(self, operand: Operand | None) -> bool:
        while type(operand) is Value and operand in self.body.same and operand not in self._known:
            operand = self.body.same[operand]
        return (
            self._known[operand].is_pure
            if type(operand) is Value and operand in self._known
            else isinstance(operand, Integer)
        )

    def _merge(self, instruction: Instruction, choices: list[Form]) -> Form | None:
        if same := super()._merge(instruction, choices):
            return same
        tables, dominators = choices[0].tables, self.body.dominators
        definitions = (value.definition for value in tables.values if value.definition)
        if not tables.terms or not (
            not instruction.shape.is_phi
            or all(dominators.strictly_dominates(each.block, instruction.block) for each in definitions)
        ):
            return None
        if any(forms.subtract(each, tables).tables.terms for each in choices):
            return None
        rest = self.body.add(
            "phi" if instruction.shape.is_phi else "use",
            instruction.block if instruction.shape.is_phi else instruction,
        )
        self._rests.append((rest, instruction, tables))
        return forms.add(tables, atom(rest.value))

    def stand_for(self, node: Instruction, choices: Sequence[Form]) -> None:
        """Make the node depend on just what these forms do."""
        self.body.depend_only(node, (value for form in choices for value in form.values))
        self.body.sources.pop(node, None)
        worst = max(choices, key=self.launch.level)
        if (level := self.launch.level(worst)) and worst.origin:
            reason = {Level.WAVE: _BY_WAVE, Level.ROW: _BY_ROW}.get(level, "it depends on the thread's id")
            self.body.sources[node] = (
                level,
                worst.origin._replace(reason=reason, is_certain=level is not Level.ROW),
            )

    def finish(self) -> None:
        """Give the new phis their inputs, which may call for further phis."""
        while self._rests:
            rest, merge, tables = self._rests.pop()
            if merge.shape.is_phi:
                incoming = [
                    (o, b)
                    for o, b in self.body.incoming_of(merge)
                    if o is not None and not isinstance(o, Undefined)
                ]
                choices = [forms.subtract(self.form(operand), tables) for operand, _ in incoming]
                changed = [each for each in choices if each.terms != {(rest.value,): 1}]
                is_one = all(each.terms == changed[0].terms for each in changed)
                self.body.incoming[rest] = (
                    [] if is_one else [(Integer(k, BOOLEAN), b) for k, (_, b) in enumerate(incoming)]
                )
                self.stand_for(rest, choices)
            else:
                choices = [forms.subtract(self.form(operand), tables) for operand in merge.operands[1:]]
                self.stand_for(rest, choices)
                self.body.depend(rest, merge.operands[:1])
            others = (
                each for form in choices for product, each in form.terms.items() if rest.value not in product
            )
            self._steps[rest.value] = math.gcd(*(entry for each in others for entry in entries(each)))

    def refine(self) -> None:
        body = self.body
        found = [(value.definition, self.form(value)) for value in self.by_thread if value.definition]
        comparisons = [each for each, form in found if each.opcode == "icmp" and not isinstance(each, Node)]
        self.finish()
        for instruction, form in found:
            is_given = instruction.shape.is_phi or (
                isinstance(instruction, Node) and instruction.role == "input"
            )
            if form.origin and not is_given and self.launch.level(form) < Level.DIVERGENT:
                self.stand_for(instruction, [form])
                body.explained.add(instruction)
        for comparison in comparisons:
            if comparison not in body.explained:
                self._refine_comparison(comparison)

    def _refine_comparison(self, comparison: Instruction) -> None:
        """`64 * i + tid < 64 * n` depends on `tid / 64` alone."""
        x, y, *_ = map(self.form, comparison.operands)
        predicate, result = comparison.flags[-1][1:], self.form(comparison.results[0])
        if result.is_pure and not self.launch.size and len(set(entries(result.constant)[:2])) == 1:
            self.body.doubts.add(comparison)  # The group may be so small that all its threads agree.
        if y.tables.terms:
            x, y, predicate = y, x, predicate.translate(str.maketrans("lg", "gl"))
        if (
            result.is_pure
            or y.tables.terms
            or predicate not in ("lt", "le", "gt", "ge")
            or [*x.tables.terms] != [()]
        ):
            return
        assert isinstance(y.constant, int)
        terms = [
            (key, each)
            for form in (x, y)
            for key, each in form.terms.items()
            if key and isinstance(each, int)
        ]
        step = math.gcd(
            y.constant + (predicate in ("le", "gt")),
            *(each * math.prod(self._steps.get(a, 1) for a in key) for key, each in terms),
        )
        coarse = x.with_constant(each_of(operator.floordiv, x.constant, step & -step or 1 << 62))
        if self.launch.level(coarse) < Level.DIVERGENT:
            self.stand_for(comparison, [coarse, y])
