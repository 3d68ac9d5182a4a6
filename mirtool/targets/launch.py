"""How a function is entered: the shape of its launch, and where it finds its inputs."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

# What an address space is a window on. A flat pointer may lead into global, local or private memory.
Segment = Literal["flat", "global", "local", "private", "buffer"]


class LaunchBounds(NamedTuple):
    wave_size: int
    is_entry_point: bool = False  # A kernel or a shader, which no code of the program calls.
    group_size: tuple[int, ...] = ()  # If it requires one.
    min_threads: int = 1
    max_threads: int = 1024
    max_groups: tuple[int, ...] = (1 << 16,) * 3
    whole_quads: bool = False  # Pixels come in fours.
    has_group: bool = True  # Most shaders have no work-item ids and no barriers.
    is_kernel: bool = False
    unused: frozenset[str] = frozenset()  # The ids and pointers that it promises not to ask for.
    knows_waves: bool = True  # If not, the wave's size is a guess, and so is which threads share one.


class Field(NamedTuple):
    """Something that the runtime writes for a kernel, by the operation that would give it."""

    offset: int
    size: int
    content: str


class KernelSegment(NamedTuple):
    """Where a kernel's arguments lie, and what the runtime adds around them."""

    offsets: Sequence[int]
    fields: Sequence[Field]
    implicit_offset: int
    dispatch_fields: Sequence[Field]
    queue_fields: Sequence[Field]


class Location(NamedTuple):
    """Where 32 bits of an argument or a result are: in a register unit, or else on the stack."""

    unit: str
    offset: int = 0


class SpecialInput(NamedTuple):
    """A register that holds an id or a pointer on entry, from bit `low` on."""

    content: str
    units: tuple[str, ...]
    low: int = 0


class CallingConvention(NamedTuple):
    """For each argument, `arguments` has the place of each of its parts. One that is left out has none."""

    arguments: Sequence[Sequence[Location]] = ()
    results: Sequence[Location] = ()
    special: Sequence[SpecialInput] = ()
    preloaded: Mapping[str, int] = {}  # Units that hold a kernel's arguments, with their offsets.
    stack_scale: int = 1  # The stack pointer may count the bytes of the whole wave.
    preserved: frozenset[str] = frozenset()  # Units that a caller expects to find unchanged.
    clobbered: frozenset[str] = frozenset()
    once_preserved: frozenset[str] = frozenset()  # Those of the clobbered that older compilers rely on.
