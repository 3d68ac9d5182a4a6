"""The shape of a work-group, as far as it is known, and what that makes of the tables of `forms`."""

import math
from functools import lru_cache
from typing import NamedTuple

from mirtool.analysis.kernels.body import Body, Level
from mirtool.analysis.kernels.forms import Coefficient, Form, each_of

MAX_THREADS = 1024


class Launch(NamedTuple):
    """With no `size`, a table has an entry for each x that a thread may have. Else it has one for each
    thread."""

    size: tuple[int, ...]
    threads: int  # The most that there can be.
    wave_size: int
    knows_waves: bool
    is_full: bool  # The last group of the grid is no smaller than the others.

    @property
    def is_one_wave(self) -> bool:
        return self.knows_waves and self.threads <= self.wave_size

    def thread_ids(self, axis: int) -> Coefficient | None:
        return _thread_ids(self.size or (self.threads, 1, 1), axis) if self.size or not axis else None

    @property
    def lane_ids(self) -> Coefficient:
        return each_of(lambda thread: thread % self.wave_size, tuple(range(self.threads)))

    def level(self, form: Form) -> Level:
        """Of its coefficients, whatever its atoms are."""
        tables = [each for each in form.terms.values() if type(each) is tuple]
        step = self.wave_size
        if any(len(set(table[k : k + step])) > 1 for table in tables for k in range(0, len(table), step)):
            return Level.DIVERGENT
        if form.assumes_rows or (tables and not (self.size and self.knows_waves)):
            return Level.ROW
        return Level.WAVE if tables else Level.WORKGROUP


@lru_cache(maxsize=32)
def _thread_ids(size: tuple[int, ...], axis: int) -> Coefficient:
    below = math.prod(size[:axis])
    return each_of(lambda thread: thread // below % size[axis], tuple(range(math.prod(size))))


def launch_of(root: Body, given: tuple[int, ...]) -> Launch:
    bounds, attributes = root.target.launch_bounds(), root.function.definition.signature.attributes
    is_full = bool(given) or attributes.get("uniform-work-group-size") != "false"
    size = (*given, 1, 1)[:3] if given else bounds.group_size
    is_usable = len(size) == 3 and 0 < math.prod(size) <= 4 * MAX_THREADS and (is_full or size[1:] == (1, 1))
    threads = math.prod(size) if is_usable else min(max(bounds.max_threads, 1), MAX_THREADS)
    return Launch(size if is_usable else (), threads, bounds.wave_size, bounds.knows_waves, is_full)
