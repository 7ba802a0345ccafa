"""The front page, the papers' pages and the manual, from small records that these tests write."""

import json
import shutil
from fnmatch import filter as matching

import pytest
from bs4 import BeautifulSoup
from matplotlib.text import Text

from atlasite.cli import main
from atlasite.files import BUNDLED
from atlasite.report import contents, figures
from atlasite.report.claims import claim_row
from atlasite.report.evaluations import link_evaluations
from atlasite.report.html import render_block
from atlasite.report.index import write_index
from atlasite.report.markup import to_html
from atlasite.report.published import claims
from atlasite.report.records import FORMAT, read_records
from atlasite.report.site import write_site
from atlasite.report.verdicts import Finding
from runs import broken_links

SVM = "main_ABIDE/aal116/svm"  # published as 65.72


def add_dataset(output_dir, name, findings, cohort="ABIDE", study="02_main_results", blocks=()):
    rows = {claim: claim_row(claims()[claim], Finding(*finding)) for claim, finding in findings.items()}
    origin = {"cohort": {"summary": "Cohort: 9 scans"}, "synthetic": False, "parameters": {"paper_cohort": cohort}}
    record = {"format": FORMAT, "provenance": origin, "answer": "", "opening": {}, "claims": rows, "rows": []}
    record["sections"] = [{"title": "A section", "blocks": list(blocks)}]
    (output_dir / name / "studies").mkdir(parents=True)
    (output_dir / name / f"studies/{study}.json").write_text(json.dumps(record))
    write_index(output_dir / name)


def read(output_dir, page):
    write_site(output_dir)
    return BeautifulSoup((output_dir / page).read_text(), "html.parser")


def words(tag):
    return " ".join(tag.get_text(" ").split())


@pytest.mark.parametrize(
    ("on_authors_data", "shown"),
    [
        (("not supported", "55.00", "50.0 to 60.0"), "55.00 65.72 ± 3.30 not supported 50.0 to 60.0 ABIDE, the"),
        (("not run",), "66.00 65.72 ± 3.30 reproduced 64.0 to 68.0 ABIDE"),
    ],
)
def test_the_closest_dataset_that_has_tested_a_claim_decides_it_whatever_it_found(tmp_path, on_authors_data, shown):
    add_dataset(tmp_path, "abide", {SVM: ("reproduced", "66.00", "64.0 to 68.0")})
    add_dataset(tmp_path, "abide_ddnn", {SVM: on_authors_data})
    add_dataset(tmp_path, "a_substitute", {SVM: ("inconclusive", "60.00", "50.0 to 70.0")}, cohort=None)
    assert f"SVM on aal116 {shown}" in words(read(tmp_path, "aidfusion.html"))


def test_the_front_page_answers_from_the_records(tmp_path):
    inside, outside = ("consistent", "64.00", "58.0 to 70.0"), ("not supported", "55.00", "50.0 to 60.0")
    add_dataset(tmp_path, "abide_ddnn", {SVM: inside, "main_ABIDE/aal116/logistic": outside})
    add_dataset(tmp_path, "abide", {"main/best": ("not supported",), "sites/best": ("reproduced",)})
    page = read(tmp_path, "index.html")
    answer = words(page.select_one(".answer"))
    assert "AIDFusion does not beat its baselines" in answer and "maLRR beats its baselines" in answer
    assert "1 of the 2 published accuracies" in answer
    assert [dot["cx"] for dot in page.select(".forest circle")] == ["16.7%", "46.7%"]  # 55 and 64, from 50 to 80
    assert broken_links(tmp_path) == []


def test_without_a_papers_cohort_the_front_page_claims_nothing(tmp_path):
    add_dataset(tmp_path, "mine", {}, cohort=None)
    page = read(tmp_path, "index.html")
    assert "do not say" in words(page.select_one(".answer")) and not page.select(".forest")
    assert page.select_one("dt a")["href"] == "mine/index.html"


