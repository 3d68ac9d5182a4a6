"""A dump in a log that shows only some functions. What it leaves out is as the log last showed it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from mirtool.ir.module import (
    Attributes,
    Definition,
    GlobalVariable,
    IrModule,
    MetadataNode,
    Module,
    Signature,
)
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import Source
from mirtool.ir.types import OPAQUE, Type
from mirtool.syntax.landmarks import at_line_starts
from mirtool.syntax.llvm.module import LlvmDefinition, LlvmModule
from mirtool.syntax.llvm.shapes import llvm_shapes
from mirtool.syntax.shapes import Statement

_PARAGRAPH = re.compile(r"(?:.+\n?)+")
_LABEL = re.compile(r'^(?:[-\w$.]++|"[^"\n]*+")(?=:)', re.M)
_HEADER = re.compile(r'define [^@\n]*+@("[^"\n]*+"|[^\s(]++)')
_TARGET = re.compile(r'label %([-\w$.]++|"[^"\n]*+")')


class Excerpt(LlvmModule):
    """It numbers its metadata and its groups of attributes by itself, so those numbers mean nothing."""

    is_excerpt = True

    def __init__(
        self, source: Source, start: int, end: int, title: str, log: Sequence[Module], position: int
    ) -> None:
        super().__init__(source, start, end, title)
        self._log = log
        self._position = position

    def _earlier(self) -> Iterator[LlvmModule]:
        modules = (self._log[k] for k in reversed(range(self._position)))
        return (module for module in modules if isinstance(module, LlvmModule) and module.title)

    @cached_property
    def whole(self) -> IrModule | None:
        return next((module for module in self._earlier() if not module.is_excerpt), None)

    @cached_property
    def _next_whole(self) -> IrModule | None:
        """A pass on one function may add a variable."""
        later = self._log[self._position :]
        return next(
            (module for module in later if isinstance(module, LlvmModule) and not module.is_excerpt), None
        )

    @cached_property
    def triple(self) -> str:
        return self.whole.triple if self.whole else ""

    @cached_property
    def data_layout(self) -> str:
        return self.whole.data_layout if self.whole else ""

    def named_type(self, name: str) -> Type:
        return self.whole.named_type(name) if self.whole else OPAQUE

    def variable(self, name: str) -> GlobalVariable | None:
        return next(
            (
                found
                for module in (self.whole, self._next_whole)
                if module and (found := module.variable(name))
            ),
            None,
        )

    def variables(self) -> Sequence[str]:
        return self.whole.variables() if self.whole else []

    def definition(self, name: str) -> Definition | None:
        for module in (self, *self._earlier()):
            found = LlvmModule.definition(module, name)
            if found or not module.is_excerpt:
                return found
        return None

    def declaration(self, name: str) -> Signature | None:
        own = self.definition(name)
        return own.signature if own else self.whole.declaration(name) if self.whole else None

    def is_called(self, name: str) -> bool:
        return self.whole.is_called(name) if self.whole else super().is_called(name)

    def is_address_taken(self, name: str) -> bool:
        return super().is_address_taken(name) or bool(self.whole and self.whole.is_address_taken(name))

    def completed(self, name: str, signature: Signature) -> Signature:
        known = self.whole.declaration(name) if self.whole else None
        if not known:
            return signature
        attributes: Attributes = {**known.attributes, **signature.attributes}
        return signature._replace(attributes=attributes, work_group_size=known.work_group_size)

    def metadata_node(self, spelling: str) -> MetadataNode:
        return ()


def paragraphs(dump: Module) -> list[tuple[int, int]]:
    """LLVM prints an empty line between blocks."""
    return [found.span() for found in _PARAGRAPH.finditer(dump.source.code, dump.start, dump.end)]


def _labels(dump: Module) -> list[str]:
    return _LABEL.findall(dump.source.code, dump.start, dump.end)


def _functions(dump: Module) -> list[str]:
    found = at_line_starts(_HEADER, dump.source.code, dump.start, dump.end)
    return [header[1] for header in found]


class Region(Excerpt):
    """A dump of all the blocks of a function. The dump `before` it has their header."""

    def __init__(self, log: Sequence[Module], position: int, before: Module, after: Module) -> None:
        dump = log[position]
        super().__init__(dump.source, dump.start, dump.end, dump.title, log, position)
        self._before, self._after = before, after

    @staticmethod
    def is_function(dump: Module, before: Module, after: Module) -> bool:
        """If no branch leaves it, and the dumps on both sides are of one and the same function."""
        text = dump.source.code[dump.start : dump.end]
        is_closed = "\n; Loop:" not in text and set(_TARGET.findall(text)) <= set(_labels(dump))
        names = _functions(before)
        return is_closed and len(names) == 1 and _functions(after) == names

    @cached_property
    def _definitions(self) -> list[LlvmDefinition]:
        """A region lists its blocks depth first. The next dump has them in their real order."""
        order = {label: k for k, label in enumerate(_labels(self._after))}

        def rank(span: tuple[int, int]) -> int:
            label = _LABEL.match(self.source.code, span[0])
            return order.get(label[0] if label else "", len(order))

        entry, *others = paragraphs(self)
        headed = (each for each in self._before.definitions() if isinstance(each, LlvmDefinition))
        return [_Blocks(self, each, [entry, *sorted(others, key=rank)]) for each in headed]


class _Blocks(LlvmDefinition):
    def __init__(self, module: Region, headed: LlvmDefinition, spans: list[tuple[int, int]]) -> None:
        super().__init__(module, headed.spelling, spans[0][0], spans[0][0], module.end)
        self._headed, self._spans = headed, spans

    @cached_property
    def header(self) -> tuple[Shape, Words]:
        return self._headed.header

    @property
    def text(self) -> str:
        text = self.module.source.text
        return "\n".join([text[self._headed.start : self._headed.body], *(text[a:b] for a, b in self._spans)])

    def statements(self) -> Iterator[Statement]:
        source = self.module.source
        for start, end in self._spans:
            yield from llvm_shapes().statements(source, start, source.code[start:end])
