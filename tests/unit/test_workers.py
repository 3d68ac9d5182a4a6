"""On several cores, a command prints what it does on one."""

import os
import subprocess
import sys

import pytest
from samples import ROOT, SAMPLES

from mirtool import workers
from mirtool.ir.source import InputError

EAGER = "from mirtool import workers; workers.TRIAL_SECONDS = workers.WORTHWHILE_SECONDS = 0\n"
EAGER += "from mirtool.cli.main import run; run()"
LIT = ROOT / "tests" / "lit"
FILES = [*SAMPLES[::6], "absent.ll", LIT / "logs" / "passes.test", LIT / "logs" / "pieces.test"]


def printed(*arguments):
    command = [sys.executable, "-c", EAGER, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60)
    return done.returncode, done.stdout.decode(errors="replace")


@pytest.mark.parametrize(
    "arguments",
    [
        ["uniformity", *FILES],
        ["uniformity", "--summary", *FILES],
        ["uniformity", "--format", "annotated", *FILES],
        ["cycles", "--format", "json", *FILES],
        ["lint", *FILES],
        ["inspect", *FILES],
        ["uniformity", LIT / "logs" / "passes.test"],
        ["lint", "--format", "sarif", LIT / "logs" / "passes.test"],
        ["lower-divergence", "--verify", LIT / "lowering" / "temporal.mir"],
        ["safe-to-sink", LIT / "sinking" / "exits.mir"],
        ["verify", "--runs", 2, *[LIT / "uniformity" / "joins.ll"] * 2, "-mtriple=amdgcn"],
        ["report", "-o", "-", LIT / "logs" / "passes.test"],
    ],
    ids=lambda arguments: " ".join(each for each in arguments[:3] if isinstance(each, str)),
)
def test_output_diagnostics_and_status_are_the_same(arguments):
    alone = printed(*arguments, "-j", 1)
    assert len(alone[1]) > 200 and "Traceback" not in alone[1]
    assert printed(*arguments, "-j", 3) == alone


def processes(items, jobs, work=lambda _: os.getpid()):
    return set(workers.in_order(items, work, work, jobs))


def test_little_work_stays_in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "WORTHWHILE_SECONDS", 1e6)
    assert processes(range(100), 4) == {os.getpid()}


def test_much_work_is_shared_out_and_a_killed_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(workers, "WORTHWHILE_SECONDS", 0)
    assert len(processes(range(100), 2)) > 1
    assert processes(range(100), 1) == {os.getpid()}
    with pytest.raises(InputError, match="a worker was killed"):
        processes(range(9), 2, lambda number: number and os._exit(1))


@pytest.mark.parametrize("count", [2, 7, 1000])
def test_each_item_is_worked_on_once_and_comes_in_its_place(monkeypatch, count):
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(workers, "WORTHWHILE_SECONDS", 0)
    assert [*workers.in_order(range(count), str, str, 3)] == [*map(str, range(count))]


def test_no_worker_outlives_a_closed_pipe(tmp_path):
    functions = (f"define amdgpu_ps i32 @f{n}(i32 %x) {{\n  ret i32 %x\n}}\n" for n in range(3000))
    (path := tmp_path / "many.ll").write_text("".join(functions))
    command = [sys.executable, "-c", EAGER, "uniformity", "-j2", path]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.read(20_000)
    process.stdout.close()
    assert process.communicate(timeout=30)[1] == b""  # A worker would hold stderr open.
