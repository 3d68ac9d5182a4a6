"""Have llvm-reduce shrink a module while the same pass breaks it, and while it stays a sound test.

llvm-reduce runs a program on each candidate. Ours only passes the file's name to this process, which has
everything loaded, and waits for the answer.
"""

import os
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mirtool.ir.model import Function
from mirtool.ir.module import Module
from mirtool.ir.source import InputError, Source, decode, encode
from mirtool.sim.cells import POISON, UNDEFINED
from mirtool.sim.program import CannotRun
from mirtool.sim.trials import wave_size_of
from mirtool.sim.wave import Run
from mirtool.syntax import documents
from mirtool.validate.faults import Compiler, Fault
from mirtool.validate.stores import LastStores, first_race
from mirtool.validate.verify import common_options, reference

_RUNS = 16
_NULL_PAGE = 4096
_ASK = "import os, sys; end = int(sys.argv[1]); os.write(end, os.fsencode(sys.argv[2]) + b'\\n'); "
_ASK += "sys.exit(os.read(end, 1) != b'y')"


def flaws_of(run: Run) -> set[str]:
    """What makes a run a poor test, though the simulator lets it pass."""
    if run.ending != "finished":
        return {"step bound" if run.ending == "step bound" else "undefined"}
    accesses, stores = run.memory.accesses, LastStores(run, run.memory.results)
    places = stores.keys & 0xFFFF_FFFF
    found = {
        "race": first_race(run, ()) is not None,
        "stores that clash": len(np.unique(places << 8 | stores.cells.astype(np.int64) & 255))
        > len(np.unique(places)),
        "undefined result": ((stores.cells >> UNDEFINED | stores.cells >> POISON) & 255).any(),
        "null": any(run.memory.image.addresses_of(each.indices).min() < _NULL_PAGE for each in accesses),
    }
    return {flaw for flaw, is_there in found.items() if is_there}


class Reduction:
    """Iterating runs it, and yields each smaller module. `text` is the latest."""

    def __init__(
        self, modules: Sequence[Module], compiler: Compiler, names: Sequence[str], seed: int
    ) -> None:
        module = modules[0]
        self._source, self._seed = module.source, seed
        if module.is_machine or module.title or len(modules) > 1:
            raise InputError(
                "only one module of LLVM IR can be reduced", module.source, hint="give the input of llc"
            )
        self._program = compiler.llvm.program("llvm-reduce")
        self.compiler, self.text = compiler, module.source.text[module.start : module.end]
        self.tried = 0
        found = compiler.first_fault(self.text, names, seed, module.source.name)
        if found is None:
            message = "bisect blames no pass for it, so there is nothing to keep"
            raise InputError(message, module.source, hint="run bisect with the same flags to see why")
        self.function: str = found[0]
        self.fault: Fault = found[1]
        self._allowed, self._max_steps, self._is_quick = Counter[str](), 0, False
        if self.fault.symptom == "miscompile":
            compilation = compiler.compile(self.text)
            self.compiler = compiler._replace(last_dumps=compilation.last_dumps)
            last = compilation.stages(self.function)[-1].definition.parse()
            first = compilation.functions[self.function].parse()
            self._target = common_options(first, last, compiler.target)
            self._wave_size = wave_size_of([first, last], self._target)
            runs = [*self._runs(first)]
            self._allowed.update(flaw for run in runs for flaw in flaws_of(run))
            # Many candidates never end, and would take most of the time.
            self._max_steps = 2 * max((run.steps for run in runs if run.ending == "finished"), default=0)
            # Later runs vary earlier ones, and so a rare fault may show only in a whole bisection.
            self._is_quick = self._ends_wrong(self.text)

    @property
    def size(self) -> int:
        """In instructions."""
        (module,) = documents.modules(Source(self.text, self._source.name))
        return sum(len(block.instructions) for each in module.definitions() for block in each.parse().blocks)

    @property
    def _numbers(self) -> list[int]:
        return [*dict.fromkeys([self.fault.run, *range(_RUNS)])]

    def _runs(self, function: Function) -> Iterator[Run]:
        trials = reference(function, self._target, self._wave_size, self._seed, max_steps=self._max_steps)
        return trials.numbered(self._numbers)

    def _is_sound(self, text: str) -> bool:
        """Whether no more of its runs have any flaw than the input's do."""
        definition, counts = (
            documents.modules(Source(text, ""))[0].ir.definition(self.function),
            Counter[str](),
        )
        for run in self._runs(definition.parse()) if definition else ():
            counts.update(flaws_of(run))
            if not counts <= self._allowed:
                return False
        return definition is not None

    def _ends_wrong(self, text: str) -> bool:
        compilation = self.compiler.compile(text, dumps=self.compiler.last_dumps)
        last = compilation.verify_last(self.function, self._numbers, self._seed, self._max_steps)
        return bool(last.counterexample or (last.obstacle and last.obstacle.side == "after"))

    def _is_interesting(self, text: str) -> bool:
        """The cheapest questions come first."""
        try:
            if self.fault.symptom == "miscompile" and not self._is_sound(text):
                return False
            if self._is_quick and not self._ends_wrong(text):
                return False
            found = self.compiler.first_fault(
                text, [self.function], self._seed, max_steps=self._max_steps * self._is_quick
            )
        except (InputError, CannotRun):
            return False
        return found is not None and self.fault.is_like(found[1])

    def __iter__(self) -> Iterator[str]:
        ours, theirs = socket.socketpair()
        with tempfile.TemporaryDirectory(prefix="mirtool-") as folder, ours, theirs:
            Path(folder, "input.ll").write_bytes(encode(self.text))
            arguments = [f"--test-arg={each}" for each in ("-ISc", _ASK, theirs.fileno())]
            command = [self._program, f"--test={sys.executable}", *arguments, "input.ll"]
            with open(Path(folder, "log"), "w+b") as log:
                environment = os.environ | {"TMPDIR": folder}
                process = subprocess.Popen(
                    command, stdout=log, stderr=log, cwd=folder, env=environment, pass_fds=[theirs.fileno()]
                )
                theirs.close()
                try:
                    yield from self._answer(ours, folder)
                    status = process.wait()
                finally:
                    process.kill()
                    process.wait()
                if not self.tried or (status and self.tried < 2):
                    log.seek(0)
                    raise self.compiler.llvm.failure(self._program, status, decode(log.read()), self._source)

    def _answer(self, channel: socket.socket, folder: str) -> Iterator[str]:
        known: dict[str, bool] = {}
        with channel.makefile("rb") as questions:
            for line in questions:
                text = decode(Path(folder, os.fsdecode(line.rstrip(b"\n"))).read_bytes())
                self.tried += 1
                if text not in known:
                    known[text] = self._is_interesting(text)
                channel.sendall(b"y" if known[text] else b"n")
                if known[text]:
                    self.text = text
                    yield text
