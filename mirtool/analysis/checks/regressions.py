"""What has got worse between two builds of the same kernels, whichever lines have moved.

The branches, accesses and barriers of a kernel and of all that it calls are pooled, and each old one may
account for one new one of its kind that is no worse.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from mirtool.analysis.inspection import Access, Barrier, Branch, Inspection, with_callees
from mirtool.analysis.kernels.body import Level
from mirtool.analysis.kernels.places import own_location
from mirtool.ir.names import short_name

Item = Branch | Access | Barrier


class Regression(NamedTuple):
    kernel: Inspection
    new: Item
    old: Item | None  # None if there was nothing in its place.


def _badness(item: Item) -> int:
    """0 is as good as can be. A longer stride is worse than a shorter."""
    if isinstance(item, Branch):
        return min(item.level, Level.UNKNOWN)
    if isinstance(item, Access) and item.pattern == "strided":
        return min(abs(item.step.number or 1 << 20), 1 << 20) if item.step else 1 << 20
    return item.severity if isinstance(item, Barrier) else (item.pattern == "scattered") << 21


def _pooled(kernel: Inspection, everything: Sequence[Inspection]) -> dict[object, list[tuple[Item, object]]]:
    """By kind, each with a mark that survives a move. The copies that unrolling makes count once."""
    worst: dict[tuple[str, str, int, int | None], Item] = {}
    for function in with_callees(kernel, everything):
        items: list[Item] = [*function.branches, *(each for each in function.accesses if each.is_global)]
        for item in [*items, *(each for each in function.barriers if not each.meeting.inner)]:
            place = own_location(item.instruction)
            kind = item.kind if isinstance(item, Access) else type(item).__name__
            key = (
                kind,
                place.file if place else "",
                place.line if place else item.instruction.line,
                place and place.column,
            )
            worst[key] = max(worst.get(key, item), item, key=_badness)
    pools: dict[object, list[tuple[Item, object]]] = {}
    for key in sorted(worst, key=lambda key: key[:3]):
        pools.setdefault(key[0], []).append((worst[key], key[3]))
    return pools


def _worse(
    old: list[tuple[Item, object]], new: list[tuple[Item, object]]
) -> Iterator[tuple[Item, Item | None]]:
    before, after = ([(_badness(item), mark) for item, mark in side] for side in (old, new))
    changes = [
        each
        for each in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if each[0] != "equal"
    ]
    spare = sorted((item for _, i, j, _, _ in changes for item, _ in old[i:j]), key=_badness)
    for _, i, j, k, m in changes:
        for position, (item, _) in enumerate(new[k:m]):
            excuse = (
                next((each for each in spare if _badness(each) >= _badness(item)), None)
                if _badness(item)
                else item
            )
            if excuse is None:
                yield item, old[i + position][0] if j - i == m - k else None
            elif excuse is not item:
                spare.remove(excuse)


def with_earlier(
    old: Sequence[Inspection], new: Sequence[Inspection]
) -> Iterator[tuple[Inspection, Inspection | None]]:
    """Each new kernel, and the old one of its name."""
    before = {
        name: each
        for each in old
        for name in (short_name(each.function.name), each.function.name)[each.is_clone :]
    }
    has_kernels = any(each.is_kernel for each in new)
    for kernel in (each for each in new if each.is_kernel or not has_kernels):
        yield kernel, before.get(kernel.function.name) or before.get(short_name(kernel.function.name))


def regressions(old: Sequence[Inspection], new: Sequence[Inspection]) -> list[Regression]:
    """Of a kernel that is new, only a barrier that some threads miss counts."""
    found = []
    for kernel, earlier in with_earlier(old, new):
        pools = _pooled(earlier, old) if earlier else {}
        for kind, items in _pooled(kernel, new).items():
            if earlier or kind == Barrier.__name__:
                found += [Regression(kernel, *pair) for pair in _worse(pools.get(kind, []), items)]
    return found
