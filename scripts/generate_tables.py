#!/usr/bin/env python3
"""Write the tables in mirtool/targets/tables from what an LLVM release says of its intrinsics and opcodes.

    generate_tables.py RECORDS.json INTRINSICS.tsv OPCODES.tsv.gz

RECORDS comes from `llvm-tblgen --dump-json -I INCLUDE INCLUDE/llvm/IR/Intrinsics.td`. The others have a
header row. INTRINSICS has the columns `intrinsic` and `result` (`uniform`, `operands`, `divergent` or
`void`), and OPCODES has `opcode` and `flags`, which lists those of its MCInstrDesc.
"""

import csv
import gzip
import json
import re
import sys
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

from mirtool.targets.amdgpu.opcodes import table_name

TABLES = Path(__file__).parent.parent / "mirtool" / "targets" / "tables"
HEADING = """\
# {}, grouped by LLVM's flags. Written by scripts/generate_tables.py.
# r: reads memory, w: writes it, e: has other effects, c: is convergent.
"""
VERDICTS = "# Its result u: is always uniform, p: follows the operands, d: is divergent.\n"
OPCODE_FLAGS = {"mayLoad": "r", "mayStore": "w", "hasUnmodeledSideEffects": "e", "isConvergent": "c"}


def write(name: str, heading: str, letters: dict[str, str]) -> None:
    groups = defaultdict(list)
    for entry, own in sorted(letters.items()):
        groups[own].append(entry)
    parts = (f"[{own}]\n{textwrap.fill(' '.join(names), 110)}\n" for own, names in sorted(groups.items()))
    (TABLES / f"{name}.txt").write_text(heading + "".join(parts))


def intrinsic_letters(record: dict) -> str:
    has = {each["def"] for each in record["IntrProperties"]}
    memory = (
        "" if "IntrNoMem" in has else "r" if "IntrReadMem" in has else "w" if "IntrWriteMem" in has else "rw"
    )
    if "IntrInaccessibleMemOnly" in has:
        memory = "e"
    return memory + "e" * ("IntrHasSideEffects" in has and memory != "e") + "c" * ("IntrConvergent" in has)


def write_intrinsics(records_path: str, verdicts_path: str) -> None:
    records = json.loads(Path(records_path).read_text())
    with open(verdicts_path) as file:
        verdicts = {row["intrinsic"]: row["result"] for row in csv.DictReader(file, delimiter="\t")}
    for prefix in ("", "amdgcn", "nvvm", "spv"):
        letters = {}
        for key in records["!instanceof"]["Intrinsic"]:
            record = records[key]
            name = record["LLVMName"] or "llvm." + key.removeprefix("int_").replace("_", ".")
            if record["TargetPrefix"] == prefix:
                verdict = {"uniform": "u", "operands": "p", "divergent": "d"}.get(verdicts.get(name), "")
                short = name.removeprefix("llvm.").removeprefix(f"{prefix}.")
                letters[short] = intrinsic_letters(record) + verdict * (prefix == "amdgcn")
        heading = HEADING.format(f"The intrinsics of {prefix or 'no one target'}")
        write(f"{prefix or 'common'}-intrinsics", heading + VERDICTS * (prefix == "amdgcn"), letters)


def write_opcodes(path: str) -> None:
    """A family has the flags of most of its members. One that has more is listed by itself too."""
    families: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            opcode, flags = row["opcode"], row["flags"].split(",")
            own = "".join(letter for flag, letter in OPCODE_FLAGS.items() if flag in flags)
            own = own.replace("c", "") if re.search("dpp|DPP|CMPS?X", opcode) else own  # The name says so.
            families[table_name(opcode)].append((opcode, own, "isPseudo" in flags))
    letters = {}
    for family, members in families.items():
        # MIR has pseudo opcodes. Their encoded forms often claim side effects that they do not have.
        members = [member for member in members if member[2]] or members
        letters[family] = usual = Counter(own for _, own, _ in members).most_common(1)[0][0]
        letters |= {opcode: own for opcode, own, is_pseudo in members if is_pseudo and set(own) - set(usual)}
    write("amdgpu-opcodes", HEADING.format("The families of AMDGPU's opcodes"), letters)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    write_intrinsics(*sys.argv[1:3])
    write_opcodes(sys.argv[3])
