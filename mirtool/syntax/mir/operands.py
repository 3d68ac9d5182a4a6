"""What the operands of Machine IR mean. The grammar gives each as a run of atoms, or as one bracket."""

import re
from functools import lru_cache

from mirtool.cache import long_pattern
from mirtool.ir.operands import (
    Aggregate,
    Constant,
    FrameIndex,
    Global,
    Integer,
    MemoryOperand,
    Symbol,
    Undefined,
)
from mirtool.ir.source import unquote
from mirtool.ir.types import FLOATS, OPAQUE, Type, integer, pointer, vector
from mirtool.syntax.literals import literal

IMMEDIATE = integer(64)

_TYPE = re.compile(r"\((?:<(?:vscale x )?(\d{1,9}) x )?([a-z]+)(\d{1,9})>?\)")
_FLOAT_NAMES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
_FRAME_INDEX = re.compile(r"%(fixed-)?stack\.(\d{1,9})")
_MEMORY = long_pattern(
    r"""\(\s*(?P<flags>(?:[-a-z]+\s+|"[^"]*"\s+)*?)(?P<kind>load\s+store|load|store)\s+"""
    r"""(?:syncscope\((?P<scope>"[^"]*")\)\s*)?"""
    r"""(?P<ordering>(?:(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\s+)*)"""
    r"""(?:(?P<type>\([^()]*\))|(?P<bytes>\d{1,9})|unknown-size)?"""
    r"""(?:\s*(?:from|into|on)\s+(?P<base>(?:"[^"]*"|`[^`]*`|[^\s,()]|\s(?![-+]\s))+)"""
    r"""(?:\s(?P<offset>[-+]\s\d{1,18}))?)?(?P<rest>.*)"""
)
_FIELD = re.compile(r", (align|addrspace) (\d{1,18})")


def low_level_type(text: str) -> Type:
    """From `(s32)`, `(p1)` or `(<2 x s16>)`."""
    found = _TYPE.fullmatch(text)
    if not found:
        return OPAQUE
    number, name = int(found[3]), _FLOAT_NAMES.get(found[2] + found[3], "")
    scalar = pointer(number) if found[2] == "p" else FLOATS.get(name) or integer(number)
    return vector(int(found[1]), scalar) if found[1] else scalar


@lru_cache(maxsize=4096)
def constant(kinds: tuple[str, ...], atoms: tuple[str, ...]) -> Constant:
    """`kinds` has the terminal of each atom."""
    relocation = ""
    if atoms[0] == "target-flags" and len(atoms) > 2:
        relocation, kinds, atoms = atoms[1][1:-1], kinds[2:], atoms[2:]
    first, rest = atoms[0], "".join(atoms[1:])
    if kinds == ("NUMBER",):
        return literal(first, IMMEDIATE)
    if kinds[0] == "GLOBAL" and re.fullmatch(r"(?:[-+]\d{1,18})?", rest):
        return Global(unquote(first[1:]), int(rest or 0), relocation)
    if index := _FRAME_INDEX.match(first):
        return FrameIndex(int(index[2]), bool(index[1]))
    if rest and (first in FLOATS or re.fullmatch(r"i\d{1,9}", first)):
        return literal(rest, FLOATS.get(first) or integer(int(first[1:])))
    if first in ("intpred", "floatpred"):
        return Symbol("predicate", rest[1:-1])
    if first == "shufflemask":
        lanes = (word.strip() for word in rest[1:-1].split(","))
        mask = tuple(literal(lane, integer(32)) for lane in lanes)
        if all(isinstance(lane, Integer | Undefined) for lane in mask):
            return Aggregate(mask, vector(len(mask), integer(32)))
    if first.startswith("%subreg."):
        return Symbol("subregister", first.removeprefix("%subreg."))
    if first.startswith("&"):
        return Symbol("external", unquote(first[1:]))
    return Symbol(
        "metadata" if kinds[0] == "METADATA" else "other", " ".join(atom.strip("[]") for atom in atoms)
    )


@lru_cache(maxsize=4096)
def memory_operand(text: str, stack_space: int) -> MemoryOperand:
    """From `(volatile load (s32) from %ir.p + 4, addrspace 1)`. What we cannot read may do anything."""
    found = _MEMORY.fullmatch(text)
    if not found:
        return MemoryOperand(True, True, OPAQUE, 0, is_volatile=True)
    fields = {name: int(number) for name, number in _FIELD.findall(found["rest"])}
    base: FrameIndex | Symbol | None = None
    space: int | None = 0
    if index := _FRAME_INDEX.match(found["base"] or ""):
        base, space = FrameIndex(int(index[2]), bool(index[1])), stack_space
    elif found["base"]:
        base = Symbol("other", found["base"])
        space = stack_space if base.name == "stack" else 0 if base.name == "unknown-address" else None
    flags = found["flags"].split()
    return MemoryOperand(
        "load" in found["kind"],
        "store" in found["kind"],
        integer(8 * int(found["bytes"])) if found["bytes"] else low_level_type(found["type"] or ""),
        fields.get("addrspace", space),
        fields.get("align", 0),
        tuple(found["ordering"].split()),
        unquote(found["scope"] or ""),
        "volatile" in flags,
        "invariant" in flags,
        base,
        int((found["offset"] or "0").replace(" ", "")),
    )
