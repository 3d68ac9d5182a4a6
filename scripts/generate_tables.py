#!/usr/bin/env python3
"""Write AMDGPU's tables in mirtool/targets/tables from what an LLVM release answers.

    generate_tables.py INTRINSICS.tsv OPCODES.tsv.gz

Both inputs have a header row. INTRINSICS has the columns `intrinsic` and `result`, where a result is
`uniform`, `operands`, `divergent` or `void`. OPCODES has the column `opcode`.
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
        results = {row["intrinsic"]: row["result"] for row in csv.DictReader(file, delimiter="\t")}

    def intrinsics(result: str) -> list[str]:
        names = [name for name in results if name.startswith("llvm.amdgcn.") and results[name] == result]
        return [name.removeprefix("llvm.amdgcn.") for name in names]

    write("amdgpu-uniform-intrinsics", "Intrinsics that LLVM calls always uniform.", intrinsics("uniform"))
    write(
        "amdgpu-plain-intrinsics", "Intrinsics that LLVM lets follow their operands.", intrinsics("operands")
    )
    with gzip.open(opcodes_path, "rt") as file:
        families = [family(row["opcode"]) for row in csv.DictReader(file, delimiter="\t")]
    write("amdgpu-opcodes", "The families of all opcodes that LLVM has.", families)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
