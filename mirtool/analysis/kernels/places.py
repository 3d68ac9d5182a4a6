"""Where something stands in the author's own source, as against in the libraries that it uses."""

import re

from mirtool.ir.model import Function, Instruction
from mirtool.ir.module import SourceLocation
from mirtool.ir.names import KERNEL_BODY
from mirtool.targets.builtins import plain_name

_LIBRARY_PATH = re.compile(
    r"^/(?:usr|opt)/(?:.*/)?include/|/(?:site|dist)-packages/|/lib/clang/|/device-libs/"
)


def is_library(function: Function) -> bool:
    location = function.definition.location
    is_reserved = plain_name(function.name).startswith("__") and not function.name.startswith(KERNEL_BODY)
    return is_reserved or bool(location and _LIBRARY_PATH.search(location.file))


def own_location(instruction: Instruction) -> SourceLocation | None:
    """Code that was inlined from another file is charged to the line that called it."""
    found = instruction.function.definition.module.locations(instruction)
    return next((each for each in found if each.file == found[-1].file), None)
