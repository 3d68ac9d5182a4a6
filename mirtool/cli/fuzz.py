"""`mirtool fuzz`."""

import os
import time
from contextlib import suppress

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.files import write_file
from mirtool.cli.progress import Progress, stoppable
from mirtool.ir.source import InputError, Source
from mirtool.render import reproducer
from mirtool.targets.base import TargetOptions
from mirtool.validate.hunting import NAME, Finding


class Folder:
    """It has one file for each of this run's findings. Any other file there is left alone."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.saved: dict[str, Finding] = {}
        self._own: set[str] = set()
        try:
            os.makedirs(path, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make this folder: {error.strerror}", Source("", path)) from error
        if not os.access(path, os.W_OK | os.X_OK):
            raise InputError("cannot write to this folder", Source("", path))

    def keep(self, findings: list[Finding]) -> None:
        known = {each.fault[:2] for each in self.saved.values()}
        for fault in {
            each.fault[:2]: each.fault for each in findings if each.fault[:2] not in known
        }.values():
            if not console.is_terminal(console.streams().stderr):  # A terminal has the live counts.
                console.tell(f"found a kernel: {reproducer.fault_text(fault)}\n")
        wanted = {os.path.join(self._path, reproducer.file_name(each)): each for each in findings}
        for path, found in wanted.items():
            if not os.path.lexists(path):
                origin = f"It is from kernel {found.number} of mirtool fuzz --seed {found.seed}."
                name = os.path.basename(path)
                write_file(
                    path, reproducer.reproducer(found.text, NAME, found.fault, found.compiler, name, origin)
                )
                self._own.add(path)
        for path in self._own - wanted.keys():
            with suppress(FileNotFoundError):
                os.remove(path)
        self._own &= wanted.keys()
        self.saved = wanted


@click.command("fuzz", cls=console.Command)
@click.argument("flags", metavar="[-- LLC_FLAGS]", nargs=-1)
@click.option(
    "-o", "--output", required=True, type=click.Path(), metavar="DIR", help="The folder for the findings."
)
@click.option("--seconds", type=options.SECONDS, metavar="N", help="Stop after this long.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many kernels.")
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the kernels.")
@options.jobs
@options.llvm(timeout=20, overrun="counts as a hang")
@options.output_format("text", "json")
@options.target
def command(
    target: TargetOptions,
    flags: tuple[str, ...],
    output: str,
    seconds: float | None,
    count: int | None,
    seed: int,
    jobs: int | None,
    folder: str | None,
    timeout: float,
    format: str,
) -> int:
    """Find small kernels that llc miscompiles.

    It compiles random kernels, simulates the result, and shrinks those that go wrong. DIR gets a file for
    each pass and kind of fault. Crashes and hangs count too. With no -mcpu, it takes turns at several
    processors. With neither --seconds nor --count, it runs until Ctrl-C.

    Exits with 0 if it found nothing, 1 if it found a fault, 2 on bad input and 3 if it could decide no
    kernel.

    \b
    Example:
      mirtool fuzz --llvm build/bin -o found --seconds 300 -- -mcpu=gfx1030
    """
    start = time.monotonic()
    campaign = api.fuzz(
        flags, target, installed=api.llvm(folder, timeout), seed=seed, count=count, seconds=seconds, jobs=jobs
    )
    found, tally = Folder(output), campaign.tally
    with stoppable(), Progress(1, lambda: reproducer.tally_text(tally, len(campaign.findings))):
        for findings in campaign:
            found.keep(findings)
    found.keep(campaign.findings)
    if format == "json":
        console.show_json("fuzz", (reproducer.finding_fields(*each, tally) for each in found.saved.items()))
    else:
        console.show(reproducer.summary_text(tally, found.saved, time.monotonic() - start))
    return 1 if found.saved else 3 if tally.undecided == tally.kernels else 0
