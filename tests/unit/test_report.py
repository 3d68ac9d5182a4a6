"""The page's data, its escaping, and what happens when `dot` cannot draw. No test here needs `dot`."""

import json
import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mirtool import api
from mirtool.cli.main import main
from mirtool.render import dot
from mirtool.render.chain import fact_line
from mirtool.render.reasons import Wording
from mirtool.render.report import layout
from mirtool.render.report.listing import NONE, Listing
from mirtool.render.report.page import section

DEMO = Path(__file__).parents[2] / "examples" / "report-demo.ll"
TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'


def shader(body: str, name: str = "f") -> str:
    return f"define amdgpu_ps void @{name}(i32 %v0, i1 %c) {{\n{body}\nret void\n}}\n"


def analysed(body: str) -> api.Uniformity:
    return api.uniformity(api.parse(TRIPLE + shader(body)).function())


def straight_line(blocks: int) -> api.Uniformity:
    return analysed("\n".join(f"br label %b{n}\nb{n}:" for n in range(1, blocks)))


@pytest.fixture(autouse=True)
def without_dot(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))


def install_dot(folder: Path, at_third_block: str = "pass") -> Path:
    """A stand-in that draws each graph as its number of edges. The returned file has a dot for each run."""
    (folder / "dot").write_text(f"""#!{sys.executable} -S
import sys, time
open({str(folder / "runs")!r}, "a").write(".")
for graph in sys.stdin.read().split("digraph")[1:]:
    if graph.count("->") == 2:
        {at_third_block}
    print("<svg><g><title>%s</title></g>%d</svg>" % (graph.split()[0], graph.count("->")), flush=True)
""")
    (folder / "dot").chmod(0o755)
    return folder / "runs"


def report(folder: Path, text: bytes) -> tuple[int, str]:
    (folder / "in.ll").write_bytes(text)
    run = CliRunner().invoke(main, ["report", str(folder / "in.ll"), "-o", str(folder / "out.html")])
    return run.exit_code, (folder / "out.html").read_text("utf-8")


def test_following_the_steps_gives_the_chain_of_explain() -> None:
    result = api.uniformity(api.read(DEMO).function())
    listing = Listing(result)
    for value in result.divergent_values:
        walked, index = [], listing.subjects[listing.subject(value)].step
        while index != NONE:
            row, reason, index, *_ = listing.steps[index]
            walked.append((listing.rows[row].line, reason))
        facts = [step.fact for step in api.explain(value, result).steps]
        assert walked == [(fact_line(fact, result), Wording(result).cause(fact)) for fact in facts]


def test_a_long_chain_takes_linear_space() -> None:
    def size(length: int) -> int:
        return len(
            section(analysed("\n".join(f"%v{n + 1} = add i32 %v{n}, 1" for n in range(length)))).listing
        )

    assert size(1000) < 12 * size(100)


def test_deep_cycles_take_linear_space_and_no_recursion() -> None:
    depth = 990
    down = [f"br label %h{n}\nh{n}:" for n in range(depth)]
    up = [f"br i1 %c, label %h{n}, label %l{n}\nl{n}:" for n in reversed(range(depth))]
    cycles = api.cycles(api.parse(shader("\n".join(down + up))).function())
    source = dot.cycles_graph(cycles).source
    assert source.count("subgraph") == source.count("}") - 1 == depth
    assert len(source) < 400 * depth


def test_names_stay_text(tmp_path: Path) -> None:
    name = b'"</script><script>{{7*7}}\x01\xff"'
    text = (TRIPLE + shader("%NAME = add i32 %v0, 1", "NAME")).encode().replace(b"NAME", name)
    status, page = report(tmp_path, text)
    assert status == 0
    assert page.count("<script>") == 1 and "\x01" not in page
    (listing,) = re.findall(r'<script type="application/json" id="listing.*?>(.*?)</script>', page)
    assert r'%"</script><script>{{7*7}}\01\FF"' in [name for name, *_ in json.loads(listing)["subjects"]]


def test_the_page_says_why_it_has_no_picture(tmp_path: Path) -> None:
    status, page = report(tmp_path, DEMO.read_bytes())
    assert status == 0
    assert "dot is not on the PATH" in page
    assert "too large to lay out" in section(straight_line(layout.MAX_BLOCKS + 1)).why_too_large


def test_a_bad_function_is_left_out(tmp_path: Path) -> None:
    status, page = report(tmp_path, (TRIPLE + shader("", "good") + shader("br label %no", "bad")).encode())
    assert status == 2
    assert '"name": "good"' in page and "could not be analysed: 1" in page


def test_the_page_does_not_replace_the_input(tmp_path: Path) -> None:
    (path := tmp_path / "in.ll").write_bytes(DEMO.read_bytes())
    assert CliRunner().invoke(main, ["report", str(path), "-o", str(path)]).exit_code == 2
    assert path.read_bytes() == DEMO.read_bytes()


@pytest.mark.parametrize(
    ("trouble", "expected", "runs"),
    [
        ("pass", ["3", "2"], 1),
        ("sys.exit('no rank')", ["3", "dot failed: no rank"], 2),
        ("continue", ["3", "dot failed: exit status 0"], 2),
        ("time.sleep(60)", ["dot took more than 1 s"] * 2, 1),
    ],
)
def test_dot_runs_as_seldom_as_it_can(tmp_path: Path, trouble: str, expected: list[str], runs: int) -> None:
    log = install_dot(tmp_path, trouble)
    graphs = [dot.uniformity_graph(straight_line(blocks)) for blocks in (4, 3, 1, 1)]
    pictures = layout.draw(graphs, seconds=1 if "sleep" in trouble else 60)
    assert [re.sub("<.*?>", "", picture.svg) or picture.why_missing for picture in pictures] == expected + [
        "0"
    ] * 2
    assert len(log.read_text()) == runs
