"""What the notebooks call: the comparisons that a reader declares, and the scans of the notebooks 00."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from atlasite import InputError
from atlasite.params import load_params
from atlasite.report.report import Report
from atlasite.report.tables import p_text
from atlasite.runner.fits import make_job
from atlasite.runner.fitting import run_job
from atlasite.studies import ablations, main_results
from atlasite.studies.comparisons import ComparisonTable
from atlasite.studies.examples import Example, at_hand
from atlasite.studies.rows import kfold, version_row
from atlasite.studies.workspace import Workspace
from runs import open_dataset, results_of


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    """A notebook's workspace on a ledger that has the linear rows of the ablations, and no network."""
    folder = tmp_path_factory.mktemp("notebooks")
    results = results_of(ablations, open_dataset(folder, "methods=[]"), folder)
    workspace = Workspace.open("smoke", str(folder / "data"), str(folder), [], alone=True, read_only=True)
    return workspace, Report(results, "Ablations")


@pytest.mark.slow
def test_a_declared_comparison_reads_the_ledger_and_writes_nothing(reading):
    workspace, report = reading
    data, before = workspace.dataset, sorted(workspace.output_dir.rglob("*"))
    rows = [kfold(data, method, data.atlases) for method in ("majority", "logistic", "svm", "logistic")]
    report.section("known", "").published[tuple(rows[2].experiments)] = "66.35"
    comparison = workspace.compare(report, rows)

    table = comparison.table().set_index("Method")
    assert table["Folds"].to_dict() == {"Majority class": "2", "Logistic regression": "2", "SVM": "not run"}
    assert (comparison.reference.method, table.loc["SVM", "Published"]) == ("logistic", "66.35")
    assert comparison.folds()["Accuracy (%)"].mean() == pytest.approx(table.loc["Logistic regression", "Accuracy (%)"])
    assert [label.get_text() for label in comparison.figure().axes[0].get_yticklabels()] == [
        "Logistic regression",
        "SVM [not run]",
    ]
    assert sorted(workspace.output_dir.rglob("*")) == before


def test_a_row_with_other_settings_needs_a_name_of_its_own(reading):
    workspace, report = reading
    data = workspace.dataset
    rows = [kfold(data, "logistic", data.atlases), kfold(data, "logistic", data.atlases, measure="tangent")]
    with pytest.raises(InputError, match="variant's name"):
        workspace.compare(report, rows)


@pytest.mark.slow
def test_a_reader_can_have_one_row_fitted(reading):
    workspace, report = reading
    rows = [kfold(workspace.dataset, "logistic", workspace.dataset.atlases[:1])]
    assert not workspace.contest(report, rows).scores
    assert workspace.compare(report, rows, compute=True).complete(rows)
    assert not (workspace.folder / "index.html").exists()


def test_a_row_that_a_reader_adds_is_saved_like_the_rest(reading, tmp_path, in_process):
    workspace, data = reading[0], reading[0].dataset
    report = ablations.summarise(reading[1].results)
    declared, files = report.comparisons["ablations"], report.sections["accuracy"].files
    same = workspace.compare(report, declared.rows, declared.reference)
    assert same.save(tmp_path / "mine/same")[0].read_bytes() == files["tables/05_ablations.csv"]

    rows = [*declared.rows, kfold(data, "logistic", data.atlases, "tangent", measure="tangent")]
    mine = workspace.compare(report, rows, declared.reference)
    paths = mine.save(tmp_path / "mine/same.csv")
    assert [path.name for path in paths] == ["same.csv", "same.md", "same.tex"]
    assert all("Logistic regression, tangent" in text for text in (*map(Path.read_text, paths), mine._repr_html_()))
    assert "our own changes" in paths[2].read_text()
    paths[0].write_text("edited")
    with pytest.raises(InputError, match="never written over"):
        mine.save(tmp_path / "mine/same")


def test_ablations_without_an_ablation_show_and_claim_nothing(reading, monkeypatch):
    drawn = []
    monkeypatch.setattr("atlasite.report.report.render", lambda figure, title: drawn.append(figure) or {})
    section = ablations.summarise(reading[1].results).sections["accuracy"]
    assert "have not run yet" in section.blocks[0]["text"]
    assert drawn == []


