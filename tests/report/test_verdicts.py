from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from atlasite.evaluation.predictions import MeanOfSeeds, Predictions, leads
from atlasite.report import verdicts
from atlasite.report.claims import claim_row, count_verdicts, folded
from atlasite.report.published import claims
from atlasite.report.report import Report
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Results
from atlasite.studies import NOTEBOOKS
from atlasite.studies.experiments import read_study
from runs import open_dataset


def scored(right, n, planned=1):
    ids, zeros = np.arange(n), np.zeros(n, int)
    truth = ids % 2
    predicted = np.where(ids < right, truth, 1 - truth)
    return Predictions(["a", "b"], ids, truth, predicted, np.eye(2)[predicted], ids, zeros, zeros, planned=planned)


@pytest.mark.parametrize(
    ("ours", "published", "verdict"),
    [
        (scored(520, 800), 66.35, "reproduced"),
        (scored(520, 800), 68, "consistent"),  # within the interval, but 63 is not excluded
        (scored(52000, 80000), 67, "reproduced"),  # outside a narrow interval, and still within five points
        (scored(520, 800), 72, "not reproduced"),
        (scored(520, 800), 58, "not reproduced"),
        (scored(13, 20), 66.35, "consistent"),
        (scored(520, 800, planned=2), 72, "inconclusive"),
        (None, 66.35, "not run"),
    ],
)
def test_a_published_accuracy(ours, published, verdict):
    assert verdicts.agrees(ours, published).verdict == verdict


@pytest.mark.parametrize(
    ("rivals", "verdict"),
    [([50, 40], "reproduced"), ([50, 68], "inconclusive"), ([50, 72], "inconclusive"), ([50, 90], "not reproduced")],
)
@pytest.mark.slow
def test_beating_rivals(rivals, verdict):
    comparisons = leads({str(right): scored(right, 100) for right in rivals}, scored(70, 100))
    assert verdicts.beats(comparisons, "Ours").verdict == verdict


@pytest.mark.parametrize("published", [61, 62.5, 63, 65, 67, 67.5, 69])
def test_reproduced_is_two_one_sided_binomial_tests(published):
    above = binomtest(520, 800, (published - 5) / 100, "greater").pvalue
    below = binomtest(520, 800, (published + 5) / 100, "less").pvalue
    assert (verdicts.agrees(scored(520, 800), published).verdict == "reproduced") == (max(above, below) < 0.05)


def test_a_lead_is_quoted_beside_the_published_gap_with_the_scans_that_would_decide_it():
    def finding(n):
        """The reference is right on 70% of the scans and its rival on 68%, mostly not on the same ones."""
        rival = scored(round(0.68 * n), n)
        rival = replace(rival, predicted=np.where(rival.ids >= 0.32 * n, rival.truth, 1 - rival.truth))
        lead = leads({"MGT": rival}, scored(round(0.7 * n), n))
        return verdicts.beats(lead, "AIDFusion", scans=n, published={"MGT": -2.0})

    few = finding(500)
    assert (few.verdict, few.ours, few.published) == (
        "inconclusive",
        "AIDFusion is 2.0 points ahead of MGT",
        "2.0 points ahead of it",
    )
    low, high = (float(end.replace("−", "-")) for end in few.interval.split(" to "))
    assert (low + high) / 2 == pytest.approx(2, abs=0.1)
    # 62% of the scans are right for one alone, so the lead's variance is 0.62 / n, and 80% power needs 2.8 errors.
    assert pytest.approx(12_000, rel=0.02) == 0.62 * (2.8 / 0.02) ** 2
    assert "about 12,000 test scans, and we have 500" in few.note
    assert finding(12_000).verdict == "reproduced"


@pytest.mark.parametrize("reference_wins", [True, False])
@pytest.mark.parametrize(("gap", "is_excluded"), [(14.0, True), (2.0, False), (None, False)])
def test_no_more_scans_are_asked_for_a_gap_that_the_interval_excludes(gap, is_excluded, reference_wins):
    ours, rival = scored(300, 500), scored(300, 500)
    rival = replace(rival, predicted=np.roll(rival.predicted, 100))  # as accurate, on other scans
    published = {} if gap is None else {"MGT": -gap if reference_wins else gap}
    found = verdicts.beats(
        leads({"MGT": rival}, ours), "AIDFusion", scans=500, published=published, reference_wins=reference_wins
    )
    assert found.verdict == "inconclusive"
    assert ("excludes a gap of the published size" in found.note) == is_excluded
    assert ("test scans" in found.note) != is_excluded


def test_seeds_are_averaged_and_their_scans_count_once():
    first, second = scored(520, 800), scored(560, 800)
    assert MeanOfSeeds.of([first, second]).accuracy == pytest.approx(0.675)
    assert MeanOfSeeds.of([first] * 3).interval == pytest.approx(first.interval)
    assert MeanOfSeeds.of([first, second]).lead_over(scored(400, 800)).difference == pytest.approx(0.175)


