import numpy as np
import pytest

from atlasite.methods.baselines.mida import MIDA, independent_directions
from atlasite.methods.common.features import principal_coordinates

pytestmark = pytest.mark.slow


def test_directions_in_the_span_equal_those_of_the_hsic_matrix():
    rng = np.random.default_rng(0)
    sites = np.arange(30) % 3
    features = rng.standard_normal((30, 80)) + rng.standard_normal((3, 80))[sites]
    centring, same_site = np.eye(30) - 1 / 30, (sites[:, None] == sites).astype(float)
    vectors = np.linalg.eigh(features.T @ (0.5 * centring - centring @ same_site @ centring) @ features)[1]
    centred = centring @ features
    coordinates, mixtures = principal_coordinates(centred)
    directions = centred.T @ mixtures @ independent_directions(coordinates, sites)
    np.testing.assert_allclose(np.abs(directions.T @ vectors[:, ::-1][:, :27]), np.eye(27), atol=1e-7)


def test_a_shift_of_the_target_site_hardly_moves_its_scores(cohort):
    source, target = cohort[cohort.sites != "site3"], cohort.scans[cohort.sites == "site3"]
    model = MIDA().fit(source.scans, source.labels)
    weights = model.model_.weights[:, 0]
    shifted = model.features_(target) + (10 * weights / (weights @ weights)).astype(np.float32)
    adapted = model._adapt(shifted, target.sites)
    assert model.model_.probabilities(shifted)[:, 1].mean() > 0.9
    assert 0.35 < adapted.probabilities(shifted)[:, 1].mean() < 0.65
