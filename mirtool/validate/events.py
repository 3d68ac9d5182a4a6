"""Compare what two runs do in an order that can be seen: volatile and atomic accesses, barriers, calls,
results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import filterfalse, groupby, takewhile

from mirtool.ir.model import Instruction
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, concatenate, origin_of
from mirtool.sim.wave import Event, Run
from mirtool.validate.differences import Difference, Observation, surest, wrong_lanes
from mirtool.validate.motion import Motion

_STRENGTH = {"": set(), "unordered": {0}, "monotonic": {0, 1}, "acquire": {0, 1, 2}, "release": {0, 1, 3}}
_STRENGTH |= {"acq_rel": {0, 1, 2, 3}, "seq_cst": {0, 1, 2, 3, 4}}
_RELEASES = ("reads", "release", "acq_rel", "seq_cst")
# The waves of one work-group do run, so there a stale load gives a wrong value.
_ACQUIRES_FROM_AFAR = re.compile(
    r"(?:acquire|acq_rel|seq_cst)(?! .*(?:workgroup|wavefront|singlethread|block))"
)
_C_LIBRARY = re.compile(r"__|_Z[nd]|mem|str|[a-z]*(?:printf|alloc|free|put[sc]|abs)")
_REWRITTEN = "the compiler may have replaced it with something that does the same"


def _is_as_strong(given: str, wanted: str) -> bool:
    """Each is an ordering and a scope. No scope is the whole system."""
    (order, _, scope), (least, _, wanted_scope) = given.partition(" "), wanted.partition(" ")
    if order not in _STRENGTH or least not in _STRENGTH:
        return given == wanted
    return _STRENGTH[order] >= _STRENGTH[least] and (scope in ("", wanted_scope) or not least)


def _may_replace(event: Event, atomic: Event) -> bool:
    """An atomic store does for an exchange, and a load if the operand may be one that changes nothing."""
    if event.kind not in ("load", "store") or not event.ordering:
        return event.kind == "atomic"
    if event.kind == "store":
        return atomic.detail == "xchg"
    operand = atomic.operands[0]
    top = 1 << operand.width - 1
    return lanes.is_uniform(operand.data) and operand.data in (0, top - 1, top, 2 * top - 1)


def _passes_pointer(call: Instruction) -> bool:
    return any(operand.type.kind == "pointer" for operand in call.shape.operands)


def _is_same_place(old: Event, new: Event) -> bool:
    """Whether two accesses of one scalar are so at a glance. Equal arrays are mostly one object."""
    is_same = old.address is new.address or (
        type(old.address) is int is type(new.address) and old.address == new.address
    )
    return (
        is_same
        and len(old.operands) == 1 == len(new.operands)
        and old.operands[0].width == new.operands[0].width
    )


def _is_same_store(old: Event, new: Event) -> bool:
    """Volatile, by the same lanes. While two runs go in step like that, no lane needs a look of its own."""
    return (
        (old.kind, old.detail, old.ordering, old.lanes) == ("store", "", "", new.lanes)
        and (new.kind, new.detail, new.ordering) == ("store", "", "")
        and _is_same_place(old, new)
        and not wrong_lanes(old.operands[0], new.operands[0])[1] & old.lanes
    )


def _groups(masks: set[int], everyone: int) -> list[int]:
    """The lanes that take part in the same events."""
    groups = [everyone]
    for mask in masks:
        groups = [part for group in groups for part in (group & mask, group & ~mask) if part]
    return sorted(groups, key=lanes.lowest)


class EventComparison:
    def __init__(self, expected: Run, actual: Run, erased: frozenset[str]) -> None:
        """`erased` has the kinds of event, and "ordering", that one side no longer shows."""
        self._expected, self._actual, self._erased = expected, actual, erased
        self._is_ir = not (expected.program.function.is_machine or actual.program.function.is_machine)
        self._is_one_dialect = expected.program.function.is_machine == actual.program.function.is_machine
        self._size = expected.launch.wave_size
        self._wave = self._group = 0
        self._kinds: set[str] = set()  # Of the events in that wave.
        self._motion = Motion(expected, actual)

    def difference(self, only: int = -1) -> Difference | None:
        found = []
        for wave, events in self._expected.events.items():
            sides = [[*filter(self._counts, each)] for each in (events, self._actual.events.get(wave, []))]
            alike = sum(1 for _ in takewhile(bool, map(_is_same_store, *sides)))
            sides = [side[alike:] for side in sides]
            masks = {event.lanes for side in sides for event in side}
            self._kinds = {event.kind for side in sides for event in side}
            for group in _groups(masks, lanes.ones(self._size) & only) if masks else ():
                self._wave, self._group = wave, group
                old, new = ([event for event in side if event.lanes & self._group] for side in sides)
                found.append(self._of_group(old, new))
                if found[-1] and found[-1].is_sure:
                    return found[-1]
        return surest(found)

    def _counts(self, event: Event) -> bool:
        return event.kind not in self._erased and (self._is_one_dialect or event.detail != "registers")

    def _of_group(self, old: list[Event], new: list[Event]) -> Difference | None:
        """Exports may be reordered, and so are compared target by target."""
        exports: list[list[Event]] = [[], []]
        if "export" in self._kinds:
            exports = [
                sorted((e for e in side if e.kind == "export"), key=lambda e: e.detail) for side in (old, new)
            ]
            old, new = ([e for e in side if e.kind != "export"] for side in (old, new))
        found = surest([*self._walk(old, new)])
        if (
            found
            and any(event.kind == "atomic" for event in old)
            and found.aspect in ("presence", "value")
            and self._has_atomic(found)
        ):
            found = self._with_other_atomics(old, new)
        return surest([found, *self._walk(*exports)]) if any(exports) else found

    def _has_atomic(self, found: Difference) -> bool:
        return any(
            side and (side.kind == "atomic" or side.ordering) for side in (found.expected, found.actual)
        )

    def _with_other_atomics(self, old: list[Event], new: list[Event]) -> Difference | None:
        """One lane may do an atomic for all, or a loop may stand for it. But some atomic must reach the
        place."""
        lane, atomics = lanes.lowest(self._group), [event for event in old if event.kind == "atomic"]
        for event in atomics if self._actual.ending == "finished" else ():
            others = (e for e in self._actual.events[self._wave] if _may_replace(e, event))
            same = [other for other in others if self._reaches(other, event, lane)]
            if not same:
                return self._differ("presence", event, None)
            if not any(self._is_ordered_as(other, event) for other in same):
                return self._differ("ordering", event, same[0])

        def is_part_of_one(event: Event) -> bool:
            starts_loop = event.kind == "load" and _is_as_strong("monotonic", event.ordering)
            return event.kind == "atomic" or any(
                (starts_loop or _may_replace(event, each)) and self._reaches(event, each, lane)
                for each in atomics
            )

        return surest([*self._walk(*([*filterfalse(is_part_of_one, side)] for side in (old, new)))])

    def _reaches(self, event: Event, atomic: Event, lane: int) -> bool:
        """Whether any of its lanes touches the first byte that this lane's atomic does."""
        if event.address is None or atomic.address is None:
            return event.address is atomic.address
        size = sum(x.width for x in event.operands[: 1 if event.kind == "atomic" else None]) // 8
        within = (lanes.at(atomic.address, lane) - event.address & lanes.ones(64)) < size
        return bool(lanes.mask_of(within, self._size) & event.lanes)

    def _is_ordered_as(self, new: Event, old: Event) -> bool:
        return (
            "ordering" in self._erased or old.kind == "unknown" or _is_as_strong(new.ordering, old.ordering)
        )

    def _walk(self, old: Sequence[Event], new: Sequence[Event]) -> Iterator[Difference | None]:
        """Until the two part ways. A run that stopped early has not failed to do what would have come
        later."""
        if "fence" in self._kinds:
            old, new = [*_without_weaker_fences(old)], [*_without_weaker_fences(new)]
        rest = [*reversed(new)]
        for event in old:
            if not rest and self._actual.ending != "finished":
                return
            if not rest or (rest[-1].kind, rest[-1].detail) != (event.kind, event.detail):
                yield self._differ("presence", event, rest[-1] if rest else None)
                return
            other = rest[-1]
            yield (
                self._of_access(event, rest)
                if event.kind in ("load", "store")
                else self._of_pair(event, rest.pop())
            )
            if other.ordering != event.ordering and not self._is_ordered_as(other, event):
                yield self._differ("ordering", event, other)
            if event.ordering or event.kind in ("barrier", "fence"):
                yield self._of_motion(event, other)
        if rest:
            yield self._differ("presence", None, rest[-1])

    def _of_pair(self, old: Event, new: Event) -> Difference | None:
        if old.kind == "barrier" and old.lanes != new.lanes:
            return self._differ("lanes", old, new)
        if len(old.operands) != len(new.operands):
            return self._differ("presence", old, new)
        if (
            old.address is not None
            and new.address is not None
            and (wrong := self._among(old.address != new.address))
        ):
            return self._differ("address", old, new, wrong)
        pairs = zip(old.operands, new.operands, strict=True)
        return surest(
            [
                self._of_values(old, new, x.zext(width := min(x.width, y.width)), y.zext(width))
                for x, y in pairs
            ]
        )

    def _of_access(self, old: Event, rest: list[Event]) -> Difference | None:
        """The back end may split it, and widen a load."""
        if _is_same_place(old, rest[-1]):
            new = rest.pop()
            return (
                self._of_values(old, new, old.operands[0], new.operands[0]) if old.kind == "store" else None
            )
        whole, lane, done, found = concatenate(old.operands), lanes.lowest(self._group), 0, []
        first = rest[-1]
        while done < whole.width and rest and rest[-1].kind == old.kind:
            new = rest.pop()
            part, low = concatenate(new.operands), done
            if old.address is not None and new.address is not None:
                low = 8 * (lanes.at(new.address, lane) - lanes.at(old.address, lane))
                if not -part.width < low < whole.width:
                    return self._differ("address", old, new)
                if wrong := self._among(
                    new.address - old.address & lanes.ones(64) != low // 8 & lanes.ones(64)
                ):
                    return self._differ("address", old, new, wrong)
            is_placed = old.address is not None or part.width == whole.width
            if old.kind == "store" and is_placed and 0 <= low <= whole.width - part.width:
                found.append(self._of_values(old, new, whole.field(low, part.width), part))
            done += part.width
        is_resized = done < whole.width or (self._is_ir and concatenate(first.operands).width != whole.width)
        return (
            self._differ("presence", old, first)
            if is_resized and self._actual.ending == "finished"
            else surest(found)
        )

    def _of_values(self, old: Event, new: Event, x: Bits, y: Bits) -> Difference | None:
        sure, differing = wrong_lanes(x, y)
        if wrong := sure & self._group:
            return self._differ("value", old, new, wrong)
        wrong = differing & self._group
        return self._differ("value", old, new, wrong)._replace(origin=origin_of(x, y)) if wrong else None

    def _of_motion(self, old: Event, new: Event) -> Difference | None:
        """Another thread, or a callee, may look at memory here. Or it may have written there."""
        releases = old.kind in ("barrier", "fence") or old.ordering.startswith(_RELEASES)
        acquires = self._is_ir and _ACQUIRES_FROM_AFAR.match(old.ordering)
        if not (releases or acquires) or self._actual.ending != "finished":
            return None
        threads = [self._wave * self._size + lane for lane in lanes.lanes_in(self._group)]
        if releases and (moved := self._motion.moved_store(old, new, threads)):
            kind, other = "store", "looks"
        elif acquires and (moved := self._motion.hoisted_load(old, new, threads)):
            kind, other = "load", "writes"
        else:
            return None
        doubt = f"the {kind} on line {moved.instruction.line} has moved across it"
        return self._differ("ordering", old, new)._replace(
            doubt=f"{doubt}, which is right if nothing else {other} there"
        )

    def _among(self, flags: lanes.Flags) -> int:
        return lanes.mask_of(flags, self._size) & self._group

    def _differ(self, aspect: str, old: Event | None, new: Event | None, wrong: int = 0) -> Difference:
        lane = lanes.lowest(wrong or self._group)
        sides = [event and _observation(event, lane) for event in (old, new)]
        return Difference._make(
            (self._wave * self._size + lane, aspect, *sides, None, self._doubt(aspect, old, new), None)
        )

    def _doubt(self, aspect: str, old: Event | None, new: Event | None) -> str:
        """What we do not know, we can match only with itself."""
        unknown = [event for event in (old, new) if event and event.kind == "unknown"]
        if old and new and old.detail == "bulk" and new.kind in ("load", "store"):
            return "a volatile copy may be made with any volatile accesses"
        if not self._is_one_dialect:
            is_call = aspect == "value" and all(event.detail.startswith("call") for event in unknown)
            is_unmarked = aspect == "presence" and any(e and e.kind in ("load", "store") for e in (old, new))
            return _REWRITTEN if (unknown and not is_call) or is_unmarked else ""
        if self._is_ir and all(event.detail.startswith("asm") for event in unknown):
            return ""
        if aspect == "value" and self._is_ir and unknown and _passes_pointer(unknown[0].instruction):
            # A compiler knows that `frexp` does not read what its pointer leads to.
            return _REWRITTEN if self._may_be_builtin(unknown[0]) else ""
        if aspect != "presence" or not unknown:
            return ""
        old_names, new_names = (
            Counter(
                e.detail
                for e in run.events.get(self._wave, ())
                if e.kind == "unknown" and e.lanes & self._group
            )
            for run in (self._expected, self._actual)
        )
        is_replaced = bool(old_names - new_names and new_names - old_names)
        if self._is_ir:
            return _REWRITTEN if is_replaced or any(map(self._may_be_builtin, unknown)) else ""
        # A scheduler knows which of them may trade places.
        return _REWRITTEN if is_replaced or old_names == new_names or self._is_at_another_stage() else ""

    def _may_be_builtin(self, event: Event) -> bool:
        """A compiler knows what `sinf` and `printf` do, and upgrades an intrinsic that it no longer has."""
        call = event.instruction
        if call.callee.startswith("llvm."):
            return not self._expected.program.target.describe(call).is_known
        is_float = any(
            type.scalar.kind == "float" for type in (call.type, *(o.type for o in call.shape.operands))
        )
        return event.detail.startswith("call") and (is_float or bool(_C_LIBRARY.match(call.callee)))

    def _is_at_another_stage(self) -> bool:
        old, new = (
            run.program.function.definition.frame.properties for run in (self._expected, self._actual)
        )
        return old != new

    def other_meeting(self, difference: Difference) -> Difference | None:
        """If it rests on an unknown convergent operation that other lanes take part in, that is the
        difference."""
        self._wave, lane = divmod(difference.thread, self._size)
        self._group = 1 << lane
        name = next(
            (
                e.detail
                for run in (self._expected, self._actual)
                for e in run.meetings
                if difference.origin and e.instruction is difference.origin.instruction
            ),
            None,
        )
        old, new = (
            [e for e in run.meetings if e.detail == name and e.lanes & self._group]
            for run in (self._expected, self._actual)
        )
        if len(old) != len(new) or len(self._expected.events) > 1 or not self._is_one_dialect:
            return None
        return next(
            (self._differ("lanes", x, y) for x, y in zip(old, new, strict=True) if x.lanes != y.lanes), None
        )


def _without_weaker_fences(events: Sequence[Event]) -> Iterator[Event]:
    """Of fences in a row, one that another covers may be dropped."""
    for is_fence, run in groupby(events, lambda event: event.kind == "fence"):
        kept: list[Event] = []
        for event in run:
            if not is_fence or not any(_is_as_strong(other.ordering, event.ordering) for other in kept):
                kept = (
                    [other for other in kept if not _is_as_strong(event.ordering, other.ordering)]
                    if is_fence
                    else kept
                )
                kept.append(event)
        yield from kept


def _observation(event: Event, lane: int) -> Observation:
    address = None if event.address is None else lanes.at(event.address, lane)
    operands = [x.lane(lane) for x in event.operands]
    return Observation(
        event.instruction, event.kind, operands, address, event.lanes, event.ordering, event.position
    )
