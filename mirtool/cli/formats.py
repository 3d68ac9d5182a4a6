"""The ways of printing that several commands share."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mirtool import api
from mirtool.cli import console
from mirtool.cli.inputs import Inputs, place_of
from mirtool.ir.model import Function

if TYPE_CHECKING:
    from mirtool.render.annotated import Note


def show_verdicts(command: str, format: str, verdicts: Iterable[tuple[str, Any]]) -> Counter[str]:
    """Each outcome comes with its text or its JSON. It counts the outcomes."""
    outcomes = Counter[str]()

    def counted() -> Iterator[Any]:
        for outcome, shown in verdicts:
            outcomes[outcome] += 1
            yield shown

    if format == "json":
        console.show_json(command, counted())
    else:
        for text in counted():
            console.show(text)
    return outcomes


def status_of(outcomes: Container[str]) -> int:
    return 1 if "counterexample" in outcomes else 3 if "undecided" in outcomes else 0


def show_texts(
    inputs: Inputs, paths: Sequence[str], text: Callable[[Function], str], *, names_file: bool = True
) -> bool:
    """Each under its heading. It tells whether there was any."""
    has_shown = False
    for place, shown in inputs.results(paths, lambda function: (place_of(function), text(function))):
        if shown:
            has_shown = True
            console.show(inputs.heading(place, names_file=names_file) + shown)
    return has_shown


def show_annotated(
    inputs: Inputs, paths: Sequence[str], kind: str, notes: Callable[[Function], Iterable["Note"]]
) -> None:
    from mirtool.render.annotated import annotate

    def annotated(file: api.File) -> Iterator[str]:
        errors = inputs.errors
        edits = inputs.edited(file, lambda own, function: annotate(own, function, kind, [*notes(function)]))
        if edits or inputs.errors == errors:
            yield edits.apply()

    for text in inputs.each_file(paths, annotated):
        console.show_file(text)
