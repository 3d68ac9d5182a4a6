"""Writing loses nothing, trouble with the streams gets a message, and only renderers add colour."""

import os
import subprocess
import sys

import pytest
from commands import mirtool
from samples import ROOT

from mirtool import api
from mirtool.cli import console
from mirtool.lit import update

COUNT = ROOT / "examples" / "count.mir"
MIRTOOL = f"{sys.executable} -m mirtool"


def shell(command):
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True)


@pytest.fixture
def copy(tmp_path):
    path = tmp_path / "count.mir"
    path.write_text("# RUN: mirtool cycles %s | FileCheck %s\n" + COUNT.read_text())
    return path


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_log_behind_stdout_is_appended_to(tmp_path, name):
    (log := tmp_path / "log").write_text("earlier\n")
    assert shell(f"{MIRTOOL} lower-divergence {COUNT} -o {name} >> {log}").returncode == 0
    assert log.read_text() == "earlier\n" + api.lower(api.read(COUNT))


def test_a_read_only_file_is_left_alone(copy):
    copy.chmod(0o444)
    before, result = copy.read_text(), mirtool("lower-divergence", copy, "-o", copy)
    assert (result.exit_code, copy.read_text()) == (2, before) and "read-only" in result.stderr


def test_a_hard_link_stays_one_file(copy):
    os.link(copy, link := copy.with_name("link.mir"))
    assert mirtool("update-checks", copy).exit_code == 0
    assert link.samefile(copy) and "CHECK-LABEL" in link.read_text()


def test_an_edit_saved_during_the_run_survives(copy, monkeypatch):
    def save_meanwhile(*arguments):
        copy.write_text("edited")
        return with_checks(*arguments)

    with_checks = update.with_checks
    monkeypatch.setattr(update, "with_checks", save_meanwhile)
    result = mirtool("update-checks", copy)
    assert (result.exit_code, copy.read_text()) == (2, "edited") and "changed while" in result.stderr
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize(
    ("rest", "message"), [("<&-", "cannot read stdin"), (f"{COUNT} >&-", "stdout is closed")]
)
def test_a_closed_stream_is_an_error(rest, message):
    done = shell(f"{MIRTOOL} cycles {rest}")
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_closed_stderr_changes_nothing_else():
    done = shell(f"{MIRTOOL} cycles absent.ll {COUNT} 2>&-")
    assert done.returncode == 2 and "entries(bb.1)" in done.stdout


def test_running_out_of_memory_is_no_counterexample(monkeypatch):
    def exhaust(*_arguments):
        raise MemoryError

    monkeypatch.setattr(api, "pairs", exhaust)
    result = mirtool("verify", COUNT, COUNT)
    assert result.exit_code == 2 and "out of memory" in result.stderr


def test_colour_marks_verdicts_and_not_the_words_of_a_file(monkeypatch):
    monkeypatch.setattr(console, "is_terminal", lambda stream: stream is not None and stream is not sys.stdin)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    text = 'define void @f(i32 %n) {\n  %"DIVERGENT: SAFE" = add i32 1, 1\n  ret void\n}'
    output = mirtool("uniformity", "-mtriple=amdgcn", stdin=text).stdout
    assert "  \x1b[1;31mDIVERGENT:\x1b[0m i32 %n\n" in output and ' %"DIVERGENT: SAFE" = add' in output
