"""Let the dependence graph profit from the forms of a function's values.

A value whose tables are the same throughout a wave depends on its atoms alone, and not on the thread's id.
A phi such as `i` in `for (i = tid; i < n; i += 256)` is split into its table and a new phi for the rest. So
it is the solver that decides whether `i` is affine in the id: it is if that new phi is uniform.
"""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence

from mirtool.analysis.cfg.graph import reachable
from mirtool.analysis.kernels import forms
from mirtool.analysis.kernels.body import Body, Level, Node
from mirtool.analysis.kernels.evaluator import Evaluator
from mirtool.analysis.kernels.forms import Form, atom, each_of, entries
from mirtool.analysis.kernels.launch import Launch
from mirtool.ir.model import Instruction, Operand, Value
from mirtool.ir.operands import Integer, Undefined
from mirtool.ir.types import BOOLEAN

_BY_WAVE = "it depends on the thread's id, though only on which wave the thread is in"
_BY_ROW = (
    "it depends on the thread's id, and is the same in a wave only if the rows of the work-group fill waves"
)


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

    def _is_id_and_size(self, x: Form, y: Form) -> bool:
        return x.terms == {(): self.launch.thread_ids(0)} and y.terms == {("workgroup.size.x",): 1}

    def _refine_comparison(self, comparison: Instruction) -> None:
        """`64 * i + tid < 64 * n` depends on `tid / 64` alone."""
        x, y, *_ = map(self.form, comparison.operands)
        predicate, result = comparison.flags[-1][1:], self.form(comparison.results[0])
        if result.is_pure and not self.launch.size and len(set(entries(result.constant)[:2])) == 1:
            self.body.doubts.add(comparison)  # The group may be so small that all its threads agree.
        if y.tables.terms:
            x, y, predicate = y, x, predicate.translate(str.maketrans("lg", "gl"))
        if predicate in ("lt", "ge") and self._is_id_and_size(x, y):
            self.stand_for(comparison, [y])
            return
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
