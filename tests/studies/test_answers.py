"""The sentences above the tables and on the index's first screen, from scores that the tests choose."""

from dataclasses import replace

import numpy as np
import pytest

from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.studies.comparisons import find
from atlasite.studies.experiments import read_study
from atlasite.studies.workspace import Workspace
from runs import edit_experiment, open_dataset

MAIN, ABLATIONS, BEYOND = "02_main_results", "05_ablations", "11_beyond_the_papers"
TANGENT = {"measure": "tangent", "class_weight": "balanced"}

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Stands for ABIDE, with enough scans for narrow intervals."""
    found = open_dataset(tmp_path_factory.mktemp("answers"), "synthetic.n_scans=600", "folds=10", "paper_cohort=ABIDE")
    return replace(found, cohort=replace(found.cohort, synthetic=False))


def rows_of(notebook, dataset, table):
    return read_study(notebook, dataset).tables[table].rows


def report_of(notebook, dataset, folder, accuracies):
    """The study's report on a scratch ledger in which each of these rows has this accuracy, and no other has run."""
    ledger, classes = Ledger(folder / "ledger"), np.array(dataset.classes)
    for row, accuracy in accuracies.items():
        for fit in row.fits:
            truth = np.searchsorted(classes, dataset.cohort.labels[fit.test])
            guess = np.where(np.arange(len(truth)) < round(accuracy * len(truth)), truth, 1 - truth)
            arrays = {"classes": classes, "predicted": classes[guess], "scores": np.eye(2)[guess]}
            ledger.write(make_job(dataset, fit).key, FitRecord(arrays, 1, ["It did not converge"], {}), {})
    return Workspace(dataset, folder, ledger).run(notebook)


def first_screen(report, folder):
    save_report(report, folder)
    write_index(folder)
    return (folder / "index.html").read_text().partition("The notebooks")[0]


def test_the_first_screen_keeps_the_paper_its_code_and_our_variant_apart(dataset, tmp_path):
    rows = rows_of(MAIN, dataset, "fusion")
    scores = {find(rows, "aidfusion", name): value for name, value in {"paper": 0.5, "regional": 2 / 3}.items()}
    report = report_of(MAIN, dataset, tmp_path, scores | {find(rows, "logistic"): 0.8})
    lines = [(line["published"], line["ours"][:7], line["verdict"]) for line in report.opening["AIDFusion"]["lines"]]
    assert lines == [
        ("66.35", "50.0 (4", "not supported"),
        ("66.35", "not run", "not run"),
        ("", "66.7 (6", ""),
        ("", "80.0 (7", ""),
    ]
    page = first_screen(report, tmp_path)
    assert "describes it: it falls short of the published accuracy" in page
    assert "reproduces" not in page and "are our own changes" in page

    assert report.answer.startswith("AIDFusion (paper) does not beat its baselines. It scores 50.0%")
    assert "Logistic regression is 30.0 points ahead of it (p < 0.001)" in report.answer
    said = [block["text"] for block in report.sections["fusion"].blocks if block["kind"] == "text"]
    assert "converge" not in " ".join(said) and "converge" in report.sections["fusion"].blocks[-1]["lines"][0]


@pytest.mark.parametrize(("controls", "is_said"), [(300, False), (100, True)])
def test_the_cost_of_balancing_is_named_where_classes_are_unequal(dataset, tmp_path, controls, is_said):
    is_control = dataset.cohort.labels == "control"
    dataset = replace(dataset, cohort=dataset.cohort[~is_control | (is_control.cumsum() <= controls)])
    rows = [row for row in rows_of(MAIN, dataset, "fusion") if row.atlases == tuple(dataset.atlases)]
    report = report_of(MAIN, dataset, tmp_path, {find(rows, "aidfusion", "regional"): 0, find(rows, "logistic"): 1})
    remark = "Its balanced accuracy is 0.0%, logistic regression's 100.0%, and chance 50.0%."
    assert report.opening["AIDFusion"]["answer"].endswith(remark) == is_said


def test_two_atlases_of_three_have_their_linear_model_on_the_first_screen(dataset, tmp_path):
    asked = dataset.params.model_copy(update={"atlases": [*dataset.atlases, "schaefer1000"]})
    report = report_of(MAIN, replace(dataset, params=asked), tmp_path, {})
    assert report.opening["AIDFusion"]["setting"].endswith("+".join(dataset.atlases))
    assert report.opening["AIDFusion"]["lines"][-1]["name"] == f"Logistic regression on {'+'.join(dataset.atlases)}"


def test_with_no_fit_the_first_screen_claims_nothing(dataset, tmp_path):
    page = first_screen(report_of(MAIN, dataset, tmp_path, {}), tmp_path)
    assert page.count("it has not run yet") == 4
    assert "<img" not in page and "has not answered yet" in page


@pytest.mark.parametrize(
    ("accuracy", "opening", "answer"),
    [
        (0.9, "No component is shown to help.", "“no message passing” gains 20.0 points (p < 0.001)."),
        (0.5, "These components help: message passing.", "“no message passing” costs 20.0 points (p < 0.001)."),
        (0.7, "No component is shown to help.", "“no message passing” changes nothing (p = 1.000, not significant)."),
    ],
)
def test_an_ablation_is_answered_in_words(dataset, tmp_path, accuracy, opening, answer):
    rows = rows_of(ABLATIONS, dataset, "ablations")
    scores = {find(rows, "aidfusion"): 0.7, find(rows, "aidfusion", message_passing=False): accuracy}
    said = report_of(ABLATIONS, dataset, tmp_path, scores).main_answer()
    assert said.startswith(opening) and answer in said


