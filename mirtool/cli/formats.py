"""The ways of printing that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mirtool.cli import console
from mirtool.cli.inputs import Inputs
from mirtool.ir.model import Function

if TYPE_CHECKING:
    from mirtool.render.annotated import Note


def show_json(command: str, functions: Iterable[dict[str, Any]]) -> None:
    from mirtool.render.json_format import document

    for piece in document(command, functions):
        console.show(piece)


def show_annotated(
    inputs: Inputs, paths: Sequence[str], kind: str, notes: Callable[[Function], Iterable["Note"]]
) -> None:
    from mirtool.render.annotated import annotate
    from mirtool.syntax.edits import Edits

    for file in inputs.files(paths):
        edits = Edits(file.source)
        for function, found in inputs.results_in(file, lambda function: (function, list(notes(function)))):
            annotate(edits, function, kind, found)
        if edits or not inputs.failed:
            console.show_file(edits.apply())
