"""Make a user's text fit to show: no control characters, and no longer than need be."""

import re

from mirtool.ir.source import encode

_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff\ufffe\uffff]"
_PLAIN_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))


def printable(text: str) -> str:
    """Control characters and stray bytes as LLVM escapes them. Tabs and line breaks stay."""
    if text.isascii() and not text.encode().translate(None, _PLAIN_BYTES):
        return text
    return re.sub(_UNPRINTABLE, lambda found: "".join(f"\\{byte:02X}" for byte in encode(found[0])), text)


def visible(text: str) -> str:
    """On one line, for DOT and HTML."""
    return text if text.isprintable() else printable(text).replace("\t", " ").replace("\n", "\\0A")


def shorten(text: str, longest: int = 400) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."
