"""What surrounds function bodies. A reader fills these in only when they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mirtool.ir.model import Function, Instruction
from mirtool.ir.operands import Constant, FrameIndex, PhysicalRegister
from mirtool.ir.shape import Words
from mirtool.ir.source import Source
from mirtool.ir.types import OPAQUE, Type

# An attribute's value is its string, or what stands in its brackets or after it, as in `align 4`.
Attributes = Mapping[str, str]
_INTERNAL = frozenset({"internal", "private"})  # With these linkages, only its own module can name a symbol.


class Parameter(NamedTuple):
    text: str  # As in `i32 inreg %n`.
    type: Type
    attributes: Attributes


class Signature(NamedTuple):
    """What a function's header says. `attributes` has its calling convention too, with an empty value."""

    attributes: Attributes
    parameters: Sequence[Parameter] = ()
    work_group_size: tuple[int, ...] = ()  # From `reqd_work_group_size`.
    result: Type = OPAQUE

    @property
    def is_internal(self) -> bool:
        return not _INTERNAL.isdisjoint(self.attributes)


class GlobalVariable(NamedTuple):
    """An alias is one too, with what it stands for as its initializer."""

    name: str
    type: Type
    address_space: int | None
    keywords: frozenset[str]  # Such as `constant`, `internal` and `alias`.
    initializer: Constant | None
    alignment: int
    attachments: Mapping[str, str]  # Metadata, by its kind.

    @property
    def is_internal(self) -> bool:
        return not _INTERNAL.isdisjoint(self.keywords)


class FrameObject(NamedTuple):
    size: int
    alignment: int
    offset: int | None  # From the stack pointer on entry, once that is settled.


class MachineFrame(NamedTuple):
    """What MIR says of a function outside its body."""

    properties: frozenset[str] = frozenset()  # In lower case, such as `legalized` and `selected`.
    live_ins: Sequence[PhysicalRegister] = ()
    objects: Mapping[FrameIndex, FrameObject] = {}
    info: Mapping[str, str] = {}  # The target's own fields, such as `kernargSegmentPtr`.


class SourceLocation(NamedTuple):
    """A place in the program that was compiled, from debug info."""

    file: str
    line: int
    function: str
    column: int = 0
    folder: str = ""  # What `file` is relative to.
    checksum: str = ""


# A node's operands: numbers, strings, other nodes, and None for whatever else.
MetadataNode = Sequence["int | str | MetadataNode | None"]


class Module(ABC):
    """One module of a file. A log has one for each dump, and `title` names the pass."""

    is_machine = False

    def __init__(self, source: Source, start: int, end: int, title: str) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.title = title
        self.pieces: Sequence[Module] = ()  # The dumps just before it that have only a loop or a region.
        self.changed_by: Sequence[str] = ()  # If some of those show a change, the titles of all that do.

    @abstractmethod
    def definitions(self) -> Sequence["Definition"]:
        """The functions that have a body, in order."""

    @property
    @abstractmethod
    def ir(self) -> "IrModule":
        """Itself, or the LLVM IR that MIR was made from. That may be empty."""

    def resolve(self, type: Type, words: Words) -> Type:
        """The type of a shape, with the named structs in it looked up."""
        if not (type.elements or type.kind == "named") or not type.has_names:
            return type
        return type.resolved(lambda template: self.ir.named_type(template.format(*words)))

    def locations(self, instruction: Instruction) -> list[SourceLocation]:
        """Where the instruction came from, then each call that it was inlined through."""
        return self.ir.locations_of(instruction.attachment("dbg"))


class IrModule(Module):
    """What only LLVM IR has."""

    is_excerpt = False  # A dump of only some functions.

    @property
    def whole(self) -> "IrModule | None":
        """Itself, or the last dump of all the module that an excerpt is from."""
        return self

    @abstractmethod
    def definition(self, name: str) -> "Definition | None":
        """The function of that name, if it has a body."""

    @property
    def ir(self) -> "IrModule":
        return self

    @property
    @abstractmethod
    def triple(self) -> str:
        """The module's own target triple, or empty."""

    @property
    @abstractmethod
    def data_layout(self) -> str:
        """The module's own, or empty."""

    @abstractmethod
    def named_type(self, name: str) -> Type:
        """Opaque if the module does not define it."""

    @abstractmethod
    def parse_type(self, text: str) -> Type:
        """The type in an attribute such as `byval`."""

    @abstractmethod
    def variable(self, name: str) -> GlobalVariable | None:
        """None for a function, and for what the module does not define."""

    @abstractmethod
    def variables(self) -> Sequence[str]:
        """The names of all its global variables."""

    @abstractmethod
    def declaration(self, name: str) -> Signature | None:
        """Of a function that it declares or defines."""

    @abstractmethod
    def call_attributes(self, call: Instruction) -> Attributes:
        """Those of a call, and of the function that it calls."""

    @abstractmethod
    def mentions(self, word: str) -> bool:
        """If not, there is no need to look for an attribute or a metadata kind of that name."""

    @abstractmethod
    def is_called(self, name: str) -> bool:
        """Whether a function of the module calls this one."""

    @abstractmethod
    def is_address_taken(self, name: str) -> bool:
        """Whether the module names a function or a variable, other than to define it or to call it."""

    @abstractmethod
    def metadata_node(self, spelling: str) -> MetadataNode:
        """From `!7`, or from the node itself."""

    @abstractmethod
    def locations_of(self, node: str) -> list[SourceLocation]:
        """A `DILocation`, and those of the calls that it was inlined through."""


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

    @property
    def frame(self) -> MachineFrame:
        return MachineFrame()

    @property
    def source(self) -> "Definition | None":
        """The LLVM IR that a machine function was made from, if the file has it."""
        return None

    @property
    def location(self) -> SourceLocation | None:
        """Of its header, from debug info."""
        return None

    def variable_names(self) -> Mapping[str, str]:
        """For the values and allocas that debug info knows, the names that the source has for them."""
        return {}

    @property
    def has_body(self) -> bool:
        """llc writes MIR with none if it is stopped before it selects instructions."""
        return True

    @property
    def text(self) -> str:
        return self.module.source.text[self.start : self.end]

    def mentions(self, text: str) -> bool:
        return self.module.source.text.find(text, self.start, self.end) >= 0

    @property
    @abstractmethod
    def signature(self) -> Signature:
        """Empty for MIR that comes without its IR."""

    @abstractmethod
    def parse(self) -> Function:
        """Read the body. Nothing keeps the result, so a large file never lies in memory whole."""
