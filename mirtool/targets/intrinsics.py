"""Intrinsics that belong to no one target, and how the name of any intrinsic is looked up."""

import re
from collections.abc import Container

from mirtool.targets.base import Rule, source, table, unknown

_TYPE_SUFFIX = re.compile(r"(?>(?:(?:nx)?[va]\d++)*)(?:b?f\d+|[iu]\d+|p\d\w*|ppcf128|sl?_\w*|t\w+t|\d+)")

UNKNOWN = unknown("intrinsic")
ATOMIC = source("lanes take turns at an atomic operation, so each sees its own old value")


def stem_in(names: Container[str], name: str) -> str:
    """`name` with as few type suffixes removed as puts it among `names`. Empty if none does."""
    while name not in names:
        name, _, suffix = name.rpartition(".")
        if not _TYPE_SUFFIX.fullmatch(suffix):
            return ""
    return name


def reads_memory(name: str) -> bool:
    """Whether it loads through its pointer operands, and so follows the target's rule for loads."""
    return name.startswith(
        ("llvm.masked.", "llvm.vp.load", "llvm.vp.gather", "llvm.matrix.column.major.load")
    )


def common_rule(name: str) -> Rule | None:
    name = name.removeprefix("llvm.").removeprefix("experimental.constrained.").removeprefix("experimental.")
    is_pure = name.startswith("vector.reduce.") or stem_in(table("common-intrinsics"), name)
    return None if is_pure else UNKNOWN
