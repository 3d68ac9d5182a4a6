"""Use the report as a reader does. These tests need `chromium` and `dot` on the PATH, and LLVM_BIN."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

DEMO = (Path(__file__).parents[2] / "examples" / "report-demo.ll").read_bytes()
SEARCH = Path(__file__).parents[2] / "examples" / "search.ll"
TRIPLE = b'target triple = "amdgcn-amd-amdhsa"\n'

Open = Callable[[bytes], Page]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def report(browser: Browser, tmp_path: Path) -> Iterator[Open]:
    """Opens the page for an input. Any script error, or request for another file, fails the test."""
    page, path = browser.new_page(), tmp_path / "page.html"
    problems: list[object] = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on(
        "request",
        lambda request: None if request.url.startswith(path.as_uri()) else problems.append(request.url),
    )

    def open_page(text: bytes) -> Page:
        subprocess.run([sys.executable, "-m", "mirtool", "report", "-o", path], input=text, check=True)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def value(page: Page, name: str) -> Locator:
    return page.locator("#listing").get_by_role("button", name=name, exact=True).first


def test_a_click_on_a_value_shows_its_chain(report: Open) -> None:
    page = report(DEMO)
    value(page, "%left").click()
    expect(page.locator("h3")).to_have_text("%left is divergent")
    expect(page.locator("#why a")).to_have_text(["line 24", "line 17", "line 16", "line 9"])
    expect(page.locator("#why li").last).to_contain_text("source: ")
    page.get_by_role("link", name="line 17", exact=True).click()
    expect(page.locator(".row:focus")).to_contain_text("br i1 %hit")
    expect(page.locator("h3")).to_have_text("%left is divergent")


def test_a_uniform_value_shows_where_its_uses_are_not(report: Open) -> None:
    page = report(DEMO)
    value(page, "%i").click()
    expect(page.locator("h3")).to_have_text("%i is uniform")
    expect(page.locator(".uses a")).to_have_text(["line 24"])


def test_branches_are_clickable_in_the_listing_and_the_picture(report: Open) -> None:
    page = report(DEMO)
    page.locator(".row", has_text="br i1 %late").click()
    expect(page.locator("h3")).to_have_text("the branch in found is divergent")
    page.locator(".node", has_text="probe").click()
    expect(page.locator("h3")).to_have_text("the branch in probe is divergent")


def test_the_keyboard_is_enough(report: Open) -> None:
    page = report(DEMO)
    page.locator("#origins a").focus()
    for key in ["Tab", "Tab", *["ArrowDown"] * 9, "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h3")).to_have_text("%hit is divergent")
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".row:focus")).to_contain_text("%lane = call")


def test_long_runs_fold_and_steps_show_source_places(report: Open) -> None:
    body = "".join(f"%v{n + 1} = add i32 %v{n}, 1, !dbg !0\n" for n in range(6))
    text = f"""define amdgpu_ps void @second(i32 %v0) {{\n{body}ret void\n}}
