"""Data-parallel primitives: an instruction takes its first source from a lane near by. A row has 16 lanes."""

from typing import NamedTuple

import numpy as np

from mirtool.sim.values.bits import Bits, blend
from mirtool.sim.values.lanes import Flags, Lanes
from mirtool.sim.wave import Wave


class Control(NamedTuple):
    sources: Lanes
    has_source: Flags
    is_enabled: Flags  # By the masks of rows and banks.
    gives_zero: bool  # A lane with no active source reads 0. Else it writes nothing.

    def fetch(self, wave: Wave, value: Bits) -> Bits:
        return blend(self.has_source & wave.active[self.sources], value.permuted(self.sources), value.of(0))

    def writes(self, wave: Wave) -> Flags:
        return self.is_enabled & (self.gives_zero | self.has_source & wave.active[self.sources])


def _source(code: int, lane: int, size: int) -> int | None:
    """-1 if the lane has none, and None if the code means nothing."""
    row, place, count = lane - lane % 16, lane % 16, code % 16
    if code < 0x100:
        return lane - lane % 4 + (code >> lane % 4 * 2 & 3)
    in_row = {
        0x10: place + count,
        0x11: place - count,
        0x12: (place - count) % 16,
        0x15: count,
        0x16: place ^ count,
    }
    if code >> 4 in in_row:
        return row + in_row[code >> 4] if 0 <= in_row[code >> 4] < 16 else -1
    return {
        **{0x130: lane + 1 if lane + 1 < size else -1, 0x134: (lane + 1) % size},
        **{0x138: lane - 1, 0x13C: (lane - 1) % size, 0x140: lane ^ 15, 0x141: lane ^ 7},
        **{0x142: row - 1, 0x143: 31 if lane > 31 else -1},
    }.get(code)


def control(size: int, code: int, rows: int, banks: int, gives_zero: int) -> Control | None:
    found = [_source(code, lane, size) for lane in range(size)]
    if None in found:
        return None
    sources, own = np.array(found), np.arange(size)
    is_enabled = (rows >> own // 16) & (banks >> own // 4 % 4) & 1 == 1
    return Control(np.maximum(sources, 0).astype(np.uint64), sources >= 0, is_enabled, bool(gives_zero))
