"""The files and functions that a command was given."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mirtool import api
from mirtool.cli import console
from mirtool.cli.progress import Progress
from mirtool.cli.walk import Walk
from mirtool.ir.model import Function
from mirtool.ir.module import Definition
from mirtool.ir.source import InputError
from mirtool.syntax import documents
from mirtool.syntax.files import only_one, read_stream
from mirtool.targets.base import FROM_FILE, TargetOptions

if TYPE_CHECKING:
    from mirtool.analysis.inspection import Inspection
    from mirtool.render.dumps import Skipped
    from mirtool.syntax.edits import Changes, Edits

Result = TypeVar("Result")

_NOTES_FOR_EACH_REASON = 3


class Place(NamedTuple):
    """Where a function is, as far as a heading says."""

    file: str
    module: int
    title: str
    changed_by: str  # The passes to thank for a dump, if its title does not tell.


def place_of(function: Function) -> Place:
    module, changed_by = function.definition.module, ""
    if module.changed_by:
        from mirtool.render.dumps import changers

        changed_by = changers(module)
    return Place(module.source.name, module.start, module.title, changed_by)


def _read(path: str) -> api.File:
    return read_stream(console.standard_input(), "<stdin>") if path == "-" else api.read(path)


class Inputs(Walk):
    def __init__(
        self,
        function: str | None = None,
        after: str | None = None,
        before: str | None = None,
        target: TargetOptions = FROM_FILE,
        jobs: int | None = None,
    ) -> None:
        super().__init__(jobs)
        self.function = function
        self._after = after
        self._before = before
        self.target = target
        self.paint = console.paint()
        self._several_files = False
        self._last_place: Place | None = None

    def read(self, path: str) -> api.File:
        return self.select(_read(path))

    def read_both(self, first: str, second: str) -> tuple[api.File, api.File]:
        """If only one of them is a log, --after and --before are for that."""
        files = _read(first), _read(second)
        logs = [file for file in files if any(module.title for module in file.modules)] or files
        old, new = (self.select(file) if file in logs else file for file in files)
        return old, new

    def select(self, file: api.File) -> api.File:
        selected = file.select(after=self._after, before=self._before)
        name = self._after or self._before
        if name and any(each.pieces for each in selected.modules):
            from mirtool.syntax.logs import is_of_pass

            if not all(is_of_pass(each, name) for each in selected.modules):
                message = f"{name} dumps only a loop, so the next dump of the whole function stands for it"
                self.note(InputError(message, file.source))
        return selected

    def one_function(self, path: str) -> Function:
        return self.read(path).function(self.function)

    def function_with(self, file: api.File, name: str | None, line: int | None) -> Function:
        """The function that has a line, or a value or block. Without --function, only one may have it."""
        definitions = file.definitions(self.function)
        if line is not None:
            return next((d for d in reversed(definitions) if d.line <= line), definitions[0]).parse()
        if name and len(definitions) > 1:
            # Searching the text first spares us most of the bodies.
            mention = name.removeprefix("%").strip('"')
            functions = (definition.parse() for definition in definitions if definition.mentions(mention))
            having = list(islice((function for function in functions if function.find(name)), 9))
            if len(having) == 1:
                return having[0]
            if not having:
                raise file.source.unknown_name(
                    "value or block", name, re.findall(r"%[-\w$.]+", file.source.text)
                )
            definitions = [function.definition for function in having]
        return only_one(definitions).parse()

    def each_file(
        self, paths: Sequence[str], work: Callable[[api.File], Iterable[Result]]
    ) -> Iterator[Result]:
        self._several_files = len(paths) > 1
        return self.each(paths or ["-"], lambda path: work(self.read(path)), "files", stays_here="-" in paths)

    def results(self, paths: Sequence[str], work: Callable[[Function], Result]) -> Iterator[Result]:
        return self.each_file(paths, lambda file: self.results_in(file, work))

    def results_in(
        self, file: api.File, work: Callable[[Function], Result], skipped: list["Skipped"] | None = None
    ) -> Iterator[Result]:
        """What `work` makes of each function, which is gone afterwards.

        In a log, a dump that it cannot take is no error. That goes to `skipped`, or else gets a note.
        """

        def attempt(definition: Definition) -> Iterator[tuple[Result] | tuple[str, int, str]]:
            try:
                function = definition.parse()
                yield (work(function),)
                function.discard()
            except InputError as error:
                if not (definition.module.title and error.line):
                    raise
                yield definition.module.title, error.line, error.message

        definitions, worked = self._definitions(file), False
        placed = {piece for module in file.modules for piece in module.pieces}
        left_out = [
            (each.title, file.source.line_at(each.start), "it has no whole function in LLVM IR or MIR")
            for each in file.modules
            if definitions and each.title and each not in placed and not each.definitions()
            if file.source.text.find("\n ", each.start, each.end) >= 0  # Else it has no code at all.
        ]
        for outcome in self.each(definitions, attempt, "functions"):
            if len(outcome) == 1:
                worked = True
                yield outcome[0]
            else:
                left_out.append(outcome)
        if left_out:
            from mirtool.render.dumps import Skipped

            found = sorted(map(Skipped._make, left_out), key=lambda each: each.line)
            if skipped is None or not worked:
                self._note_skipped(file, found)
            else:
                skipped += found
        if definitions and not worked and definitions[0].module.title:
            self.report(InputError("none of these dumps could be analysed", file.source))

    def _note_skipped(self, file: api.File, skipped: Sequence["Skipped"]) -> None:
        """A log can have thousands of dumps that are of no use, for the same few reasons."""
        from mirtool.render.dumps import by_reason

        noted = [each for group in by_reason(skipped).values() for each in group[:_NOTES_FOR_EACH_REASON]]
        for title, line, message in noted:
            self.note(InputError(f"skipped the dump '{title}': {message}", file.source, line))
        if unnoted := len(skipped) - len(noted):
            self.note(InputError(f"skipped {unnoted} more dumps for the same reasons", file.source))

    def edited(self, file: api.File, change: Callable[["Edits", Function], object]) -> "Edits":
        from mirtool.syntax.edits import Edits

        def changes(function: Function) -> "Changes":
            change(own := Edits(file.source), function)
            return own.changes

        edits = Edits(file.source)
        for each in self.results_in(file, changes):
            edits.take(each)
        return edits

    def inspections(
        self, file: api.File, size: tuple[int, ...], *, trusts_callers: bool = False
    ) -> Iterator[list["Inspection"]]:
        """Module by module. Of a log, only the first dump that has the whole module, unless a pass is
        named."""
        modules = dict.fromkeys(each.module for each in self._definitions(file))
        if any(each.title for each in modules) and not (self._after or self._before):
            modules = dict.fromkeys(
                sorted(modules, key=lambda each: each.is_machine or each.ir.is_excerpt)[:1]
            )
        for part in (each for each in file.each_module() if each.modules[0] in modules):
            try:
                with Progress(1, "module"):
                    found = api.inspect(
                        part,
                        self.target,
                        function=self.function,
                        workgroup_size=size,
                        trusts_callers=trusts_callers,
                    )
            except InputError as error:
                self.report(error)
            else:
                if not found:
                    self.note(InputError("this is not code for a GPU, so it has no kernels", file.source))
                self._note_other_sizes(found, size)
                yield found

    def _note_other_sizes(self, found: Sequence["Inspection"], size: tuple[int, ...]) -> None:
        for each in found:
            required = each.result.target.launch_bounds().group_size
            if size and required and required != (*size, 1, 1)[:3]:
                message = (
                    f"--workgroup-size overrides the {'x'.join(map(str, required))} that this kernel requires"
                )
                self.note(each.function.source.error_on(each.function.definition.line, message))

    def _definitions(self, file: api.File) -> list[Definition]:
        try:
            return file.definitions(self.function)
        except InputError as error:
            (self.note if isinstance(error, documents.NoFunctions) else self.report)(error)
            return []

    def uniformity(self, function: Function) -> api.Uniformity:
        """The analysis, with a note where "all uniform" says less than it seems to."""
        result = api.uniformity(function, self.target)
        if reason := result.target.why_all_uniform():
            self.note(InputError(f"all values are uniform: {reason}", function.source))
        elif function.is_machine and not function.values and function.entry.instructions:
            self.note(
                InputError(
                    "only virtual registers get a verdict, and some functions have none", function.source
                )
            )
        return result

    def heading(self, place: Place, *, names_file: bool = True) -> str:
        """What goes before a function's output when it starts a new file or dump."""
        last, self._last_place = self._last_place, place
        if place == last:
            return ""
        is_new_file = last is None or last.file != place.file
        lines = [f"==> {place.file} <=="] * (names_file and self._several_files and is_new_file)
        lines += [f"*** IR Dump {place.title} ***"] * bool(place.title)
        lines += [f"*** Changed by {place.changed_by}, as dumps of loops show ***"] * bool(place.changed_by)
        return "".join(f"{self.paint('title', line)}\n" for line in lines)
