#!/usr/bin/env python3
"""Write AMDGPU's tables in mirtool/targets/tables from what an LLVM release answers.

    generate_tables.py INTRINSICS.tsv OPCODES.tsv.gz

Both inputs have a header row. INTRINSICS has the columns `intrinsic`, `result` (`uniform`, `operands`,
`divergent` or `void`) and `convergent` (`yes` or `no`). OPCODES has the column `opcode`.
"""

import csv
import gzip
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from mirtool.targets.amdgpu.opcodes import family

TABLES = Path(__file__).parent.parent / "mirtool" / "targets" / "tables"


def write(name: str, title: str, entries: Iterable[str]) -> None:
    body = textwrap.fill(" ".join(sorted(set(entries))), 110)
    (TABLES / f"{name}.txt").write_text(f"# {title}\n# Written by scripts/generate_tables.py.\n{body}\n")


def main(intrinsics_path: str, opcodes_path: str) -> None:
    with open(intrinsics_path) as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "llvm.amdgcn." in row["intrinsic"]]
    for name, title, column, wanted in (
        ("uniform", "Intrinsics that LLVM calls always uniform.", "result", "uniform"),
        ("plain", "Intrinsics that LLVM lets follow their operands.", "result", "operands"),
        ("convergent", "Intrinsics that are convergent.", "convergent", "yes"),
    ):
        names = (row["intrinsic"].removeprefix("llvm.amdgcn.") for row in rows if row[column] == wanted)
        write(f"amdgpu-{name}-intrinsics", title, names)
    with gzip.open(opcodes_path, "rt") as file:
        families = [family(row["opcode"]) for row in csv.DictReader(file, delimiter="\t")]
    write("amdgpu-opcodes", "The families of all opcodes that LLVM has.", families)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
