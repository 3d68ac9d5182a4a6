"""How two runs can differ in what they let the outside see."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mirtool.ir.model import Instruction
from mirtool.sim.values.bits import Bits, Origin
from mirtool.sim.values.lanes import Lanes, mask_of
from mirtool.sim.values.memo import remembered

_MOST_LANES = 64


class Observation(NamedTuple):
    """One thing that one lane did. A store has its value as its one operand."""

    instruction: Instruction
    kind: str
    operands: Sequence[Bits] = ()
    address: int | None = None
    lanes: int = 0  # Those that did it together.
    ordering: str = ""
    position: int = 0  # In the trace.


class Difference(NamedTuple):
    """Either observation is None if that side has nothing to match the other's."""

    thread: int
    aspect: Literal["value", "address", "presence", "lanes", "ordering", "final value", "bounds"]
    expected: Observation | None
    actual: Observation | None
    origin: Origin | None = None  # If it is only in bits that we made up.
    doubt: str = ""  # Or why else the two may still mean the same.
    byte: int | None = None  # Its index in memory.

    @property
    def is_sure(self) -> bool:
        return not (self.origin or self.doubt)


def wrong_bits(expected: Bits, actual: Bits) -> tuple[Lanes, Lanes]:
    """Those that differ for sure, and all that differ. An undefined bit may become anything, even poison."""
    x, y = expected.marks, actual.marks
    differing = expected.data ^ actual.data | y.poison
    differing ^= differing & (x.undefined | x.poison)
    made_up = x.made_up | y.made_up
    if x.origin and x.origin.instruction.opcode == "freeze":  # Whatever it may choose, it is not poison.
        made_up ^= made_up & y.poison
    return differing ^ differing & made_up, differing


def wrong_lanes(expected: Bits, actual: Bits) -> tuple[int, int]:
    """The same, as masks."""
    if not (expected.shadow or actual.shadow):
        return (0, 0) if expected is actual else remembered(_differing_lanes, expected, actual)
    sure, differing = wrong_bits(expected, actual)
    return mask_of(sure != 0, _MOST_LANES), mask_of(differing != 0, _MOST_LANES)


def _differing_lanes(expected: Bits, actual: Bits) -> tuple[int, int]:
    mask = mask_of(expected.data != actual.data, _MOST_LANES)
    return mask, mask


def surest(differences: Sequence[Difference | None]) -> Difference | None:
    """A sure one, or else one that is not merely a choice."""
    return min(
        filter(None, differences),
        key=lambda d: (not d.is_sure, bool(d.origin and d.origin.is_a_choice)),
        default=None,
    )
