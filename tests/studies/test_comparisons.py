"""What the notebooks call: the comparisons that a reader declares, and the scans of the notebooks 00."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from atlasite import InputError
from atlasite.params import load_params
from atlasite.report.tables import p_text
from atlasite.report.verdicts import span
from atlasite.runner.fits import make_job
from atlasite.runner.fitting import run_job
from atlasite.studies.counterparts import stand_ins
from atlasite.studies.examples import Example, at_hand
from atlasite.studies.experiments import read_study
from atlasite.studies.rows import fits_of, kfold
from atlasite.studies.workspace import Workspace
from runs import fitted, open_dataset


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    """A notebook's workspace on a ledger that has the linear rows of the ablations, and no network."""
    folder = tmp_path_factory.mktemp("notebooks")
    fitted("05_ablations", open_dataset(folder, "methods=[]"), folder)
    workspace = Workspace.open("smoke", str(folder / "data"), str(folder), [], alone=True, read_only=True)
    return workspace, workspace.run("05_ablations", minutes=0)


@pytest.mark.slow
def test_a_declared_comparison_reads_the_ledger_and_writes_nothing(reading):
    workspace, report = reading
    data, before = workspace.dataset, sorted(workspace.output_dir.rglob("*"))
    rows = [kfold(data, method, data.atlases) for method in ("majority", "logistic", "svm", "logistic")]
    rows.append(report.comparisons["ablations"].reference)
    comparison = workspace.compare(report, rows)

    table = comparison.table().set_index("Method")
    assert table["Folds"].to_dict() == {
        "Majority class": "2",
        "Logistic regression": "2",
        "SVM": "not run",
        rows[-1].title: "not run",
    }
    assert (comparison.reference.method, table.loc[rows[-1].title, "Published"]) == ("logistic", "67.57 ± 2.04")
    assert comparison.folds().query("method == 'logistic'")["accuracy"].mean() == pytest.approx(
        table.loc["Logistic regression", "Accuracy (%)"]
    )
    assert [label.get_text() for label in comparison.figure().axes[0].get_yticklabels()] == [
        "Logistic regression",
        "SVM [not run]",
        "AIDFusion (authors' code) [not run]",
    ]
    assert sorted(workspace.output_dir.rglob("*")) == before


@pytest.mark.slow
def test_a_reader_can_have_one_row_fitted(reading):
    workspace, report = reading
    rows = [kfold(workspace.dataset, "logistic", workspace.dataset.atlases[:1])]
    assert not workspace.compare(report, rows).scores
    assert workspace.compare(report, rows, compute=True).complete(rows)
    assert not (workspace.folder / "index.html").exists()


def test_a_row_that_a_reader_adds_is_saved_like_the_rest(reading, tmp_path, in_process):
    (workspace, report), data = reading, reading[0].dataset
    declared, files = report.comparisons["ablations_ours"], report.sections["ablations_ours"].files
    same = workspace.compare(report, declared.rows, declared.reference)
    assert same.save(tmp_path / "mine/same")[0].read_bytes() == files["tables/05_ablations_ours.csv"]

    rows = [*declared.rows, kfold(data, "logistic", data.atlases, "tangent", measure="tangent")]
    mine = workspace.compare(report, rows, declared.reference)
    paths = mine.save(tmp_path / "mine/same.csv")
    assert [path.name for path in paths] == ["same.csv", "same.md", "same.tex"]
    assert all("Logistic regression, tangent" in text for text in (*map(Path.read_text, paths), mine._repr_html_()))
    assert "our own changes" in paths[2].read_text()
    paths[0].write_text("edited")
    with pytest.raises(InputError, match="never written over"):
        mine.save(tmp_path / "mine/same")


def test_ablations_without_an_ablation_claim_nothing(reading):
    report = reading[1]
    assert "have not run yet" in report.main_answer()
    assert {finding.verdict for finding in report.findings.values()} == {"not run"}


@pytest.mark.slow
def test_seeds_differ_in_nothing_but_the_seed_and_give_their_spread(tmp_path, in_process):
    dataset = open_dataset(tmp_path, "methods=[mgt]", "network_seeds=3")
    mgt = read_study("05_ablations", dataset).groups["seeds"][-1]
    rows = [mgt, *mgt.seeds]
    jobs = [[make_job(dataset, fit) for fit in row.fits] for row in rows]
    assert [[job.settings["random_state"] for job in row] for row in jobs] == [[0, 1], [2, 3], [4, 5]]
    assert len({job.key for row in jobs for job in row}) == 6
    assert len({tuple(row[0].test) for row in jobs}) == 1

    report = fitted("05_ablations", dataset, tmp_path, fits_of([mgt])).run("05_ablations")
    results, table = report.results, report.frame("seeds").set_index("Method")
    each = [100 * results.scored(*row.experiments).accuracy for row in rows]
    assert table.loc["MGT"].tolist() == pytest.approx([*each, np.mean(each), max(each) - min(each)])
    assert table.loc["AIDFusion (our variant)"].isna().all()


def test_a_global_signal_row_equals_the_plain_row_of_a_regressed_cohort(tmp_path):
    plain, regressed = open_dataset(tmp_path), open_dataset(tmp_path, "global_signal=true")
    row = make_job(plain, kfold(plain, "logistic", plain.atlases).without_global_signal().fits[0])
    usual, expected = (make_job(one, kfold(one, "logistic", one.atlases).fits[0]) for one in (plain, regressed))
    assert row.key != usual.key
    scores = [run_job(job, "cpu")["scores"] for job in (row, expected, usual)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert np.abs(scores[0] - scores[2]).max() > 0.01
    assert not any(fit.global_signal for fit in read_study("02_main_results", regressed).fits)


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
    assert finding.interval == span([-end for end in reversed(comparison.lead(rows[0]).interval)])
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


def test_published_values_stand_beside_the_authors_code_marked_as_of_another_cohort(reading):
    report = reading[1]
    table = report.frame("ablations").set_index("Method")
    line = table.loc["AIDFusion (authors' code), no message passing"]
    assert (line["Published"], line["Published on"]) == ("66.58 ± 1.72", "ADNI")
    assert line["Published lead"] == pytest.approx(66.58 - 67.57)
    assert "Published" not in report.frame("ablations_ours")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("aal116 ho110 cc200", "aal116 schaefer100 basc122", "aal116 schaefer100 basc122"),
        ("cc200to50 cc200to100 cc200", "schaefer100 schaefer200 schaefer500", "- schaefer100 schaefer200"),
        ("schaefer100to50 schaefer100", "schaefer100 schaefer200", "- schaefer100"),
        ("aal116to14 mine", "aal116 schaefer100", "aal116 -"),
    ],
)
def test_a_substitute_atlas_stands_for_the_one_of_its_size(ours, theirs, expected):
    found = stand_ins(ours.split(), theirs.split())
    assert " ".join(found.get(name, "-") for name in ours.split()) == expected
