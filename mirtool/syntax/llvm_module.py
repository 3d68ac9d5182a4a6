"""Find the functions of an LLVM IR module, and look up what else is asked about."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from mirtool.ir.model import Function, Instruction
from mirtool.ir.module import Definition, Module, Parameter, Signature, SourceLocation
from mirtool.ir.shape import Shape, Words
from mirtool.ir.source import InputError
from mirtool.syntax.builder import unquote
from mirtool.syntax.landmarks import DEFINE, at_line_starts, starts_line
from mirtool.syntax.llvm_body import LlvmBuilder
from mirtool.syntax.llvm_shapes import llvm_shapes
from mirtool.syntax.metadata import Metadata

_NAME = r'@("[^"\n]*+"|[^\s(",]++)'
# The brace that opens the body is the first one that a type does not follow.
_TYPE_AHEAD = (
    r"[ \t]*+(?:[]{}<[!]|(?:i\d++|ptr|half|b?float|double)(?![-\w$.:])"
    r'|%(?:[-\w$.]++|"[^"\n]*+")(?![ \t]*=))'
)
_SKIPPED = r'"[^"\n]*+"|;.*'
_HEADER = re.compile(
    rf'(?>(?:[^@";]++|{_SKIPPED})*){_NAME}(?>(?:[^{{";]++|{_SKIPPED}|\{{(?={_TYPE_AHEAD}))*)\{{'
)
_BRACE = re.compile(r'\{|\}|"[^"]*+"|;.*')
_STRAY_TERMINATOR = re.compile(r"\n[ \t]*+(ret |br (?:label|i1) |unreachable\s)")
_OPEN_GROUP = re.compile(r"attributes\s++#\d*+[^}]*+")
_ATTRIBUTE = r'"([^"]*+)"(?:\s*=\s*"([^"]*+)")?|(#?\w++)(?:\([^()]*+\))?'


class LlvmModule(Module):
    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(self.source.text, self.start, self.end)

    def definitions(self) -> Sequence["LlvmDefinition"]:
        return self._definitions

    @cached_property
    def _definitions(self) -> list["LlvmDefinition"]:
        text, position = self.source.text, self.start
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
            if group and _OPEN_GROUP.fullmatch(text, group, self.end):
                raise self.source.error_at(group, "these attributes have no closing '}'", _CUT_SHORT)
        return found

    def _closing_brace(self, position: int, header: int) -> int:
        depth = 1
        for token in _BRACE.finditer(self.source.text, position, self.end):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                return token.start()
        raise self.source.error_at(header, "this function's body has no closing '}'", _CUT_SHORT)

    def _check_no_code(self, start: int, end: int) -> None:
        """Text between functions is passed over, so make sure that no function hides in it."""
        if stray := _STRAY_TERMINATOR.search(self.source.text, start, end):
            raise self.source.error_at(stray.start(1), "this instruction is not inside a function")

    def _lines_with(self, pattern: str) -> Iterator[re.Match[str]]:
        """Matches of a pattern that stand first on their line."""
        return at_line_starts(re.compile(pattern), self.source.text, self.start, self.end)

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
    def _declarations(self) -> dict[str, str]:
        """For each function, what follows its parameters."""
        headers = self._lines_with(rf"de(?:clare|fine)\s[^@\n]*+{_NAME}(.*)")
        return {match[1].strip('"'): _after_parameters(match[2]) for match in headers}

    def attributes(self, text: str) -> dict[str, str]:
        """The attributes in a piece of text, with those of the groups that it names."""
        if text not in self._attributes:
            found = self._attributes[text] = {}
            for key, value, word in re.findall(_ATTRIBUTE, text):
                if word.startswith("#"):
                    found.update(self.attributes(self._groups.get(word, "").replace("#", "")))
                elif not key.isidentifier():  # A quoted key must not pass for a keyword.
                    found[key or word] = value
        return self._attributes[text]

    @cached_property
    def _attributes(self) -> dict[str, dict[str, str]]:
        return {}

    @cached_property
    def _mentions_nodivergencesource(self) -> bool:
        return self.source.text.find("nodivergencesource", self.start, self.end) >= 0

    def adds_no_divergence(self, call: Instruction) -> bool:
        if not self._mentions_nodivergencesource:
            return False
        own = " ".join([*call.shape.flags, *(word for word in call.words if word[0] == "#")])
        return "nodivergencesource" in self.attributes(f"{own} {self._declarations.get(call.callee, '')}")

    def metadata_string(self, node: str) -> str:
        return self.metadata.string(node)

    def locations(self, instruction: Instruction) -> list[SourceLocation]:
        attached = re.search(r"(?:!dbg|debug-location) (!\d+)", instruction.text)
        return self.metadata.locations(attached[1]) if attached else []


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
        self._spelling = spelling
        self._body = body

    @cached_property
    def _header(self) -> tuple[Shape, Words]:
        source = self.module.source
        text = source.text[self.start : self._body - 1]
        try:
            ((shape, words, _),) = llvm_shapes().statements(source, self.start, text, whole=True)
        except InputError as error:
            if ")(" in text:
                error.hint = "the name looks demangled; dump the IR again with its mangled names"
            raise
        return shape, words

    @cached_property
    def signature(self) -> Signature:
        shape, words = self._header
        flags = [flag.format(*words) if "{" in flag else flag for flag in shape.flags]
        attributes = self.module.attributes(" ".join([flag for flag in flags if flag[0] not in "@!"]))
        if self._spelling in self.module.metadata.annotated_kernels:
            attributes = {**attributes, "ptx_kernel": ""}
        size: tuple[int, ...] = ()
        if "!reqd_work_group_size" in flags:
            size = self.module.metadata.integers(flags[flags.index("!reqd_work_group_size") + 1])
        parameters = [Parameter(p.template.format(*words), p.flags) for p in shape.operands]
        return Signature(attributes, parameters, size)

    def parse(self) -> Function:
        source = self.module.source
        builder = LlvmBuilder(self, *self._header)
        last_line = source.line_at(self.end)
        statements = llvm_shapes().statements(source, self._body, source.text[self._body : self.end])
        return builder.build(statements, last_line)
