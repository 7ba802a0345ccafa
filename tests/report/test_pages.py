"""The pages of a partial run."""

import re
from base64 import b64encode
from io import BytesIO

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output
from PIL import Image

from atlasite.files import BUNDLED
from atlasite.io.outputs import OutputFolder
from atlasite.report import manual, pages
from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.report.site import write_site
from atlasite.studies import choose_notebooks
from runs import broken_links, open_dataset, report_of

pytestmark = pytest.mark.slow

EVERY = choose_notebooks(None)


def execute(folder, name, *outputs):
    """Write the notebook as a run does, with these outputs in place of its own."""
    notebook = nbformat.read(BUNDLED / f"notebooks/{name}.ipynb", as_version=4)
    notebook.cells.append(new_code_cell("show()", outputs=list(outputs)))
    OutputFolder(folder, "run").write({f"notebooks/{name}.ipynb": nbformat.writes(notebook)})


def write_all(folder):
    write_index(folder, EVERY)
    write_site(folder.parent)


def markdown_links(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown")
    return [link for link in re.findall(r"\]\(([^)#\s]+)[)#]", text) if not link.startswith("https:")]


@pytest.mark.parametrize("name", EVERY)
def test_a_notebook_opens_with_a_question_and_its_links_work(name):
    assert pages.Heading.read(name).question
    links = markdown_links(BUNDLED / f"notebooks/{name}.ipynb")
    assert [link for link in links if not (BUNDLED / "notebooks" / link).is_file()] == []


@pytest.mark.parametrize("in_checkout", [True, False])
def test_links_work_when_few_notebooks_have_run(tmp_path, monkeypatch, in_checkout):
    folder = tmp_path / ("checkout/outputs/cni" if in_checkout else "elsewhere/cni")
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/docs").symlink_to(BUNDLED / "docs")
    monkeypatch.setattr(manual, "BUNDLED", tmp_path / "checkout")
    for name in ("02_main_results", "12_your_study"):
        execute(folder, name)
    OutputFolder(folder, "run").write(
        {"notebooks/04_resolution.html": "An earlier release's note that it has not run."}
    )

    def links():
        write_all(folder)
        assert broken_links(folder.parent) == []
        found = markdown_links(folder / "notebooks/02_main_results.ipynb")
        assert [link for link in found if not (folder / "notebooks" / link).is_file()] == []
        return found

    assert ("../../../docs/baselines.md" if in_checkout else "../../manual/baselines.html") in links()
    assert sorted(path.stem for path in folder.glob("notebooks/*.html")) == ["02_main_results", "12_your_study"]
    assert 'href="../manual/malrr.html">How it works' in (folder / "index.html").read_text()

    for name in ("00_how_malrr_works", "03_more_atlases"):
        execute(folder.with_name("abide"), name)
    write_index(folder.with_name("abide"), EVERY)
    assert "../../abide/notebooks/03_more_atlases.ipynb" in links()
    assert 'href="../abide/notebooks/00_how_malrr_works.html">How it works' in (folder / "index.html").read_text()

    execute(folder, "03_more_atlases")
    assert "03_more_atlases.ipynb" in links()


def test_the_experiment_and_the_drawing_are_not_folded(tmp_path):
    cells = [new_code_cell("grid", metadata={"tags": ["experiment"]}), new_code_cell("sns.pointplot(scores)")]
    notebook = nbformat.v4.new_notebook(cells=[*cells, new_code_cell("report.show('resolution')")])
    OutputFolder(tmp_path / "mine", "run").write({"notebooks/04_resolution.ipynb": nbformat.writes(notebook)})
    write_index(tmp_path / "mine", EVERY)
    page = (tmp_path / "mine/notebooks/04_resolution.html").read_text()
    assert re.findall(r'<div class="(code.*?)"', page) == ["code", "code", "code folded"]


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "index.html").write_text('<a href="gone.html">a</a> <a href="#nowhere">b</a> <a href="index.html">')
    assert broken_links(tmp_path) == ["index.html: gone.html", "index.html: #nowhere"]


def test_a_page_links_to_its_figures_and_holds_no_copy(tmp_path, in_process):
    folder, report = (
        tmp_path / "smoke",
        report_of("04_resolution", open_dataset(tmp_path, "max_network_folds=1"), tmp_path),
    )
    report.show("resolution", report.comparisons["resolution"].figure())
    save_report(report, folder)
    Image.new("RGBA", (4, 4), "red").save(plot := BytesIO(), "png")
    image = {"image/png": b64encode(plot.getvalue()).decode()}
    stems = ({"stem": "figures/04_resolution"}, {"stem": "tables/04_resolution"}, {})
    execute(folder, "04_resolution", *(new_output("display_data", image, metadata=stem) for stem in stems))
    write_all(folder)

    page = (folder / "notebooks/04_resolution.html").read_text()
    assert re.findall(r'<img src="(.*?)"', page) == [
        "../figures/04_resolution.png",
        "../notebooks/images/04_resolution_1.png",
    ]
    assert 'href="../tables/04_resolution.tex"' in page
    [own] = folder.glob("notebooks/images/*")
    assert (Image.open(own).mode, Image.open(own).convert("RGB").getpixel((0, 0))) == ("P", (255, 0, 0))
    assert b64encode(own.read_bytes()).decode() in (folder / "notebooks/04_resolution.ipynb").read_text()
    assert broken_links(folder) == []

    save_report(report, folder)
    write_all(folder)
    assert "without its text" in (folder / "notebooks/04_resolution.html").read_text()
    assert not list(folder.glob("notebooks/images/*")) and broken_links(folder) == []
