"""Find the functions of a MIR file, of a machine-code dump, or of a bare body.

llc takes files that are not strict YAML, and few of the keys matter, so those are found by pattern.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from mirtool.ir.model import Function
from mirtool.ir.module import Definition, MachineFrame, Module, Signature
from mirtool.syntax.landmarks import BLOCK_LABEL, BODY, DUMP, FIRST_BLOCK, at_line_starts, starts_line
from mirtool.syntax.llvm.module import LlvmModule
from mirtool.syntax.mir.body import MirBuilder
from mirtool.syntax.mir.header import frame_in_dump, frame_in_yaml
from mirtool.syntax.mir.shapes import mir_shapes
from mirtool.targets.select import machine_target

_DOCUMENT = re.compile(r"\n[ \t]{0,8}+(?:---|\.\.\.)(?!\S)")
_NAME = re.compile(
    r"""\n[ \t]{0,4}name:[ \t]*+(?:'((?>(?:[^'\n]|'')*))'|"([^"\n]*+)"|((?>(?:[^\s#]|[ \t]++(?=[^\s#]))+)))"""
)
_END_OF_BLOCK_SCALAR = re.compile(r"\n[^ \t\n]")
_KEY = re.compile(r"name:|body:|--- \|")
_INSTRUCTION = re.compile(r"\n[ \t]*+((?:[%$][^=\n]*+= )?(?:[A-Z]++_[A-Z]|COPY |PHI ))")
_NOT_IN_A_BODY = "this code is not in a function's body"
_HOW_A_BODY_LOOKS = "a function starts with '---', and its body is the indented lines after 'body: |'"
_OLD_PHYSICAL = re.compile(r"%(?=(?:[sv]gpr\d\w*|exec\w*|vcc\w*|scc|m0|flat_scr\w*|noreg)\b)")
_NOT_SSA = re.compile(r"\nisSSA:[ \t]*+false")
_ONLY_SPACE = re.compile(r"\s*+")
_REGISTERS = re.compile(r"\nregisters:")
_REGISTER = re.compile(r"id:\s*+(\d++),?\s*+class:\s*+'?(\w++)")


class MirModule(Module):
    is_machine = True

    def definitions(self) -> Sequence["MirDefinition"]:
        return self._definitions

    @cached_property
    def _definitions(self) -> list["MirDefinition"]:
        text = self.source.text
        has_keys = any(at_line_starts(_KEY, text, self.start, self.end))
        return list(self._dumps()) or list(self._documents() if has_keys else self._bare_body())

    @cached_property
    def _document_starts(self) -> list[int]:
        later = [marker.start() for marker in _DOCUMENT.finditer(self.source.text, self.start, self.end)]
        return [self.start, *later, self.end]

    @cached_property
    def ir(self) -> LlvmModule:
        """The LLVM IR that the file starts with. It is empty if there is none."""
        starts = self._document_starts
        for start, end in pairwise(starts[:4]):
            if re.compile(r"\s*+---\s+\|").match(self.source.text, start):
                return LlvmModule(self.source, start, end, self.title)
        return LlvmModule(self.source, self.start, self.start, self.title)

    def _documents(self) -> Iterator["MirDefinition"]:
        text, starts = self.source.text, self._document_starts
        for start, end in pairwise(starts):
            if start == self.ir.start < self.ir.end:
                continue
            body = next(at_line_starts(BODY, text, start, end), None)
            header_end = body.start() if body else end
            # The key on the file's first line has no line break before it.
            name = _NAME.search("\n" + text[start:header_end]) or _NAME.search(text, header_end, end)
            self._check_no_code(start, header_end)
            if not name and not body:
                continue
            spelling = (name[1] or name[2] or name[3] or "").replace("''", "'") if name else "unnamed"
            place = start + name.start() if name and name.string is not text else header_end
            body_start = body.end() if body else end
            after = _END_OF_BLOCK_SCALAR.search(text, body_start, end)
            body_end = after.start() if after else end
            if FIRST_BLOCK.match(text, body_end + 1, end):
                body_end = self._end_of_unindented_body(body_end, end)
            self._check_no_code(body_end, end)
            if stray := _INSTRUCTION.search(text, body_end, end):
                raise self.source.error_at(stray.start(1), _NOT_IN_A_BODY, _HOW_A_BODY_LOOKS)
            yield MirDefinition(self, spelling, place, (start, header_end), (body_start, body_end))

    def _check_no_code(self, start: int, end: int) -> None:
        """All but the bodies is passed over, so make sure that no block hides in it."""
        for label in at_line_starts(BLOCK_LABEL, self.source.text, start, end):
            raise self.source.error_at(label.start(), _NOT_IN_A_BODY, _HOW_A_BODY_LOOKS)

    def _dumps(self) -> Iterator["MirDefinition"]:
        text, position = self.source.text, self.start
        while header := DUMP.search(text, position, self.end):
            position = header.end()
            if not starts_line(text, header.start()):
                continue
            position = text.find("# End machine code", position, self.end)
            if position < 0:
                raise self.source.error_at(
                    header.start(), "this dump has no end", "it may have been cut short"
                )
            first = FIRST_BLOCK.search(text, header.end(), position)
            body = (first.start() if first else position, position)
            name, _, properties = header[1].rpartition(":")
            yield MirDefinition(self, name, header.start(), (header.start(), body[0]), body, properties)

    def _bare_body(self) -> Iterator["MirDefinition"]:
        if first := FIRST_BLOCK.search(self.source.text, self.start, self.end):
            end = self._end_of_unindented_body(first.start(), self.end)
            yield MirDefinition(self, "unnamed", first.start(), (0, 0), (first.start(), end))

    def _end_of_unindented_body(self, start: int, end: int) -> int:
        marker = re.compile(r"\n(?:\.\.\.|```|#)").search(self.source.text, start, end)
        return marker.start() if marker else end


