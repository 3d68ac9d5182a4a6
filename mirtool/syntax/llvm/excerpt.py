"""A dump in a log that shows only some functions. What it leaves out is as the log last showed it."""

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
from mirtool.ir.source import Source
from mirtool.ir.types import OPAQUE, Type
from mirtool.syntax.llvm.module import LlvmModule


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

    def completed(self, name: str, signature: Signature) -> Signature:
        known = self.whole.declaration(name) if self.whole else None
        if not known:
            return signature
        attributes: Attributes = {**known.attributes, **signature.attributes}
        return signature._replace(attributes=attributes, work_group_size=known.work_group_size)

    def metadata_node(self, spelling: str) -> MetadataNode:
        return ()
