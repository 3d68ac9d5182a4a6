#!/usr/bin/env python3
"""Write mirtool/syntax/passes.txt: the flag of each pass that opt's logs name by its class.

generate_pass_names.py LLVM_BINDIR
"""

import re
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).parent.parent / "mirtool" / "syntax" / "passes.txt"
LOOP = """target triple = "amdgcn-amd-amdhsa"
define void @f(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
"""


def run(*command: str) -> str:
    done = subprocess.run(command, input=LOOP, capture_output=True, text=True, cwd="/", timeout=60)
    return done.stdout + done.stderr


def main(opt: str) -> None:
    listed = re.findall(
        r"(?ms)^(?:Module|CGSCC|Function|LoopNest|Loop) passes[^\n]*(.*?)^(?=\S)",
        run(opt, "--print-passes") + "x",
    )
    usual = re.findall(
        r"[a-z][-\w]*", re.sub("<.*?>", "", run(opt, "-O3", "-print-pipeline-passes", "-disable-output"))
    )
    flags = re.findall(r"(?m)^  ([-\w]+)", "".join(listed))
    names: dict[str, str] = {}
    # Of several flags for one class, the one in the default pipeline wins.
    for flag in dict.fromkeys([*usual, *flags]):
        if not re.match(
            "print|dot-|view-|trigger-|extra-|prof-|(?:function|module|cgscc|loop|loop-mssa|devirt)$", flag
        ):
            log = run(opt, f"-passes={flag}", f"-print-before={flag}", "-disable-output")
            if "IR Dump" not in log:  # A few have another name for that option.
                log = run(opt, f"-passes={flag}", "-print-before-all", "-disable-output", "-disable-verify")
            for name in re.findall(r"IR Dump Before (\w+) on ", log)[-1:]:
                names.setdefault(name, flag)
    rows = "".join(f"{name} {flag}\n" for name, flag in sorted(names.items()))
    TABLE.write_text(
        f"# The class and the flag of opt's passes. Written by scripts/{Path(__file__).name}.\n{rows}"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(str(Path(sys.argv[1], "opt")))
