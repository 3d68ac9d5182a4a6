"""Split a file into modules, tell the dialect of each from its content, and refuse what is neither."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from mirtool.ir.module import Module
from mirtool.ir.source import MAX_FILE_BYTES, InputError, Source, decode
from mirtool.syntax.landmarks import BODY, DEFINE, DUMP, FIRST_BLOCK, at_line_starts
from mirtool.syntax.llvm.module import LlvmModule

_CHUNK = 1 << 20
_BANNER = re.compile(r"[#;/ \t]*+(?:\*\*\* IR Dump (.*) \*\*\*|-+// (?:IR Dump )?(.*) //-)")
_HEADINGS = ("source_filename", "target triple", "target datalayout")
_WHOLE_MODULE = re.compile(r"\s*+(?:; ModuleID|source_filename|target )")
_DUMP_START = "# Machine code for"
_LANDMARK = re.compile(
    rf"\n(; ModuleID|define|--- \||---(?=\s)|name:(?= +[^ ;])|{'|'.join([_DUMP_START, *_HEADINGS])})"
)
_BINARY = {
    (b"BC\xc0\xde", b"\xde\xc0\x17\x0b"): ("this is LLVM bitcode", "turn it into text with llvm-dis"),
    (b"\xff\xfe", b"\xfe\xff"): ("this file is in UTF-16", "save it as UTF-8"),
    (b"\x03\x02\x23\x07",): ("this is a SPIR-V binary", "give the LLVM IR that it was made from"),
    (b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04", b"\x28\xb5\x2f\xfd"): ("this file is compressed", "unpack it"),
}
_OTHER_LANGUAGES = {
    r"^[ \t]*+(?:(?:func|llvm|tt|gpu)\.(?:func|module)\b|module (?:attributes |@\S++ )?\{)": (
        "this is MLIR",
        "lower it to the LLVM dialect and run mlir-translate --mlir-to-llvmir",
    ),
    r"^[ \t]*+(?:\.(?:text|amdgcn_target|globl|version|visible|section)\b|s_endpgm\b|v_mov_b32)": (
        "this is assembly",
        "give the LLVM IR, or the MIR from llc -stop-before=PASS",
    ),
}


class NoFunctions(InputError):
    """The file is LLVM IR or MIR, but it has only declarations, globals or metadata."""


def source_from_stream(stream: BinaryIO, name: str) -> Source:
    """Stop early on a stream that is binary or has no end."""
    chunks = [stream.read(_CHUNK)]
    _refuse_binary(chunks[0], name)
    while chunks[-1] and len(chunks) <= MAX_FILE_BYTES // _CHUNK + 1:
        chunks.append(stream.read(_CHUNK))
    return source_from_bytes(b"".join(chunks), name)


def source_from_bytes(data: bytes, name: str) -> Source:
    if len(data) > MAX_FILE_BYTES:
        raise too_large(name)
    _refuse_binary(data, name)
    if b"\x1b" in data and (colour := re.search(rb"(?m)^\x1b\[[\d;]*m", data)):
        line = data.count(b"\n", 0, colour.start()) + 1
        raise InputError(
            "this line has a terminal's colour codes", Source("", name), line, hint="save it without them"
        )
    return Source(decode(data), name)


def _refuse_binary(data: bytes, name: str) -> None:
    for signatures, (message, hint) in _BINARY.items():
        if data.startswith(signatures):
            raise InputError(message, Source("", name), hint=hint)
    if data.count(0, 0, 1024) > 3:
        raise InputError("this is binary data, not LLVM IR or MIR", Source("", name))


def too_large(name: str) -> InputError:
    return InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB", Source("", name))


def modules(source: Source) -> list[Module]:
    """Each module of the file, or each dump of a log. Their bodies are not read yet."""
    found = [_module(source, start, end, title) for start, end, title in _sections(source.code)]
    for position, module in enumerate(found):
        if module.title and (
            module.is_machine or not _WHOLE_MODULE.match(source.code, module.start, module.end)
        ):
            from mirtool.syntax.llvm.excerpt import Excerpt

            end = module.start if module.is_machine else module.end
            excerpt = Excerpt(source, module.start, end, module.title, found, position)
            if not module.is_machine:
                found[position] = excerpt
            elif module.ir.start == module.ir.end:
                module.ir = excerpt  # type: ignore[misc]
    return found


def nothing_to_read(source: Source) -> InputError:
    """Why a file in which no function was found is of no use."""
    for pattern, (message, hint) in _OTHER_LANGUAGES.items():
        if re.search(pattern, source.text, re.M):
            return InputError(f"{message}, not LLVM IR or MIR", source, hint=hint)
    if "\r" in source.text and "\n" not in source.text:
        return InputError("the lines end in a lone carriage return", source, hint="save it with LF or CRLF")
    if re.search(
        r"^[ \t]*+(?:[@!%$^]\S*+ *=|(?:declare|target|attributes|source_filename|module|deplibs)\b|;|---)",
        source.text,
        re.M,
    ):
        return NoFunctions("the file defines no functions", source)
    return InputError("the file has no functions in LLVM IR or MIR", source)


def dumps_of_pass(found: list[Module], when: str, name: str) -> list[Module]:
    """`when` is "after" or "before". A pass goes by its flag or by its title."""
    dumps = [module for module in found if module.title.lower().startswith(when)]
    chosen = [dump for dump in dumps if name.lower() in _pass_names(dump.title)]
    if not chosen:
        known = (_pass_names(dump.title)[0] for dump in dumps)
        raise found[0].source.unknown_name(f"dump {when} a pass", name, known)
    return chosen


def _pass_names(title: str) -> list[str]:
    """From `After Machine code sinking (machine-sink)`, or `After GVNPass on kernel`."""
    rest = title.lower().partition(" ")[2]
    described, _, flag = rest.rpartition(" (") if rest.endswith(")") else (rest, "", rest)
    return [flag.removesuffix(")").partition(" on ")[0], described.partition(" on ")[0], rest]


def _sections(text: str) -> Iterator[tuple[int, int, str]]:
    start, title = 0, ""
    for banner in (*_banners(text), None):
        end = banner.start() if banner else len(text)
        for following in _later_modules(text, start, end):
            yield start, following, title
            start = following
        yield start, end, title
        if banner:
            start, title = banner.end(), banner[1] or banner[2] or ""


def _later_modules(text: str, start: int, end: int) -> Iterator[int]:
    """After a function, a module starts at a name, at a repeated heading, or where IR gives way to MIR."""
    first = _LANDMARK.match("\n" + text[start : start + 20])
    seen = {first[1]} if first else set()
    for landmark in _LANDMARK.finditer(text, start, end):
        kind = landmark[1]
        if _DUMP_START in seen:
            is_new = kind != _DUMP_START
        elif "define" in seen:
            is_new = kind not in ("define", *_HEADINGS) or (kind in seen and kind != "define")
        else:
            is_new = kind in ("--- |", _DUMP_START) and "name:" in seen
        if is_new:
            seen.clear()
            yield landmark.start() + 1
        seen.add(kind)


def _banners(text: str) -> Iterator[re.Match[str]]:
    for mention in re.finditer(r" Dump .*", text):
        if banner := _BANNER.match(text, text.rfind("\n", 0, mention.start()) + 1):
            yield banner


def _module(source: Source, start: int, end: int, title: str) -> Module:
    def has(pattern: re.Pattern[str]) -> bool:
        return any(at_line_starts(pattern, source.code, start, end))

    is_machine = has(BODY) or has(DUMP)
    if not is_machine and not has(DEFINE):
        is_machine = bool(FIRST_BLOCK.search(source.text, start, end)) or has(re.compile(r"--- \|"))
    if not is_machine:
        return LlvmModule(source, start, end, title)
    from mirtool.syntax.mir.module import MirModule  # Start-up is most of the time on a small file.

    return MirModule(source, start, end, title)
