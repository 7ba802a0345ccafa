import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import atlasite
from atlasite.cli import main
from cohort_files import small_cohort, write_plain

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder of scans, and a model of them."""
    folder = tmp_path_factory.mktemp("explain")
    write_plain(folder / "scans", small_cohort(24, ["ho48"]))
    assert main(["fit", str(folder / "scans"), "--method", "logistic", "--output", str(folder / "my.model")]) == 0
    return str(folder / "my.model"), str(folder / "scans")


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr("atlasite.report.report.render", lambda figure, title: {"png": b""})
    monkeypatch.setattr("atlasite.report.brains.connections", lambda *_: None)


def test_the_command_writes_pythons_tables_and_a_whole_page(fitted, tmp_path, capsys):
    assert main(["explain", *fitted, "--output", str(tmp_path)]) == 0
    expected = atlasite.explain(atlasite.load_model(fitted[0]), atlasite.load_cohort(fitted[1]).scans)
    for name in ("edges", "regions", "networks"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), getattr(expected, name))
    assert list(expected.edges)[:5] == ["atlas", "region_a", "region_b", "weight", "pattern"]
    assert len(expected.edges) == 48 * 47 // 2
    assert expected.edges["region_a"][0] in capsys.readouterr().out

    methods = (tmp_path / "texts/explanation_methods.txt").read_text("utf-8")
    assert expected.meaning in methods and "over 24 scans (Haufe et al. 2014)" in methods

    links = set(re.findall(r'(?:href|src)="([^#].*?)"', (tmp_path / "index.html").read_text("utf-8"))) - {"data:,"}
    assert {f"figures/explanation_{kind}_connectome.png" for kind in ("weight", "pattern")} <= links
    assert [link for link in links if not (tmp_path / link).is_file()] == []


def test_explaining_again_without_scans_leaves_no_stale_pattern(fitted, tmp_path, no_drawing):
    main(["explain", *fitted, "--output", str(tmp_path)])
    assert list(tmp_path.rglob("*pattern*"))
    assert main(["explain", fitted[0], "--output", str(tmp_path)]) == 0
    assert not list(tmp_path.rglob("*pattern*"))
    assert "Haufe" not in (tmp_path / "texts/explanation_methods.txt").read_text("utf-8")
    assert "pattern" not in pd.read_csv(tmp_path / "edges.csv")


def test_bad_arguments_are_refused_and_nothing_is_lost(fitted, tmp_path, capsys):
    (tmp_path / "edges.csv").write_text("mine")
    for arguments, cause in (
        ([fitted[0], "--output", str(tmp_path)], "is not from `atlasite explain`"),
        ([*fitted, "--output", f"{fitted[1]}/out"], "in the cohort's folder"),
        ([fitted[0], "--output", str(tmp_path / "new"), "--site-column", "site"], "--site-column describes scans"),
    ):
        assert main(["explain", *arguments]) == 2
        assert cause in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("edges.csv", "mine")]


def test_an_atlas_without_positions_or_networks_gets_tables_and_its_names_stay_text(tmp_path, no_drawing):
    cohort = atlasite.synthetic_cohort(24, atlases=["ho110to8"])
    signals = cohort.scans.signals["ho110to8"]
    names = np.array([f"=<b>{number}" for number in range(8)])
    bare = replace(signals.atlas, regions=names, centroids=np.full((8, 3), np.nan), networks=np.full(8, "none"))
    cohort.scans.signals["ho110to8"] = replace(signals, atlas=bare)
    atlasite.explain(atlasite.Logistic().fit(cohort.scans, cohort.labels), cohort.scans, output=tmp_path)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "No brain is drawn" in page
    assert "=&lt;b&gt;3" in page
    assert pd.read_csv(tmp_path / "edges.csv")["region_a"].str.startswith("'=").all()
