"""Match the functions of two files."""

from collections.abc import Sequence
from itertools import zip_longest

from mirtool.ir.module import Definition

Pair = tuple[Definition | None, Definition | None]


def pair_by_name(before: Sequence[Definition], after: Sequence[Definition]) -> dict[str, list[Pair]]:
    """Functions of one name pair up in their order, since a log may dump each several times.

    If only the later file does, each of those pairs up with the one original.
    """
    sides: dict[str, tuple[list[Definition], list[Definition]]] = {}
    for side, definitions in enumerate((before, after)):
        for definition in definitions:
            sides.setdefault(definition.name, ([], []))[side].append(definition)
    return {
        name: list(zip_longest(old, new, fillvalue=old[0] if len(old) == 1 and new else None))
        for name, (old, new) in sides.items()
    }
