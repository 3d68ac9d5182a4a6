"""Why a run may support neither verdict. Whatever rests on a choice of ours must not be held against
AFTER."""

from typing import Literal, NamedTuple

from mirtool.ir.model import Instruction
from mirtool.ir.types import Type
from mirtool.sim.program import Program
from mirtool.sim.trials import Trials
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import gravest
from mirtool.sim.wave import Ending, Run
from mirtool.validate.differences import Difference, surest
from mirtool.validate.events import EventComparison
from mirtool.validate.stores import compare_stores, first_race, other_writer

Reason = Literal[
    "missing",
    "signature",
    "nothing compared",
    "made up",
    "choice",
    "not comparable",
    "race",
    "address",
    "other functions",
    "not lowered",
    "broken control flow",
]
_COMMUTATIVE = ("add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax")


class Obstacle(NamedTuple):
    """Why there is no verdict. `reason` may also be how a run ended."""

    side: Literal["before", "after"]
    reason: Ending | Reason
    instruction: Instruction | None = None
    detail: str = ""

    @property
    def only_drops_run(self) -> bool:
        """Whether the other runs can still make a pass. BEFORE asks nothing of this one, or allows both
        results."""
        return self.reason == "choice" or (
            self.side == "before" and self.reason in ("undefined branch", "undefined behaviour", "step bound")
        )


def _side_of(instruction: Instruction, expected: Run) -> Literal["before", "after"]:
    return "before" if instruction.function.source is expected.program.function.source else "after"


def _shape(type: Type) -> Type:
    """Without what a typed pointer points to."""
    return type._replace(elements=() if type.kind == "pointer" else tuple(map(_shape, type.elements)))


def other_signature(before: Program, after: Program) -> Obstacle | None:
    """Then the two would not get the same inputs. MIR with no LLVM IR has only registers."""
    functions = before.function, after.function
    typed = [not function.is_machine or function.definition.source is not None for function in functions]
    if not all(typed):
        is_comparable = all(function.is_machine for function in functions)
        return (
            None
            if is_comparable
            else Obstacle(
                "after" if typed[0] else "before", "signature", detail="its MIR comes without its LLVM IR"
            )
        )
    if after.function.is_machine and after.function.definition.module.ir.whole is None:
        return Obstacle(
            "after",
            "signature",
            detail="the log never shows the whole module, which has the function's attributes",
        )
    if before.function.is_machine != after.function.is_machine and not (
        before.target.has_known_convention and after.target.has_known_convention
    ):
        has_cpu = after.target.options.cpu or "target-cpu" in after.function.definition.signature.attributes
        return Obstacle(
            "after",
            "signature",
            detail="mirtool does not know how its processor or its convention passes them"
            if has_cpu
            else "where they lie depends on the processor, so give one, as in -mcpu=gfx1030",
        )
    old, new = (function.definition.signature for function in functions)
    parameters = [
        [
            (_shape(p.type), p.attributes.keys() & {"byval", "byref"})
            for p in each.parameters
            if "amdgpu-hidden-argument" not in p.attributes
        ]
        for each in (old, new)
    ]
    if parameters[0] != parameters[1] or _shape(old.result) != _shape(new.result):
        return Obstacle("after", "signature", detail="its arguments or its result have other types")
    return None


def for_difference(
    trials: Trials, expected: Run, actual: Run, difference: Difference | None, thread: int
) -> Obstacle | None:
    """None if AFTER is to blame. With no `difference`, it stopped."""
    if origin := gravest((difference and difference.origin, expected.steered_by, actual.steered_by)):
        return Obstacle(
            _side_of(origin.instruction, expected),
            "choice" if origin.is_a_choice else "made up",
            origin.instruction,
            origin.reason,
        )
    if difference and difference.doubt:
        shown = difference.expected or difference.actual
        assert shown
        return Obstacle(
            _side_of(shown.instruction, expected), "not comparable", shown.instruction, difference.doubt
        )
    return (
        _race(expected, difference)
        or _address_dependence(trials, expected)
        or broken_control_flow(trials, expected, thread)
        or _other_functions(expected, actual)
    )


