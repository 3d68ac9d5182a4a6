"""What stands before a machine function's body: YAML in a file, and a few lines of prose in a log."""

import re

from mirtool.ir.module import FrameObject, MachineFrame
from mirtool.ir.operands import FrameIndex
from mirtool.targets.select import machine_target

_PHYSICAL = r"\$\w++"
_SECTION = r"(?m)^{}:.*(?:\n[ \t].*)*"
_FIELD = re.compile(r"""([\w-]++):[ \t]*+(?:\{([^{}]*+)\}|'([^']*+)'|([^\s,}]*+))""")
_DUMPED_OBJECT = re.compile(
    r"fi#(-?\d{1,9}): (?:id=\d+ )?(?:size=(\d{1,18})|variable sized), align=(\d{1,18})"
    r"(?:, fixed)?(?:, at location \[SP([-+]\d{1,18})?\])?"
)


def _section(text: str, key: str) -> str:
    found = re.search(_SECTION.format(key), text)
    return found[0] if found else ""


def _fields(text: str) -> dict[str, str]:
    return {key: mapping or quoted or plain for key, mapping, quoted, plain in _FIELD.findall(text)}


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else 0


def frame_in_yaml(text: str) -> MachineFrame:
    objects = {}
    for key in ("fixedStack", "stack"):
        for row in _section(text, key).split("- ")[1:]:
            fields = _fields(row)
            size, alignment, offset = (
                _number(fields.get(name, "")) for name in ("size", "alignment", "offset")
            )
            index = FrameIndex(_number(fields.get("id", "")), key == "fixedStack")
            objects[index] = FrameObject(size, alignment or 1, offset if index.is_fixed else None)
    return MachineFrame(
        frozenset(key.lower() for key in re.findall(r"(?m)^(\w++):[ \t]*+true\b", text)),
        [*map(machine_target().physical_register, re.findall(_PHYSICAL, _section(text, "liveins")))],
        objects,
        _fields(_section(text, "machineFunctionInfo")),
    )


def frame_in_dump(text: str) -> MachineFrame:
    title, _, rest = text.partition("\n")
    found = _DUMPED_OBJECT.findall(rest)
    fixed = sum(number.startswith("-") for number, *_ in found)
    objects = {}
    for number, size, alignment, offset in found:
        is_fixed = number.startswith("-")  # They count down from -1 here, and up from 0 in operands.
        index = FrameIndex(int(number) + fixed * is_fixed, is_fixed)
        objects[index] = FrameObject(int(size or 0), int(alignment), int(offset or 0) if is_fixed else None)
    return MachineFrame(
        frozenset(re.findall(r"\w++", title.rpartition(":")[2].lower())),
        [
            *map(
                machine_target().physical_register, re.findall(_PHYSICAL, _section(rest, "Function Live Ins"))
            )
        ],
        objects,
    )
