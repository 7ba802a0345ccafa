from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite.evaluation.scored import Scored, compare
from atlasite.report import verdicts
from atlasite.report.claims import claim_row
from atlasite.report.published import claims
from atlasite.report.report import Report
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Results
from atlasite.studies import NOTEBOOKS, convergence
from runs import open_dataset


def scored(right, n, planned=1):
    scans = pd.DataFrame({"person": range(n), "correct": np.arange(n) < right})
    return Scored(scans, pd.DataFrame({"n_test": [n]}), planned, np.array(["a", "b"]), "b")


@pytest.mark.parametrize(
    ("ours", "published", "verdict"),
    [
        (scored(520, 800), 66.35, "reproduced"),
        (scored(520, 800), 72, "not reproduced"),
        (scored(520, 800), 58, "not reproduced"),
        (scored(13, 20), 66.35, "inconclusive"),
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
def test_beating_rivals(rivals, verdict):
    comparisons = compare(scored(70, 100), {str(right): scored(right, 100) for right in rivals})
    assert verdicts.beats(comparisons).verdict == verdict


def test_comparisons_are_paired_on_shared_scans_and_corrected():
    alone = compare(scored(70, 100), {"rival": scored(64, 80)})["rival"]
    assert (alone.difference, alone.p_value) == pytest.approx((6 / 80, 2 / 2**6))
    assert not compare(scored(70, 100), dict.fromkeys("abc", scored(64, 80)))["a"].significant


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
    assert "48 scans, not 1,025; 2 folds, not 10; width = 8" in rows["main/ABIDE"][2]["note"]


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
        ("main/ABIDE", "inconclusive"),
        ("released/ABIDE", "inconclusive"),
        ("toy/best", "inconclusive"),
        ("overlap/ho48/schaefer100", "inconclusive"),
        ("site_ages", "not reproduced"),
        ("adjacency", "not reproduced"),
    ],
)
def test_a_contrary_result_refutes_only_if_nothing_of_ours_could_explain_it(tmp_path, name, verdict):
    dataset = open_dataset(tmp_path, "paper_cohort=ABIDE")
    row = claim_row(
        claims()[name], verdicts.check(False, "12.3"), replace(dataset, cohort=replace(dataset.cohort, synthetic=False))
    )
    assert row["verdict"] == verdict
    assert verdict == "not reproduced" or ("12.3" in row["note"] and row["published"] in row["note"])


@pytest.mark.parametrize(("folds", "finding"), [(1, verdicts.NOT_COMPUTED), (0, verdicts.NOT_PLANNED)])
def test_a_claim_waits_for_fits_only_while_its_study_lacks_some(tmp_path, folds, finding):
    dataset = open_dataset(tmp_path, "paper_cohort=ABIDE")
    dataset = replace(dataset, cohort=replace(dataset.cohort, synthetic=False))
    results = Results("08_convergence", dataset, convergence.plan(dataset)[:folds], Ledger(tmp_path))
    assert Report(results, "Title").claim_rows()["epochs"]["note"].startswith(finding.note)


def test_a_misspelt_claim_is_an_error(tmp_path):
    report = Report(Results("08_convergence", open_dataset(tmp_path), [], Ledger(tmp_path)), "Title")
    report.findings["epoch"] = verdicts.check(True, "50")
    with pytest.raises(KeyError, match="Did you mean 'epochs'"):
        report.claim_rows()
