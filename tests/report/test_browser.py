"""The site in a real browser, 390 pixels wide, with the network off.

It reads the committed outputs, and those of the smoke run if ``ATLASITE_SMOKE_OUTPUT`` names them.
"""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse
from urllib.request import url2pathname

import nbformat
import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
WIDTH = 390
# What a page holds once everything on it is unfolded.
SURVEY = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    all("details").forEach(one => one.open = true);
    all("input[type=checkbox]").forEach(one => one.checked = true);
    const prose = all(".prose").map(one => one.cloneNode(true));
    prose.forEach(one => one.querySelectorAll("code:not(.latex), pre").forEach(code => code.remove()));
    const isTypeset = one => one instanceof MathMLElement && one.getBoundingClientRect().height > 0;
    const isOutOfView = one => one.getBoundingClientRect().right > document.documentElement.clientWidth;
    return {
        width: document.documentElement.scrollWidth,
        ids: all("[id]").map(one => one.id),
        links: all("a[href], img").map(one => one.href || one.src),
        formulas: all("math").filter(isTypeset).length,
        latex: [...prose.flatMap(one => one.textContent.match(/\\$.+?\\$|\\\\[a-zA-Z]+/g) ?? []),
                ...all("math, .latex").filter(one => one.matches(".latex") || one.textContent.includes("&"))
                    .map(one => one.textContent)],
        hidden: all("th").filter(one => ["Accuracy (%)", "Verdict"].includes(one.textContent) && isOutOfView(one))
            .map(one => one.closest("tr").textContent),
    };
}"""
# Scrolls a page's longest table to its last cell, and returns what is then at its top right and bottom left corners.
CORNERS = """() => {
    const boxes = [...document.querySelectorAll(".scroll")];
    const [box] = boxes.sort((a, b) => b.textContent.length - a.textContent.length);
    box.closest("details").open = true;
    box.scrollIntoView();
    box.scrollTo(box.scrollWidth, box.scrollHeight);
    const {left, right, top, bottom} = box.getBoundingClientRect();
    return [box.scrollTop, box.scrollLeft, document.elementFromPoint(right - 25, top + 5).tagName,
            document.elementFromPoint(left + 5, bottom - 25).closest("td").className];
}"""


@pytest.fixture(scope="module")
def tab():
    program = os.environ.get("ATLASITE_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs a browser: install chromium, or set ATLASITE_BROWSER to the path of Chromium or Chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser.new_context(offline=True, viewport={"width": WIDTH, "height": 800}).new_page()


def file_of(link):
    return Path(url2pathname(urlparse(link).path))


def formulas_in(notebook):
    cells = nbformat.read(notebook, as_version=4).cells
    texts = (re.sub(r"(?s)`.*?`", "", cell.source) for cell in cells if cell.cell_type == "markdown")
    return sum(len(re.findall(r"(?s)\$\$.+?\$\$|\$.+?\$", text)) for text in texts)


def survey(tab, front_page):
    """Follow every link from the front page. Return what each page holds, and every address that was requested."""
    pages, waiting, requested = {}, [front_page], []
    tab.on("request", lambda request: requested.append(request.url))
    while waiting:
        if (page := waiting.pop()) not in pages:
            tab.goto(page.as_uri())
            pages[page] = tab.evaluate(SURVEY)
            files = (file_of(link) for link in pages[page]["links"] if link.startswith("file:"))
            waiting += [file for file in files if file.suffix == ".html" and file.is_file()]
    return pages, requested


def faults(pages, front_page):
    for page, found in pages.items():
        if found["width"] > WIDTH:
            yield page, f"is {found['width']} pixels wide"
        if front_page.as_uri() not in found["links"]:
            yield page, "does not lead back to the front page"
        yield from ((page, f"shows LaTeX: {text}") for text in found["latex"])
        yield from ((page, f"hides the accuracy or the verdict: {header}") for header in found["hidden"])
        if (notebook := page.with_suffix(".ipynb")).is_file() and found["formulas"] != formulas_in(notebook):
            yield page, f"has {found['formulas']} formulas, and its notebook {formulas_in(notebook)}"
        for link in (link for link in found["links"] if link.startswith("file:")):
            file, anchor = file_of(link), unquote(urldefrag(link).fragment)
            is_kept = file.is_file() and file.suffix != ".pdf"  # git leaves the PDFs out
            if not is_kept or (anchor and file in pages and anchor not in pages[file]["ids"]):
                yield page, f"has a dead link: {link}"


@pytest.mark.parametrize("site", ["committed", "smoke"])
def test_every_page_works_on_a_phone_with_no_network(tab, site):
    folder = ROOT / "outputs" if site == "committed" else os.environ.get("ATLASITE_SMOKE_OUTPUT")
    if not folder:
        pytest.skip("needs a finished run: set ATLASITE_SMOKE_OUTPUT to its output folder")
    front_page = Path(folder).resolve() / "index.html"
    pages, requested = survey(tab, front_page)

    found = [f"{page.relative_to(front_page.parent)} {fault}" for page, fault in faults(pages, front_page)]
    assert not found, "\n".join(found)
    assert [address for address in requested if not address.startswith(("file:", "data:"))] == []
    assert sum(found["formulas"] for found in pages.values()) > 100
    written = (path for path in front_page.parent.rglob("*.html") if "earlier" not in path.parts)
    assert [path for path in written if path not in pages] == []


def test_a_long_table_keeps_its_header_and_its_site_in_view(tab):
    tab.goto((ROOT / "outputs/abide/notebooks/09_multisite.html").as_uri())
    down, across, top_right, bottom_left = tab.evaluate(CORNERS)
    assert down > 0 and across > 0
    assert (top_right, bottom_left) == ("TH", "name")


def test_each_kind_of_fault_is_found(tab, tmp_path):
    (tmp_path / "index.html").write_text(
        '<p class="prose">$x^2$</p><a href="gone.html">a</a><a href="#nowhere">b</a>'
        '<table style="width: 500px"><tr><th>Verdict</th></tr></table>'
    )
    pages, _ = survey(tab, tmp_path / "index.html")
    found = [" ".join(fault.split()[:2]) for _, fault in faults(pages, tmp_path / "index.html")]
    assert found == ["is 508", "does not", "shows LaTeX:", "hides the", "has a", "has a"]