@pytest.mark.parametrize(
    ("linear", "rival", "advice"),
    [(0.7, 0.7, "Use logistic regression."), (0.7, 0.9, "Use ComBat"), (0.5, 0.5, "This cohort does not tell.")],
)
def test_the_advice_follows_the_paired_tests(dataset, tmp_path, linear, rival, advice):
    rows = rows_of(BEYOND, dataset, "kfold")
    scores = {find(rows, "majority"): 0.5, find(rows, "logistic"): linear, find(rows, "combat"): rival}
    report = report_of(BEYOND, dataset, tmp_path, scores)
    assert report.opening["advice"].startswith(advice) and "yet to finish" in report.opening["advice"]
    assert advice in first_screen(report, tmp_path)


def test_more_rivals_do_not_make_logistic_regression_useless(dataset, tmp_path):
    rows = rows_of(BEYOND, dataset, "kfold")
    majority, rivals = find(rows, "majority"), ("logistic", "combat", "mida", "sitefusion", "confounds")
    scores = {majority: 0.5} | {find(rows, method): 0.52 for method in rivals}
    report = report_of(BEYOND, dataset, tmp_path, scores)
    lead = report.comparisons["kfold"].leads[majority.label]
    assert lead.interval[1] < 0 and not lead.significant
    assert report.opening["advice"].startswith("Use logistic regression.")


def test_a_readers_table_keeps_the_scores_of_a_derived_row(dataset, tmp_path):
    rows = rows_of(BEYOND, dataset, "kfold")
    scores = {
        find(rows, "logistic"): 0.6,
        find(rows, "aidfusion", "regional"): 0.7,
        find(rows, "logistic", **TANGENT): 0.7,
    }
    report = report_of(BEYOND, dataset, tmp_path, scores)
    table = report.comparisons["kfold"]
    mine = Workspace(dataset, tmp_path, Ledger(tmp_path / "ledger")).compare(report, table.rows, table.reference)
    assert mine.scores[find(table.rows, "aidfusion", averaged=True)].accuracy == pytest.approx(0.7)
    assert mine.table().equals(table.table())


def test_the_readout_is_tested_with_nothing_else_changed(dataset, tmp_path):
    ours, mean = rows_of(ABLATIONS, dataset, "readout")[-2:]
    before, after = (make_job(dataset, row.fits[0]).settings for row in (ours, mean))
    assert after == before | {"readout": "mean"} != before
    section = report_of(ABLATIONS, dataset, tmp_path, {ours: 0.7, mean: 0.5}).sections["readout"]
    assert "“with the mean readout” costs 20.0 points (p < 0.001)." in section.blocks[0]["text"]


def test_the_headline_is_the_mean_of_its_seeds_and_not_the_best(dataset, tmp_path):
    ours = find(rows_of(MAIN, dataset, "fusion"), "aidfusion", "regional")
    report = report_of(MAIN, dataset, tmp_path, {ours: 0.8, ours.seeds[0]: 0.6})
    assert report.opening["AIDFusion"]["lines"][2]["ours"].startswith("70.0 (")
    line = report.frame("fusion").set_index("Method").loc[ours.title]
    assert (line["Accuracy (%)"], line["Folds"]) == (pytest.approx(70), "10, 2 seeds")


def test_the_ablation_is_judged_on_the_authors_code_and_never_on_our_variant(dataset, tmp_path):
    adni = replace(dataset, params=dataset.params.model_copy(update={"paper_cohort": "ADNI"}))
    verdicts = {}
    for table in ("ablations", "ablations_ours"):
        scores = {row: 0.5 if row.changes else 0.8 for row in rows_of(ABLATIONS, adni, table) if row.version}
        verdicts[table] = report_of(ABLATIONS, adni, tmp_path / table, scores).claim_rows()["ablation"]
    assert [row["verdict"] for row in verdicts.values()] == ["reproduced", "not run"]
    assert verdicts["ablations"]["published"] == "0.8 points ahead of it"


def test_a_claim_whose_row_was_removed_is_not_run(dataset, tmp_path, monkeypatch):
    scores = {row: 0.5 if row.changes else 0.8 for row in rows_of(ABLATIONS, dataset, "ablations") if row.version}
    assert report_of(ABLATIONS, dataset, tmp_path, scores).findings["ablation"].verdict == "reproduced"
    edit_experiment(monkeypatch, ABLATIONS, '"no message passing": {"message_passing": False},', "")
    finding = report_of(ABLATIONS, dataset, tmp_path, scores).findings["ablation"]
    assert (finding.verdict, finding.note) == ("not run", "The notebook's experiment has no row that tests it.")


def test_a_row_is_recognised_by_its_settings_and_not_by_its_name(dataset, tmp_path, monkeypatch):
    edit_experiment(monkeypatch, ABLATIONS, '{"message_passing": False}', '{"dropout": 0.1}')
    scores = {row: 0.5 if row.changes else 0.8 for row in rows_of(ABLATIONS, dataset, "ablations") if row.version}
    assert report_of(ABLATIONS, dataset, tmp_path, scores).findings["ablation"].verdict == "not run"
