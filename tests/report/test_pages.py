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
from atlasite.report import pages
from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.studies import choose_notebooks, resolution
from runs import broken_links, open_dataset, results_of

pytestmark = pytest.mark.slow

EVERY = choose_notebooks(None)


def execute(folder, name, *outputs):
    """Write the notebook as a run does, with these outputs in place of its own."""
    notebook = nbformat.read(BUNDLED / f"notebooks/{name}.ipynb", as_version=4)
    notebook.cells.append(new_code_cell("show()", outputs=list(outputs)))
    OutputFolder(folder, "run").write({f"notebooks/{name}.ipynb": nbformat.writes(notebook)})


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
    for part in ("docs", "notebooks"):
        (tmp_path / "checkout" / part).symlink_to(BUNDLED / part)
    monkeypatch.setattr(pages, "BUNDLED", tmp_path / "checkout")
    for name in ("02_main_results", "12_your_study"):
        execute(folder, name)
    write_index(folder, EVERY)

    assert broken_links(folder) == []
    links = markdown_links(folder / "notebooks/02_main_results.ipynb")
    assert [link for link in links if not (folder / "notebooks" / link).is_file()] == []
    assert ("../../../docs/baselines.md" in links) == in_checkout
    assert "--only 03" in (folder / "notebooks/03_more_atlases.html").read_text()

    execute(folder, "03_more_atlases")
    write_index(folder, EVERY)
    assert "03_more_atlases.ipynb" in markdown_links(folder / "notebooks/02_main_results.ipynb")


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "index.html").write_text('<a href="gone.html">a</a> <a href="#nowhere">b</a> <a href="index.html">')
    assert broken_links(tmp_path) == ["index.html: gone.html", "index.html: #nowhere"]


def test_a_page_links_to_its_figures_and_holds_no_copy(tmp_path, in_process):
    folder, results = (
        tmp_path / "smoke",
        results_of(resolution, open_dataset(tmp_path, "max_network_folds=1"), tmp_path),
    )
    save_report(resolution.summarise(results), folder)
    Image.new("RGBA", (4, 4), "red").save(plot := BytesIO(), "png")
    image = {"image/png": b64encode(plot.getvalue()).decode()}
    stems = ({"stem": "figures/04_resolution"}, {"stem": "tables/04_resolution"}, {})
    execute(folder, "04_resolution", *(new_output("display_data", image, metadata=stem) for stem in stems))
    write_index(folder, EVERY)

    page = (folder / "notebooks/04_resolution.html").read_text()
    assert re.findall(r'<img src="(.*?)"', page) == [
        "../figures/04_resolution.png",
        "../notebooks/images/04_resolution_1.png",
    ]
    assert 'href="../tables/04_resolution.tex"' in page and "are our own changes" in page
    [own] = folder.glob("notebooks/images/*")
    assert (Image.open(own).mode, Image.open(own).convert("RGB").getpixel((0, 0))) == ("P", (255, 0, 0))
    assert b64encode(own.read_bytes()).decode() in (folder / "notebooks/04_resolution.ipynb").read_text()
    assert broken_links(folder) == []

    save_report(resolution.summarise(results), folder)
    write_index(folder, EVERY)
    assert "without its text" in (folder / "notebooks/04_resolution.html").read_text()
    assert not list(folder.glob("notebooks/images/*")) and broken_links(folder) == []
