"""The state of one wave, and the record of a run that all the waves of a work-group add to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from mirtool.ir.layout import align_up
from mirtool.ir.model import Block, Instruction
from mirtool.sim import addresses
from mirtool.sim.inputs import fingerprint
from mirtool.sim.launch import Launch
from mirtool.sim.memory import Memory
from mirtool.sim.program import Program, Step
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, Origin, Shadow, ballot, gravest
from mirtool.sim.values.lanes import Flags, Lanes, ones
from mirtool.sim.values.memo import remembered, shared

Ending = Literal[
    "finished",
    "step bound",
    "undefined branch",
    "undefined behaviour",
    "split branch",
    "vector mask",
    "lost lanes",
    "unsaved register",
    "cannot run",
]
EventKind = Literal[
    "load", "store", "atomic", "fence", "barrier", "kill", "export", "hint", "unknown", "return"
]
_ODD_NOISE = lanes.scramble(lanes.lane_numbers(64)) | 1


@dataclass(eq=False, slots=True)
class Event:
    """Something that lanes did, and that can be seen from outside in its order.

    Two are alike if their `kind` and `detail` are. An access has its `address`, unless only we chose that.
    """

    instruction: Instruction
    kind: EventKind
    detail: str
    lanes: int
    operands: Sequence[Bits]
    address: Lanes | None = None
    ordering: str = ""
    position: int = 0  # In the trace.
    stores: int = 0  # How many of the run's came before it.
    accesses: int = 0  # And how many of those that another thread could see.


class TraceEntry(NamedTuple):
    """One step as it ran. `inputs` are from before it, and `outputs` from after."""

    step: Step
    wave: int
    lanes: int
    inputs: list[Sequence[Bits]]
    outputs: list[Sequence[Bits]]
    targets: dict[Block, int]  # The lanes that a conditional branch sends to each block.


@dataclass(slots=True)
class Run:
    program: Program
    launch: Launch
    memory: Memory
    bound: int
    trace: list[TraceEntry] | None
    events: dict[int, list[Event]] = field(default_factory=dict)  # By wave.
    ending: Ending = "finished"
    reason: str = ""  # What was undefined, or what cannot run.
    last: Instruction | None = None  # Where it stopped, unless it finished.
    culprit: int = 0  # A thread that had a part in stopping it.
    steps: int = 0
    epoch: int = 0  # How many barriers the work-group has passed.
    blocks: set[Block] = field(default_factory=set)
    allocations: addresses.Allocations = addresses.NO_ALLOCATIONS
    variables: dict[str, int] = field(default_factory=dict)  # Those that it has used, with their addresses.
    steered_by: Origin | None = None  # A made-up value chose a path or an address.
    made_up: dict[Instruction, None] = field(default_factory=dict)  # The unknown operations that ran.
    meetings: list[Event] = field(default_factory=list)  # Those of them that are convergent.

    def allocate(self, start: int, size: int, *, is_constant: bool = False) -> None:
        self.allocations = self.allocations.plus(addresses.Allocation(start, start + size, is_constant))

    @property
    def owns_local_variables(self) -> bool:
        """Whether they begin and end with this function. What else a shader has in local memory lives on."""
        bounds = self.launch.bounds
        return bounds.is_kernel or (bounds.is_entry_point and "local variables" in self.program.features)


class Setting(NamedTuple):
    """All that the meaning of an address depends on, of the wave and of its function."""

    first_thread: int
    lanes: int
    is_entry_point: bool
    owns_local_variables: bool
    is_machine: bool
    is_reference: bool


class Stop(Exception):
    def __init__(self, ending: Ending, lanes: int = 0, reason: str = "") -> None:
        self.ending = ending
        self.lanes = lanes
        self.reason = reason


@lru_cache(maxsize=4096)
def _exec_state(mask: int, size: int) -> tuple[int, Flags, bool, int]:
    mask &= ones(size)
    return mask, lanes.flags_of(mask, size), mask == ones(size), lanes.lowest(mask)


def _ballot(condition: Bits, mask: int, size: int) -> Bits:
    return ballot(condition, size).moved(size, lambda bits: bits & mask)


def _garbage(seed: int, key: int, width: int, is_uniform: bool, size: int, is_marked: bool) -> Bits:
    drawn = lanes.scramble(seed, key)
    if is_uniform:
        data = drawn * ((1 << align_up(width, 64)) // ones(64)) & ones(width)
    else:
        data = _ODD_NOISE[:size] * (drawn | 1) >> 64 - width
    return Bits(width, data, Shadow(undefined=ones(width)) if is_marked else None)


_lasting_garbage = lru_cache(maxsize=4096)(_garbage)


class Overlay(tuple[()]):
    """A cell that the lanes of `mask` have written. Mostly only those read it, so it is merged on demand.

    As an empty tuple it is false, like a cell that is absent. So a reader's fast path passes it by.
    """

    mask: int
    value: Bits
    below: "Bits | Overlay | None"
    depth: int


class Wave:
    step: Step  # The one that is running.

    def __init__(self, run: Run, index: int) -> None:
        self.run = run
        self.launch = launch = run.launch
        self.index = index
        self.size = launch.wave_size
        self.setting = Setting(
            index * self.size,
            self.size,
            launch.bounds.is_entry_point,
            run.owns_local_variables,
            run.program.function.is_machine,
            run.program.mode.is_reference,
        )
        self.launched = launch.launched(index)
        self.finished = 0  # The lanes that have returned or been killed.
        self.parked = 0  # In LLVM IR, those that a control-flow intrinsic has turned off.
        self.registers: dict[str, Any] = {}  # Each is `Bits`, or an `Overlay`.
        self.entry_register: Callable[[str], Bits | None] = lambda _: None
        self.sent: dict[Block, int] = {}  # Where the last conditional branch sent its lanes.
        self.returned: list[Bits] = []
        self.depth = 0  # Of calls.
        self.frame = self.stack_top = addresses.FRAMES + 0x1110 * launch.options.moves_objects
        self.counts: dict[str, Lanes] = {}  # How often each lane has run each unknown operation.
        self.changes: Lanes = 0  # How much each lane has written that an unknown load might find.
        self.events = run.events.setdefault(index, [])
        self._seed = launch.recipe.noise("garbage", index)
        self.set_exec(self.launched)

    def set_exec(self, mask: int) -> None:
        self.exec, self.active, self.is_whole, self.first_lane = _exec_state(mask, self.size)

    def active_among(self, flags: Flags) -> int:
        return lanes.mask_of(flags, self.size) & self.exec

    def own_part(self, value: Bits) -> Bits:
        """From a number for each thread of the work-group."""
        if type(value.data) is int:
            return shared(value)
        start = self.setting.first_thread
        return shared(Bits(value.width, value.data[start : start + self.size]))

    # What has no defined value

    def garbage(self, width: int, is_uniform: bool = False, key: int = 0) -> Bits:
        """Hardly ever what the right code would have had. With no `key`, it depends on where the wave is."""
        details = width, is_uniform or width > 64, self.size, self.setting.is_reference
        if key:
            return _lasting_garbage(self._seed, key, *details)
        return _garbage(self._seed, self.run.steps << 24 ^ self.step.instruction.line, *details)

    def on_entry(self, key: str, width: int, is_uniform: bool) -> Bits:
        """Of a cell that is read before it is written."""
        given = self.entry_register(key) if key[0] == "$" else None
        return shared(given.zext(width)) if given else self.garbage(width, is_uniform, fingerprint(key))

    # What cannot go on without knowing a value

    def decided(self, value: Bits, ending: Ending = "undefined branch", reason: str = "") -> Lanes:
        """Its numbers, which the active lanes are about to branch on or to use as an address."""
        if value.shadow:
            undefined, made_up, poison, origin = value.shadow
            if unsure := self.active_among((undefined | poison) != 0):
                raise Stop(ending, unsure, reason)
            if self.active_among(made_up != 0):
                self.run.steered_by = gravest((self.run.steered_by, origin))
        return value.data

    def decided_mask(self, mask: Bits) -> int:
        """A scalar that the whole wave is about to act on."""
        if mask.shadow:
            undefined, made_up, poison, origin = mask.shadow
            if lanes.at(undefined | poison, 0) & self.launched:
                raise Stop("undefined branch", self.exec)
            if lanes.any_set(made_up):
                self.run.steered_by = gravest((self.run.steered_by, origin))
        return lanes.at(mask.data, self.first_lane)

    def forbid(self, flags: Flags, reason: str) -> None:
        """It is undefined behaviour if an active lane is flagged."""
        if flags is not False and (culprits := self.active_among(flags)):
            raise Stop("undefined behaviour", culprits, reason)

    def ballot(self, condition: Bits) -> Bits:
        """Of the active lanes."""
        return remembered(_ballot, condition, self.exec, self.size)  # type: ignore[no-any-return]

    def origin(self, reason: str) -> Origin:
        return Origin(self.step.instruction, reason)

    # The record

    def observe(
        self,
        kind: EventKind,
        detail: str,
        operands: Sequence[Bits],
        address: Lanes | None = None,
        ordering: str = "",
        only: int = 0,
    ) -> None:
        """Of the active lanes, or of `only` some."""
        if self.exec:
            run, step, mask = self.run, self.step, only or self.exec
            counts = len(run.trace or ()), len(run.memory.results), len(run.memory.accesses)
            self.events.append(
                Event(step.instruction, kind, detail, mask, operands, address, ordering, *counts)
            )
