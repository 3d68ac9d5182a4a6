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
]


def run(command, name, *flags):
    document = json.loads(mirtool(command, EXAMPLES / name, *flags, "--format", "json").stdout)
    assert (document["schema"], document["command"]) == (1, command)
    return document["functions"][0]


def keys(node):
    if isinstance(node, dict):
        return set(node).union(*(keys(value) for key, value in node.items() if key != "inputs"))
    return set().union(*map(keys, node)) if isinstance(node, list) else set()


@pytest.mark.parametrize("arguments", RUNS, ids=" ".join)
def test_every_field_is_documented(arguments):
    assert keys(run(*arguments)) <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "json.md").read_text()))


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
