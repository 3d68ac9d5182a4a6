"""Generated checks pass on the output that they came from, and on nothing near it."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from commands import mirtool
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from mirtool.lit.comments import NOTE
from mirtool.render.listing import DIVERGENT, UNIFORM

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "lit-suite"
RUN = "; RUN: mirtool uniformity %s | FileCheck %s\n"
IR = """\
target triple = "amdgcn"
define amdgpu_kernel void @spin(i1 %again) {
entry:
  br label %loop
loop:
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
define i32 @spin2(i32 %lane) {
  %same = add i32 1, 2
  %own = add i32 %same, %lane
  ret i32 %own
}
"""
MIR = re.sub(r"(?m)^#.*\n", "", (EXAMPLES / "counter.mir").read_text())


@pytest.fixture
def test(tmp_path: Path) -> Path:
    return tmp_path / "test.txt"


def update(test: Path, text: str) -> str:
    test.write_text(text)
    result = mirtool("update-checks", test)
    assert (result.exit_code, result.stderr) == (0, "")
    assert mirtool("update-checks", "--check", test).exit_code == 0
    return test.read_text()


def passes(test: Path, output: str, *flags: str) -> bool:
    printed = test.with_suffix(".out")
    printed.write_text(output)
    arguments = [str(test), "--input-file", str(printed), "--allow-empty", *flags]
    if program := os.environ.get("FILECHECK"):
        return subprocess.run([program, *arguments], capture_output=True).returncode == 0
    return Matcher.from_opts(parse_argv_options(["filecheck", *arguments])).run() == 0


def changed(output: str, start: int = 0) -> Iterator[str]:
    """With one line lost, doubled or given the other verdict."""
    lines = output.splitlines(keepends=True)
    for number, line in enumerate(lines[start:], start):
        flipped = line.replace(DIVERGENT, UNIFORM) if DIVERGENT in line else DIVERGENT + line.lstrip(" ")
        for instead in ("", line * 2, flipped) if line.strip() and line != "...\n" else ():
            yield "".join([*lines[:number], instead, *lines[number + 1 :]])


@pytest.mark.parametrize("text", [IR, MIR], ids=["ir", "mir"])
@pytest.mark.parametrize("command", ["cycles", "uniformity", "uniformity --format llvm"])
def test_any_change_to_a_listing_fails(test: Path, command: str, text: str) -> None:
    update(test, f"{';' if text is IR else '#'} RUN: mirtool {command} %s | FileCheck %s\n{text}")
    output = mirtool(*command.split(), test).stdout
    assert passes(test, output)
    assert not any(passes(test, other) for other in changed(output))


@pytest.mark.parametrize(
    "run",
    [
        "not mirtool lint",
        "mirtool safe-to-sink",
        "%exits 1 mirtool safe-to-sink --instr %%next --to bb.2",
        "mirtool uniformity --summary",
    ],
)
def test_findings_hold_wherever_the_file_and_its_lines_move(test: Path, run: str) -> None:
    text = update(test, f"# RUN: {run} %s | FileCheck %s\n{MIR}")
    moved = test.with_name("moved.mir")
    moved.write_text("\n" * 100 + text)
    output = mirtool(*run.partition("mirtool")[2].replace("%%", "%").split(), moved).stdout
    assert passes(test, output)
    assert not passes(test, "a.mir:1: in earlier: a new finding\n" + output)
    assert not passes(test, output + output)
    assert not passes(test, "")


def test_no_findings_is_checked_too(test: Path) -> None:
    run = "# RUN: mirtool lower-divergence %s | mirtool lint | FileCheck %s"
    test.write_text(f"{run}\n{MIR}")
    assert "--allow-empty" in mirtool("update-checks", test).stderr
    update(test, f"{run} --allow-empty\n{MIR}")
    assert passes(test, "")
    assert not passes(test, mirtool("lint", test).stdout)


def test_lowered_registers_are_captured(test: Path) -> None:
    body = MIR.replace("  bb.2:\n", "  bb.2:\n    ; Why.\n \n").replace("i32 1", "i32 1 ; One.")
    text = update(test, "# RUN: mirtool lower-divergence %s -o - | FileCheck %s\n" + body)
    assert "[[COPY:%[0-9]+]]" in text
    output = mirtool("lower-divergence", test).stdout
    assert passes(test, output)
    assert passes(test, output.replace("%0", "%70"))
    assert not passes(test, output.replace("COPY %0", "COPY %70"))
    assert not passes(test, text), "the checks match their own echo"
    assert not any(passes(test, other) for other in changed(output, output.split("\n").index("  bb.0:") + 1))


def test_a_pipeline_of_commands(test: Path) -> None:
    update(test, "# RUN: mirtool lower-divergence < %s | mirtool uniformity | FileCheck %s\n" + MIR)
    assert passes(test, mirtool("uniformity", stdin=mirtool("lower-divergence", test).stdout).stdout)
    assert not passes(test, mirtool("uniformity", test).stdout)


def test_a_word_that_the_filecheck_package_takes_for_a_comment(test: Path) -> None:
    text = IR.replace("%same", "%TRUNC.CHECK")
    update(test, RUN + text)
    assert passes(test, mirtool("uniformity", test).stdout)


def test_prefixes_are_chosen_so_that_no_run_line_is_left_out(test: Path) -> None:
    runs = [
        f"; RUN: mirtool cycles %s | FileCheck %s --check-prefixes={p}\n" for p in ("XY,XX", "XY,YZ", "YZ")
    ]
    text = update(test, "".join(runs) + IR)
    assert set(re.findall(r"(\w+)-LABEL", text)) == {"XX", "YZ"}


def test_the_file_stays_as_it_was_saved(test: Path) -> None:
    def saved(text: str) -> bytes:
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"; caf\xe9"

    expected = saved(update(test, RUN + IR))
    test.write_bytes(saved(RUN + "; CHECK: old\n" + IR))
    for _ in range(2):
        assert mirtool("update-checks", "--force", test).exit_code == 0
        assert test.read_bytes() == expected


def test_stdin_gives_what_a_file_does(test: Path) -> None:
    assert mirtool("update-checks", stdin=RUN + IR).stdout == update(test, RUN + IR)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("mirtool lower-divergence %s -o made", "writes a file"),
        ("mirtool lower-divergence %s -omade", "writes a file"),
        ("mirtool lower-divergence %s --output=made", "writes a file"),
        ("mirtool cycles %s > made", "redirects"),
        ("touch made && mirtool cycles %s", "more than one pipeline"),
        ("mirtool cycles %s | tee made", "other than mirtool"),
        ("llc %s -o made | mirtool cycles", "writes a file"),
        ("llc %s | mirtool cycles", "give llc -o -"),
        ("llc --load=made %s -o - | mirtool cycles", "-load loads no plugin"),
        ("opt -load-pass-plugin made %s | mirtool cycles", "loads no plugin"),
        ("opt -exec-on-ir-change=sh %s | mirtool cycles", "loads no plugin"),
        ("opt -S @flags %s | mirtool cycles", "may name a file"),
        ("opt -passes=view-cfg %s | mirtool cycles", "may name a file or a program"),
        ("llc -amdgpu-log=../made < %s | mirtool cycles", "may name a file"),
        ("llc other.ll -o - | mirtool cycles", "does not read %s"),
        ("mirtool cycles %s other.mir", "a file other than"),
        ("mirtool cycles %s %S/other.mir", "only lit knows"),
        ("mirtool lower-divergence --diff %s", "formats"),
        ("mirtool safe-to-sink %s --line 20 --to bb.2", "use --instr"),
    ],
)
def test_other_run_lines_are_not_run(
    test: Path, monkeypatch: pytest.MonkeyPatch, command: str, reason: str
) -> None:
    monkeypatch.chdir(test.parent)
    kept = f"# RUN: {command} | FileCheck %s --check-prefix OTHER\n# OTHER: kept\n"
    test.write_text("# RUN: mirtool cycles %s | FileCheck %s\n" + kept + MIR)
    result = mirtool("update-checks", test)
    assert result.exit_code == 0
    assert reason in result.stderr
    assert kept in test.read_text()
    assert list(test.parent.iterdir()) == [test]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (IR, "no RUN line"),
        (RUN + "; RUN: opt -S %s | FileCheck %s\n" + IR, "shares the prefix CHECK"),
        (RUN + RUN.replace("uniformity", "cycles") + IR, "a prefix of its own"),
        (RUN.replace("%s |", "%s --nonsense |") + IR, "exits with status 2"),
        (f"; {NOTE}\n{RUN}; CHECK: old\n" + IR.replace("1, 2", "1, %nowhere"), "test.txt:14:"),
        (RUN + IR.replace("1, 2", "1, 2 ; CHECK: by hand"), "did not generate this check"),
        (RUN + "; See CHECK: below.\n" + IR, "does not start a comment"),
        ("; RUN: mirtool cycles %s \\\n" + IR, "backslash"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_refused_file_is_left_alone_and_the_next_is_updated(test: Path, text: str, message: str) -> None:
    test.write_text(text)
    good = test.with_name("good.ll")
    good.write_text(RUN + IR)
    result = mirtool("update-checks", test, good)
    assert result.exit_code == 2
    assert message in result.stderr
    assert test.read_text() == text
    assert "CHECK-LABEL" in good.read_text()


def test_an_unexpected_status_is_noted(test: Path) -> None:
    test.write_text(RUN.replace("mirtool", "not mirtool") + IR)
    assert "does not expect" in mirtool("update-checks", test).stderr


@pytest.mark.parametrize("name", ["offset.ll", "lit.cfg.py"])
def test_the_manual_shows_the_example(name: str) -> None:
    text = (EXAMPLES / name).read_text().removeprefix("# ruff: noqa: F821\n")
    assert text in (ROOT / "docs" / "lit.md").read_text()


def test_function_narrows_the_update_to_one_function():
    def update(text, *flags):
        return mirtool("update-checks", *flags, stdin=text).stdout

    functions = (f"define amdgpu_ps i32 @{name}(i32 %x) {{\n  ret i32 %x\n}}\n" for name in "fg")
    current = update("; RUN: mirtool uniformity %s | FileCheck %s\n" + "".join(functions))
    stale = current.replace("(i32 %x)", "(i32 inreg %x)")
    first, second = update(stale, "--function", "g").split("define amdgpu_ps i32 @f")
    assert "DIVERGENT" in first and "UNIFORM" not in first
    assert "ALL VALUES UNIFORM" in second and "DIVERGENT" not in second
    assert update(update(stale, "--function", "g"), "--function", "f") == update(stale)


@pytest.fixture
def llc(tmp_path, monkeypatch):
    """A stand-in that prints MIR, whatever it is given. The returned file has its arguments."""
    (tool := tmp_path / "llc").write_text(
        f"#!{sys.executable}\nimport sys\nopen({str(tmp_path / 'said')!r}, 'w')"
        ".write(' '.join(sys.argv[1:]))\n"
        f"print({MIR!r}, end='')\n"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "said"


def test_llc_may_make_the_input(test, llc):
    update(
        test,
        "; RUN: ../llc -stop-before=x %s -o - | mirtool lower-divergence | FileCheck %s\n" + IR,
    )
    assert llc.read_text() == "-stop-before=x - -o -"
    assert passes(test, mirtool("lower-divergence", stdin=MIR).stdout)
    assert not passes(test, MIR)


@pytest.mark.parametrize(
    "check", ["OWN: depth=1", "OWN: {{.*}}depth", "OWN: {{^}}Cycle", "OWN-NOT: {{.*}} 2"]
)
def test_checks_by_hand_for_a_line_with_llc_stay(test, llc, check):
    kept = f"; RUN: llc < %s | mirtool cycles | FileCheck %s --check-prefix=OWN\n; {check}\n"
    test.write_text(update(test, RUN + IR) + kept)
    assert "--force" in mirtool("update-checks", test).stderr
    assert test.read_text().endswith(kept) and not llc.exists()


@pytest.mark.parametrize("command", ["lower-divergence", "uniformity", "lint"])
def test_checks_survive_renumbering(test, command):
    names = dict.fromkeys(re.findall(r"%(?!bb)[a-z]\w*", MIR))

    def numbered(first):
        return re.sub(r"%(?!bb)[a-z]\w*", lambda name: f"%{first + [*names].index(name[0])}", MIR)

    update(test, f"# RUN: {'not ' * (command == 'lint')}mirtool {command} %s | FileCheck %s\n{numbered(0)}")
    output = mirtool(command, stdin=numbered(40)).stdout
    assert passes(test, output)
    if command != "lint":
        before, _, after = output.rpartition("%42")
        assert not passes(test, f"{before}%41{after}")
