"""The one description of an opcode or an intrinsic, which the analyses, the lowering and the simulator ask.

Effects come from tables of LLVM's own flags. All else is written by hand, as one entry for each operation.
"""

import os
import re
from collections.abc import Callable, Container, Mapping
from enum import Flag, auto
from functools import cache
from typing import Any, Literal, NamedTuple

from mirtool.targets.rules import Rule


class Effect(Flag):
    NONE = 0
    READS = auto()
    WRITES = auto()
    OTHER = auto()  # It does, or depends on, something besides memory, such as a clock.
    CONVERGENT = auto()  # Which lanes run it together matters.
    ANY = READS | WRITES | OTHER | CONVERGENT


Control = Literal[
    "",
    "jump",
    "branch",  # It may also go on to the next instruction or block.
    "return",  # Or anything else that goes somewhere that it does not name.
    "call",
    "if",  # It turns off the lanes whose condition is false, and gives their mask.
    "else",
    "break",  # It adds the lanes whose condition is true to a mask.
    "loop",  # It turns off the lanes of a mask, and goes round again while any is left.
    "waterfall",  # It goes round again while any lane is left.
    "end_cf",  # It turns the lanes of a mask on again.
    "kill",
    "whole_wave",  # It turns on lanes that control flow has not, for the code around it.
]

# A rule that depends on the instruction or on its function. Each is a method of `Target`.
Context = Literal[
    "load",
    "call",
    "assembly",
    "cast",
    "extraction",
    "copy",
    "selected",
    "unknown",
    "work_item",
    "wave_index",
    "register",
    "inactive_lanes",
    "lowered_loop",
]


class Access(NamedTuple):
    """What a target's own memory instruction does."""

    operation: str  # "load", "store", or what an atomic one computes.
    bits: int  # 0 if its type tells.
    is_signed: bool = False
    half: str = ""  # "lo" or "hi" if it uses only that half of its register.
    pair_stride: int = 0  # If it makes two accesses, the bytes that each step of their offsets counts.
    packed: str = ""  # The format of its two floats, if it has two.
    modes: frozenset[str] = frozenset()  # How it forms its address, such as `SADDR`.


class Description(NamedTuple):
    """`operation` says what it computes, by one name in all dialects: `add`, `G_ADD` and `V_ADD_U32` are
    "add"."""

    operation: str = ""
    divergence: Rule | Context | None = None
    effects: Effect = Effect.NONE
    control: Control = ""
    is_terminator: bool = False  # In Machine IR.
    mask_operand: int | None = None  # Which of its explicit registers it reads as one bit a lane.
    writes_mask: bool = False  # Its scalar result has a bit for each active lane, and zeros for the others.
    unit: Literal["", "generic", "scalar", "vector"] = ""  # Which ALU a selected instruction runs on.
    types: tuple[str, ...] = ()  # As a selected opcode names them: `U32` in `V_ADD_U32_e64`.
    encoding: frozenset[str] = frozenset()  # And `e64` there.
    # What it computes, if no one operation does. It takes an ALU, whose methods are operations, and the
    # sources.
    formula: Callable[..., Any] | None = None
    sources: str = ""  # The types of an ALU opcode's, such as "U32 B64".
    condition: str = ""  # The comparison of its sources that a scalar operation sets SCC to.
    halves: tuple[str, ...] = ()  # The two opcodes that it issues at once.
    access: Access | None = None
    segment: str = ""  # How a selected access forms its address: "flat", "global", "buffer" and so on.
    is_known: bool = True
    is_foreign: bool = False  # It does not even look like one of this target's.

    def with_entry(self, entry: "Description") -> "Description":
        """A family's description, with all that an entry says in its place."""
        fields = zip(self, entry, Description(), strict=True)
        return Description._make(shared if own == unsaid else own for shared, own, unsaid in fields)

    @property
    def falls_through(self) -> bool:
        return self.control not in ("jump", "return")

    @property
    def is_convergent(self) -> bool:
        return Effect.CONVERGENT in self.effects

    @property
    def has_side_effects(self) -> bool:
        return bool(self.effects & (Effect.WRITES | Effect.OTHER))

    @property
    def is_token(self) -> bool:
        return self.operation.startswith("convergence.")

    @property
    def asserts_uniform(self) -> bool:
        """Whether it moves to a scalar register what the compiler knows to be the same in all lanes."""
        return self.operation == "any_lane"

    @property
    def width(self) -> int:
        """Of the first type in a selected opcode's name. 0 if it names none."""
        return int(self.types[0].lstrip("BFIU")) if self.types else 0


def each(names: str, description: Description) -> dict[str, Description]:
    """The same entry for several names."""
    return dict.fromkeys(names.split(), description)


_LETTERS = {"r": Effect.READS, "w": Effect.WRITES, "e": Effect.OTHER, "c": Effect.CONVERGENT}
_TYPE_SUFFIX = re.compile(r"(?>(?:(?:nx)?[va]\d++)*)(?:b?f\d+|[iu]\d+|p\d\w*|ppcf128|sl?_\w*|t\w+t|\d+)")


@cache
def llvm_flags(table: str) -> Mapping[str, str]:
    """The letters that a file in `tables/` has for each name."""
    with open(os.path.join(os.path.dirname(__file__), "tables", f"{table}.txt"), encoding="utf-8") as file:
        groups = (group.partition("]") for group in file.read().split("\n[")[1:])
    return {name: letters for letters, _, names in groups for name in names.split()}


def effects_in(letters: str) -> Effect:
    return Effect(sum(effect.value for letter, effect in _LETTERS.items() if letter in letters))


def stem_in(names: Container[str], name: str) -> str:
    """An intrinsic's name with as few type suffixes removed as puts it among `names`. Empty if none does."""
    while name not in names:
        name, _, suffix = name.rpartition(".")
        if not _TYPE_SUFFIX.fullmatch(suffix):
            return ""
    return name
