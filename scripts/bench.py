#!/usr/bin/env python3
"""Time mirtool beside opt and llc, and on inputs of growing size. It prints Markdown tables.

Each figure is the median of runs that alternate between the commands being compared. It is the CPU time
and the peak memory of the whole process, with stdout and stderr going to a file.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import bench_inputs

import mirtool
from mirtool import api
from mirtool.validate.kernels import generator, writer

MIRTOOL = str(Path(sys.executable).with_name("mirtool"))
LOWERING = "-run-pass=amdgpu-global-isel-divergence-lowering"
PARTS = ("llvm", "simulator", "growth", "inspect", "fuzz")
JUDGING = ("lint", "verify", "bisect")
Command = list[str | Path]

# What the Python API does for each command. `f` is a function of the file.
API = {
    "cycles": "api.cycles(f)",
    "uniformity": "api.uniformity(f)",
    "explain": "api.explain(f.value('%last'), api.uniformity(f))",
    "lower-divergence": "api.lower(file)",
    "inspect": "api.inspect(file)",
    "lint": "api.lint(f)",
    "safe-to-sink": "api.sink_candidates(f)",
    "pairs": "for a, b in api.pairs((file), api.read(sys.argv[2])): api.verify(a.parse(), b.parse())",
    "verify": "api.verify(f, api.read(sys.argv[2]).function())",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    wall: float

    def __str__(self) -> str:
        return f"{self.seconds:.{3 if self.seconds < 0.1 else 2}f} s, {self.megabytes:.0f} MB"


class Bench:
    def __init__(self, folder: Path, runs: int) -> None:
        self.folder = folder
        self.runs = runs

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def once(self, commands: list[Command]) -> Cost:
        seconds, megabytes, start = 0.0, 0.0, time.monotonic()
        for command in commands:
            with open(self.folder / "output", "wb") as output:
                _, status, usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=output).pid, 0)
            if os.waitstatus_to_exitcode(status) not in ((0, 1, 3) if command[1] in JUDGING else (0,)):
                sys.exit(f"{command} failed:\n{(self.folder / 'output').read_text()[-1000:]}")
            seconds += usage.ru_utime + usage.ru_stime
            megabytes = max(megabytes, usage.ru_maxrss / 1024)
        return Cost(seconds, megabytes, time.monotonic() - start)

    def compare(self, *sides: list[Command], runs: int = 0) -> list[Cost]:
        rounds = [[self.once(side) for side in sides] for _ in range(runs or self.runs)]
        return [
            Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)
        ]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ratios(mine: Cost, other: Cost) -> list[str]:
    return [f"{mine.seconds / other.seconds:.2f}", f"{mine.wall / other.wall:.2f}"]


def table(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def through_api(command: str, *files: Path) -> Command:
    reading = "import sys\nfrom mirtool import api\nfile = api.read(sys.argv[1])"
    script = f"{reading}\nfor f in file.functions(): {API[command]}; f.discard()"
    if "(file)" in API[command]:
        script = f"{reading}\n{API[command]}"
    return [sys.executable, "-c", script, *files]


def beside_llvm(bench: Bench, llvm: Path) -> None:
    real = bench_inputs.real_inputs(bench.folder, llvm)
    printing = [llvm / "opt", "-disable-output", "-passes=print<uniformity>"]
    silent = [llvm / "opt", "-disable-output", "-passes=require<uniformity>"]
    llc = [llvm / "llc", "-mcpu=gfx1030", "-o", "-"]
    shapes = list(bench_inputs.SHAPES)
    small = [bench.write(f"small{n}.ll", bench_inputs.kernel(shapes[n % 4], 4 + n % 9)) for n in range(200)]
    real["exits, 10,000 blocks"] = bench.write("exits.ll", bench_inputs.kernel(bench_inputs.exits, 10_000))
    table("Input", "mirtool", "Peer", "mirtool's cost", "Peer's cost", "CPU ratio", "Wall ratio")

    def race(name: str, title: str, ours: Command, peer: str, theirs: list[Command], runs: int = 0) -> None:
        mine, other = bench.compare([ours], theirs, runs=runs)
        row(name, title, peer, mine, other, *ratios(mine, other))

    for name, command, peer, peer_command in (
        ("ocml.ll", "uniformity", "`opt` printing", printing),
        ("ocml.ll", "uniformity", "`opt` not printing", silent),
        ("ocml.ll", "API", "`opt` not printing", silent),
        ("libclc.ll", "uniformity", "`opt` not printing", silent),
        ("libclc.ll", "uniformity -j1", "`opt` not printing", silent),
        ("libclc.ll", "API", "`opt` not printing", silent),
        (
            "ocml.mir",
            "uniformity",
            "`llc` printing",
            [*llc, "-run-pass=print-machine-uniformity", "-filetype=null"],
        ),
        (
            "ocml.mir",
            "uniformity",
            "`llc` not printing",
            [*llc, "-run-pass=machine-uniformity", "-filetype=null"],
        ),
        ("legalized.mir", "lower-divergence", "`llc`'s pass", [*llc, LOWERING]),
        ("exits, 10,000 blocks", "uniformity", "`opt` not printing", silent),
    ):
        if name not in real:
            row(name, command, peer, "not installed", "", "", "")
            continue
        ours = (
            through_api("uniformity", real[name])
            if command == "API"
            else [MIRTOOL, *command.split(), real[name]]
        )
        race(
            name, command, ours, peer, [[*peer_command, real[name]]], min(bench.runs, 3) * ("libclc" in name)
        )
    race(
        "200 small files",
        "uniformity",
        [MIRTOOL, "uniformity", *small],
        "one `opt` each",
        [[*printing, f] for f in small],
    )
    race(
        "one small file",
        "uniformity",
        [MIRTOOL, "uniformity", small[5]],
        "`opt` printing",
        [[*printing, small[5]]],
        15,
    )
    imports = [sys.executable, "-c", "import click, lark"]
    race(
        "one small file",
        "uniformity",
        [MIRTOOL, "uniformity", small[5]],
        "importing click and lark",
        [imports],
        41,
    )


def simulator(bench: Bench, llvm: Path) -> None:
    """On the kernels of `fuzz`, and on ten times as many."""
    table("Input", "mirtool", "Peer", "mirtool's cost", "Peer's cost", "CPU ratio", "Wall ratio")
    llc = [llvm / "llc", "-mcpu=gfx1030"]
    for count in (30, 300):
        kernels = (writer.function_text(generator.random_kernel(1, n), f"k{n}") for n in range(count))
        source, final = bench.write("kernels.ll", writer.module_text(kernels)), bench.folder / "final.mir"
        making = [*llc, "-stop-after=branch-relaxation", source, "-o", final]
        for title, ours in (
            ("verify", [MIRTOOL, "verify", source, final]),
            ("API", through_api("pairs", source, final)),
        ):
            other, mine = bench.compare([making], [ours], runs=1 if count > 30 else 0)
            row(f"{count} kernels", title, "`llc` making the MIR", mine, other, *ratios(mine, other))
    texts = (api.random_kernel(1, number) for number in range(10_000))
    forks = (bench_inputs.kernel(bench_inputs.forks, blocks) for blocks in (110, 1100))
    store = "  store i32 %last, ptr addrspace(1) null\n  ret void"
    for name, text in (
        ("a kernel", next(text for text in texts if 290 < text.count("\n") < 310)),
        *(("forks", text.replace("  ret void", store)) for text in forks),
    ):
        source, lines = bench.write("one.ll", text), text.count("\n")
        peer = [*llc, "-print-after-all", source, "-o", os.devnull]
        ours = [MIRTOOL, "bisect", "--llvm", llvm, source, "--", "-mcpu=gfx1030"]
        mine, other = bench.compare([ours], [peer], runs=1 if lines > 1000 else 0)
        row(f"{name}, {lines:,} lines", "bisect", "`llc -print-after-all`", mine, other, *ratios(mine, other))


def growth(bench: Bench, blocks: int, only_inspect: bool) -> None:
    """Each command on a tiny input, on one of `blocks` blocks, and on one ten times as large."""
    sizes = (6, blocks, 10 * blocks)
    table("Input", "Command", "Tiny", f"{blocks:,} blocks", f"{10 * blocks:,} blocks", "Growth")

    def grow(name: str, title: str, commands: list[Command]) -> None:
        tiny, small, large = bench.compare(*([command] for command in commands), runs=min(bench.runs, 3))
        row(name, title, tiny, small, large, f"{large.seconds / small.seconds:.1f}")

    def each(name: str, files: list[list[Path]], *commands: str) -> None:
        for text in commands:
            command, *flags = text.replace("OUT", str(bench.folder / "page.html")).split()
            grow(name, f"`{text}`", [[MIRTOOL, command, *paths, *flags] for paths in files])
            if command in API and not any(flag.startswith("-") for flag in flags):
                grow(name, f"API: {command}", [through_api(command, *paths) for paths in files])

    kernels = {
        shape.__name__: [
            [bench.write(f"{shape.__name__}{n}.ll", bench_inputs.kernel(shape, n))] for n in sizes
        ]
        for shape in bench_inputs.SHAPES
    }
    if only_inspect:
        for make in (bench_inputs.variables, bench_inputs.calls):
            kernels[make.__name__] = [[bench.write(f"{make.__name__}{n}.ll", make(n // 2))] for n in sizes]
        for name, files in kernels.items():
            each(name, files, "inspect" if name in ("variables", "calls") else "inspect --format text")
        return
    for name in ("forks", "exits", "tangles"):
        each(name, kernels[name], "uniformity --format text")
    formats = (f"uniformity --format {format}" for format in ("llvm", "annotated", "json", "dot"))
    each("loops", kernels["loops"], "cycles", "uniformity", *formats, "uniformity --summary", "explain %last")
    each("loops", kernels["loops"], "report -o OUT", "update-checks")
    shaders = [[bench.write(f"shader{n}.mir", bench_inputs.shader(n // 10 or 1, 4))] for n in sizes]
    each("shader", shaders, "lower-divergence", "lint", "safe-to-sink")
    each("shader", shaders, "simulate")
    nests = [[bench.write(f"nest{n}.mir", bench_inputs.nest(n // 2))] for n in sizes]
    each("nest", nests, "lower-divergence")
    # verify runs each side many times, so it gets shaders of a tenth of the size.
    pairs = [[bench.write(f"small{n}.mir", bench_inputs.shader(n // 100 or 1, 4))] for n in sizes]
    for paths in pairs:
        paths.append(paths[0].with_suffix(".lowered"))
        bench.once([[MIRTOOL, "lower-divergence", paths[0], "-o", paths[1]]])
    each("shader / 10", pairs, "verify")


def for_authors(bench: Bench, llvm: Path) -> None:
    table("Input", "`inspect`", "`uniformity`", "Ratio")
    for name, path in bench_inputs.real_inputs(bench.folder, llvm).items():
        if name != "legalized.mir":
            commands = ([[MIRTOOL, command, path]] for command in ("inspect", "uniformity"))
            ours, plain = bench.compare(*commands, runs=min(bench.runs, 3))
            row(name, ours, plain, f"{ours.seconds / plain.seconds:.2f}")


def fuzzer(llvm: Path) -> None:
    """Through the API, which counts the time of llc apart."""
    table("Flags", "Kernels", "Kernels a second", "llc's share of the CPU time")
    for flags in (["-mcpu=gfx1030"], []):
        start = time.monotonic()
        campaign = api.fuzz(flags, installed=api.llvm(str(llvm)), seconds=60)
        for _ in campaign:
            pass
        tally, seconds = campaign.tally, time.monotonic() - start
        share = tally.llc_seconds / (tally.llc_seconds + tally.own_seconds)
        row(" ".join(flags) or "none", tally.kernels, f"{tally.kernels / seconds:.1f}", f"{share:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--blocks", type=int, default=3000, help="the smaller size in the growth table")
    parser.add_argument("--llvm", type=Path, default=Path(os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin")))
    options = parser.parse_args()
    compileall.compile_dir(Path(mirtool.__file__).parent, quiet=1)  # As pip does when it installs.
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs)
        parts = [options.only] if options.only else PARTS
        has_llvm = (options.llvm / "opt").exists()
        if not has_llvm:
            print(f"There is no opt in {options.llvm}, so what needs LLVM is left out.")
        if "llvm" in parts and has_llvm:
            beside_llvm(bench, options.llvm)
        if "simulator" in parts and has_llvm:
            simulator(bench, options.llvm)
        if "growth" in parts:
            growth(bench, options.blocks, only_inspect=False)
        if "inspect" in parts:
            growth(bench, options.blocks, only_inspect=True)
        if "inspect" in parts and has_llvm:
            for_authors(bench, options.llvm)
        if "fuzz" in parts and has_llvm:
            fuzzer(options.llvm)


if __name__ == "__main__":
    main()
