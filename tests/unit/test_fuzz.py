"""`fuzz` and `reduce`, on stand-ins for llc and llvm-reduce."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from commands import mirtool

from mirtool import api
from mirtool.validate import fuzz as campaigns

LLC = r"""
import os, re, signal, sys, time
text, words = sys.stdin.read(), sys.argv[1:]
open(os.path.join(os.path.dirname(sys.argv[0]), "calls"), "a").write(f"{os.getpid()} {' '.join(words)}\n")
if "-nope" in words:
    sys.exit("llc: Unknown command line argument '-nope'")
shown = next((word.partition("=")[2].split(",") for word in words if word.startswith("-print-after=")), None)
def dump(flag, code):
    if shown is None or flag in shown:
        print(f"*** IR Dump After The {flag} pass ({flag}) ***\n{code}", file=sys.stderr, flush=True)
dump("start", "; ModuleID = 'x'\n" + text)
for code, name in re.findall(r"(?ms)^(define [^@]*@(\w+).*?^}$)", text):
    stack = f"Stack dump:\n2.\tRunning pass 'Fragile Pass' on function '@{name}'"
    if "-crash" in words and "phi i1" in code:
        sys.exit(stack)
    if "-hang" in words and "phi i1" in code:
        signal.signal(signal.SIGABRT, lambda *_: sys.exit(stack))
        time.sleep(60)
    dump("harmless", code := code.replace("ret void", "%unused = add i32 1, 1\n  ret void", 1))
    dump("evil", code := code.replace("icmp ne", "icmp eq") if "-wrong" in words else code)
    dump("last", code)
"""
# It drops each instruction in turn, and then puts poison, null or 0 in place of each operand.
REDUCER = r"""
import re, subprocess, sys
*options, name = sys.argv[1:]
test, text = [option.partition("=")[2] for option in options], open(name).read()
edits = [(r"  (?:%\S+ = |store ).*\n", "")] * 2 + [(r"(?<=\) )%p", "null"), (r"(?<=i32 )%\w+", "poison")]
for pattern, new in [("^", ""), *edits, (r"(?<=i32 )%\w+", "0"), *edits[:1]]:
    for found in reversed([*re.finditer(pattern, text)]):
        open("tried.ll", "w").write(tried := text[: found.start()] + new + text[found.end() :])
        text = text if subprocess.call([*test, "tried.ll"], close_fds=False) else tried
