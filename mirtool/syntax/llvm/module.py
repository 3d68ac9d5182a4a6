"""Find the functions of an LLVM IR module, and look up what else is asked about."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from mirtool.cache import long_pattern
from mirtool.ir.model import Function, Instruction
from mirtool.ir.module import (
    Attributes,
    Definition,
    GlobalVariable,
    IrModule,
    MetadataNode,
    Parameter,
    Signature,
    SourceLocation,
)
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import unquote
from mirtool.ir.types import Type
from mirtool.syntax.landmarks import DEFINE, at_line_starts, starts_line
from mirtool.syntax.llvm.body import LlvmBuilder
from mirtool.syntax.llvm.shapes import llvm_shapes

if TYPE_CHECKING:
    from mirtool.syntax.llvm.metadata import Metadata
    from mirtool.syntax.llvm.symbols import Symbols
from mirtool.syntax.shapes import Statement

_NAME = r'@("[^"\n]*+"|[^\s(",]++)'
# The brace that opens the body is the first one that a type does not follow.
_TYPE_AHEAD = (
    r"[ \t]*+(?:[]{}<[!]|(?:i\d++|ptr|half|b?float|double)(?![-\w$.:])"
    r'|%(?:[-\w$.]++|"[^"\n]*+")(?![ \t]*=))'
)
_SKIPPED = r'"[^"\n]*+"|;.*'
_HEADER = long_pattern(
    rf'(?>(?:[^@";]++|{_SKIPPED})*){_NAME}(?>(?:[^{{";]++|{_SKIPPED}|\{{(?={_TYPE_AHEAD}))*)\{{'
)
_BRACE = r'\{|\}|"[^"]*+"|;.*'
_STRAY_TERMINATOR = re.compile(r"\n[ \t]*+(ret |br (?:label|i1) |unreachable\s)")
_OPEN_GROUP = r"attributes\s++#\d*+[^}]*+"
_ATTRIBUTE = re.compile(
    r'"([^"]*+)"(?:\s*=\s*"([^"]*+)")?'
    r"|(#?\w++)(?:\(((?>(?:[^()]|\([^()]*+\))*))\)|(?:=|(?<=align)\s++)(\d++))?"
)
_CALLEE = rf"{_NAME}(?=\s*\(| to .*\*\)\()|{_SKIPPED}"  # The second form is a cast of a typed pointer.
# The lists of what a linker has to keep, and metadata, call nothing.
_ADDRESS = rf"\n(?:!|@llvm\.(?:compiler\.)?used).*|{_SKIPPED}|@(\"[^\"\n]*+\"|[-\w$.]++)(?!\s*[(=])"


class LlvmModule(IrModule):
    @cached_property
    def metadata(self) -> "Metadata":
        from mirtool.syntax.llvm.metadata import Metadata  # Start-up is most of the time on a small file.

        return Metadata(self.source.code, self.start, self.end)

    @cached_property
    def _symbols(self) -> "Symbols":
        from mirtool.syntax.llvm.symbols import Symbols

        return Symbols(self)

    def definitions(self) -> Sequence["LlvmDefinition"]:
        return self._definitions

    def definition(self, name: str) -> Definition | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, "LlvmDefinition"]:
        return {definition.name: definition for definition in self._definitions}

    def completed(self, name: str, signature: Signature) -> Signature:
        """A header's, with what the module says of the function elsewhere."""
        return signature

    @cached_property
    def _definitions(self) -> list["LlvmDefinition"]:
        text, position = self.source.code, self.start
        found: list[LlvmDefinition] = []
        outside_from = position
        while define := DEFINE.search(text, position, self.end):
            position = define.end()
            before = text[max(outside_from, define.start() - 80) : define.start()].rpartition("\n")[2].strip()
            follows_another = before == "}" or (before.startswith("declare ") and ";" not in before)
            if not (starts_line(text, define.start()) or follows_another):
                continue
            self._check_no_code(outside_from, define.start())
            header = _HEADER.match(text, position, self.end)
            if not header:
                raise self.source.error_at(define.start(), "this function has no body", _CUT_SHORT)
            position = outside_from = self._closing_brace(header.end(), define.start())
            found.append(LlvmDefinition(self, header[1], define.start(), header.end(), position))
        if found:
            self._check_no_code(outside_from, self.end)
            group = text.rfind("\nattributes ", outside_from, self.end) + 1
            if group and re.compile(_OPEN_GROUP).fullmatch(text, group, self.end):
                raise self.source.error_at(group, "these attributes have no closing '}'", _CUT_SHORT)
        return found

    def _closing_brace(self, position: int, header: int) -> int:
        text, depth = self.source.code, 1
        # Most bodies have no other brace, and no string that could hold this one.
        end = text.find("}", position, self.end)
        if (
            end > 0
            and text[end - 1] == "\n"
            and text.find("{", position, end) < 0
            and text.count('"', position, end) % 2 == 0
        ):
            return end
        for token in re.compile(_BRACE).finditer(self.source.code, position, self.end):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                return token.start()
        raise self.source.error_at(header, "this function's body has no closing '}'", _CUT_SHORT)

    def _check_no_code(self, start: int, end: int) -> None:
        """Text between functions is passed over, so make sure that no function hides in it."""
        if stray := _STRAY_TERMINATOR.search(self.source.code, start, end):
            raise self.source.error_at(stray.start(1), "this instruction is not inside a function")

    def _lines_with(self, pattern: str) -> Iterator[re.Match[str]]:
        """Matches of a pattern that stand first on their line."""
        return at_line_starts(re.compile(pattern), self.source.code, self.start, self.end)

    @cached_property
    def triple(self) -> str:
        return self._target_string("triple")

    @cached_property
    def data_layout(self) -> str:
        return self._target_string("datalayout")

    def _target_string(self, key: str) -> str:
        return next((match[1] for match in self._lines_with(rf'target\s+{key}\s*=\s*"([^"\n]*+)"')), "")

    @cached_property
    def _groups(self) -> dict[str, str]:
        pattern = r'attributes\s+(#\d+)\s*=\s*\{((?>(?:[^{}"]++|"[^"\n]*+")*))\}'
        return {match[1]: match[2] for match in self._lines_with(pattern)}

    @cached_property
    def _declarations(self) -> dict[str, re.Match[str]]:
        """The first line of each function."""
        headers = self._lines_with(rf"de(?:clare|fine)\s[^@\n]*+{_NAME}(.*)")
        return {unquote(match[1]): match for match in headers}

    def declaration(self, name: str) -> Signature | None:
        line = self._declarations.get(name)
        if line is None or line[0].startswith("define"):
            return self._by_name[name].signature if name in self._by_name else None
        # A declaration is a definition's header, but for its keyword and where its metadata stands.
        text = re.sub(r"^declare(?:\s+![\w.]+\s+!\d+)*", "define ", line[0])
        ((shape, words, _, _),) = llvm_shapes().statements(self.source, line.start(), text, whole=True)
        return self.signature_of(shape, words)

    def signature_of(self, header: Shape, words: Words) -> Signature:
        def attributes_in(templates: Sequence[str]) -> Attributes:
            text = " ".join(templates)
            return self.attributes(text.format(*words) if "{" in text else text)

        size: tuple[int, ...] = ()
        for kind, template in header.attachments:
            if kind == "reqd_work_group_size":
                size = tuple(n for n in self.metadata_node(template.format(*words)) if isinstance(n, int))
        parameters = [
            Parameter(p.template.format(*words), self.resolve(p.type, words), attributes_in(p.flags))
            for p in header.operands
        ]
        return Signature(attributes_in(header.flags), parameters, size, self.resolve(header.type, words))

    def attributes(self, text: str) -> Attributes:
        """The attributes in a piece of text, with those of the groups that it names."""
        if text not in self._attributes:
            found = self._attributes[text] = {}
            for key, value, word, argument, number in _ATTRIBUTE.findall(text):
                if word.startswith("#"):
                    found.update(self.attributes(self._groups.get(word, "").replace("#", "")))
                elif not key.isidentifier():  # A quoted key must not pass for a keyword.
                    found[key or word] = value or argument or number
        return self._attributes[text]

    @cached_property
    def _attributes(self) -> dict[str, dict[str, str]]:
        return {}

    def call_attributes(self, call: Instruction) -> Attributes:
        line = self._declarations.get(call.callee)
        return self.attributes(" ".join([*call.flags, _after_parameters(line[2]) if line else ""]))

    def mentions(self, word: str) -> bool:
        if word not in self._mentioned:
            self._mentioned[word] = self.source.code.find(word, self.start, self.end) >= 0
        return self._mentioned[word]

    @cached_property
    def _mentioned(self) -> dict[str, bool]:
        return {}

    def is_called(self, name: str) -> bool:
        return name in self._callees

    @cached_property
    def _callees(self) -> set[str]:
        found = (re.compile(_CALLEE).findall(self.source.code, d.body, d.end) for d in self._definitions)
        return {unquote(name) for names in found for name in set(names) if name}

    def is_address_taken(self, name: str) -> bool:
        return name in self._addresses

    @cached_property
    def _addresses(self) -> set[str]:
        return {
            unquote(name)
            for name in re.compile(_ADDRESS).findall(self.source.code, self.start, self.end)
            if name
        }

    def named_type(self, name: str) -> Type:
        return self._symbols.named_type(name)

    def parse_type(self, text: str) -> Type:
        return self._symbols.parse_type(self.start, text)

    def variables(self) -> Sequence[str]:
        return self._symbols.variables()

    def variable(self, name: str) -> GlobalVariable | None:
        return self._symbols.variable(name)

    def metadata_node(self, spelling: str) -> MetadataNode:
        return self.metadata.node(spelling)

    def locations_of(self, node: str) -> list[SourceLocation]:
        return self.metadata.locations(node) if node else []


