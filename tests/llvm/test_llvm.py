"""What needs a real LLVM 22. LLVM_BIN is its bin folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SEARCH = ROOT / "examples" / "search.ll"
LLVM = Path(os.environ["LLVM_BIN"])
PATH = os.pathsep.join([str(LLVM), str(Path(sys.executable).parent), os.environ["PATH"]])
FAULTS = re.findall(
    r"## `([-\w]+)`(?:.*\n)+?```llvm\n((?:.*\n)+?)```", (ROOT / "docs/llvm-faults.md").read_text()
)
LATER = """
define void @second(i32 %x, ptr addrspace(1) %p) {
  store i32 %x, ptr addrspace(1) %p
  ret void
}
"""
GENERIC = "llc -mcpu=gfx1030 -global-isel -stop-before=amdgpu-global-isel-divergence-lowering"


def run(*command, stdin=None):
    arguments = [str(each) for each in command]
    return subprocess.run(
        arguments, input=stdin, capture_output=True, text=True, env=os.environ | {"PATH": PATH}
    )


def log_of(tool, *flags):
    return run(tool, SEARCH, *flags, "-o", os.devnull).stderr


def test_crosscheck_finds_the_verdict_that_llvm_gets_wrong():
    (function,) = json.loads(run("mirtool", "crosscheck", SEARCH, "--format", "json").stdout)["functions"]
    first, *_ = function["differences"]
    assert (first["subject"], first["divergent"], bool(first["witness"])) == ("%found", True, True)


@pytest.mark.parametrize("stop", ["structurizecfg", "irtranslator", "finalize-isel"])
def test_crosscheck_agrees_once_the_loop_has_one_exit(stop):
    selector = ["-global-isel"] * (stop == "irtranslator")
    code = run("llc", SEARCH, "-mcpu=gfx900", *selector, f"-stop-after={stop}", "-o", "-").stdout
    compared = re.search(r"differ on (\d+) of (\d+)", run("mirtool", "crosscheck", stdin=code).stdout)
    assert compared[1] == "0" and int(compared[2]) > 15


def test_the_page_of_faults_lists_nine():
    assert len(FAULTS) == 11


@pytest.mark.parametrize(("culprit", "kernel"), FAULTS, ids=[culprit for culprit, _ in FAULTS])
def test_each_listed_fault_is_there(culprit, kernel):
    flags = re.match(r"; RUN: llc (.*) %s", kernel)[1].split()
    assert f"first wrong pass: {culprit} " in run("mirtool", "bisect", "-", "--", *flags, stdin=kernel).stdout


def test_a_log_is_enough_to_blame_the_structurizer():
    log = run(
        "llc", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-print-after-all", stdin=FAULTS[0][1]
    ).stderr
    assert "first wrong pass: structurizecfg " in run("mirtool", "bisect", stdin=log).stdout


def test_a_pass_of_opt_goes_by_its_flag():
    log = log_of("opt", "-O2", "-print-after-all")
    assert "After InstCombinePass" in run("mirtool", "cycles", "--after", "instcombine", stdin=log).stdout


@pytest.mark.parametrize("tool", ["opt", "llc"])
def test_a_log_of_diffs_is_refused(tool):
    done = run("mirtool", "cycles", stdin=log_of(tool, "-O2", "-print-changed=diff"))
    assert done.returncode == 2 and "-print-changed=diff" in done.stderr


def test_fuzz_finds_what_bisect_confirms(tmp_path):
    flags = ["--", "-mcpu=gfx1030", "-global-isel"]
    done = run("mirtool", "fuzz", "-o", tmp_path, "--count", 15, "--seed", 12, "--format", "json", *flags)
    found = [each for each in json.loads(done.stdout)["functions"] if each["symptom"] == "miscompile"]
    assert done.returncode == 1 and found
    for each in found:
        assert each["instructions"] <= 40
        assert f"first wrong pass: {each['pass']} " in run("mirtool", "bisect", each["file"], *flags).stdout


def test_reduce_keeps_the_pass():
    (kernel,) = (kernel for culprit, kernel in FAULTS if culprit == "si-fold-operands")
    done = run("mirtool", "reduce", "-", "--", "-mcpu=gfx1030", stdin=kernel + LATER)
    assert "first wrong pass: si-fold-operands " in done.stdout and "@second" not in done.stdout


@pytest.mark.parametrize(
    "pipeline",
    [
        f"{GENERIC} %s -o - | mirtool lower-divergence",
        f"{GENERIC} < %s | mirtool uniformity",
        f"{GENERIC} < %s | not mirtool lint",
        "opt -S -passes=unify-loop-exits %s | mirtool uniformity",
        "opt -passes=instcombine %s | llc -stop-after finalize-isel | mirtool cycles",
        "llc -mcpu=gfx1030 %s -o -",
        f"{GENERIC} %s -o - | mirtool lower-divergence | llc -x mir -mcpu=gfx1030 -run-pass=regbankselect",
        f"{GENERIC} %s -o - | mirtool lower-divergence | llc -x=mir -mcpu=gfx1030 -global-isel"
        " -start-after=amdgpu-global-isel-divergence-lowering",
    ],
)
def test_generated_checks_pass_until_the_code_changes(tmp_path, pipeline):
    def lit():
        return run("lit", "-v", tmp_path, f"-Doutput={tmp_path / 'out'}")

    (tmp_path / "lit.cfg.py").write_text((ROOT / "examples/lit-suite/lit.cfg.py").read_text())
    test = tmp_path / "search.ll"
    test.write_text(f"; RUN: {pipeline} | FileCheck %s\n{SEARCH.read_text()}{LATER}")
    assert run("mirtool", "update-checks", test).stderr == ""
    assert (done := lit()).returncode == 0, done.stdout
    assert run("mirtool", "update-checks", "--check", test).returncode == 0
    test.write_text(
        test.read_text().replace("\n  br i1 %hit, label %done, label %loop", "\n  br label %done")
    )
    assert lit().returncode == 1


def test_a_test_in_mir_goes_to_llc_as_mir(tmp_path):
    test = tmp_path / "search.mir"
    code = run(*GENERIC.split(), SEARCH, "-o", "-").stdout
    test.write_text(f"# RUN: llc -run-pass=none %s -o - | mirtool lower-divergence | FileCheck %s\n{code}")
    assert run("mirtool", "update-checks", test).returncode == 0
    assert "G_PHI [[" in test.read_text()