def _race(expected: Run, difference: Difference | None) -> Obstacle | None:
    """Atomics of one commutative kind leave the same in any order, if nobody uses what they return."""
    atomics = [event for events in expected.events.values() for event in events if event.kind == "atomic"]
    is_one_kind = len({event.detail for event in atomics}) == 1 and atomics[0].detail in _COMMUTATIVE
    harmless = {
        e.instruction
        for e in atomics
        if is_one_kind and not any(value.users for value in e.instruction.results)
    }
    culprit = first_race(expected, harmless)
    if not culprit and difference and difference.aspect == "presence" and difference.byte is not None:
        culprit = other_writer(expected, difference.thread, difference.byte)
    return Obstacle("before", "race", culprit) if culprit else None


def _differs_from_itself(expected: Run, other: Run, lane: int | None = None) -> Difference | None:
    thread = None if lane is None else expected.launch.waves[0] * expected.launch.wave_size + lane
    events = EventComparison(expected, other, frozenset()).difference(-1 if lane is None else 1 << lane)
    return surest([events, compare_stores(expected, other, thread)])


def _address_dependence(trials: Trials, expected: Run) -> Obstacle | None:
    """Where an alloca or a local variable lies is our choice."""
    if not (expected.allocations or expected.program.frame_size):
        return None
    moved = trials.run(
        expected.launch.varied(expected.launch.options._replace(moves_objects=True)), expected.steps
    )
    found = _differs_from_itself(expected, moved)
    if not found and moved.ending == "finished":
        return None
    return Obstacle(
        "before", "address", found.expected.instruction if found and found.expected else moved.last
    )


def broken_control_flow(trials: Trials, together: Run, thread: int) -> Obstacle | None:
    """Whether BEFORE's own EXEC masks make a lane do something other than it does alone."""
    program, launch = together.program, together.launch
    if (
        not program.steers_exec
        or "across lanes" in program.features
        or len(launch.waves) > 1
        or first_race(together, ())
    ):
        return None
    if any(
        place.bank != "vector"
        and place.value
        and place.value.register_class
        and place.value not in program.target.control_masks
        for place in program.places.values()
    ):
        return None  # Its registers are declared, so it means whatever the whole wave does.
    for lane in dict.fromkeys(
        [thread % launch.wave_size, *lanes.lanes_in(launch.launched(launch.waves[0]))[:8]]
    ):
        alone = trials.run(launch.varied(launch.options._replace(only_lane=lane)), 2 * together.steps + 100)
        if alone.ending != "finished" or (
            (found := _differs_from_itself(together, alone, lane))
            and found.is_sure
            and not _race(together, found)
        ):
            return Obstacle("before", "broken control flow")
    return None


def _other_functions(expected: Run, actual: Run) -> Obstacle | None:
    """A pass that sees the whole module may rely on what the rest of it does, or does not do."""
    before, after = expected.program, actual.program
    old, new = (program.function.definition.module.ir for program in (before, after))
    is_internal = before.function.definition.signature.is_internal
    if is_internal and not after.function.is_machine and old.is_called(before.function.name):
        return Obstacle(
            "after", "other functions", detail="it is internal, so it may have been fitted to its callers"
        )
    for callee in (
        {block.function.definition for block in expected.blocks} if after.function.is_machine else ()
    ):
        if (
            "target-features" in callee.signature.attributes
            and not new.declaration(callee.name)
            and after.function.definition.source
        ):
            return Obstacle(
                "after",
                "other functions",
                detail=f"{callee.name} is gone, perhaps as the processor lacks its features",
            )
    is_entry = expected.owns_local_variables
    for name in expected.variables:
        variable, other = old.variable(name), new.variable(name)
        if variable is None or "constant" in variable.keywords:
            continue
        is_local = before.target.segments.get(variable.address_space) == "local"
        is_rewritten = other is None or (other.type, other.keywords) != (variable.type, variable.keywords)
        if (is_local and not is_entry and (is_rewritten or after.function.is_machine)) or (
            is_rewritten and not is_local and variable.is_internal
        ):
            return Obstacle(
                "after", "other functions", detail=f"@{name} has been rewritten together with its other users"
            )
        if (
            variable.is_internal
            and not is_local
            and name not in actual.variables
            and not after.function.is_machine
        ):
            return Obstacle(
                "after",
                "other functions",
                detail=f"it no longer uses @{name}, which is right if nothing reads that",
            )
    return None
