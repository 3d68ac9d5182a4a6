"""What surrounds function bodies. A reader fills these in only when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mirtool.ir.model import Function, Instruction
from mirtool.ir.source import Source


class Parameter(NamedTuple):
    text: str  # As in `i32 inreg %n`.
    attributes: tuple[str, ...]


class Signature(NamedTuple):
    """What a function's header says. `attributes` has its calling convention too, with an empty value."""

    attributes: Mapping[str, str]
    parameters: Sequence[Parameter] = ()
    work_group_size: tuple[int, ...] = ()  # From `reqd_work_group_size`.


class SourceLocation(NamedTuple):
    """A place in the program that was compiled, from debug info."""

    file: str
    line: int
    function: str


class Module(ABC):
    """One module of a file. A log has one for each dump, and `title` names the pass."""

    is_machine = False

    def __init__(self, source: Source, start: int, end: int, title: str) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.title = title

    @abstractmethod
    def definitions(self) -> Sequence["Definition"]:
        """The functions that have a body, in order."""

    @property
    @abstractmethod
    def triple(self) -> str:
        """The module's own target triple, or empty."""

    @property
    def data_layout(self) -> str:
        return ""

    def adds_no_divergence(self, call: Instruction) -> bool:
        """Whether a call, or the function that it calls, is marked `nodivergencesource`."""
        return False

    def metadata_string(self, node: str) -> str:
        """The string in a node such as `!{!"exec"}`, or empty."""
        return ""

    @abstractmethod
    def locations(self, instruction: Instruction) -> list[SourceLocation]:
        """Where the instruction came from, then each call that it was inlined through."""


class Definition(ABC):
    """A function that has been found, but whose body has not been read."""

    def __init__(self, module: Module, name: str, start: int, end: int) -> None:
        self.module = module
        self.name = name
        self.start = start
        self.end = end
        self.line = module.source.line_at(start)

    @property
    def declared_registers(self) -> Mapping[str, str]:
        """The class of each register in MIR's `registers:` table, in its order."""
        return {}

    def mentions(self, text: str) -> bool:
        return self.module.source.text.find(text, self.start, self.end) >= 0

    @property
    @abstractmethod
    def signature(self) -> Signature:
        """Empty for MIR that comes without its IR."""

    @abstractmethod
    def parse(self) -> Function:
        """Read the body. Nothing keeps the result, so a large file never lies in memory whole."""
