#!/usr/bin/env python3
"""Hold the AMDGPU rules against what an LLVM release answers for every name that it has.

    check_tables.py FOLDER

FOLDER has intrinsics.tsv and amdgcn-opcodes.tsv.gz, as generate_tables.py takes them, and
amdgcn-register-classes.tsv with the columns `class` and `holds`. We may find more divergence than
LLVM does, and that is counted. Finding less is a fault.
"""

import csv
import gzip
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mirtool import api
from mirtool.targets.amdgpu import intrinsics, opcodes, registers
from mirtool.targets.description import Effect
from mirtool.targets.rules import UNKNOWN_INTRINSIC

# LLVM's flag for these says "atomic", but they write memory and define nothing.
PLAIN_STORES = "DS_WRITE"
EFFECTS = {
    "mayLoad": Effect.READS,
    "mayStore": Effect.WRITES,
    "hasUnmodeledSideEffects": Effect.OTHER,
    "isConvergent": Effect.CONVERGENT,
}
counts: Counter[str] = Counter()


def rows(path: Path) -> list[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def check_intrinsics(folder: Path) -> Iterator[str]:
    for row in rows(folder / "intrinsics.tsv"):
        name, theirs = row["intrinsic"], row["result"]
        if name.startswith("llvm.amdgcn.") and theirs != "void":
            description = intrinsics.describe(name)
            rule = description.divergence
            # A rule that depends on the context has its own tests.
            ours = (
                theirs
                if isinstance(rule, str)
                else "operands"
                if rule is None
                else "divergent"
                if rule.divergent
                else "uniform"
            )
            counts["intrinsics"] += 1
            counts["intrinsics that only we call divergent"] += ours != theirs
            is_deliberate = re.match(intrinsics.MISSED_BY_LLVM, name.removeprefix("llvm.amdgcn."))
            if (ours != theirs and not is_deliberate) or rule is UNKNOWN_INTRINSIC:
                yield f"{name}: LLVM says {theirs}, and we {rule}"
            if row["convergent"] == "yes" and not description.is_convergent:
                yield f"{name} is convergent"


def check_opcodes(folder: Path) -> Iterator[str]:
    facts = rows(folder / "amdgcn-opcodes.tsv.gz")
    for row in facts:
        opcode, flags = row["opcode"], row["flags"].split(",")
        counts["opcodes"] += 1
        description = opcodes.describe(opcode)
        if not description.is_known:
            yield f"{opcode} is not known"
        if description.is_terminator != ("isTerminator" in flags):
            yield f"{opcode}: isTerminator differs"
        if "isTerminator" in flags and description.falls_through == ("isBarrier" in flags):
            yield f"{opcode}: isBarrier differs"
        for flag, effect in EFFECTS.items():
            if flag in flags and "isPseudo" in flags and effect not in description.effects:
                yield f"{opcode}: {flag} is missing"
    defining = [row for row in facts if row["defs"] != "0" and "isTerminator" not in row["flags"]]
    defining = [row for row in defining if not re.match(f"(?:G_)?PHI|{PLAIN_STORES}", row["opcode"])]
    body = "".join(f"%{n}:vgpr_32 = {row['opcode']} 0\n" for n, row in enumerate(defining))
    function = api.parse(f"bb.0:\n{body}S_ENDPGM 0\n").function()
    result = api.uniformity(function)
    for row, instruction in zip(defining, function.instructions(), strict=False):
        theirs = row["result"].startswith("divergent")
        if theirs and not result.is_divergent(instruction):
            yield f"{row['opcode']} is a source of divergence"
        if row["result"] == "uniform" and instruction not in result.always_uniform:
            yield f"{row['opcode']} is always uniform"


def check_register_classes(folder: Path) -> Iterator[str]:
    for row in rows(folder / "amdgcn-register-classes.tsv"):
        counts["register classes"] += 1
        if (registers.bank_of_class(row["class"].lower(), False) != "vector") != (row["holds"] == "uniform"):
            yield f"the class {row['class']} holds what is {row['holds']}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    checks = (check_intrinsics, check_opcodes, check_register_classes)
    faults = [fault for check in checks for fault in check(Path(sys.argv[1]))]
    print(*faults[:40], f"{len(faults)} faults; {dict(counts)}", sep="\n")
    sys.exit(bool(faults))
