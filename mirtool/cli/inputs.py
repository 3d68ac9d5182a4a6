"""Walk the files and functions that a command was given, so that one bad one does not stop the others."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from mirtool import api
from mirtool.cli import console
from mirtool.cli.progress import Progress
from mirtool.ir.model import Function
from mirtool.ir.module import Definition, Module
from mirtool.ir.source import InputError
from mirtool.syntax import documents
from mirtool.targets.base import FROM_FILE, TargetOptions

if TYPE_CHECKING:
    from mirtool.analysis.inspection import Inspection

Result = TypeVar("Result")

_NOTES_FOR_EACH_REASON = 3


class Inputs:
    def __init__(
        self,
        function: str | None = None,
        after: str | None = None,
        before: str | None = None,
        target: TargetOptions = FROM_FILE,
    ) -> None:
        self.function = function
        self._after = after
        self._before = before
        self.target = target
        self.failed = False
        self.paint = console.paint()
        self.keeps_functions = False  # Else a result is good only until the next is asked for.
        self._told: set[str] = set()
        self._skips: Counter[str] = Counter()
        self._several_files = False
        self._last_module: Module | None = None

    @property
    def status(self) -> int:
        return 2 if self.failed else 0

    def read(self, path: str) -> api.File:
        if path != "-":
            return self.select(api.read(path))
        return self.select(api.read_stream(console.standard_input(), "<stdin>"))

    def select(self, file: api.File) -> api.File:
        return file.select(after=self._after, before=self._before)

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
        return api.only_one(definitions).parse()

    def files(self, paths: Sequence[str]) -> Iterator[api.File]:
        self._several_files = len(paths) > 1
        with Progress(len(paths), "files") as progress:
            for path in paths or ["-"]:
                try:
                    file = self.read(path)
                except InputError as error:
                    self.report(error)
                else:
                    yield file
                progress.advance()

    def results(self, paths: Sequence[str], work: Callable[[Function], Result]) -> Iterator[Result]:
        for file in self.files(paths):
            yield from self.results_in(file, work)

    def results_in(self, file: api.File, work: Callable[[Function], Result]) -> Iterator[Result]:
        """What `work` makes of each function. In a log, a dump that it cannot take is only noted."""
        definitions = self._definitions(file)
        worked = False
        with Progress(len(definitions), "functions") as progress:
            for definition in definitions:
                try:
                    function = definition.parse()
                    result = work(function)
                except InputError as error:
                    if definition.module.title and error.line:
                        self._skip(definition.module, error)
                    else:
                        self.report(error)
                else:
                    worked = True
                    progress.clear()
                    yield result
                    if not self.keeps_functions:
                        function.discard()
                progress.advance()
        if unnoted := sum(max(count - _NOTES_FOR_EACH_REASON, 0) for count in self._skips.values()):
            self.note(InputError(f"skipped {unnoted} more dumps for the same reasons", file.source))
        self._skips.clear()
        if definitions and not worked and definitions[0].module.title:
            self.report(InputError("none of these dumps could be analysed", file.source))

    def inspections(
        self, file: api.File, size: tuple[int, ...], *, trusts_callers: bool = False
    ) -> Iterator[list["Inspection"]]:
        """Module by module. Of a log, only the first dump that has the whole module, unless a pass is
        named."""
        modules = dict.fromkeys(each.module for each in self._definitions(file, notes_dumps=False))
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
                yield found

    def _definitions(self, file: api.File, *, notes_dumps: bool = True) -> list[Definition]:
        try:
            for module in file.modules:
                if notes_dumps and module.title and not module.definitions():
                    line = file.source.line_at(module.start)
                    self._skip(
                        module, InputError("it has no whole function in LLVM IR or MIR", file.source, line)
                    )
            return file.definitions(self.function)
        except InputError as error:
            (self.note if isinstance(error, documents.NoFunctions) else self.report)(error)
            return []

    def _skip(self, module: Module, error: InputError) -> None:
        """A log can have thousands of dumps that are of no use, for the same few reasons."""
        reason = re.sub(r"^\S+ is not in SSA form.*", "", error.message)
        self._skips[reason] += 1
        if self._skips[reason] <= _NOTES_FOR_EACH_REASON:
            self.note(
                InputError(f"skipped the dump '{module.title}': {error.message}", error.source, error.line)
            )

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

    def heading(self, function: Function, *, names_file: bool = True) -> str:
        """What goes before a function's output when it starts a new file or dump."""
        module, last = function.definition.module, self._last_module
        self._last_module = module
        is_new_file = last is None or last.source is not module.source
        lines = [f"==> {module.source.name} <=="] * (names_file and self._several_files and is_new_file)
        lines += [f"*** IR Dump {module.title} ***"] * (bool(module.title) and module is not last)
        return "".join(f"{self.paint('title', line)}\n" for line in lines)

    def report(self, error: InputError) -> None:
        self.failed = True
        self._tell_once(error, "error")

    def note(self, error: InputError) -> None:
        self._tell_once(error, "note")

    def _tell_once(self, error: InputError, severity: str) -> None:
        if str(error) not in self._told:
            self._told.add(str(error))
            Progress.clear()
            console.diagnose(error, severity)
