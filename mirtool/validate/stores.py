"""Compare what two runs leave in memory: for each lane, the last value that it wrote to each byte."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mirtool.ir.model import Instruction
from mirtool.sim import addresses
from mirtool.sim.cells import MADE_UP, POISON, UNDEFINED, WRITTEN, Cells
from mirtool.sim.memory import Access, Indices
from mirtool.sim.values.bits import gravest
from mirtool.sim.wave import Run
from mirtool.validate.differences import Difference, Observation, surest
from mirtool.validate.words import have_same_words

_INDEX = (1 << 32) - 1
_WIDEST = 64  # A load may be widened to so many aligned bytes.
_NONE = np.zeros(0, np.int64)


def keys_of(accesses: Sequence[Access]) -> Any:
    """One for each byte of each. A key is a thread, and below it the index of a byte."""
    each = [access.indices for access in accesses]
    rows, columns = np.array([indices.shape for indices in each], np.intp).reshape(-1, 2).T
    threads = np.concatenate([_NONE, *[a.threads for a in accesses]])
    indices = np.concatenate([_NONE, *[indices.ravel() for indices in each]])
    return indices | (threads << 32).repeat(columns.repeat(rows))


class LastStores:
    """Its `keys` are in order."""

    def __init__(self, run: Run, accesses: Sequence[Access]) -> None:
        self.run = run
        self.accesses = accesses
        keys = keys_of(accesses)
        order = keys.argsort(kind="stable")
        keys, is_last = keys[order], np.ones(len(keys), bool)
        is_last[:-1] = keys[1:] != keys[:-1]
        self.keys, self._places = keys[is_last], order[is_last]
        self.cells = np.concatenate(
            [_NONE.astype(np.uint64), *(a.stored.ravel() for a in accesses if a.content is not None)]
        )[self._places]

    def find(self, keys: Any) -> tuple[Any, Any]:
        """Where each is, and whether it is."""
        if not len(self.keys):
            return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return places, self.keys[places] == keys

    def content(self, keys: Any) -> Cells:
        """What the lane wrote, or else what is there in the end. 0 where nobody has looked."""
        places, is_own = self.find(keys)
        final = final_content(self.run, keys & _INDEX)
        return np.where(is_own, self.cells[places], final) if len(self.keys) else final

    def writer(self, key: int) -> Access | None:
        (place,), (is_own,) = self.find(np.array([key]))
        ends = np.cumsum([access.byte_count for access in self.accesses])
        return self.accesses[int(np.searchsorted(ends, self._places[place], "right"))] if is_own else None


def final_content(run: Run, indices: Indices) -> Cells:
    written, initial = run.memory.written(indices), run.memory.image.cells[indices].astype(np.uint64)
    return np.where(written, written, np.where(initial, initial & 255 | 1 << WRITTEN, 0))


def _wrong_cells(expected: Cells, actual: Cells) -> tuple[Any, Any]:
    """As `wrong_bits`. A byte that nobody has looked at may hold anything, so it matches nothing."""
    differing = np.where((expected == 0) | (actual == 0), 255, expected ^ actual | actual >> POISON)
    differing &= ~(expected >> UNDEFINED | expected >> POISON) & 255
    return differing & ~((expected & ~(actual >> POISON << MADE_UP) | actual) >> MADE_UP) != 0, differing != 0


def _ignored(expected: Run, actual: Run, indices: Indices) -> Any:
    """A variable that only the module can see may lose its stores, if it loses all its other uses too."""
    module, layout = expected.program.function.definition.module.ir, expected.program.target.layout
    ignored = np.zeros(len(indices), bool)
    for name in expected.variables.keys() - actual.variables.keys():
        variable, start = module.variable(name), expected.variables[name]
        is_unused = not actual.program.function.definition.module.ir.is_address_taken(name)
        if variable and variable.is_internal and is_unused and start < addresses.LOCAL:
            where = expected.memory.image.addresses_of(indices)
            ignored |= (where >= start) & (where < start + layout.size(variable.type))
    return ignored


def _observation(stores: LastStores, writer: Access | None, keys: Any) -> Observation | None:
    if writer is None:
        return None
    memory, cells = stores.run.memory, stores.content(keys)
    (value,) = memory.codec.decode(np.where(cells, cells, 255 << UNDEFINED)[None], [8 * len(keys)])
    address = int(memory.image.addresses_of(keys[:1] & _INDEX)[0])
    return Observation(writer.instruction, "store", [value], address, position=writer.position)


def _difference(old: LastStores, new: LastStores, key: int, is_sure: bool) -> Difference:
    """It shows the part of the store that has the byte: all of it, or the four bytes around."""
    writers = old.writer(key), new.writer(key)
    access, thread, index = writers[1] or writers[0], key >> 32, key & _INDEX
    assert access
    row = access.indices[access.threads == thread][0]
    start = int(np.flatnonzero(row == index)[0]) // 4 * 4
    keys = thread << 32 | (row if len(row) <= 8 else row[start : start + 4])
    expected, actual = (
        _observation(side, writer, keys) for side, writer in zip((old, new), writers, strict=True)
    )
    origins = (side.run.memory.codec.origin_in(side.content(np.array([key]))) for side in (old, new))
    return Difference(
        thread,
        "value" if expected and actual else "presence",
        expected,
        actual,
        None if is_sure else gravest(origins),
        byte=index,
    )


def _without_overwritten(stores: list[Access]) -> list[Access]:
    last = {store.footprint: store for store in stores}
    return stores if len(last) == len(stores) else [each for each in stores if last[each.footprint] is each]


def compare_stores(expected: Run, actual: Run, thread: int | None = None) -> Difference | None:
    """Lanes take turns at an atomic, so for its bytes only the final value counts."""
    atomics = {
        event.instruction
        for run in (expected, actual)
        for events in run.events.values()
        for event in events
        if event.kind == "atomic"
    }
    stores = expected.memory.results, actual.memory.results
    if not atomics:
        stores = _without_overwritten(stores[0]), _without_overwritten(stores[1])
        if have_same_words(*stores):
            return None
    old, new = LastStores(expected, stores[0]), LastStores(actual, stores[1])
    keys = old.keys if np.array_equal(old.keys, new.keys) else np.union1d(old.keys, new.keys)
    if not atomics and len(keys) == len(old.keys) == len(new.keys) and np.array_equal(old.cells, new.cells):
        return None
    if thread is not None:
        keys = keys[keys >> 32 == thread]
    if not len(keys):
        return None
    keys = keys[~_ignored(expected, actual, keys & _INDEX)]
    shared = _indices_of(atomics, [*old.accesses, *new.accesses])
    is_shared = np.isin(keys & _INDEX, shared) if atomics else np.zeros(len(keys), bool)
    sides = [
        np.where(is_shared, final_content(side.run, keys & _INDEX), side.content(keys)) for side in (old, new)
    ]
    found = []
    for is_sure, wrong in zip((True, False), _wrong_cells(*sides), strict=True):
        if wrong.any():
            first = int(np.flatnonzero(wrong)[0])
            difference = _difference(old, new, int(keys[first]), is_sure)
            found.append(_in_the_end(difference, expected, actual) if is_shared[first] else difference)
    return surest(found)


def _indices_of(instructions: Collection[Instruction], accesses: Sequence[Access]) -> Indices:
    return np.concatenate(
        [_NONE, *(access.indices.ravel() for access in accesses if access.instruction in instructions)]
    )


def _in_the_end(difference: Difference, expected: Run, actual: Run) -> Difference:
    shown = difference.expected or difference.actual
    assert shown and shown.address is not None
    indices = expected.memory.image.locate(np.array([shown.address], np.uint64), shown.operands[0].width // 8)

    def final(run: Run, own: Observation | None) -> Observation:
        return (own or shown)._replace(
            operands=run.memory.codec.decode(final_content(run, indices), [8 * indices.size])
        )

    sides = final(expected, difference.expected), final(actual, difference.actual)
    origin = gravest(side.operands[0].marks.origin for side in sides)
    return difference._replace(aspect="final value", expected=sides[0], actual=sides[1], origin=origin)


def stray_load(expected: Run, actual: Run) -> Difference | None:
    """A load from past all that BEFORE touches of an argument's buffer, which may just as well end there."""
    image, known = expected.memory.image, {a.footprint.key for a in expected.memory.accesses}
    loads = [a for a in actual.memory.accesses if a.content is None and a.footprint.key not in known]
    if not loads:
        return None
    touched = image.addresses_of(
        np.concatenate([_NONE, *(a.indices.ravel() for a in expected.memory.accesses)])
    )
    # In order, and with one that lies below all buffers and one above.
    touched = np.unique(np.concatenate([touched | _WIDEST - 1, np.array([0, 1 << 63], np.uint64)]))
    for load in loads:
        starts = image.addresses_of(load.indices[:, 0])
        buffers, later = (addresses.buffer_of(x) for x in (starts, touched[np.searchsorted(touched, starts)]))
        for row in np.flatnonzero((buffers != later) & (buffers != 0))[:1]:
            seen = Observation(load.instruction, "load", (), int(starts[row]), position=load.position)
            return Difference(int(load.threads[row]), "bounds", None, seen)
    return None


def first_race(run: Run, harmless: Collection[Instruction]) -> Instruction | None:
    """A load of a byte that another thread stores to, with no barrier between."""
    for epoch in range(run.epoch + 1):
        accesses = [access for access in run.memory.accesses if access.epoch == epoch]
        written = LastStores(run, [access for access in accesses if access.content is not None]).keys
        indices, first, counts = np.unique(written & _INDEX, return_index=True, return_counts=True)
        for access in accesses if len(indices) else ():
            if access.content is None and access.instruction not in harmless:
                read = access.indices
                places = np.minimum(np.searchsorted(indices, read), len(indices) - 1)
                is_other = (counts[places] > 1) | (written[first[places]] >> 32 != access.threads[:, None])
                if ((indices[places] == read) & is_other).any():
                    return access.instruction
    return None


def other_writer(run: Run, thread: int, index: int) -> Instruction | None:
    """A store of another thread to that byte."""
    stores = (
        access for access in run.memory.results if (access.indices[access.threads != thread] == index).any()
    )
    return next((access.instruction for access in stores), None)
