"""Use the report as a reader does. These tests need `chromium` and `dot` on the PATH."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

DEMO = (Path(__file__).parents[2] / "examples" / "report-demo.ll").read_bytes()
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
    page.get_by_role("link", name="line 17").click()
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
    for key in ["Tab", *["ArrowDown"] * 9, "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"]:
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
    expect(page.locator(".place").first).to_have_text("at k.py:3 (k), inlined at k.py:9 (k)")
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
