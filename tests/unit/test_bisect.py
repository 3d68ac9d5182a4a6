"""`bisect` on logs that are put together here, and on a stand-in for llc."""

import json
import sys

import pytest
from commands import mirtool
from samples import ROOT

from mirtool import api

MODULE = '; ModuleID = "f"\ntarget triple = "amdgcn-amd-amdhsa"\n@seven = addrspace(1) constant i32 7\n'
ATTRIBUTES = 'attributes #0 = { "target-cpu"="gfx1030" }\n'


def ir(result="add i32 %x, %k"):
    body = f"%k = load i32, ptr addrspace(1) @seven\n  %r = {result}\n  ret i32 %r"
    return f"define i32 @f(i32 %x) #0 {{\n  {body}\n}}\n"


def machine(*lines):
    body = "".join(f"{line}\n" if line.startswith("bb") else f"  {line}\n" for line in lines)
    return (
        f"# Machine code for function f: NoPHIs, NoVRegs\nbb.0:\n{body}\n# End machine code for function f.\n"
    )


def log(*dumps):
    """Each is a pass and what it leaves. The first is the whole module."""
    dumps = [("start", MODULE + ir() + ATTRIBUTES), *dumps]
    return "".join(f"*** IR Dump After The {flag} pass ({flag}) ***\n{text}" for flag, text in dumps)


def suspects(text):
    (result,) = api.bisect(api.parse(text))
    return [(each.flag, each.instance) for each in result.blame.suspects] if result.blame else result.outcome


RETURN = "SI_RETURN implicit $vgpr0"
SWAPPED, WRONG = ir("add i32 %k, %x"), ir("sub i32 %x, %k")
SELECTED = machine("$vgpr0 = V_ADD_U32_e32 7, $vgpr0, implicit $exec", RETURN)


def test_unchanged_dumps_are_no_stages():
    (result,) = api.bisect(api.parse(log(("a", ir()), ("b", SWAPPED), ("c", SWAPPED), ("isel", SELECTED))))
    assert (result.outcome, result.stages, result.agreed) == ("passed", 2, 2)


def test_the_first_wrong_pass_is_blamed_with_its_run():
    assert suspects(log(("cse", SWAPPED), ("b", ir()), ("cse", WRONG), ("c", ir("sub i32 %k, %x")))) == [
        ("cse", 1)
    ]


def test_a_fault_that_few_inputs_show_is_not_blamed_on_a_later_one():
    assert suspects(log(("a", ir("add nuw i32 %x, %k")), ("b", WRONG))) == [("a", 0)]


def test_dumps_that_cannot_run_leave_a_range():
    loop = "; Loop:\nloop:\n  br label %loop\n"
    assert suspects(log(("licm", loop), ("licm", loop), ("b", WRONG))) == [("licm", 0), ("b", 0)]
    unknown = ir("call i32 @llvm.amdgcn.strict.wwm.i32(i32 %x)")
    assert suspects(log(("a", SWAPPED), ("b", unknown), ("c", WRONG))) == [("b", 0), ("c", 0)]
    assert suspects(log(("b", unknown))) == "undecided"


def test_the_last_stage_that_can_run_gets_all_the_runs():
    rare = ir("select i1 %c, i32 0, i32 %s").replace(
        "%r =", "%s = add i32 %x, %k\n%c = icmp eq i32 %x, -1\n%r ="
    )
    assert suspects(log(("a", rare), ("b", ir("call i32 @llvm.amdgcn.strict.wwm.i32(i32 %x)")))) == [("a", 0)]


def test_a_pass_that_changes_only_what_a_function_uses_is_a_suspect():
    changed = MODULE.replace("i32 7", "i32 8") + ir() + ATTRIBUTES
    assert suspects(log(("a", changed))) == suspects(log(("a", changed), ("b", SWAPPED))) == [("a", 0)]

    def callee(number):
        return f"define i32 @g() {{\n  ret i32 {number}\n}}\n"

    caller = "define i32 @f() {\n  %r = call i32 @g()\n  ret i32 %r\n}\n"
    dumps = [("A", MODULE + caller + callee(1)), ("B", callee(2)), ("C", caller)]
    text = "".join(f"; *** IR Dump After {name} on f ***\n{dump}" for name, dump in dumps)
    assert [[each.flag for each in found.blame.suspects] for found in api.bisect(api.parse(text))] == [
        ["B"],
        ["B"],
    ]


