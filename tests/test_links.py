"""Every link in the README and the manual leads somewhere, and so does every mention of the manual in the code."""

import re
from pathlib import Path

import pytest

from atlasite.report.markup import github_anchor

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {github_anchor(heading) for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    return [link for link in re.findall(r"\]\(([^\s):]+)\)", prose(page)) if not resolves(link, page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_links_of_a_page_resolve(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("folder", ["lib", "params", "scripts", "notebooks"])
def test_the_pages_that_the_code_names_exist(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in {".py", ".yaml", ".sh", ".ipynb"}]
    named = {link for path in files for link in re.findall(r"docs/\w+\.md(?:#[\w-]+)?", path.read_text("utf-8"))}
    assert named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []


def test_a_missing_page_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("## The `fit` command's flags\n\n```sh\n# comment\n```\n")
    good = ["#top", "other.md", "other.md#the-fit-commands-flags", "https://example.org/page.md"]
    bad = ["#bottom", "gone.md", "other.md#comment"]
    (page := tmp_path / "page.md").write_text("# Top\n\n" + " ".join(f"[text]({link})" for link in good + bad))
    assert broken_links(page) == bad
