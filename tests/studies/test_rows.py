import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans
from atlasite.runner.fits import TOY_DATA, make_job
from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.studies import NOTEBOOKS, choose_notebooks, multisite
from atlasite.studies.convergence import levels_off_at
from atlasite.studies.experiments import read_study
from atlasite.studies.rows import kfold
from atlasite.studies.sites import SiteDesign
from atlasite.studies.workspace import Workspace
from runs import fitted, open_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("smoke"))


def test_no_study_reads_the_parameter_object():
    files = list(Path(multisite.__file__).parent.rglob("*.py"))
    assert len(files) > len(NOTEBOOKS)
    assert not [
        file.name
        for file in files
        if file.stem not in ("workspace", "building") and re.search(r"\bparams\b", file.read_text())
    ]


@pytest.mark.slow
def test_no_planned_fit_has_a_person_on_both_sides(dataset):
    scans = dataset.cohort.scans
    persons = np.random.default_rng(0).integers(30, size=len(scans))  # some were scanned at several sites
    repeated = replace(
        dataset, cohort=replace(dataset.cohort, scans=Scans(scans.ids, persons, scans.sites, scans.signals))
    )
    workspace = Workspace(repeated, Path(), Ledger(Path()))
    fits = [fit for name in NOTEBOOKS for fit in workspace.plan(name) if fit.experiment.atlases != TOY_DATA]
    assert {fit.experiment.protocol for fit in fits} == {"kfold", "site_out", "target_folds"}
    for fit in fits:
        assert len(fit.test)
        assert not set(persons[fit.train]) & set(persons[fit.test])
        if fit.experiment.protocol == "site_out":
            assert fit.experiment.target_site not in scans.sites[fit.train]


def test_target_folds_test_each_target_scan_once(dataset):
    fits = SiteDesign.among(dataset, dataset.large_sites, 5).row("malrr", dataset.atlases[:1]).at("site1").fits
    target = np.flatnonzero(dataset.cohort.sites == "site1")
    assert sorted(np.concatenate([fit.test for fit in fits])) == target.tolist()
    for fit in fits:
        assert set(fit.train) & set(target) == set(target) - set(fit.test)
        assert "site4" not in dataset.cohort.sites[fit.train]


def test_an_impossible_split_is_an_error_before_training(tmp_path):
    with pytest.raises(InputError, match="too few for 30 folds"):
        kfold(open_dataset(tmp_path, "folds=30"), "majority", ())


def thinned_row(dataset, share, test_scans_too):
    design = SiteDesign.among(dataset, dataset.sites, 2).at(dataset.focus_site)
    return design.thinned(share, test_scans_too=test_scans_too).row("majority")


def test_unbalanced_cohorts_keep_every_control_and_nest(dataset):
    kept = []
    for share in (20, 80):
        fit = thinned_row(dataset, share, True).fits[0]
        kept.append(np.union1d(fit.train, fit.test))
    assert [np.unique(dataset.cohort.labels[rows], return_counts=True)[1].tolist() for rows in kept] == [
        [24, 4],
        [24, 20],
    ]
    assert set(kept[0]) < set(kept[1])


@pytest.mark.slow
def test_the_search_picks_by_validation_and_reports_only_its_picks(tmp_path):
    dataset = open_dataset(tmp_path, "search_budget=4", "networks.max_epochs=1")
    search = read_study("06_hyperparameters", dataset).tables["search"].rows[-1]
    assert [search.sources[0].setting(name) for name in ("lambda_subject", "init_lr", "variant")] == [
        10,
        1e-4,
        "released",
    ]
    workspace = fitted("06_hyperparameters", dataset, tmp_path, search.planned)
    winners = [make_job(dataset, fit) for fit in (search.sources[3].fits[0], search.sources[1].fits[1])]
    for job in winners:
        (record := workspace.ledger.read(job.key))["validation_accuracy"][-1] = 2
        workspace.ledger.write(job.key, record, {})
    rows = workspace.run("06_hyperparameters").results.rows()
    assert [row["key"] for row in rows if row["variant"] == "released_searched"] == [job.key for job in winners]
    assert not any("candidate" in row["variant"] for row in rows)


def test_levelling_off():
    assert levels_off_at(np.array([9, 1, 5, 1.01, 1])) == 4
    assert levels_off_at(np.ones(3)) == 1


def test_choosing_notebooks():
    assert choose_notebooks("8, 02,multisite") == ["08_convergence", "02_main_results", "09_multisite"]
    assert choose_notebooks("00") == choose_notebooks("0") == ["00_how_aidfusion_works", "00_how_malrr_works"]
    with pytest.raises(InputError, match="no notebook '99'"):
        choose_notebooks("99")


def test_figure_s2_thins_the_training_scans_and_tests_the_whole_site(tmp_path):
    dataset = open_dataset(tmp_path)
    whole, thinned = (thinned_row(dataset, 20, one) for one in (False, True))
    tested, site = np.concatenate([fit.test for fit in whole.fits]), dataset.cohort.sites == dataset.focus_site
    assert sorted(tested) == np.flatnonzero(site).tolist()
    kept = {*thinned.fits[0].train, *thinned.fits[0].test}
    assert len(kept) < len(dataset.cohort)
    assert all(set(fit.train) == kept - set(fit.test) for fit in whole.fits)


@pytest.mark.slow
def test_a_collapsed_solution_gets_no_accuracy(tmp_path):
    dataset, ledger = open_dataset(tmp_path), Ledger(tmp_path)
    fits = [
        fit for fit in read_study("07_synthetic_adaptation", dataset).fits if fit.experiment.method in ("pca", "malrr")
    ]
    for fit in fits:
        arrays = {"scores": np.array([-1, 1]), "labels": np.arange(2), "collapsed": fit.experiment.method == "malrr"}
        ledger.write(make_job(dataset, fit).key, FitRecord(arrays, 1, [], {}), {})
    report = Workspace(dataset, tmp_path, ledger).run("07_synthetic_adaptation")
    table = pd.read_csv(BytesIO(report.sections["accuracy"].files["tables/07_accuracy.csv"]), index_col="Method")
    assert table["Accuracy (%)"].dropna().to_dict() == {"Centring + PCA": 100}
    assert table["Solution"].dropna().to_dict() == {
        "maLRR (Algorithm 1)": "collapsed",
        "maLRR (our solver)": "collapsed",
    }
    assert (report.findings["toy/best"].verdict, report.findings["toy/best"].ours) == ("inconclusive", "collapsed")
