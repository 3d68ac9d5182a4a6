"""Run the solver for uniformity over the lattice of `Level`, within functions and across calls.

The lattice is a chain, so the sources take turns, the worst first, and an instruction has the level at which
it was first reached. A function's *summary* says which inputs each output depends on, and a call is wired
accordingly. So a result is judged for each call by itself. The function's own verdicts take the worst that
any call passes in.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.analysis.cfg.dominators import DominatorTree
from mirtool.analysis.divergence.causes import Cause, InAssumedCycle
from mirtool.analysis.divergence.explain import fact_behind
from mirtool.analysis.divergence.solver import Solver
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.analysis.kernels.body import Body, Call, Elsewhere, Level, Node, Origin, Source
from mirtool.analysis.kernels.launch import Launch
from mirtool.ir.model import Instruction
from mirtool.ir.operands import Undefined
from mirtool.targets.rules import source

_SOURCE = source("")  # `Levels.sources` has its real cause.
_PROBE = Level.DIVERGENT


class Step(NamedTuple):
    result: "Levels"
    instruction: Instruction


class Levels(Uniformity):
    def __init__(self, body: Body) -> None:
        super().__init__(body.function, body.target)
        self.body = body
        self.levels: dict[Instruction, Level] = {}
        self.sources: dict[Instruction, Origin | Elsewhere] = {}
        self._origins: dict[Instruction, Origin] = {}

    @cached_property
    def dominators(self) -> DominatorTree:
        return self.body.dominators

    @cached_property
    def cycles(self) -> Cycles:
        return self.body.cycles

    def level(self, instruction: Instruction) -> Level:
        return self.levels.get(instruction, Level.WORKGROUP)

    def chain(self, instruction: Instruction) -> Iterator[Step]:
        """From an instruction that is not uniform back to a source."""
        result = self
        while True:
            yield Step(result, instruction)
            cause = result.sources.get(instruction)
            if isinstance(cause, Origin):
                return
            if cause:
                assert isinstance(cause.result, Levels)
                result, instruction = cause.result, cause.instruction
            else:
                earlier = fact_behind(result.causes[instruction], result)
                assert isinstance(earlier, Instruction)
                instruction = earlier

    def origin(self, instruction: Instruction) -> Origin:
        """It is certain only if each step from it is."""
        steps = []
        for step in self.chain(instruction):
            if found := step.result._origins.get(step.instruction):
                break
            steps.append(step)
        else:
            found = step.result.sources[step.instruction]  # type: ignore[assignment]
        assert found
        for result, each in reversed(steps):
            if each in result.body.doubts or isinstance(result.causes[each], InAssumedCycle):
                found = found._replace(is_certain=False)
            result._origins[each] = found
        return found


class _Everything(set[Instruction]):
    def __contains__(self, _: object) -> bool:
        return True


class _Solver(Solver):
    result: Levels

    def __init__(self, body: Body) -> None:
        super().__init__(Levels(body), cautious=True)
        self._held: list[tuple[Instruction, Cause]] | None = []  # These wait for the turn of the waves.
        self.special = _Everything()

    def mark(self, instruction: Instruction, cause: Cause) -> None:
        if type(instruction) is Node and instruction.role == "one lane" and self._held is not None:
            self._held.append((instruction, cause))
        elif not (instruction in self.result.body.builtins and self._is_same_anywhere(instruction)):
            super().mark(instruction, cause)

    def _is_same_anywhere(self, call: Instruction) -> bool:
        """Even in a cycle that is assumed divergent."""
        return self._held is not None and not call.reads and call not in self.result.sources

    def depends_on_edge(self, phi: Instruction) -> bool:
        if type(phi) is not Node:
            return super().depends_on_edge(phi)
        inputs = {
            operand for operand, _ in self.result.body.incoming[phi] if not isinstance(operand, Undefined)
        }
        return len(inputs - {None, phi.value}) > 1

    def solve(self, sources: Iterable[tuple[Instruction, Source]], launch: Launch) -> Levels:
        result, turns = self.result, dict[Level, list[tuple[Instruction, Origin | Elsewhere]]]()
        for instruction, (level, cause) in sources:
            turns.setdefault(level, []).append((instruction, cause))
        for level in (Level.DIVERGENT, Level.UNKNOWN, Level.ROW, Level.WAVE):
            held = []
            if level is Level.WAVE:
                if launch.is_one_wave:
                    break
                held, self._held = self._held or [], None
            # Of two causes, the one that is certain makes the better reason.
            ordered = sorted(turns.get(level, ()), key=lambda pair: not getattr(pair[1], "is_certain", True))
            for instruction, operand in held:
                self.mark(instruction, operand)
            for instruction, cause in ordered:
                if instruction not in result.causes:
                    if not getattr(cause, "is_certain", True):
                        self.settle()
                    if instruction not in result.causes:
                        result.sources[instruction] = cause
                        self.mark(instruction, _SOURCE)
            self.settle()
            result.levels.update(dict.fromkeys(islice(result.causes, len(result.levels), None), level))
        return result


class Summary(NamedTuple):
    """`own` has the levels with all inputs uniform. For each output, `needs` has the level that each input
    gives it by being divergent."""

    own: Levels
    needs: list[dict[int, Level]]
    doubts: dict[Node, set[int]]  # The inputs that an output is only suspected to depend on.

    def is_like(self, other: "Summary") -> bool:
        outputs = self.own.body.outputs
        return self.needs == other.needs and all(
            self.own.level(each) == other.own.level(each) for each in outputs
        )


class Program:
    """`bodies` has callees before callers."""

    def __init__(self, bodies: Sequence[Body], launch: Launch) -> None:
        self._launch = launch
        self._summaries: dict[Body, Summary] = {}
        self._wired: set[tuple[Instruction, int, Level]] = set()
        self.results: dict[Body, Levels] = {}
        self._until_stable(bodies, self._summarize)
        self._until_stable(bodies[::-1], self._judge)

    @staticmethod
    def _until_stable(order: Sequence[Body], visit: Callable[[Body], list[Body]]) -> None:
        """`visit` returns those that have to be visited again. Only recursion makes that an earlier one."""
        stale = set(order)
        while stale:
            for body in order:
                if body in stale:
                    stale.remove(body)
                    stale.update(visit(body))

    def _solve(self, body: Body, sources: Iterable[tuple[Instruction, Source]]) -> Levels:
        return _Solver(body).solve(sources, self._launch)

    def _wire(self, call: Call) -> None:
        body, summary = call.caller, self._summaries.get(call.callee)
        for output, inner, needs in (
            zip(call.outputs, call.callee.outputs, summary.needs, strict=False) if summary else ()
        ):
            assert summary
            if output in body.explained:
                continue
            if level := summary.own.level(inner):
                body.sources[output] = level, Elsewhere(summary.own, inner)
            for position, level in needs.items():
                if (output, position, level) not in self._wired:
                    self._wired.add((output, position, level))
                    passed = call.inputs[position].value
                    if level is not _PROBE:
                        passed = body.add("one lane", call.instruction, [passed]).value
                    body.depend(output, [passed])
                    body.doubts.update([output] * (position in summary.doubts[inner]))

    def _summarize(self, body: Body) -> list[Body]:
        for call in body.calls.values():
            self._wire(call)
        if not body.callers:
            return []
        has_outputs = any(output.reads for output in body.outputs)
        own = [
            pair for pair in body.sources.items() if not (type(pair[0]) is Node and pair[0].role == "input")
        ]
        summary = Summary(
            self._solve(body, own * has_outputs), [{} for _ in body.outputs], {o: set() for o in body.outputs}
        )
        for position, node in enumerate(body.inputs):
            if has_outputs and node.value.users:
                reached = self._solve(body, [(node, (_PROBE, Origin(node, "")))])
                for output, needs in zip(body.outputs, summary.needs, strict=True):
                    if level := reached.level(output):
                        needs[position] = level
                        if not reached.origin(output).is_certain:
                            summary.doubts[output].add(position)
        old, self._summaries[body] = self._summaries.get(body), summary
        return [] if old and old.is_like(summary) else [call.caller for call in body.callers]

    def _judge(self, body: Body) -> list[Body]:
        passed: dict[Instruction, Source] = {}
        for call in body.callers:
            if caller := self.results.get(call.caller):
                for node, given in zip(body.inputs, call.inputs, strict=True):
                    if (level := caller.level(given)) > passed.get(node, (Level.WORKGROUP,))[0]:
                        passed[node] = level, Elsewhere(caller, given)
        old = self.results.get(body)
        result = self.results[body] = self._solve(body, [*body.sources.items(), *passed.items()])
        return [
            call.callee
            for call in body.calls.values()
            if not old or any(old.level(node) != result.level(node) for node in call.inputs)
        ]