"""
SHADER = """\
define amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %idle = mul i32 %n, %n
  store i32 %idle, ptr addrspace(1) %p
  %c = icmp ne i32 %id, 3
  %r = zext i1 %c to i32
  store i32 %r, ptr addrspace(1) %p
  ret void
}
"""


@pytest.fixture
def llvm(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in (("llc", LLC), ("llvm-reduce", REDUCER)):
        (tmp_path / "bin" / name).write_text(f"#!{sys.executable} -S\n{script}")
        (tmp_path / "bin" / name).chmod(0o755)
    return tmp_path / "bin"


def fuzz(llvm, *words):
    return mirtool("fuzz", "--llvm", llvm, "-o", llvm.parent / "found", *words)


def found(llvm):
    return {path.name: path.read_text() for path in (llvm.parent / "found").iterdir()}


def test_a_right_compiler_gets_no_finding_and_each_processor_in_turn(llvm):
    result = fuzz(llvm, "--count", 40)
    assert (result.exit_code, found(llvm)) == (0, {})
    assert result.stdout.startswith("40 kernels, 0 failed, 0 undecided, 0 findings")
    batches = [
        line for line in (llvm / "calls").read_text().splitlines() if "-print-after=start,last" in line
    ]
    assert sorted(line.split()[1] for line in batches) == ["-mcpu=gfx1030", "-mcpu=gfx900"]


def test_a_miscompile_is_shrunk_and_confirmed_and_no_other_file_is_touched(llvm):
    flags = ["--", "-mcpu=gfx1030", "-wrong"]
    result = fuzz(llvm, "--count", 2, "--format", "json", *flags)
    findings, first = json.loads(result.stdout)["functions"], found(llvm)
    assert result.exit_code == 1 and len(findings) == len(first) > 0
    for finding in findings:
        assert (finding["pass"], finding["shrunk"]) == ("evil", True) and finding["instructions"] < 12
        text = first[os.path.basename(finding["file"])]
        assert text.startswith("; RUN: llc -mcpu=gfx1030 -wrong %s") and "; first wrong pass: evil" in text
        assert "first wrong pass: evil" in mirtool("bisect", finding["file"], "--llvm", llvm, *flags).stdout
    for name in first:
        (llvm.parent / "found" / name).write_text("edited")
    assert fuzz(llvm, "--count", 2, "-j", 1, *flags).exit_code == 1
    assert found(llvm) == dict.fromkeys(first, "edited")


def test_a_crash_is_a_finding_and_hides_no_other_kernel(llvm):
    result = fuzz(llvm, "--count", 8, "--", "-mcpu=gfx900", "-crash")
    crashes = sum("phi i1" in api.random_kernel(0, number) for number in range(8))
    assert 0 < crashes < 8 and result.stdout.startswith(
        f"8 kernels, {crashes} failed, 0 undecided, 1 finding"
    )
    ((name, text),) = found(llvm).items()
    assert name.startswith("fragile-pass.crash.") and "phi i1" in text and text.count("\n  ") <= 12


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_hang_is_a_finding_and_stopping_loses_nothing_and_leaves_no_process(llvm, stop):
    command = ["fuzz", "--llvm", llvm, "-o", llvm.parent / "found", "--count", "1", "--timeout", "1"]
    seed = next(seed for seed in range(99) if "phi i1" in api.random_kernel(seed))
    command += [f"--seed={seed}", "--", "-mcpu=gfx900", "-hang"]
    process = subprocess.Popen([sys.executable, "-m", "mirtool", *command], stdout=subprocess.PIPE, text=True)
    while not list(llvm.parent.glob("found/*.ll")) and process.poll() is None:
        time.sleep(0.05)
    time.sleep(0.5)
    process.send_signal(stop)
    assert "hang: Fragile Pass" in process.communicate()[0] and process.returncode == 1
    assert ["llc does not end in 'Fragile Pass'" in text for text in found(llvm).values()] == [True]
    for line in (llvm / "calls").read_text().splitlines():
        with pytest.raises(ProcessLookupError):
            os.kill(int(line.split()[0]), 0)


def test_an_idle_worker_ends_without_having_to_run_a_handler():
    with campaigns._pool(1) as pool:
        pool.apply(campaigns._timed, (abs, 1))
        assert pool.apply(signal.getsignal, (signal.SIGTERM,)) == signal.SIG_DFL
        assert signal.SIGTERM not in pool.apply(signal.pthread_sigmask, (signal.SIG_BLOCK, ()))


def test_flags_that_llc_refuses_are_bad_input(llvm):
    result = fuzz(llvm, "--count", 1, "--", "-mcpu=gfx900", "-nope")
    assert (result.exit_code, "Unknown command line argument" in result.stderr) == (2, True)


def test_reduce_keeps_the_pass_and_brings_in_nothing_undefined(llvm):
    result = mirtool("reduce", "--llvm", llvm, "--", "-", "-mcpu=gfx900", "-wrong", stdin=SHADER)
    code = "".join(line for line in result.stdout.splitlines(keepends=True) if not line.startswith(";"))
    assert result.exit_code == 0 and "; first wrong pass: evil" in result.stdout
    assert "5 of 8 instructions left" in result.stderr and "%idle" not in code
    assert "poison" not in code and "null" not in code


def test_reduce_needs_something_to_keep_and_spares_its_input(llvm):
    path = llvm / "f.ll"
    path.write_text(SHADER)
    for words, message in (([], "blames no pass"), (["-o", path], "would overwrite")):
        result = mirtool("reduce", path, "--llvm", llvm, *words, "--", "-mcpu=gfx900")
        assert (result.exit_code, message in result.stderr, path.read_text()) == (2, True, SHADER)