def test_a_model_that_gives_every_scan_one_class_reproduces_nothing():
    constant = replace(scored(400, 800), predicted=np.zeros(800, int))
    assert verdicts.agrees(scored(400, 800), 50).verdict == "reproduced"
    assert verdicts.agrees(constant, 50).verdict == "inconclusive"
    assert verdicts.agrees(constant, 70).verdict == "not reproduced"
    halves = np.arange(800) // 400
    assert verdicts.agrees(replace(constant, predicted=halves, folds=halves, planned=2), 50).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("published", "verdict"),
    [
        ([65, 66, 64, 65], "reproduced"),
        ([65, 66, 64, 68], "consistent"),
        ([65, 66, 64, None], "inconclusive"),
        ([65, 66, 64, 68.5], "inconclusive"),  # outside its interval, but not after the correction
        ([65, 66, None, 75], "not supported"),
        ([None] * 4, "not run"),
    ],
)
@pytest.mark.slow
def test_the_cells_of_a_table_count_as_one_claim_and_descriptions_count_apart(published, verdict):
    cells = [name for name, claim in claims().items() if claim.table == "table12"]
    findings = {
        name: verdicts.agrees(scored(520, 800) if value else None, value)
        for name, value in zip(cells, published, strict=True)
    }
    findings["adjacency"] = verdicts.check(True, "")
    rows = folded({name: claim_row(claims()[name], finding) for name, finding in findings.items()})
    assert count_verdicts(rows) == {"result": {verdict: 1}, "description": {"reproduced": 1}}


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, 1.1, 0.9], "reproduced"),
        ([-1, -1.1, -0.9], "not reproduced"),
        ([1, -1, 2], "inconclusive"),
        ([5], "inconclusive"),
    ],
)
def test_a_quantity_per_fold(values, verdict):
    assert verdicts.positive(values, "").verdict == verdict


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([48, 55, 52, 45], "reproduced"),
        ([26, 50, 60, 198], "inconclusive"),
        ([190, 200, 200, 200], "not reproduced"),
        ([10, 11, 12, 13], "not reproduced"),
        ([50], "inconclusive"),
    ],
)
def test_a_rough_value(values, verdict):
    assert verdicts.about(values, 50, "").verdict == verdict


def test_only_the_papers_cohort_decides_a_claim(tmp_path):
    synthetic = open_dataset(tmp_path)
    substitute = replace(synthetic, cohort=replace(synthetic.cohort, synthetic=False))
    own = replace(substitute, params=substitute.params.model_copy(update={"paper_cohort": "ABIDE"}))
    rows = {
        name: [claim_row(claims()[name], verdicts.check(True, "66"), one) for one in (synthetic, substitute, own)]
        for name in ("main/ABIDE", "main/best")
    }
    assert [row["verdict"] for row in rows["main/ABIDE"]] == ["not run", "not run", "reproduced"]
    assert [row["verdict"] for row in rows["main/best"]] == ["not run", "inconclusive", "reproduced"]
    assert rows["main/best"][0]["ours"] == ""
    assert claim_row(claims()["main/best"], verdicts.check(False, "50"), substitute)["verdict"] == "not supported"
    assert "48 scans, not 1,025; 2 folds, not 10; width = 8" in rows["main/ABIDE"][2]["note"]


@pytest.mark.slow
def test_a_table_of_sites_is_judged_by_its_pooled_accuracy_if_that_has_run():
    rows = {
        name: claim_row(claim, verdicts.agrees(scored(13, 20), 75))
        for name, claim in claims().items()
        if claim.table == "sites_cc200"
    }
    for pooled, verdict in ((scored(520, 800), "not supported"), (None, "consistent")):
        rows["sites_cc200"] = claim_row(claims()["sites_cc200"], verdicts.agrees(pooled, 75))
        [row] = folded(rows).values()
        assert (row["verdict"], len(row["cells"])) == (verdict, len(rows) - 1)


def test_every_table_and_figure_of_both_appendices_has_a_claim():
    expected = {("AIDFusion", f"Table {n}") for n in range(6, 14)} | {
        ("AIDFusion", f"Figure {n}") for n in range(3, 10)
    }
    expected |= {("maLRR", f"Table S{n}") for n in ("I", "II", "III", "IV")}
    expected |= {("maLRR", f"Figure S{n}") for n in range(1, 5)}
    assert expected <= {(claim.paper, claim.item) for claim in claims().values()}
    assert {claim.study for claim in claims().values()} == set(NOTEBOOKS[:10])


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("main/ABIDE", "not supported"),
        ("released/ABIDE", "not supported"),
        ("toy/best", "not supported"),
        ("overlap/ho48/schaefer100", "not supported"),
        ("site_ages", "not reproduced"),
        ("adjacency", "not reproduced"),
    ],
)
@pytest.mark.slow
def test_a_contrary_result_refutes_only_if_nothing_of_ours_could_explain_it(tmp_path, name, verdict):
    dataset = open_dataset(tmp_path, "paper_cohort=ABIDE")
    row = claim_row(
        claims()[name], verdicts.check(False, "12.3"), replace(dataset, cohort=replace(dataset.cohort, synthetic=False))
    )
    assert row["verdict"] == verdict
    assert ("The cause could be" in row["note"]) == (verdict == "not supported")


@pytest.mark.parametrize(("folds", "finding"), [(1, verdicts.NOT_COMPUTED), (0, verdicts.NOT_PLANNED)])
def test_a_claim_waits_for_fits_only_while_its_study_lacks_some(tmp_path, folds, finding):
    dataset = open_dataset(tmp_path, "paper_cohort=ABIDE")
    dataset = replace(dataset, cohort=replace(dataset.cohort, synthetic=False))
    results = Results("08_convergence", dataset, read_study("08_convergence", dataset).fits[:folds], Ledger(tmp_path))
    assert Report(results, "Title").claim_rows()["epochs"]["note"].startswith(finding.note)


def test_a_misspelt_claim_is_an_error(tmp_path):
    report = Report(Results("08_convergence", open_dataset(tmp_path), [], Ledger(tmp_path)), "Title")
    report.findings["epoch"] = verdicts.check(True, "50")
    with pytest.raises(KeyError, match="Did you mean 'epochs'"):
        report.claim_rows()