@pytest.mark.slow
def test_seeds_differ_in_nothing_but_the_seed_and_give_their_spread(tmp_path, in_process):
    dataset = open_dataset(tmp_path, "methods=[mgt]", "network_seeds=3")
    rows = ablations.seed_rows(dataset)[1]
    jobs = [[make_job(dataset, fit) for fit in row.fits] for row in rows]
    assert [[job.settings["random_state"] for job in row] for row in jobs] == [[0, 1], [2, 3], [4, 5]]
    assert len({job.key for row in jobs for job in row}) == 6
    assert len({tuple(row[0].test) for row in jobs}) == 1

    results = results_of(ablations, dataset, tmp_path)
    table = ablations.summarise(results).frame("seeds").set_index("Method")
    each = [100 * results.scored(*row.experiments).accuracy for row in rows]
    assert table.loc["MGT"].tolist() == pytest.approx([*each, np.mean(each), max(each) - min(each)])
    assert table.loc["AIDFusion (our variant)"].isna().all()


def test_a_global_signal_row_equals_the_plain_row_of_a_regressed_cohort(tmp_path):
    plain, regressed = open_dataset(tmp_path), open_dataset(tmp_path, "global_signal=true")
    row = make_job(plain, main_results.global_signal_rows(plain)[0].fits[0])
    usual, expected = (make_job(one, kfold(one, "logistic", one.atlases).fits[0]) for one in (plain, regressed))
    assert row.key != usual.key
    scores = [run_job(job, "cpu")["scores"] for job in (row, expected, usual)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert np.abs(scores[0] - scores[2]).max() > 0.01
    assert main_results.global_signal_rows(regressed) == []


def test_examples_use_the_cohort_at_hand_if_it_suits_them(reading):
    data = reading[0].dataset
    assert Example.of_two_atlases(data).cohort.scans.atlases == data.atlases
    assert set(Example.of_several_sites(data).cohort.sites) == {"site1", "site2", "site3"}

    one_site = replace(data, params=load_params("smoke", ["sites.large=[site1]"]))
    assert repr(Example.of_several_sites(one_site)).startswith("smoke lacks two sites")


def test_examples_without_data_are_marked_synthetic_and_write_nothing(tmp_path):
    example = Example.of_several_sites(at_hand("adni", str(tmp_path / "data"), str(tmp_path / "outputs"), [], True))
    assert example.source == "synthetic data"
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_claim_quotes_its_tables_lead_and_p(reading):
    workspace, report = reading
    data = workspace.dataset
    rows = [kfold(data, "majority", ()), *(kfold(data, "logistic", one) for one in (data.atlases[:1], data.atlases))]
    comparison = workspace.compare(report, rows, compute=True)
    table, finding = comparison.table(), comparison.beats(rows[:1])
    assert table["Lead"][0] == pytest.approx(table["Accuracy (%)"][0] - table["Accuracy (%)"][2])
    assert finding.interval == table["Lead's interval"][0]
    assert p_text(table["p (Holm)"][0]) in finding.note
    assert "Every scan is given one class by Majority class" in finding.note


@pytest.mark.slow
def test_the_note_names_the_references_atlases_only_where_another_row_has_its_title(reading):
    workspace, report = reading
    data = workspace.dataset
    majority, one, both = kfold(data, "majority", ()), *(kfold(data, "logistic", data.atlases[:n]) for n in (1, 2))
    assert "minus that of Logistic regression, in points" in workspace.compare(report, [majority, both]).note
    named = f"minus that of Logistic regression under {'+'.join(data.atlases[:2])}, in points"
    assert named in workspace.compare(report, [majority, one, both]).note


def test_the_note_says_that_a_published_value_is_not_our_variants(reading):
    workspace, report = reading
    data = workspace.dataset
    ours, paper = kfold(data, "aidfusion", data.atlases), version_row(data, "paper")
    for row, is_noted in ((ours, True), (paper, False)):
        note = ComparisonTable(report.results, [ours, paper], paper, {row: "66.35"}).note
        assert ("is that of the paper's own method" in note) == is_noted
