"""Register banks, classes and physical registers."""

import re
from functools import cache
from typing import Literal

from mirtool.ir.operands import PhysicalRegister
from mirtool.targets.base import Bank

_SCALAR_CLASS = r"(?:(?:gfx_)?ccr_|pseudo_)?(?:sreg|sgpr|ttmp|scc|m0|aperture)"
_PAIRS = ("$exec", "$vcc", "$flat_scr")
_ROLES: dict[str, Literal["exec", "lane mask", "condition", "stack", "mode"]] = {
    **dict.fromkeys(("$exec", "$exec_lo", "$exec_hi"), "exec"),
    **dict.fromkeys(("$vcc", "$vcc_lo", "$vcc_hi"), "lane mask"),
    **dict.fromkeys(("$sgpr32", "$sgpr33", "$sp_reg", "$fp_reg"), "stack"),
    "$scc": "condition",
    "$mode": "mode",
}


@cache
def bank_of_class(register_class: str, is_boolean: bool) -> Bank:
    if register_class in ("", "_"):
        return "generic"
    if register_class == "sgpr":
        return "scalar"
    if register_class == "vcc" or register_class.startswith("sreg_1_") or register_class == "sreg_1":
        return "mask"
    if re.match(_SCALAR_CLASS, register_class) and not re.search("_v(?:reg|s_)", register_class):
        return "mask" if is_boolean else "scalar"
    return "vector"


@cache
def width_of_class(register_class: str) -> int:
    """0 for a bank, and for a class whose width is the wave's."""
    found = re.search(r"_(?:lo)?(\d{2,4})(?![^_])", register_class)
    return int(found[1]) if found else 0


@cache
def subregister(name: str) -> tuple[int, int] | None:
    """The lowest bit and the width of `sub2_sub3` or `sub1_hi16`."""
    if not re.fullmatch(r"(?:sub\d\d?_)*(?:sub\d\d?|lo16|hi16)", name):
        return None
    numbers = [int(number) for number in re.findall(r"sub(\d+)", name)] or [0]
    return 32 * numbers[0] + 16 * name.endswith("hi16"), 16 if name.endswith("16") and "sub16" not in name[
        -5:
    ] else 32 * len(numbers)


@cache
def physical_register(name: str) -> PhysicalRegister:
    """Its units have 32 bits."""
    if name in ("_", "$noreg"):
        return PhysicalRegister(name)
    half = name[-4:-2] if name.endswith(("_lo16", "_hi16")) else ""
    numbered = tuple(f"${unit}" for unit in re.findall(r"(?:[sva]gpr|ttmp)\d+", name))
    units = (f"{name}_lo", f"{name}_hi") if name in _PAIRS else numbered or (name,)
    return PhysicalRegister(
        name, units, name.startswith(("$vgpr", "$agpr", "$lds_direct")), _ROLES.get(name, ""), half
    )
