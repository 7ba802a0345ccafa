"""The sentences above the tables and on the index's first screen, from scores that the tests choose."""

from dataclasses import replace

import numpy as np
import pytest

from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.runner.results import Results
from atlasite.studies import ablations, beyond_the_papers, main_results
from atlasite.studies.comparisons import find, find_version
from atlasite.studies.workspace import Workspace
from runs import open_dataset

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Stands for ABIDE, with enough scans for narrow intervals."""
    found = open_dataset(tmp_path_factory.mktemp("answers"), "synthetic.n_scans=600", "folds=10", "paper_cohort=ABIDE")
    return replace(found, cohort=replace(found.cohort, synthetic=False))


def report_of(study, dataset, folder, accuracies):
    """The study's report on a scratch ledger in which each of these rows has this accuracy, and no other has run."""
    ledger, classes = Ledger(folder / "ledger"), np.array(dataset.classes)
    for row, accuracy in accuracies.items():
        for fit in row.fits:
            truth = np.searchsorted(classes, dataset.cohort.labels[fit.test])
            guess = np.where(np.arange(len(truth)) < round(accuracy * len(truth)), truth, 1 - truth)
            arrays = {"classes": classes, "predicted": classes[guess], "scores": np.eye(2)[guess]}
            ledger.write(make_job(dataset, fit).key, FitRecord(arrays, 1, ["It did not converge"], {}), {})
    name = next(name for name in ("02_main_results", "05_ablations", "11_beyond_the_papers") if name[3:] in str(study))
    return study.summarise(Results(name, dataset, study.plan(dataset), ledger))


def first_screen(report, folder):
    save_report(report, folder)
    write_index(folder)
    return (folder / "index.html").read_text().partition("The notebooks")[0]


def test_the_first_screen_keeps_the_paper_its_code_and_our_variant_apart(dataset, tmp_path):
    rows = main_results.fusion_rows(dataset)
    scores = {find_version(rows, name): value for name, value in {"paper": 0.5, "regional": 2 / 3}.items()}
    report = report_of(main_results, dataset, tmp_path, scores | {find(rows, "logistic"): 0.8})
    lines = [(line["published"], line["ours"][:7], line["verdict"]) for line in report.opening["AIDFusion"]["lines"]]
    assert lines == [
        ("66.35", "50.0 (4", "not supported"),
        ("66.35", "not run", "not run"),
        ("", "66.7 (6", ""),
        ("", "80.0 (7", ""),
    ]
    page = first_screen(report, tmp_path)
    assert "describes it, it falls short of the published accuracy" in page
    assert "reproduces" not in page and "are our own changes" in page

    assert report.answer.startswith("AIDFusion (paper) does not beat its baselines. It scores 50.0%")
    assert "Logistic regression is 30.0 points ahead (p < 0.001)" in report.answer
    said = [block["text"] for block in report.sections["fusion"].blocks if block["kind"] == "text"]
    assert "converge" not in " ".join(said) and "converge" in report.sections["fusion"].blocks[-1]["lines"][0]


@pytest.mark.parametrize(("controls", "is_said"), [(300, False), (100, True)])
def test_the_cost_of_balancing_is_named_where_classes_are_unequal(dataset, tmp_path, controls, is_said):
    is_control = dataset.cohort.labels == "control"
    dataset = replace(dataset, cohort=dataset.cohort[~is_control | (is_control.cumsum() <= controls)])
    rows = [row for row in main_results.fusion_rows(dataset) if row.atlases == tuple(dataset.atlases)]
    report = report_of(main_results, dataset, tmp_path, {find_version(rows, "regional"): 0, find(rows, "logistic"): 1})
    remark = "Its balanced accuracy is 0.0%, logistic regression's 100.0%, and chance 50.0%."
    assert report.opening["AIDFusion"]["answer"].endswith(remark) == is_said


