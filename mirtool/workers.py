"""Share out independent jobs among the cores, once they have proved to be worth it."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from mirtool.ir.source import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

TRIAL_SECONDS = 0.35  # This long here first. That tells what a job costs, and fills caches for all workers.
WORTHWHILE_SECONDS = 0.5
_CHUNK_SECONDS = 1.0

_job: Callable[[range], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_order(
    items: Sequence[Item], here: Callable[[Item], Result], elsewhere: Callable[[Item], Result], jobs: int
) -> Iterator[Result]:
    """The result for each item. `elsewhere` runs in a fork, so only what it returns has to be pickled."""
    start = time.monotonic()
    for done, item in enumerate(items):
        spent, left = time.monotonic() - start, len(items) - done
        is_long = done and spent >= TRIAL_SECONDS and spent / done * left >= WORTHWHILE_SECONDS
        if is_long and jobs > 1 and left > 1 and hasattr(os, "fork"):
            chunks = _chunks(done, len(items), jobs, int(_CHUNK_SECONDS * done / spent))
            yield from _forked(lambda chunk: [elsewhere(items[k]) for k in chunk], chunks, min(jobs, left))
            return
        yield here(item)


def _chunks(start: int, end: int, jobs: int, longest: int) -> Iterator[range]:
    """Guided self-scheduling. Neighbours are alike, so long chunks get the most from a worker's caches. Short
    ones let all finish together."""
    while start < end:
        size = max(1, min(longest, (end - start) // (3 * jobs)))
        yield range(start, start := start + size)


def _forked(job: Callable[[range], list[Result]], chunks: Iterable[range], jobs: int) -> Iterator[Result]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    gc.freeze()  # Else a worker's collector would touch, and so copy, all that it inherits.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start, (job,))
    try:
        yield from chain.from_iterable(pool.map(_run, chunks))
    except BrokenProcessPool:
        raise InputError("a worker was killed, perhaps for lack of memory", hint="try -j 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


def _start(job: Callable[[range], Any]) -> None:
    """A closed pipe ends the main process with no warning. Its workers must not outlive it."""
    import multiprocessing
    import threading

    global _job
    _job = job

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(chunk: range) -> Any:
    return _job(chunk)
