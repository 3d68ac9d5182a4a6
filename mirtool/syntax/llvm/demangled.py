"""Compiler Explorer demangles the names in LLVM IR, and at times leaves them without quotes."""

import re

from mirtool.cache import long_pattern

_GROUP = r"\([^();\n]*+\)"
for _ in range(8):
    _GROUP = rf"\((?>(?:[^();\n]++|{_GROUP})*)\)"
_QUALIFIERS = r"(?>(?: const| volatile| &&?| \[clone [^]\n]*+\]|\.[\w.]++)*)"
# A function's name ends in the C++ parameters, and those of LLVM follow with no space between.
_PARAMETERS = rf"{_GROUP}(?!\S)(?!{_QUALIFIERS}[(:])"
_NAME = rf'(?:[^(;/\n"]*+(?:(?<=operator)/=?)?{_GROUP})+?{_QUALIFIERS}'
_FUNCTION = rf"(?:define|declare) [^@\n]*+@({_NAME})(?={_PARAMETERS})"
_VARIABLE = r'@(?![-\w$.]++\s*=)([^"=\n]+) = '


def with_quoted_names(text: str) -> str:
    """It is then valid, and has the same lines."""
    names = {
        function or variable
        for function, variable in long_pattern(rf"\n(?:{_FUNCTION}|{_VARIABLE})").findall(f"\n{text}")
    }
    if not names:
        return text
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    uses = re.compile(rf'"[^"\n]*+"|([@$])({longest_first})(?![-\w$.:])')
    return uses.sub(lambda use: f'{use[1]}"{use[2]}"' if use[1] else use[0], text)