_CUT_SHORT = "the file may have been cut short"


def _after_parameters(header: str) -> str:
    depth = 0
    for bracket in re.finditer(r"[()]", header):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return header[bracket.end() :].partition(";")[0].partition("{")[0]
    return ""


class LlvmDefinition(Definition):
    module: LlvmModule

    def __init__(self, module: LlvmModule, spelling: str, start: int, body: int, end: int) -> None:
        super().__init__(module, unquote(spelling), start, end)
        self.spelling = spelling
        self.body = body

    @cached_property
    def header(self) -> tuple[Shape, Words]:
        source = self.module.source
        text = source.code[self.start : self.body - 1]
        ((shape, words, _, _),) = llvm_shapes().statements(source, self.start, text, whole=True)
        return shape, words

    @cached_property
    def signature(self) -> Signature:
        signature = self.module.completed(self.name, self.module.signature_of(*self.header))
        if (
            self.module.mentions("!nvvm.annotations")
            and self.spelling in self.module.metadata.annotated_kernels
        ):
            return signature._replace(attributes={**signature.attributes, "ptx_kernel": ""})
        return signature

    @cached_property
    def location(self) -> SourceLocation | None:
        shape, words = self.header
        node = next((template.format(*words) for kind, template in shape.attachments if kind == "dbg"), "")
        return self.module.metadata.location(node) if node else None

    def variable_names(self) -> Mapping[str, str]:
        return self.module.metadata.variable_names(self.body, self.end)

    def statements(self) -> Iterator[Statement]:
        source = self.module.source
        return llvm_shapes().statements(source, self.body, source.code[self.body : self.end])

    def parse(self) -> Function:
        return LlvmBuilder(self, *self.header).build(self.statements(), self.module.source.line_at(self.end))
