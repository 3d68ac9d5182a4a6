"""The value of a number or of a word such as `poison`, in either dialect."""

import re
import struct
from functools import lru_cache

from mirtool.ir.operands import Aggregate, Constant, Float, Global, Integer, Symbol, Undefined
from mirtool.ir.source import encode, unquote
from mirtool.ir.types import Type

_MAX_DIGITS = 4000
_EXPONENT_BITS = {"half": 5, "bfloat": 8, "float": 8, "double": 11}


@lru_cache(maxsize=4096)
def literal(text: str, type: Type) -> Constant:
    """What cannot be a value of the type is a symbol, since we do not check types."""
    if text in ("undef", "poison"):
        return Undefined(type, text == "poison")
    if text in ("zeroinitializer", "null", "none"):
        return zero(type)
    if text.startswith('c"'):
        return Aggregate(tuple(Integer(byte, type.element(0)) for byte in encode(unquote(text[1:]))), type)
    if "@" in text and not text.startswith("blockaddress"):
        return Global(unquote(text.partition("@")[2]))
    try:
        if len(text) <= _MAX_DIGITS:
            return (
                Float(_float_bits(text, type), type)
                if type.kind == "float"
                else Integer(_integer(text), type)
            )
    except (ValueError, KeyError):
        pass
    return Symbol("other", text)


def zero(type: Type) -> Constant:
    if type.kind in ("vector", "array", "struct"):
        return Aggregate((), type)
    return Float(0, type) if type.kind == "float" else Integer(0, type)


def _integer(text: str) -> int:
    if text in ("true", "false"):
        return int(text == "true")
    if text.startswith("s0x"):  # Its sign is its highest set bit, as in LLVM's lexer.
        number = int(text[3:], 16)
        return number - (1 << number.bit_length()) if number else 0
    return int(text.removeprefix("u"), 16 if "x" in text else 10)


def _float_bits(text: str, type: Type) -> int:
    if exact := re.fullmatch(r"(?:f0x|0x[HRK])([0-9A-Fa-f]+)", text):
        return int(exact[1], 16)
    if re.fullmatch(r"0x[LM][0-9A-Fa-f]{32}", text):  # The low half comes first.
        return int(text[19:] + text[3:19], 16)
    fraction_bits = type.bits - 1 - _EXPONENT_BITS[type.name]
    infinity, quiet = (1 << type.bits - 1) - (1 << fraction_bits), 1 << fraction_bits - 1
    if nan := re.fullmatch(r"([-+])([qs]?)nan(?:\((\w*)\))?", text):
        payload = int(nan[3] or "0", 0) % quiet
        return (nan[1] == "-") << type.bits - 1 | infinity | (payload if nan[2] == "s" else payload | quiet)
    if re.fullmatch(r"0x[0-9A-Fa-f]{1,16}", text):  # The bits of a double, whatever the type.
        double = int(text, 16)
    else:
        double = struct.unpack("<Q", struct.pack("<d", float.fromhex(text) if "x" in text else float(text)))[
            0
        ]
    sign, exponent, fraction = double >> 63 << type.bits - 1, double >> 52 & 0x7FF, double % (1 << 52)
    if type.bits == 64 or exponent == 0x7FF:
        return double if type.bits == 64 else sign | infinity | fraction >> 52 - fraction_bits
    # Round the significand to nearest, ties to even. A carry out of it lands in the exponent.
    exponent += (infinity >> fraction_bits + 1) - 1023
    dropped = 52 - fraction_bits + max(1 - exponent, 0)
    kept, rest = divmod(fraction | 1 << 52, 1 << dropped)
    kept += 2 * rest + kept % 2 > 1 << dropped
    return sign | min((max(exponent - 1, 0) << fraction_bits) + kept, infinity)
