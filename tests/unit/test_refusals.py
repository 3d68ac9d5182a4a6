"""Bad input gets exit status 2 and a message that names the cause and the place."""

import signal
import subprocess
import sys

import pytest
from commands import mirtool
from samples import ROOT

from mirtool.syntax import documents

SEARCH = ROOT / "examples" / "search.ll"


def ir(body):
    return f"define amdgpu_kernel void @f(i32 %n) {{\n{body}\n}}\n"


def mir(body):
    return f"name: f\nbody: |\n  bb.0:\n{body}\n"


FORMATS = ("text", "llvm", "annotated", "json", "dot")
DEEP = "[1 x " * 300 + "i8" + "]" * 300

REFUSALS = [
    (ir("  %long_name = add i32 %n 1\n  ret void"), ":2:27: error: unexpected '1'"),
    (ir("  %x = add i32 %n,\n  ret void"), ":2:19: error: the statement ends too soon"),
    (ir("  %x = frobnicate i32 %n\n  ret void"), ":2:8: error: unknown instruction 'frobnicate'"),
    (ir("  call void @g()\n  frobnicate\n  ret void"), ":3:3: error: unknown instruction 'frobnicate'"),
    (ir("  call void @g()\n  Frob2\n  ret void"), ":3:3: error: unknown instruction 'Frob2'"),
    (ir("  %x = add <2 x i32> <i32 %n, i32 1>, undef\n  ret void"), ":2:27: error: unexpected '%n'"),
    (ir("  %x = add i32 %nn, 1\n  ret void"), ":2:16: error: %nn is not defined"),
    (ir('  call void asm "a\nb", ""()\n  ret i32 %x'), ":4:11: error: %x is not defined"),
    (mir("    S_NOP (%myaddrspace 3)\n    S_ENDPGM 0, %1"), ":5:17: error: %1 is not defined"),
    (ir("  br label %nowhere"), ":2:12: error: block %nowhere is not defined"),
    (
        ir("  %x = add i32 1, 1\n  %x = add i32 2, 2\n  ret void"),
        ":3:3: error: %x is already defined on line 2",
    ),
    (ir("  %n = add i32 1, 1\n  ret void"), ":2:3: error: %n is already defined on line 1"),
    (ir("a:\n  br label %a\na:\n  ret void"), ":4:1: error: block a is already defined on line 2"),
    (ir("a:\n  %x = add i32 1, 1\nb:\n  ret void"), "block a does not end with a terminator"),
    (ir("  %x = store i32 1, ptr null\n  ret void"), "this store has no result"),
    (
        ir("a:\n  br label %b\nb:\n  %x = phi i32 [ 0, %a ], [ 1, %b ]\n  ret void"),
        "b, which is not a predecessor of b",
    ),
    (ir("a:\n  br label %b\nb:\n  %x = phi i32 [ 0, %a ]\n  br label %b"), "has no input from b"),
    (
        ir("a:\n  br label %b\nb:\n  fence acquire\n  %x = phi i32 [ 0, %a ]\n  ret void"),
        "a phi must come before",
    ),
    (
        ir("  %x = add i32 %y, 1\n  %y = add i32 1, 1\n  ret void"),
        ":2:16: error: the definition of %y on line 3 does not",
    ),
    (
        ir("  br i1 true, label %a, label %b\na:\n  %x = add i32 1, 1\n  br label %b\nb:\n  ret i32 %x"),
        "does not dominate",
    ),
    (ir(f"  %x = alloca {DEEP}\n  ret void"), "deeper than the limit of 256"),
    (ir("  ret void")[:-2], "no closing '}'"),
    (ir("  ret void") + "define void @g(i32", "may have been cut short"),
    (
        ir("  ret void") + "defin void @g() {\n  ret void\n}\n",
        ":5:3: error: this instruction is not inside a function",
    ),
    ("> define void @f() {\n>   ret void\n> }\n", ":1:1: error: this text is quoted with '>'"),
    (
        "".join(f"2026-03-01T10:00:07.1Z {line}\n" for line in ir("  ret void").splitlines()),
        "stamped with a time",
    ),
    ("[10:00:07] # Machine code for function f: IsSSA\n", "stamped with a time"),
    ("+define void @f() {\n+  ret void\n+}\n", "this is a diff"),
    ("12  define void @f() {\n13    ret void\n14  }\n", "other text before the code"),
    ("*** IR Dump After GVNPass on f ***\n \n entry:\n-  ret i32 0\n+  ret i32 1\n", "-print-changed=diff"),
    ("*** IR Dump After A (a) on f ***\n # Machine code for function f: IsSSA\n", "-print-changed=diff"),
    ("define void @f() {\n  ret void\n}\n", "cannot tell the target"),
    ('target triple = "dxil"\n' + ir("  ret void"), "does not know the target dxil"),
    (mir("    %0:_(s32) = G_ADD %1, %2"), ":4:23: error: %1 is not defined"),
    (mir("    %0:_(s32) = G_ADD %0 %0"), ":4:26: error: unexpected '%0'"),
    (mir("    G_BR %bb.4"), ":4:10: error: block %bb.4 is not defined"),
    (mir("    %0:_(s32) = G_PHI %bb.0"), "a phi has one result"),
    (mir("    %0:_(s32) = G_IMPLICIT_DEF\n    %1:_(s32) = G_AD"), "may have been cut short"),
    (
        mir("    S_NOP 0\n# A comment that ends the body.\n    S_ENDPGM 0"),
        ":6:5: error: this code is not in a function",
    ),
    (mir("    S_ENDPGM 0").replace("body: |", "body:"), ":3:3: error: this code is not in a function"),
    (mir("    S_ENDPGM 0") * 2, ":7:3: error: this code is not in a function"),
    (ir("  ret void") + 'attributes #0 = { "target-cpu"="gf', "these attributes have no closing"),
    (ir("top:\n  br label %top"), "nothing may branch to the entry block"),
    ("# Machine code for function f: IsSSA\nbb.0:\n", "this dump has no end"),
    (b"BC\xc0\xde\x35\x14\0\0", "llvm-dis"),
    (ir("  ret void").encode("utf-16"), "UTF-16"),
    (b"\x7fELF\2\1\1\0\0\0\0\0", "binary data"),
    ("\t.text\nkernel:\n\ts_endpgm\n", "this is assembly"),
    ("module {\n  func.func @f() {\n    return\n  }\n}\n", "this is MLIR"),
    ("", "has no functions"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_bad_input_is_refused(text, message):
    result = mirtool("uniformity", stdin=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_error_shows_its_line_with_a_caret():
    lines = mirtool("uniformity", stdin=ir("\t%x = add i32 %nn, 1\n  ret void")).stderr.splitlines()
    assert lines[1:] == ["\t%x = add i32 %nn, 1", "\t             ^"]


def test_one_bad_file_does_not_stop_the_others(tmp_path):
    result = mirtool("cycles", tmp_path, tmp_path / "absent.ll", SEARCH)
    assert result.exit_code == 2 and "entries(loop)" in result.stdout
    assert "this is a folder" in result.stderr and "absent.ll: error: cannot read it" in result.stderr


def test_an_unknown_function_gets_a_suggestion():
    result = mirtool("uniformity", "--function", "serch", SEARCH)
    assert result.exit_code == 2 and "did you mean search?" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"{command} --format {format}" for command in ("cycles", "uniformity") for format in FORMATS),
        *("uniformity --summary", "lint", "lint --format json", "safe-to-sink", "lower-divergence --verify"),
        "report -o -",
    ],
)
def test_a_module_with_only_declarations_gets_a_note(arguments):
    result = mirtool(*arguments.split(), stdin="declare void @f()\n")
    assert result.exit_code == 0 and "note: the file defines no functions" in result.stderr


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 100)
    assert "larger than the limit" in mirtool("cycles", stdin=SEARCH.read_bytes()).stderr


@pytest.mark.parametrize("tail", ["ret void", "bad"])
def test_control_characters_never_come_out_raw(tail):
    text = ir(
        f'  %"\x1b[2J[red]\x9b" = call i32 @g() {tail}'
        if tail == "bad"
        else f'  %"\x1b[2J[red]\x9b" = call i32 @g()\n  {tail}'
    )
    result = mirtool("uniformity", stdin=text.replace("bad", "?").encode())
    assert r"\1B[2J[red]\C2\9B" in result.output and "\x1b" not in result.output


def test_a_failed_lowering_leaves_the_output_file_alone(tmp_path):
    path = tmp_path / "in.mir"
    path.write_text(text := mir("    G_BR %bb.4"))
    assert mirtool("lower-divergence", path, "-o", path).exit_code == 2
    assert path.read_text() == text and list(tmp_path.iterdir()) == [path]


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "mirtool", "uniformity", *[SEARCH] * 300]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)