def test_a_dump_before_a_pass_shows_what_the_one_before_did():
    assert suspects(log(("a", SWAPPED), ("b", WRONG), ("c", WRONG)).replace("Dump After", "Dump Before")) == [
        ("a", 0)
    ]


def test_the_empty_machine_function_of_a_stopped_llc_is_no_stage():
    assert suspects(log(("a", SWAPPED), ("layout", machine().replace("bb.0:\n", "")))) == "passed"


def test_a_stage_that_is_mended_gets_only_a_note():
    (result,) = api.bisect(api.parse(log(("a", WRONG), ("b", SWAPPED))))
    assert (result.outcome, [stage.passes[0].flag for stage in result.mended]) == ("passed", ["a"])


def test_the_pass_that_removes_a_skip_is_not_blamed_for_what_it_skipped():
    def code(register, skip):
        return (
            machine(
                "$sgpr20 = S_MOV_B32 7",
                "$sgpr21 = S_AND_SAVEEXEC_B32 0, implicit-def $exec, implicit-def $scc, implicit $exec",
                *["S_CBRANCH_EXECZ %bb.2, implicit $exec"] * skip,
                *("bb.1:", f"{register} = S_MOV_B32 0", "bb.2:"),
                "$exec_lo = S_OR_B32 $exec_lo, $sgpr21, implicit-def $scc",
                *("$vgpr0 = V_ADD_U32_e32 $sgpr20, $vgpr0, implicit $exec", RETURN),
            )
            .replace("bb.0:\n", "bb.0:\n  successors: %bb.1" + ", %bb.2" * skip + "\n")
            .replace("bb.1:\n", "bb.1:\n  successors: %bb.2\n")
        )

    text = log(
        ("isel", code("$sgpr22", True)),
        ("greedy", code("$sgpr20", True)),
        ("peephole", code("$sgpr20", False)),
    )
    (result,) = api.bisect(api.parse(text))
    assert ([each.flag for each in result.blame.suspects], result.blame.exposed_by.flag) == (
        ["greedy"],
        "peephole",
    )


def test_the_titles_of_the_new_pass_manager():
    dumps = [
        ("A on [module]", MODULE + ir()),
        ("B on f omitted because no change", ""),
        ("GVNPass on f", WRONG),
    ]
    assert suspects("".join(f"; *** IR Dump After {title} ***\n{text}" for title, text in dumps)) == [
        ("gvn", 0)
    ]


def test_a_function_has_to_be_seen_twice_to_pass():
    assert (suspects(log()), suspects(log(("a", ir())))) == ("undecided", "passed")


@pytest.mark.parametrize(("damage", "message"), [("#\xa0", "lacks the line"), ("\x1b[32m# ", "colour codes")])
def test_a_dump_that_cannot_be_read_is_never_passed_over(damage, message):
    with pytest.raises(api.InputError, match=message):
        suspects(
            log(("a", SWAPPED), ("b", machine(RETURN).replace("# Machine ", f"{damage}Machine\xa0"))).encode()
        )


def test_a_log_that_never_shows_the_module_blames_no_machine_pass():
    first = "define i32 @f() #0 {\n  %r = call i32 @llvm.amdgcn.wavefrontsize()\n  ret i32 %r\n}\n"
    text = f"*** IR Dump After A (a) ***\n{first}*** IR Dump After B (b) ***\n{machine(RETURN)}"
    assert suspects(text) == "undecided"


@pytest.fixture
def llc(tmp_path):
    """Installs one that writes a log, and notes its arguments."""

    def install(text, status=0, name="llc", version=22):
        (tmp_path / name).write_text(
            f"#!{sys.executable}\nimport sys\n"
            f"if '--version' in sys.argv: sys.exit(print('LLVM version {version}.1.0'))\n"
            f"open({str(tmp_path / 'arguments')!r}, 'w').write(repr(sys.argv))\n"
            f"sys.stderr.write({text!r})\nsys.exit({status})\n"
        )
        (tmp_path / name).chmod(0o755)
        (tmp_path / "my f.ll").write_text(MODULE + ir() + ATTRIBUTES)
        return lambda *words: mirtool("bisect", tmp_path / "my f.ll", "--llvm", tmp_path, *words)

    return install


