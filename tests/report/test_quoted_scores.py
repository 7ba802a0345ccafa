"""The scores that the README and the results pages quote, against the published tables that they link to."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCORE = r"(?<![\d.])\d{2,3}\.\d(?!\d|\shours)"
WITH_INTERVAL = r"(\d+\.\d+)%?\s\((\d+\.\d+)\sto\s(\d+\.\d+)"


def linked(text, folder):
    return [(folder / path).read_text() for path in re.findall(r"\]\((\S*/tables/\S+?\.md)\)", text)]


def unsupported(page):
    """A paragraph, a bullet or a table's row rests on the tables that it links to, or else on those of its section."""
    for section in re.split(r"\n(?=#)", page.read_text()):
        for passage in re.split(r"\n(?=\n|- |\|)", section):
            source = "\n".join(linked(passage, page.parent) or linked(section, page.parent))
            yield from (score for score in re.findall(SCORE, passage) if score not in re.findall(SCORE, source))
            for value, low, high in re.findall(WITH_INTERVAL, passage):
                if not any(f"| {value} " in row for row in source.splitlines() if f"{low} to {high}" in row):
                    yield f"{value} ({low} to {high})"


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_each_quoted_score_is_in_a_table_that_its_passage_links_to(page):
    assert re.search(WITH_INTERVAL, (ROOT / page).read_text())
    assert list(unsupported(ROOT / page)) == []


def test_a_stale_score_is_found(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/a.md").write_text("| Ours | 61.0 | 58.0 to 64.0 |\n| Theirs | 70.0 | 67.0 to 73.0 |")
    (page := tmp_path / "page.md").write_text(
        "# One\n\n[See](./tables/a.md).\n\n- 61.0 (58.0 to 64.0), not 62.5.\n- 61.0 (67.0 to 73.0)\n\n# Two\n\n70.0"
    )
    assert list(unsupported(page)) == ["62.5", "61.0 (67.0 to 73.0)", "70.0"]
