"""Split a file into modules, tell the dialect of each from its content, and refuse what is neither."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from mirtool.ir.module import Module
from mirtool.ir.source import MAX_FILE_BYTES, InputError, Source, decode
from mirtool.syntax.landmarks import BLOCK_LABEL, BODY, DEFINE, DUMP, FIRST_BLOCK, at_line_starts
from mirtool.syntax.llvm.module import LlvmModule

_CHUNK = 1 << 20
_BANNER = r"[#;/ \t]*+(?:\*\*\* IR Dump (.*) \*\*\*|-+// (?:IR Dump )?(.*) //-)"
_HEADINGS = ("source_filename", "target triple", "target datalayout")
_IR_BRANCH = re.compile(r"br (?:label|i1) ")  # Blocks of LLVM IR may be called bb.1 too.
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
    r"^(?:#include\b|@triton\.|(?:extern \"C\" )?(?:__global__|(?:__)?kernel) )": (
        "this is a kernel's source",
        "compile it with clang -g -S -emit-llvm, or take the .llir file from Triton",
    ),
    r"^[ \t]*+(?:(?:func|llvm|tt|gpu)\.(?:func|module)\b|module (?:attributes |@\S++ )?\{)": (
        "this is MLIR",
        "lower it to the LLVM dialect and run mlir-translate --mlir-to-llvmir",
    ),
    r"^[ \t]*+(?:\.(?:text|amdgcn_target|globl|version|visible|section)\b|s_endpgm\b|v_mov_b32)": (
        "this is assembly",
        "give the LLVM IR, or the MIR from llc -stop-before=PASS",
    ),
}
_PREFIXED = (
    r"^([ \t]*+(?![;#@!\"]|//)\S[^\n;]{0,80}?)"
    r"(?:define [^\n@]*+@|# Machine code for function |body:[ \t]*+\||bb\.0[^\n:]{0,80}:$)"
)
_PREFIXES = {
    r"^\s*>": "this text is quoted with '>'",
    r"\d\d:\d\d": "each line is stamped with a time, as in a CI log",
    r"^[-+]\s*$": "this is a diff",
    "": "each line has other text before the code",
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
    return source_from_text(decode(data), name)


def source_from_text(text: str, name: str) -> Source:
    source = Source(text, name)
    if "::" in text or ")(" in text:
        from mirtool.syntax.llvm.demangled import with_quoted_names

        source.text = with_quoted_names(source.text)
    return source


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
    if not any(module.title for module in found):
        return found
    from mirtool.syntax.logs import linked

    return linked(found)


def nothing_to_read(source: Source) -> InputError:
    """Why a file in which no function was found is of no use."""
    if prefixed := re.search(_PREFIXED, source.text, re.M):
        cause = next(cause for pattern, cause in _PREFIXES.items() if re.search(pattern, prefixed[1]))
        hint = f"remove what stands before the code on each line, as '{prefixed[1].strip()}' does here"
        return source.error_at(prefixed.start(), cause, hint)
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
        if banner := re.compile(_BANNER).match(text, text.rfind("\n", 0, mention.start()) + 1):
            yield banner


def _module(source: Source, start: int, end: int, title: str) -> Module:
    def has(pattern: re.Pattern[str]) -> bool:
        return any(at_line_starts(pattern, source.code, start, end))

    is_machine = has(BODY) or has(DUMP)
    if not is_machine and not has(DEFINE) and not has(_IR_BRANCH):
        is_machine = bool(FIRST_BLOCK.search(source.text, start, end)) or has(re.compile(r"--- \|"))
    if not is_machine:
        return LlvmModule(source, start, end, title)
    from mirtool.syntax.mir.module import MirModule  # Start-up is most of the time on a small file.

    module = MirModule(source, start, end, title)
    # If llc is stopped before it selects instructions, the code is still in the IR that it embeds.
    ir = module.ir
    if not any(at_line_starts(BLOCK_LABEL, source.text, ir.end, end)) and not has(DUMP):
        first_line = source.text.find("\n", source.text.find("|", ir.start, ir.end), ir.end)
        if any(at_line_starts(DEFINE, source.code, ir.start, ir.end)):
            return LlvmModule(source, first_line + 1, ir.end, title)
    return module
