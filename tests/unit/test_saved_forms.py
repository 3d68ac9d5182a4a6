"""A file as people really save or paste it gives what the clean file gives."""

import json
import re

import pytest
from commands import mirtool
from samples import ROOT

IR, MIR = ((ROOT / "examples" / name).read_bytes() for name in ("search.ll", "count.mir"))

FORMS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "tabs": lambda text: text.replace(b"  ", b"\t").replace(b" = ", b"\t=\t").replace(b", ", b",\t"),
    "no final newline": lambda text: text.rstrip(b"\n"),
    "trailing spaces": lambda text: text.replace(b"\n", b"  \n"),
    "stray bytes": lambda text: re.sub(
        rb"(%next.* = .*)", lambda line: line[0] + b' ; \xff\xfe "caf\xe9 {', text
    ),
    "all at once": lambda text: b"\xef\xbb\xbf" + text.rstrip(b"\n").replace(b"\n", b"\r\n"),
}


def verdicts(text):
    result = mirtool("uniformity", "--format", "json", stdin=text)
    assert result.exit_code == 0, result.stderr
    functions = json.loads(result.stdout)["functions"]
    return [[(value["name"], value["divergent"]) for value in function["values"]] for function in functions]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("clean", [IR, MIR], ids=["ir", "mir"])
def test_the_verdicts_are_those_of_the_clean_file(clean, form):
    assert verdicts(FORMS[form](clean)) == verdicts(clean)


@pytest.mark.parametrize(
    "form", ["crlf", "byte order mark", "no final newline", "stray bytes", "all at once"]
)
def test_lowering_keeps_the_form(form):
    lowered = mirtool("lower-divergence", stdin=MIR).stdout_bytes
    assert lowered != MIR
    assert mirtool("lower-divergence", stdin=FORMS[form](MIR)).stdout_bytes == FORMS[form](lowered)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("command", "clean"),
    [
        ("uniformity", IR),
        ("uniformity", MIR),
        ("cycles", IR),
        ("cycles", MIR),
        ("safe-to-sink", (ROOT / "examples" / "sink.mir").read_bytes()),
    ],
    ids=range(5),
)
def test_annotating_adds_only_comments_and_twice_is_once(command, clean, form):
    saved = FORMS[form](clean)
    once = mirtool(command, "--format", "annotated", stdin=saved).stdout_bytes
    assert once != saved and re.sub(rb"[ \t]*; (?:DIVERGENT|CYCLE|(?:UN)?SAFE).*\n", b"", once) == saved
    assert mirtool(command, "--format", "annotated", stdin=once).stdout_bytes == once
    assert verdicts(once) == verdicts(clean)


@pytest.mark.parametrize("clean", [IR, MIR], ids=["ir", "mir"])
def test_names_may_be_in_any_script(clean):
    (renamed,) = verdicts(clean.replace(b"%lane", "%レーン".encode()))
    assert [(name.replace("レーン", "lane"), verdict) for name, verdict in renamed] == verdicts(clean)[0]


PASTES = {
    "a lone function": (IR[IR.index(b"define") : IR.index(b"declare")], verdicts(IR)),
    "a fenced and indented function": (
        b"See:\n```llvm\n" + IR.replace(b"\n", b"\n    ") + b"\n```\n",
        verdicts(IR),
    ),
    "an indented document": (b"    " + MIR.replace(b"\n", b"\n    "), verdicts(MIR)),
    "a dump between two files": (
        IR + b"# Machine code for function f: IsSSA\nbb.0:\n# End machine code for function f.\n" + MIR,
        [*verdicts(IR), [], *verdicts(MIR)],
    ),
    "a bare body": (MIR[MIR.index(b"  bb.0") : MIR.index(b"...")], verdicts(MIR)),
    "an unindented body": (re.sub(rb"(?m)^  ", b"", MIR[MIR.index(b"  bb.0") :]), verdicts(MIR)),
    "modules with banners": (b"\n=== before ===\n; ModuleID = 'a'\n".join([b"", IR, IR]), verdicts(IR) * 2),
    "both dialects": (b"; ModuleID = 'a'\n" + IR + b"\n" + MIR, verdicts(IR) + verdicts(MIR)),
}


@pytest.mark.parametrize("paste", PASTES)
def test_what_people_paste_is_read(paste):
    text, expected = PASTES[paste]
    assert verdicts(text) == expected


def test_each_module_of_a_file_has_its_own_target():
    host = re.sub(rb"amdgpu_kernel |llvm.amdgcn.", b"", IR.replace(b"amdgcn-amd-amdhsa", b"x86_64-linux-gnu"))
    for separator in (b"\n; ModuleID = 'b'\n", b"\n-----\n"):
        first, second = verdicts(host + separator + IR)
        assert not any(divergent for _, divergent in first) and [second] == verdicts(IR)