def test_two_atlases_of_three_have_their_linear_model_on_the_first_screen(dataset, tmp_path):
    asked = dataset.params.model_copy(update={"atlases": [*dataset.atlases, "schaefer1000"]})
    report = report_of(main_results, replace(dataset, params=asked), tmp_path, {})
    assert report.opening["AIDFusion"]["setting"].endswith("+".join(dataset.atlases))
    assert report.opening["AIDFusion"]["lines"][-1]["name"] == "Logistic regression"


def test_with_no_fit_the_first_screen_claims_nothing(dataset, tmp_path):
    page = first_screen(report_of(main_results, dataset, tmp_path, {}), tmp_path)
    assert page.count("it has not run yet") == 4
    assert "<img" not in page and "has not answered yet" in page


@pytest.mark.parametrize(
    ("accuracy", "answer"),
    [
        (0.9, "no component is shown to help. Removing message passing gains 20.0 points (p < 0.001)."),
        (0.5, "these components help: message passing. Removing message passing costs 20.0 points (p < 0.001)."),
        (0.7, "no component is shown to help. Removing message passing changes nothing (p = 1.000, not significant)."),
    ],
)
def test_an_ablation_is_answered_in_words(dataset, tmp_path, accuracy, answer):
    rows = ablations.ablation_rows(dataset)
    scores = {find(rows, "aidfusion"): 0.7, find(rows, "aidfusion", "no_message_passing"): accuracy}
    assert answer in report_of(ablations, dataset, tmp_path, scores).main_answer()


@pytest.mark.parametrize(
    ("linear", "rival", "advice"),
    [(0.7, 0.7, "Use logistic regression."), (0.7, 0.9, "Use ComBat"), (0.5, 0.5, "This cohort does not tell.")],
)
def test_the_advice_follows_the_paired_tests(dataset, tmp_path, linear, rival, advice):
    rows = beyond_the_papers.kfold_rows(dataset)
    scores = {find(rows, "majority"): 0.5, find(rows, "logistic"): linear, find(rows, "combat"): rival}
    report = report_of(beyond_the_papers, dataset, tmp_path, scores)
    assert report.opening["advice"].startswith(advice) and "yet to finish" in report.opening["advice"]
    assert advice in first_screen(report, tmp_path)


def test_more_rivals_do_not_make_logistic_regression_useless(dataset, tmp_path):
    rows = beyond_the_papers.kfold_rows(dataset)
    majority, rivals = find(rows, "majority"), ("logistic", "combat", "mida", "sitefusion", "confounds")
    scores = {majority: 0.5} | {find(rows, method): 0.52 for method in rivals}
    report = report_of(beyond_the_papers, dataset, tmp_path, scores)
    lead = report.comparisons["kfold"].leads[majority.label]
    assert lead.interval[1] < 0 and not lead.significant
    assert report.opening["advice"].startswith("Use logistic regression.")


def test_a_readers_table_keeps_the_scores_of_a_derived_row(dataset, tmp_path):
    rows = beyond_the_papers.kfold_rows(dataset)
    scores = {find(rows, "logistic"): 0.6, find(rows, "aidfusion"): 0.7, find(rows, "logistic", "tangent"): 0.7}
    report = report_of(beyond_the_papers, dataset, tmp_path, scores)
    table = report.comparisons["kfold"]
    mine = Workspace(dataset, tmp_path, Ledger(tmp_path / "ledger")).compare(report, table.rows, table.reference)
    assert table.rows[-1].derived and mine.scores[table.rows[-1]].accuracy == pytest.approx(0.7)
    assert mine.table().equals(table.table())


def test_the_readout_is_tested_with_nothing_else_changed(dataset, tmp_path):
    ours, mean = ablations.readout_rows(dataset)[-2:]
    before, after = (make_job(dataset, row.fits[0]).settings for row in (ours, mean))
    assert after == before | {"readout": "mean"} != before
    section = report_of(ablations, dataset, tmp_path, {ours: 0.7, mean: 0.5}).sections["readout"]
    assert "Going back to the paper's mean over regions costs 20.0 points (p < 0.001)." in section.blocks[0]["text"]


def test_the_papers_variant_has_no_readout_to_take_back(tmp_path):
    assert ablations.readout_rows(open_dataset(tmp_path, "settings.aidfusion.variant=paper")) == []