def test_flags_reach_llc_as_they_are(llc, tmp_path):
    result = llc(log(("a", SWAPPED), ("a", WRONG)))(
        "--save-log", tmp_path / "log", "--", "-mcpu=gfx1030", "-x=$(no) ;"
    )
    assert result.exit_code == 1
    assert "first wrong pass: a (The a pass, application 2)" in result.stdout
    assert f"'-x=$(no) ;' -stop-after=a,1 '{tmp_path}/my f.ll'" in result.stdout
    assert "'-mcpu=gfx1030', '-x=$(no) ;', '-print-after-all'" in (tmp_path / "arguments").read_text()
    assert suspects((tmp_path / "log").read_text()) == [("a", 1)]


@pytest.mark.parametrize(("plain", "chosen"), [(14, "llc-22'"), (23, "llc'")])
def test_the_newest_llc_runs(llc, tmp_path, plain, chosen):
    llc(log(), name="llc-22")
    assert llc(log(), version=plain)().exit_code == 0
    assert chosen in (tmp_path / "arguments").read_text()


def test_a_crash_is_reported_with_its_pass(llc):
    stack = (
        "Stack dump:\n1.\tRunning pass 'CallGraph Pass Manager' on module '<stdin>'.\n"
        "2.\tRunning pass 'Greedy Register Allocator' on function '@f'\n"
    )
    run = llc(log(("isel", SELECTED)) + stack, status=139)
    assert run().exit_code == 1
    assert "crash: the compiler stopped in the pass 'Greedy Register Allocator', on f" in run().stdout
    assert run().stdout.startswith("undecided: f: 2 of 2 stages agreed, but the compilation did not finish")
    assert json.loads(run("--format", "json").stdout)["functions"][-1]["pass"] == "Greedy Register Allocator"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--mcpu", "gfx900", "--", "-mcpu=gfx1030"], "--mcpu says gfx900, but llc's flags say gfx1030"),
        (["--", "-mcpu=gfx103"], "'gfx103' is not a recognized processor"),
        (["--", "-mtriple=nvptx64"], "only AMDGPU's machine code can be run"),
        (["-global-isel"], "Flags for llc go after '--'"),
    ],
)
def test_flags_that_would_mislead_are_refused(llc, words, message):
    result = llc("'gfx103' is not a recognized processor for this target\n" + log(("a", WRONG)))(*words)
    assert result.exit_code == 2 and message in result.stderr


def test_a_long_diff_keeps_the_phi_that_is_wrong():
    def code(name, value):
        filler = "".join(f"  %{name}{k} = add i32 %x, {k}\n" for k in range(40))
        tail = f"  %{name} = phi i32 [ {value}, %entry ]\n{filler.replace('  %', '  %b')}"
        tail += f"  %r = add i32 %{name}, %x\n  ret i32 %r\n"
        return f"define i32 @f(i32 %x) #0 {{\nentry:\n{filler}  br label %end\nend:\n{tail}}}\n"

    shown = mirtool("bisect", stdin=log(("a", code("old", 7)), ("b", code("new", 8))).encode()).stdout
    assert "+  %new = phi i32 [ 8, %entry ]" in shown and "\n  ...\n" in shown


def test_what_is_not_a_compilation_is_bad_input(llc, tmp_path):
    refused = llc("llc: Unknown command line argument '-nope'", status=1)
    for result, message in [
        (refused("--", "-nope"), "Unknown command line argument"),
        (refused("--save-log", tmp_path / "my f.ll"), "would overwrite FILE"),
        (mirtool("bisect", ROOT / "examples" / "search.log", "--", "-O0"), "no llc to take the flags"),
        (mirtool("bisect", ROOT / "examples" / "search.log", "--function", "g"), "no function called g"),
    ]:
        assert (result.exit_code, message in result.stderr) == (2, True), result.output
