"""A progress bar on a terminal's stderr, once the work has taken a second."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, ClassVar, Self

from mirtool.cli.console import is_terminal

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_DELAY_SECONDS = 1.0
_REFRESH_SECONDS = 0.2


@contextmanager
def stoppable() -> Iterator[None]:
    """Ctrl-C or a request to terminate ends the work inside, and the command goes on with what it has."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)


class Progress:
    """Counts may nest, as functions do in files. One thread draws the outermost that has several steps."""

    _open: ClassVar[list["Progress"]] = []
    _lock: ClassVar[threading.RLock] = threading.RLock()
    _bar: ClassVar["Bar | None"] = None

    def __init__(self, total: int, unit: str | Callable[[], str]) -> None:
        """With no steps to count, a function can give the state of the work."""
        self._total = total
        self._unit = unit
        self._done = 0
        self._finished = threading.Event()

    def __enter__(self) -> Self:
        if not self._open and is_terminal(sys.stderr):
            threading.Thread(target=self._keep_drawing, daemon=True).start()
        self._open.append(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._finished.set()
            self._open.remove(self)
            self.clear()

    def advance(self) -> None:
        self._done += 1

    @classmethod
    def clear(cls) -> None:
        """Take the bar off the screen until it is next drawn, to make room for output."""
        with cls._lock:
            if cls._bar:
                cls._bar.stop()
                cls._bar = None

    @classmethod
    def forget(cls) -> None:
        """In a fork, which has no thread to draw the bar or to give back the lock."""
        cls._lock, cls._bar = threading.RLock(), None

    def _keep_drawing(self) -> None:
        delay = _DELAY_SECONDS
        while not self._finished.wait(delay):
            delay = _REFRESH_SECONDS
            with self._lock:
                if self._open:
                    next((count for count in self._open if count._total > 1), self._open[-1])._draw()

    def _draw(self) -> None:
        from rich.console import Console
        from rich.progress import Progress as Bar

        if Progress._bar is None:
            # rich would hide the cursor, and Ctrl-C ends us before it could bring it back.
            console = Console(stderr=True)
            Progress._bar = Bar(
                console=console,
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            Progress._bar.add_task("")
            Progress._bar.start()
            console.show_cursor()
        bar, total = Progress._bar, self._total if self._total > 1 else None
        bar.tasks[0].total = total
        bar.update(
            bar.task_ids[0],
            description=self._unit() if callable(self._unit) else self._unit if total else "working",
            completed=self._done,
            refresh=True,
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Progress.forget)
