"""The examples in the README and in docs/ print what those pages show."""

import doctest
import re
import shlex
import shutil

import pytest
from commands import mirtool
from samples import ROOT

from mirtool.cli.main import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = [
    pytest.param(session, id=f"{page.name}-{number}")
    for page in PAGES
    for number, session in enumerate(re.findall(r"```console\n(.*?)```", page.read_text(), re.S))
]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("session", SESSIONS)
def test_a_command_prints_what_the_page_shows(session, checkout):
    """A line of three dots stands for lines that the page leaves out."""
    _, *exchanges = re.split(r"^\$ mirtool ", session, flags=re.M)
    assert exchanges
    for exchange in exchanges:
        command, _, shown = exchange.partition("\n")
        result = mirtool(*shlex.split(command))
        pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
        assert re.fullmatch(pattern, result.stdout), result.output


def test_the_python_examples_run(checkout):
    outcome = doctest.testfile(str(ROOT / "docs" / "python-api.md"), module_relative=False)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", ["search", "irreducible"])
def test_a_picture_shows_the_labels_of_todays_graph(name):
    graph = mirtool("uniformity", "--format", "dot", ROOT / "examples" / f"{name}.ll").stdout
    labels = {
        line.strip()
        for label in re.findall(r'label=("[^"]*"|\w+)', graph)
        for line in label.strip('"').split(r"\n")
    }
    picture = (ROOT / "docs" / "images" / f"{name}.svg").read_text()
    assert {text.strip() for text in re.findall(r"<text[^>]*>(.*)</text>", picture)} == labels


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert re.search(rf"Example.*\n(?:.*\n)*?.*mirtool {command}", mirtool(command, "--help").stdout)