def test_a_published_table_leads_to_the_section_that_answers_it(tmp_path):
    table = {"kind": "table", "stem": "tables/03_pair", "suffixes": [], "title": "", "note": "", "cells": [["Method"]]}
    add_dataset(tmp_path, "abide", {"table11/best": ("inconclusive",)}, study="03_more_atlases", blocks=[table])
    page = read(tmp_path, "aidfusion.html")
    assert page.find(id="table-11").find_next("a")["href"] == "abide/notebooks/03_more_atlases.html#tables-03_pair"
    assert broken_links(tmp_path) == []
    add_dataset(
        tmp_path, "ppmi", {"main/PPMI": ("not run", "", "", "Run `extract` on <scans> (docs/datasets.md).")}, "PPMI"
    )
    assert '<code>extract</code> on &lt;scans&gt; (<a href="manual/datasets.html">' in str(
        read(tmp_path, "aidfusion.html")
    )
    assert "84 & 1 Temporal_Pole_Sup_R Precentral_L" in words(read(tmp_path, "malrr.html"))


def test_every_published_item_has_its_place():
    listed = {(paper, item) for paper, about in contents.papers().items() for item in about["items"]}
    assert listed == {(claim.paper, claim.item) for claim in claims().values()}


def test_every_item_is_answered_by_a_table_or_figure_of_the_published_results():
    records = read_records(BUNDLED / "outputs/abide").values()
    stems = [block["stem"] for record in records for block in contents.blocks_of(record) if "stem" in block]
    answers = [item.get("answer") for about in contents.papers().values() for item in about["items"].values()]
    assert [answer for answer in answers if answer and not matching(stems, answer)] == []


def test_another_datasets_damaged_record_does_not_stop_the_site(tmp_path, capsys):
    add_dataset(tmp_path, "abide", {})
    (tmp_path / "abide/studies/02_main_results.json").write_text("{")
    assert "no results here" in words(read(tmp_path, "index.html"))
    assert "damaged" in capsys.readouterr().err


def test_pages_only_writes_the_site_and_never_over_a_users_page(tmp_path, capsys):
    command = ["run", "--pages-only", "--output-dir", str(tmp_path)]
    assert main(command) == 2 and "needs results" in capsys.readouterr().err
    add_dataset(tmp_path, "mine", {}, cohort=None)
    (tmp_path / "index.html").write_text("My own page")
    assert (main(command), (tmp_path / "index.html").read_text()) == (2, "My own page")
    (tmp_path / "index.html").unlink()
    assert main(command) == 0 and str(tmp_path / "index.html") in capsys.readouterr().out
    assert broken_links(tmp_path) == []


def test_the_test_releases_pages_gain_links_and_keep_their_results(tmp_path):
    name = "test_release/autism_malrr"
    shutil.copytree(BUNDLED / "outputs/cni" / name, folder := tmp_path / "cni" / name)

    def results():
        page = BeautifulSoup((folder / "index.html").read_text(), "html.parser")
        return [words(tag) for tag in page.select("body > p, table")], (folder / "metrics.csv").read_bytes()

    before = results()
    assert list(link_evaluations(tmp_path / "cni")) == [name]
    page = (folder / "index.html").read_text()
    assert results() == before and before[0]
    assert "trained on ABIDE" in page and 'href="../../../cni/index.html' in page and ".pdf" not in page
    link_evaluations(tmp_path / "cni")
    assert (folder / "index.html").read_text() == page


def test_a_table_shows_its_site_method_and_accuracy_first():
    cells = [["Site", "Method", "Atlases", "Folds", "Published", "Accuracy (%)"], ["UM", "SVM", "cc200", "5", "1", "2"]]
    table = BeautifulSoup(render_block({"kind": "table", "title": "", "cells": cells, "note": ""}), "html.parser")
    assert [words(cell) for cell in table.select("td")] == ["UM · SVM cc200", "2", "1", "5"]


def test_formulas_become_mathml_and_other_dollars_stay():
    page = BeautifulSoup(
        to_html(r"$x_i^2$ and `$HOME/$USER`" "\n\n" r"$$\begin{aligned}a&=b\\c&=d\end{aligned}$$"), "html.parser"
    )
    assert page.select("math msubsup") and len(page.select("mtr")) == 2 and page.code.text == "$HOME/$USER"
    assert "<math" not in to_html("From $5 to $10.")
    assert '<code class="latex">x^</code>' in to_html("$x^$")


def test_a_logarithmic_axis_is_saved_with_plain_numbers():
    figure, [[axes]] = figures.panels()
    axes.loglog([0.01, 10], [1, 1000])
    figures.render(figure, "Title")
    labels = {text.get_text() for text in figure.findobj(Text)}
    assert "0.1" in labels and not any("$" in label for label in labels)
