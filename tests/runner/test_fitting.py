from dataclasses import replace

import numpy as np
import pytest

from atlasite.io.store import write_cohort
from atlasite.methods.registry import METHODS
from atlasite.runner.fits import make_job
from atlasite.runner.fitting import run_job
from atlasite.studies.rows import kfold
from atlasite.studies.sites import SiteDesign
from runs import open_dataset

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("smoke"))


@pytest.mark.parametrize("method", METHODS)
def test_scrambling_test_labels_changes_no_prediction(dataset, method, tmp_path):
    design = SiteDesign.among(dataset, dataset.sites, folds=2)
    fit = design.row(method, dataset.atlases[:1]).fits[0]
    labels = dataset.cohort.labels.copy()
    labels[fit.test] = np.where(labels[fit.test] == "control", "patient", "control")
    scrambled = replace(dataset, cohort=replace(dataset.cohort, labels=labels), file=tmp_path / "scrambled.npz")
    write_cohort(scrambled.cohort, scrambled.file)

    first, second = (run_job(make_job(one, fit), "cpu") for one in (dataset, scrambled))
    assert first["scores"].shape == (len(fit.test), 2)
    for name in ("scores", "predicted"):
        np.testing.assert_array_equal(first[name], second[name])


def test_a_worker_with_other_code_or_data_refuses(dataset):
    job = make_job(dataset, kfold(dataset, "svm", dataset.atlases).fits[0])
    with pytest.raises(RuntimeError, match="differs"):
        run_job(replace(job, method=replace(job.method, revision=0)), "cpu")
    with pytest.raises(RuntimeError, match="changed"):
        run_job(replace(job, data=dict.fromkeys(job.data, "other")), "cpu")
