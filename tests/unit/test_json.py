"""`--format json` gives the documented fields, with positions and causes."""

import json
import re

import pytest
from commands import mirtool
from samples import ROOT

EXAMPLES = ROOT / "examples"
RUNS = [
    ("cycles", "irreducible.ll"),
    ("uniformity", "irreducible.ll"),
    ("uniformity", "count.mir"),
    ("uniformity", "search.ll", "--summary"),
    ("explain", "search.ll", "%found", "--witness"),
    ("explain", "count.mir", "%i"),
    ("safe-to-sink", "sink.mir"),
    ("safe-to-sink", "sink.mir", "--instr", "%i", "--to", "bb.2"),
    ("lint", "count.mir"),
    ("lint", "tiles.ll"),
    ("inspect", "tiles.ll", "--baseline", EXAMPLES / "search.ll"),
    ("explain", "tiles.ll", "tiles.cu:11"),
    ("explain", "tiles.ll", "--line", 25),
]


def run(command, name, *flags):
    document = json.loads(mirtool(command, EXAMPLES / name, *flags, "--format", "json").stdout)
    assert (document["schema"], document["command"]) == (1, command)
    return document["functions"][0]


def keys(node):
    if isinstance(node, dict):
        return set(node).union(*(keys(value) for key, value in node.items() if key != "inputs"))
    return set().union(*map(keys, node)) if isinstance(node, list) else set()


@pytest.mark.parametrize("arguments", RUNS, ids=lambda run: " ".join(map(str, run[:3])))
def test_every_field_is_documented(arguments):
    pages = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("json", "kernels"))
    assert keys(run(*arguments)) <= set(re.findall(r"`(\w+)`", pages))


def test_a_verdict_has_its_line_and_its_cause():
    function = run("uniformity", "count.mir")
    parity = next(value for value in function["values"] if value["name"] == "%parity")
    cause = {key: parity["cause"][key] for key in ("kind", "value", "branch", "line")}
    assert (parity["line"], cause) == (
        26,
        {"kind": "cycle-exit", "value": "%odd", "branch": "bb.1", "line": 21},
    )
    assert [use["value"] for use in function["temporal_uses"]] == ["%i", "%odd", "%leaving"]


def test_the_document_is_whole_when_a_file_fails():
    result = mirtool("cycles", "--format", "json", "absent.ll", EXAMPLES / "search.ll")
    assert result.exit_code == 2
    assert [function["name"] for function in json.loads(result.stdout)["functions"]] == ["search"]


@pytest.mark.parametrize(
    "arguments",
    [("bisect", "search.log"), ("verify", "count.mir", EXAMPLES / "count.mir"), ("simulate", "search.ll")],
    ids=lambda a: a[0],
)
def test_every_field_of_the_simulator_is_documented(arguments):
    pages = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("json", "simulator", "bisect"))
    assert {key for key in keys(run(*arguments)) if key[0] != "%"} <= set(re.findall(r"`(\w+)`", pages))


@pytest.mark.parametrize(
    "command",
    [
        "explain absent.ll %x",
        "verify absent.ll absent.ll",
        "simulate absent.ll",
        "bisect absent.ll",
        "inspect absent.ll",
    ],
)
def test_there_is_a_document_when_all_fails(command):
    result = mirtool(*command.split(), "--format", "json")
    assert result.exit_code == 2
    assert json.loads(result.stdout) == {"schema": 1, "command": command.split()[0], "functions": []}


def test_explain_reads_stdin_if_it_gets_no_file():
    result = mirtool("explain", "%found", "--format", "json", stdin=(EXAMPLES / "search.ll").read_text())
    assert [step["line"] for step in json.loads(result.stdout)["functions"][0]["steps"]] == [17, 15, 14, 6]


def test_a_kernels_verdicts_have_their_source_lines():
    total = run("inspect", "tiles.ll", "--workgroup-size", 256)
    assert {(each["locations"][-1]["line"], each["verdict"]) for each in total["branches"]} == {
        *((9, "divergent"), (12, "workgroup"), (13, "divergent"), (16, "divergent"))
    }
    assert [(each["kind"], each["stride"]) for each in total["accesses"] if each["space"] == "global"] == [
        *(("load", 4), ("store", 0))
    ]
    finding, _ = run("lint", "tiles.ll")["findings"]
    assert [finding[part]["locations"][-1]["line"] for part in ("instruction", "branch", "origin")] == [
        11,
        9,
        8,
    ]


def test_a_miscompile_has_its_pass_and_its_values():
    blame = run("bisect", "search.log")["blame"]
    wrong = blame["counterexample"]["first_wrong_value"]
    assert (blame["suspects"][0]["flag"], wrong["expected"], wrong["actual"]) == ("regbankselect", 1, 0)