class MirDefinition(Definition):
    module: MirModule

    def __init__(
        self,
        module: MirModule,
        name: str,
        start: int,
        header: tuple[int, int],
        body: tuple[int, int],
        dumped_properties: str | None = None,
    ) -> None:
        super().__init__(module, name, start, body[1])
        self._header = header
        self._body = body
        self._dumped_properties = dumped_properties  # None unless it is in a log.

    @cached_property
    def source(self) -> Definition | None:
        return self.module.ir.definition(self.name)

    @property
    def signature(self) -> Signature:
        return self.source.signature if self.source else Signature({})

    @cached_property
    def frame(self) -> MachineFrame:
        read = frame_in_yaml if self._dumped_properties is None else frame_in_dump
        return read(self.module.source.text[slice(*self._header)])

    @property
    def has_body(self) -> bool:
        return not _ONLY_SPACE.fullmatch(self.module.source.text, *self._body)

    @property
    def _is_in_full(self) -> bool:
        """Whether llc wrote it, and left nothing out."""
        return self.module.source.text.find("\nhasWinCFI:", *self._header) >= 0

    def parse(self) -> Function:
        source, dumped = self.module.source, self._dumped_properties
        says_not_ssa = "IsSSA" not in dumped if dumped else bool(_NOT_SSA.search(source.text, *self._header))
        builder = MirBuilder(
            self, says_not_ssa, "dump" if dumped else "full" if self._is_in_full else "short"
        )
        body = source.text[slice(*self._body)]
        if "$" not in body and re.search(r"liveins: +%|implicit(?:-def)? %exec\b", body):
            body = _OLD_PHYSICAL.sub("$", body)  # Before LLVM 7 they were spelled like virtual registers.
        function = builder.build(mir_shapes().statements(source, self._body[0], body))
        if _ONLY_SPACE.fullmatch(source.text, self.end):
            self._check_not_cut_short(function)
        return function

    def _check_not_cut_short(self, function: Function) -> None:
        """MIR need not end with a terminator or `...`. But what llc writes does, and no opcode is partial."""
        source = self.module.source
        last = next(reversed(function.blocks[-1].instructions), None)
        ending = last and machine_target().describe_opcode(last.opcode)
        is_partial = ending and not ending.is_known
        if is_partial or (self._is_in_full and (not ending or ending.falls_through)):
            message = f"the file ends in the middle of {self.name}"
            raise source.error_at(len(source.text.rstrip()), message, "it may have been cut short")

    @cached_property
    def declared_registers(self) -> dict[str, str]:
        table = _REGISTERS.search(self.module.source.text, *self._header)
        if not table:
            return {}
        rows = _REGISTER.findall(self.module.source.text, table.end(), self._header[1])
        return {f"%{number}": register_class for number, register_class in rows}
