"""Find the plain accesses that have moved across a point where others may look, or may have written.

No such thread runs here, so the move changes no value. It takes the order of the accesses to see it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mirtool.sim.memory import Access
from mirtool.sim.wave import Event, Run
from mirtool.validate.stores import keys_of


class _Times(NamedTuple):
    """For each key, the positions of its first and its last access in a list."""

    keys: Any
    first: Any
    last: Any

    def at(self, chosen: Any) -> "_Times":
        return _Times(*(column[chosen] for column in self))


def _times(accesses: Sequence[Access], counts: Any = True) -> _Times:
    """`counts` has a flag for each access."""
    keys, sizes = keys_of(accesses), [access.byte_count for access in accesses]
    chosen = np.broadcast_to(np.array(counts, bool), len(accesses)).repeat(sizes)
    keys, positions = keys[chosen], np.arange(len(accesses)).repeat(sizes)[chosen]
    (unique, first), (_, last) = (np.unique(each, return_index=True) for each in (keys, keys[::-1]))
    return _Times(unique, positions[first], positions[::-1][last])


def _common(old: _Times, new: _Times) -> tuple[_Times, _Times]:
    _, in_old, in_new = np.intersect1d(old.keys, new.keys, assume_unique=True, return_indices=True)
    return old.at(in_old), new.at(in_new)


def _last_among(times: _Times, flags: Any, threads: Sequence[int]) -> int | None:
    found = times.last[flags][np.isin(times.keys[flags] >> 32, threads)]
    return int(found[0]) if len(found) else None


class Motion:
    """Its methods take two events that match."""

    def __init__(self, expected: Run, actual: Run) -> None:
        self._old, self._new = expected.memory, actual.memory

    @cached_property
    def _stores(self) -> tuple[_Times, _Times]:
        return _common(_times(self._old.results), _times(self._new.results))

    def moved_store(self, old: Event, new: Event, threads: Sequence[int]) -> Access | None:
        """One side has made it by now, and the other makes it only later.

        If its own side overwrites it later, it may have been dropped, and not moved.
        """
        sides = [*zip(self._stores, (old, new), (self._old, self._new), strict=True)]
        for (own, event, memory), (other, match, _) in (sides, sides[::-1]):
            is_moved = (own.last < event.stores) & (other.first >= match.stores)
            if (position := _last_among(own, is_moved, threads)) is not None:
                return memory.results[position]
        return None

    @cached_property
    def _loads(self) -> tuple[_Times, _Times]:
        """Without those whose result is unused, or may have come from a store of the thread's own."""
        accesses = self._old.accesses
        is_used = [a.content is None and any(v.users for v in a.instruction.results) for a in accesses]
        loads, stores = _times(accesses, is_used), _times(accesses, [a.content is not None for a in accesses])
        reloads, earlier = _common(loads, stores)
        loads = loads.at(~np.isin(loads.keys, reloads.keys[earlier.first < reloads.last]))
        return _common(loads, _times(self._new.accesses))

    def hoisted_load(self, old: Event, new: Event, threads: Sequence[int]) -> Access | None:
        """BEFORE makes it after its event, and AFTER only before. Both have to be LLVM IR."""
        own, other = self._loads
        position = _last_among(own, (own.last >= old.accesses) & (other.last < new.accesses), threads)
        return None if position is None else self._old.accesses[position]
