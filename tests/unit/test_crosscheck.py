"""crosscheck against a stand-in for opt and llc that prints a report of our choosing."""

import json
import sys

import pytest
from commands import mirtool
from samples import ROOT

SEARCH, COUNT = ROOT / "examples" / "search.ll", ROOT / "examples" / "count.mir"


@pytest.fixture
def crosscheck(tmp_path):
    def run(path, program, *flags, name="opt"):
        tool = tmp_path / name
        tool.write_text(f"#!{sys.executable}\nimport sys, time\nsys.stdin.read()\n{program}\n")
        tool.chmod(0o755)
        return mirtool("crosscheck", "--llvm", tmp_path, path, *flags)

    return run


def printing(path, *uniform):
    """A program that prints our own report, but calls some values uniform."""
    report = mirtool("uniformity", "--format", "llvm", path).stdout
    for name in uniform:
        report = report.replace(f"  DIVERGENT:   {name} =", f"{'':15}{name} =")
        report = report.replace(f"  DIVERGENT: {name}:", f"{'':13}{name}:")
    return f"sys.stderr.write({report!r})"


def test_agreement_exits_0(crosscheck):
    result = crosscheck(SEARCH, printing(SEARCH), name="opt-19")
    assert (result.exit_code, result.stdout) == (0, "LLVM and mirtool differ on 0 of 11 verdicts.\n")


def test_a_difference_comes_with_a_witness(crosscheck):
    result = crosscheck(SEARCH, printing(SEARCH, "%found"))
    assert result.exit_code == 1
    assert "search.ll:17: in search: LLVM calls %found uniform" in result.stdout
    assert "witness: lane" in result.stdout


def test_first_causes_come_before_their_consequences(crosscheck):
    result = crosscheck(SEARCH, printing(SEARCH, "%hit", "%lane", "%found"), "--format", "json")
    differences = json.loads(result.stdout)["functions"][0]["differences"]
    assert [(d["subject"], d["first_cause"]) for d in differences] == [
        ("%lane", True),
        ("%found", True),
        ("%hit", False),
    ]


def test_mir_goes_to_llc(crosscheck):
    result = crosscheck(COUNT, printing(COUNT, "%parity"), name="llc")
    assert result.exit_code == 1 and "differ on 1 of" in result.stdout


@pytest.mark.parametrize(
    ("program", "name", "message"),
    [
        ("", "something-else", "there is no opt in"),
        ("sys.exit('opt: error: expected type')", "opt", "failed with status 1: opt: error: expected type"),
        ("time.sleep(30)", "opt", "gave no answer in 0.5 seconds"),
        ("", "opt", "LLVM printed nothing for search"),
    ],
)
def test_trouble_with_llvm_exits_2(crosscheck, program, name, message):
    result = crosscheck(SEARCH, program, "--timeout", 0.5 if "sleep" in program else 30, name=name)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_the_newest_llvm_is_taken_and_an_old_one_gets_a_hint(crosscheck):
    old = "print('LLVM version 14.0.6'); sys.exit('--version' not in sys.argv and 'error: expected type')"
    assert "that is LLVM 14; install 17 or later" in crosscheck(SEARCH, old).stderr
    assert crosscheck(SEARCH, printing(SEARCH), name="opt-22").exit_code == 0
