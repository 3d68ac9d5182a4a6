"""Verdicts that need a crafted pair of functions, witnesses, and damaged input."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from mirtool import api
from mirtool.ir.model import Function
from mirtool.render.verification import verification_fields, verification_text, witness_fields, witness_text
from mirtool.validate.verify import verify
from mirtool.validate.witness import find_witness

LIT = Path(__file__).parents[1] / "lit"
KERNELS = {
    "amdgcn": ("amdgpu_kernel", "llvm.amdgcn.workitem.id.x"),
    "nvptx64": ("ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"),
}
# Lane t leaves when %i reaches both t and %a.
LOOP = """
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %early = icmp ult i32 %i, %tid
  br i1 %early, label %latch, label %check
check:
  %stay = icmp ult i32 %i, %a
  br i1 %stay, label %latch, label %exit
latch:
  %next = add i32 %i, 1
  br label %loop
exit:
  %r = add i32 %i, 0
  %same = sub i32 %tid, %tid
  %loaded = load i32, ptr addrspace(1) %p
  %sum = add i32 %loaded, %tid
  store i32 %r, ptr addrspace(1) %p
  ret void
"""


def kernel(body: str, triple: str = "amdgcn") -> Function:
    convention, thread_id = KERNELS[triple]
    header = f'target triple = "{triple}"\ndefine {convention} void @f(i32 %a, ptr addrspace(1) %p) {{'
    return api.parse(f"{header}\nentry:\n  %tid = call i32 @{thread_id}(){body}}}\n").function()


def mir(body: str) -> Function:
    return api.parse(f"---\nname: f\nbody: |\n  bb.0:{body}...\n").function()


@pytest.mark.parametrize("triple", KERNELS)
def test_a_witness_shows_temporal_divergence(triple: str) -> None:
    function = kernel(LOOP, triple)
    witness = find_witness(function, function.values["%r"])
    assert witness and not witness.opaque
    a = witness_fields(witness)["inputs"]["%a"][0]
    assert witness.outcomes == tuple(max(lane, a) for lane in witness.lanes)
    assert witness.outcomes[0] != witness.outcomes[1]


@pytest.mark.parametrize("name", ["%i", "%stay", "%same", "%loaded", "%a"])
def test_what_converged_lanes_agree_on_has_no_witness(name: str) -> None:
    function = kernel(LOOP)
    assert find_witness(function, function.values[name]) is None


def test_a_block_stands_for_its_branch() -> None:
    function = kernel(LOOP)
    witness = find_witness(function, function.block_named["%loop"])
    assert witness and "lane 0 goes to check, but lane 1 goes to latch" in witness_text(witness)
    assert find_witness(function, function.block_named["%check"]) is None


def test_a_witness_names_the_made_up_results_that_it_needs() -> None:
    function = kernel(LOOP.replace("load i32, ptr addrspace(1) %p", "call i32 @elsewhere()"))
    subject, result = function.values["%loaded"], api.uniformity(function)
    assert api.witness(subject, result) is None
    doubtful = api.witness(subject, result, or_doubtful=True)
    assert doubtful.opaque == [subject.definition]
    assert witness_text(doubtful).startswith("no witness")


def test_under_exec_lanes_are_converged_when_they_run_together() -> None:
    function = api.read(LIT / "simulate" / "temporal.mir").function()
    assert find_witness(function, function.values["%next"]) is None
    assert find_witness(function, function.values["%done"])
    assert find_witness(function, function.block_named["%bb.1"])


def test_code_that_cannot_run_has_no_witness() -> None:
    function = mir("\n    SI_INIT_EXEC -1\n    %0:vgpr_32 = COPY $vgpr0\n    S_ENDPGM 0\n")
    assert find_witness(function, function.values["%0"]) is None


def test_a_result_that_does_not_end_is_not_a_pass() -> None:
    result = verify(kernel(LOOP), kernel(LOOP.replace("%i, 1", "%i, 0")), runs=1)
    assert result.outcome == "undecided"
    assert "AFTER did not end" in verification_text(result)


def test_a_long_counted_loop_gets_a_longer_run() -> None:
    body = LOOP.replace("%i, %a", "%i, 1000")
    assert verify(kernel(body), kernel(body), runs=9, lanes=1).outcome == "passed"


def test_a_plain_branch_cannot_split_a_wave() -> None:
    body = """
    %x:_(s32) = COPY $vgpr0
    %c:_(s1) = G_TRUNC %x(s32)
    G_BRCOND %c(s1), %bb.2
  bb.1:
  bb.2:
    S_ENDPGM 0
"""
    result = verify(mir(body), mir(body), runs=1)
    assert result.obstacle and result.obstacle.reason == "split branch"


def test_a_lowering_is_not_blamed_for_masks_that_were_wrong_before() -> None:
    """The lanes that skip bb.1 wait for bb.3, but are woken in bb.2."""
    body = """
    %x:_(s32) = COPY $vgpr0
    %p:_(p3) = COPY $vgpr1
    %c:_(s1) = G_TRUNC %x(s32)
    %m:_(s32) = SI_IF %c(s1), %bb.3, implicit-def $exec
  bb.1:
  bb.2:
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m(s32)
    G_STORE %x(s32), %p(p3)
  bb.3:
    S_ENDPGM 0
"""
    result = verify(mir(body), mir(body.replace("G_STORE %x(s32)", "G_STORE %p(p3)")))
    assert result.obstacle and result.obstacle.reason == "broken control flow"


@pytest.mark.parametrize("name", ["verify/temporal.mir", "verify/if-else.mir", "verify/llvm-ir.ll"])
def test_damaged_input_gets_a_verdict_or_a_diagnostic(name: str) -> None:
    text = re.sub(r"(?m)^[#;].*\n", "", (LIT / name).read_text())
    original = api.parse(text).function()
    rng = random.Random(name)
    words = list(re.finditer(r", [%$]\S+[^,\s]|[%$][\w.]+|\b[A-Z]\w+_\w+|\(s\d+\)", text))
    for _ in range(80):
        word = rng.choice(words)
        alike = [other[0] for other in words if other[0][0] == word[0][0]]
        with suppress(api.InputError):
            damaged = api.parse(
                text[: word.start()] + rng.choice(["", *alike]) + text[word.end() :]
            ).function()
            for pair in (original, damaged), (damaged, original):
                result = verify(*pair, runs=1, lanes=3)
                assert verification_text(result).startswith(verification_fields(result)["outcome"])