!0 = !DILocation(line: 3, scope: !2, inlinedAt: !1)
!1 = !DILocation(line: 9, scope: !2)
!2 = distinct !DISubprogram(name: "k", file: !3)
!3 = !DIFile(filename: "k.py", directory: "")
"""
    page = report(DEMO + text.encode())
    page.get_by_role("link", name="second").click()
    value(page, "%v6").click()
    expect(page.locator("#why .place").first).to_have_text("at k.py:3 (k), inlined at k.py:9 (k)")
    expect(page.locator("#why a")).to_have_count(3)
    page.locator(".folded button").click()
    expect(page.locator("#why a")).to_have_count(7)


def test_names_stay_text(report: Open) -> None:
    name = b"</script><i>{{7*7}}'&lt;:\\5CN\x01\xff"
    shown = r"</script><i>{{7*7}}'&lt;:\5CN\01\FF"
    text = b'define amdgpu_ps void @"NAME"(i32 %"vNAME") {\n"NAME":\nret void\n}\n'.replace(b"NAME", name)
    page = report(TRIPLE + text)
    expect(page.locator(".node text")).to_have_text(f'"{shown}"')
    value(page, f'%"v{shown}"').click()
    expect(page.locator("h3")).to_have_text(f'%"v{shown}" is divergent')
    expect(page.locator("#function-name")).to_contain_text("</script><i>{{7*7}}")
    expect(page.locator("i")).to_have_count(0)


def test_a_mark_in_the_source_leads_to_its_instruction(report: Open) -> None:
    page = report((Path(__file__).parents[2] / "examples" / "tiles.ll").read_bytes())
    page.locator("#source").get_by_role("link", name="DIVERGENT").first.click()
    expect(page.locator(".row.chosen")).to_contain_text("br i1")
    expect(page.locator("#why li").last).to_contain_text("source: ")


def test_each_view_has_an_address_and_back_returns(report: Open) -> None:
    page = report(DEMO)
    start = page.url
    page.locator(".row", has_text="%left = sub").get_by_role("button", name="%i", exact=True).click()
    operand = page.url
    value(page, "%left").click()
    page.get_by_role("link", name="line 17", exact=True).click()
    step = page.url
    assert len({start, operand, step}) == 3
    page.go_back()
    expect(page.locator(".row.chosen")).to_contain_text("%left = sub")
    page.go_back()
    expect(page.locator("h3")).to_have_text("%i is uniform")
    page.go_back()
    expect(page.locator("#why .hint").first).to_be_visible()
    for address, verdict, line in [
        (operand, "%i is uniform", "%left = sub"),
        (step, "%left is divergent", "br i1 %hit"),
    ]:
        page.goto(address)
        page.reload()
        expect(page.locator("h3")).to_have_text(verdict)
        expect(page.locator(".row.chosen")).to_contain_text(line)
    page.goto(f"{start}#f9-99")
    expect(page.locator("#function-name")).to_have_text("search")


def test_a_block_leads_to_its_branch_or_says_that_it_has_none(report: Open) -> None:
    page = report(DEMO)
    page.locator("#branches").get_by_role("link", name="found").click()
    expect(page.locator(".row.chosen")).to_contain_text("br i1 %late")
    page.locator(".node", has_text="advance").click()
    expect(page.locator("h3")).to_have_text("advance has no branch")
    expect(page.locator(".in-chain")).to_have_count(0)


def test_branches_are_listed_with_their_source_lines(report: Open, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(SEARCH.parent)
    page = report(SEARCH.with_name("tiles.ll").read_bytes())
    expect(page.locator("#branches li").first).to_contain_text("tiles.cu:9:9if (i >= n) return;")


def test_a_join_shows_its_two_paths(report: Open) -> None:
    page = report(SEARCH.read_bytes())
    value(page, "%found").click()
    expect(page.locator(".paths span")).to_have_text(["probe → done", "probe → loop → done"])
    expect(page.locator(".edge.on-path-0")).to_have_count(1)
    expect(page.locator(".edge.on-path-1")).to_have_count(2)


def test_no_edge_runs_through_the_label_of_a_cycle(report: Open) -> None:
    page = report(SEARCH.with_name("irreducible.ll").read_bytes())
    crossings = page.evaluate("""() => {
      const labels = [...document.querySelectorAll("svg text")]
        .filter((each) => /depth|^has|^assumed/.test(each.textContent));
      const points = [...document.querySelectorAll(".edge path")].flatMap((path) =>
        Array.from({ length: path.getTotalLength() }, (_, at) => path.getPointAtLength(at)));
      return labels.map((label) => label.getBBox()).map(({ x, y, width, height }) =>
        points.filter((p) => p.x > x && p.x < x + width && p.y > y && p.y < y + height).length);
    }""")
    assert len(crossings) >= 2 and not any(crossings)


def test_many_functions_can_be_searched_sorted_and_passed_with_few_tabs(report: Open) -> None:
    bodies = ("".join(f"%v{k} = add i32 1, 2\n" for k in range(n)) for n in range(60))
    others = "".join(f"define void @f{n}() {{\n{body}ret void\n}}\n" for n, body in enumerate(bodies))
    page = report(others.encode() + DEMO)
    rows = page.locator("#functions tbody tr:visible")
    expect(page.locator("#function-name")).to_have_text("search")
    expect(page.locator("#origins tbody")).to_contain_text("in search")
    page.get_by_role("button", name="values").click()
    expect(rows.first).to_contain_text("f59")
    page.get_by_role("searchbox").fill("F1")
    expect(rows).to_have_count(11)
    rows.first.get_by_role("link").focus()
    for key in ["ArrowDown", "Enter", "Tab", "Tab"]:
        page.keyboard.press(key)
    expect(page.locator("#function-name")).to_have_text("f18")
    expect(page.locator("#listing :focus")).to_have_count(1)


def test_on_a_narrow_screen_the_explanation_and_its_line_are_in_view(report: Open) -> None:
    page = report(DEMO)
    page.set_viewport_size({"width": 700, "height": 700})
    value(page, "%left").click()
    for part in ("h3", ".row.chosen"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    line, pane = (page.locator(part).bounding_box() for part in (".row.chosen", "#why-pane"))
    assert line and pane and line["y"] + line["height"] <= pane["y"] + 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_a_real_log_leads_to_the_pass_that_miscompiles(report: Open) -> None:
    llc = [Path(os.environ["LLVM_BIN"], "llc"), SEARCH, "-mcpu=gfx1030", "-global-isel", "-print-after-all"]
    log = subprocess.run([*llc, "-o", os.devnull], capture_output=True, check=True).stderr
    page = report(log)
    expect(page.locator("#function-name")).to_contain_text("(regbankselect)")
    assert page.locator("#functions tbody tr").count() < 30
    expect(page.locator("#skipped summary")).to_have_text(f"Dumps left out: {log.count(b'NoPHIs')}")
    expect(page.locator("#skipped")).to_contain_text("phi-node-elimination")
    page.get_by_role("link", name="1 lint finding").click()
    expect(page.locator(".row.chosen.changed .verdict")).to_have_text("now uniform")
    name = page.locator(".row.chosen .name").first.inner_text()
    page.get_by_role("button", name="earlier").click()
    expect(page.locator("h3")).to_have_text(f"{name} is divergent")
    page.locator("#functions").get_by_role("link", name="regbankselect").click()
    expect(page.locator("h3")).to_have_text(f"{name} is uniform")
    page.locator("#functions").get_by_role("link", name="structurizecfg").click()
    expect(page.locator(".row.changed", has_text="br label %Flow")).to_have_count(1)
    expect(page.locator("#functions").get_by_role("link", name="loop-reduce")).to_have_count(1)
    page.get_by_role("searchbox").fill("flattencfg")
    expect(page.locator("#functions tbody tr:visible")).to_contain_text("the same")
