"""Do the same work on many things, on all cores. One that fails does not stop the others.

Results and diagnostics come in the order that they would have on one core.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from mirtool import workers
from mirtool.cli import console
from mirtool.cli.progress import Progress
from mirtool.ir.source import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Diagnostic(NamedTuple):
    gist: str
    text: str
    is_error: bool


class Walk:
    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or workers.cores()
        self.errors = 0
        self._told: set[str] = set()
        self._outbox: list[Any] | None = None  # In a worker, what it has to send back.

    @property
    def failed(self) -> bool:
        return self.errors > 0

    @property
    def status(self) -> int:
        return 2 if self.failed else 0

    def each(
        self,
        items: Sequence[Item],
        work: Callable[[Item], Iterable[Result]],
        unit: str,
        *,
        stays_here: bool = False,
    ) -> Iterator[Result]:
        """All that `work` yields. That may come from another process, so it has to be plain data."""

        def here(item: Item) -> Iterator[Result]:
            try:
                yield from work(item)
            except InputError as error:
                self.report(error)

        def elsewhere(item: Item) -> Iterable[Result]:
            self.jobs, self._outbox = 1, []
            for result in here(item):
                self._outbox.append(result)
            return self._outbox

        with Progress(len(items), unit) as progress:
            for results in workers.in_order(items, here, elsewhere, 1 if stays_here else self.jobs):
                for result in results:
                    if isinstance(result, _Diagnostic):
                        self._tell_once(result)
                    else:
                        progress.clear()
                        yield result
                progress.advance()

    def report(self, error: InputError) -> None:
        self._tell_once(_Diagnostic(str(error), console.diagnostic(error, "error"), is_error=True))

    def note(self, error: InputError) -> None:
        self._tell_once(_Diagnostic(str(error), console.diagnostic(error, "note"), is_error=False))

    def _tell_once(self, diagnostic: _Diagnostic) -> None:
        self.errors += diagnostic.is_error
        if self._outbox is not None:
            self._outbox.append(diagnostic)
        elif diagnostic.gist not in self._told:
            self._told.add(diagnostic.gist)
            Progress.clear()
            console.tell(diagnostic.text)
