"""The table of what a choice by test scores would add, and notebook 08's account of collapse."""

import numpy as np
import pytest

from atlasite.report.report import Report
from atlasite.runner.fits import make_job
from atlasite.runner.fitting import run_job
from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.runner.results import Results
from atlasite.studies import selection
from atlasite.studies.experiments import read_study
from atlasite.studies.rows import fits_of
from atlasite.studies.sites import SiteDesign
from atlasite.studies.workspace import Workspace
from runs import open_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("selection"))


def tuned_row(dataset, **settings):
    design = SiteDesign.among(dataset, dataset.sites, 2)
    return design.row("malrr", dataset.site_atlases[:1], "tuned", solver="paper", search="grid", **settings)


def results_with(dataset, folder, fits, arrays_of):
    """Results from a scratch ledger, in which each fit has the arrays that the test gives it."""
    ledger = Ledger(folder)
    for fit in fits:
        ledger.write(make_job(dataset, fit).key, FitRecord(arrays_of(fit), 1, [], {}), {})
    return Results("09_multisite", dataset, fits, ledger)


def answers(dataset, guess):
    classes = np.array(dataset.classes)
    return {"classes": classes, "predicted": classes[guess], "scores": np.eye(2)[guess]}


def presented(results, row, published=None):
    report = Report(results, "")
    selection.present(section := report.section("selection", ""), results, row, published)
    assert not report.findings
    return report.frame("selection"), section.blocks[0]["text"]


def test_each_target_gets_the_one_candidate_that_is_best_over_all_its_folds(dataset, tmp_path):
    row, first = tuned_row(dataset), dataset.sites[0]

    def arrays_of(fit):
        """Candidate 0 is always wrong, 1 is right in the first fold, and 2 is right at the first site or else as 0."""
        truth = np.searchsorted(dataset.classes, dataset.cohort.labels[fit.test])
        right = [False, fit.fold == 0, fit.experiment.target_site == first]
        candidates = np.array([truth if one else 1 - truth for one in right])
        return answers(dataset, candidates[1]) | {"predicted_by_candidate": candidates}

    results = results_with(dataset, tmp_path, row.fits, arrays_of)
    table, said = presented(results, row, dict.fromkeys(dataset.sites, 70.0))
    table = table.set_index("Target")
    in_first_fold = {fit.experiment.target_site: len(fit.test) for fit in row.fits if fit.fold == 0}
    for site, count in in_first_fold.items():
        half = 100 * count / (dataset.cohort.sites == site).sum()
        found = table.loc[site, [selection.UNTUNED, selection.TUNED, selection.BY_TEST]]
        assert list(found) == pytest.approx([0, half, 100 if site == first else half])
    right = sum((in_first_fold | {first: (dataset.cohort.sites == first).sum()}).values())
    pooled = table.loc[selection.ALL_TARGETS]
    assert pooled[selection.BY_TEST] == pytest.approx(100 * right / len(dataset.cohort))
    assert f"test score gives {pooled[selection.BY_TEST]:.1f}%" in said and "70.00%" in said

    # Candidates 0 and 2 are opposites at the first site, so under any labels one of them scores at least half.
    share = np.mean(dataset.cohort.labels[dataset.cohort.sites == first] == dataset.classes[0])
    assert table.loc[first, selection.SHUFFLED_UNTUNED] == pytest.approx(200 * share * (1 - share), abs=1.5)
    assert 55 < table.loc[first, selection.SHUFFLED_BY_TEST] < 75


def test_a_real_record_has_the_candidates_and_one_without_them_gives_no_table(dataset, tmp_path):
    row = tuned_row(dataset, n_components=3, alpha=1.0, mu=1.0, max_iter=20).at(dataset.sites[0])
    real = results_with(dataset, tmp_path / "a", row.fits, lambda fit: run_job(make_job(dataset, fit), "cpu").arrays)
    line = presented(real, row)[0].iloc[0]
    assert line[selection.TUNED] == pytest.approx(100 * real.scored(*row.experiments).accuracy)
    assert line[selection.BY_TEST] >= line[selection.UNTUNED]

    plain = results_with(dataset, tmp_path / "b", row.fits, lambda fit: answers(dataset, 0 * fit.test))
    table, said = presented(plain, row)
    assert table.empty and "did not search" in said


def test_the_candidates_predictions_stay_in_a_record_however_many_they_are():
    record = FitRecord({"predicted_by_candidate": np.zeros((25, 500), np.int16)}, 1, [], {})
    assert not record.keeping(()).left_out


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("collapses", [False, True])
def test_notebook_08_names_the_targets_where_the_lower_objective_is_a_collapse(dataset, tmp_path, collapses):
    fits, site = fits_of(read_study("08_convergence", dataset).groups["solver"]), dataset.large_sites[1]

    def arrays_of(fit):
        ours = fit.settings["solver"] == "convex"
        collapsed = collapses and ours and fit.experiment.target_site == site
        course = {"objective": np.full(3, 1.0 if ours else 2.0), "residuals": np.full((3, 2), 1e-8)}
        status = {"converged": np.array(True), "collapsed": np.array(collapsed)}
        return answers(dataset, 0 * fit.test) | course | status | {"lengths_kept": np.array([1, 1 - collapsed])}

    results_with(dataset, tmp_path, fits, arrays_of)
    said = Workspace(dataset, tmp_path, Ledger(tmp_path)).run("08_convergence").answer
    assert (f"targets ({site}), our solver's lower objective is a collapse" in said) == collapses
    assert ("collapse" in said) == collapses
