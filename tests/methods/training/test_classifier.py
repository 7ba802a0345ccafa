"""The contract that every neural method keeps."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from torch.utils._python_dispatch import TorchDispatchMode

from atlasite import AIDFusion, InputError, synthetic_cohort
from atlasite.data.scans import Scans
from atlasite.methods.baselines.dae import DAE
from atlasite.methods.baselines.gcn import GCN
from atlasite.methods.baselines.leenet import LeeNet
from atlasite.methods.common.training import classifier, loop
from neural_helpers import ATLASES, METHODS, as_matrices, small

pytestmark = pytest.mark.slow

every_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def planted():
    """An effect that even the GCN's smoothing leaves, and enough test scans to tell it from chance."""
    return synthetic_cohort(240, atlases=ATLASES, effect=1.0)


def held_out_accuracy(method, scans, labels):
    model = small(method, width=16, max_epochs=60, init_lr=5e-3, dropout=0.1, batch_fraction=0.2)
    return model.fit(scans[:96], labels[:96]).score(scans[96:], labels[96:])


@every_method
def test_finds_the_planted_effect(method, planted):
    assert held_out_accuracy(method, planted.scans, planted.labels) > 0.7


@pytest.mark.parametrize("method", [AIDFusion, LeeNet])
def test_shuffled_labels_score_at_chance(method, planted):
    assert 0.35 < held_out_accuracy(method, planted.scans, np.random.default_rng(0).permutation(planted.labels)) < 0.65


@every_method
def test_a_seed_fixes_the_result_and_leaves_the_global_state(method, cohort):
    def probabilities(seed):
        torch.rand(3)
        before = torch.get_rng_state()
        found = small(method, random_state=seed).fit(cohort.scans[:30], cohort.labels[:30]).predict_proba(cohort.scans)
        assert torch.equal(torch.get_rng_state(), before)
        return found

    first = probabilities(1)
    np.testing.assert_array_equal(probabilities(1), first)
    assert not np.array_equal(probabilities(2), first)


@every_method
def test_many_classes_few_scans_and_no_dependence_on_the_batch(method, cohort):
    labels = np.repeat(list("abcdef"), [12, 9, 4, 2, 2, 1])
    model = small(method, batch_fraction=0.1).fit(cohort.scans[:30], labels)
    together = model.predict_proba(cohort.scans)
    assert together.shape == (120, 6)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(cohort.scans[77]), together[[77]], atol=1e-6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(cohort.scans), together)
    found = model.diagnostics(cohort.scans[:3])
    for name in ("train_loss", "validation_loss", "validation_accuracy", "validation_cross_entropy", "learning_rate"):
        assert found[name].shape == (2,)
    assert found["n_parameters"] > 0


class NoSynchronisation(TorchDispatchMode):
    """Fails on any operation whose result or shape the host would have to wait for."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags), operation
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("wait", [lambda x: x.sum().item(), lambda x: x[x > 0], lambda x: bool(x.any())])
def test_the_guard_notices_a_synchronisation(wait):
    with NoSynchronisation(), pytest.raises(AssertionError):
        wait(torch.ones(3))


@pytest.mark.parametrize("method", [*METHODS, DAE])
def test_an_epoch_never_waits_for_the_device(method, cohort, monkeypatch):
    run_epoch, epochs = loop.run_epoch, []

    def guarded(*arguments):
        with NoSynchronisation():
            epochs.append(run_epoch(*arguments))
        return epochs[-1]

    monkeypatch.setattr(loop, "run_epoch", guarded)
    model = DAE(ATLASES[0], max_epochs=1) if method is DAE else small(method, max_epochs=1, batch_fraction=1)
    model.fit(cohort.scans[:20], cohort.labels[:20])
    assert epochs


@every_method
def test_an_epoch_runs_on_a_device_that_holds_no_values(method, cohort, monkeypatch):
    """The meta device refuses both a copy to the host and an operand that was left on the CPU."""

    class Finished(Exception):
        pass

    def one_epoch(network, optimiser, data, batch_size):
        measures = run_epoch(network, optimiser, data, batch_size)
        assert all(one.is_meta for one in [*measures.values(), *network.parameters(), *network.buffers()])
        raise Finished

    run_epoch = loop.run_epoch
    monkeypatch.setattr(classifier, "resolve_device", lambda name: torch.device("meta"))
    monkeypatch.setattr(loop, "make_optimiser", lambda network, rate: torch.optim.SGD(network.parameters(), rate))
    monkeypatch.setattr(loop, "run_epoch", one_epoch)
    with pytest.raises(Finished):
        small(method, batch_fraction=1).fit(cohort.scans[:20], cohort.labels[:20])


def test_the_split_is_eight_to_one_by_person_and_the_batch_a_tenth_of_the_cohort(cohort, monkeypatch):
    seen = []
    monkeypatch.setattr(classifier, "train", lambda *arguments: seen.extend(arguments))
    persons = np.arange(108) // 4 * 2 + np.arange(108) % 2
    scans = Scans(cohort.ids[:108], persons, cohort.sites[:108], cohort.scans[:108].signals)
    small(GCN, batch_fraction=0.1).fit(scans, cohort.labels[:108])
    _, data, schedule = seen
    assert (len(data.training), len(data.validation), schedule.batch_size) == (96, 12, 12)
    assert not set(persons[data.training.numpy()]) & set(persons[data.validation.numpy()])


def test_works_in_a_grid_search(cohort):
    search = GridSearchCV(small(AIDFusion), {"k": np.array([2, 3])}, cv=2, scoring="roc_auc", error_score="raise")
    assert search.fit(cohort.scans[:40], cohort.labels[:40]).best_estimator_.k in (2, 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AIDFusion(variant="paper", init_lr=5e-5), "below min_lr"),
        (AIDFusion(dropout=1), "dropout is 1"),
        (AIDFusion(variant="code"), "variant is 'code'"),
        (AIDFusion("aal116to24"), "atlases is"),
        (AIDFusion([]), "one or more"),
        (AIDFusion(["aal116to24", "AAL116to24"]), "each once"),
        (AIDFusion(["cc200"]), "no atlas 'cc200'"),
        (AIDFusion(device="gpu"), "no device 'gpu'"),
        (GCN(), "Choose one with `atlas`"),
    ],
)
def test_bad_settings(model, message, cohort):
    with pytest.raises(InputError, match=message):
        model.fit(cohort.scans, cohort.labels)
    with pytest.raises(NotFittedError):
        model.predict(cohort.scans)


def test_bad_scans(cohort):
    model = small(GCN).fit(cohort.scans, cohort.labels)
    scans = as_matrices(cohort.scans[:30])
    scans.under(ATLASES[0]).arrays[4][0, 1] = np.nan
    with pytest.raises(InputError, match="syn00004 are not finite"):
        model.predict(scans)
    with pytest.raises(InputError, match="stopped being finite in epoch 1"):
        small(GCN).fit(scans, cohort.labels[:30])
    other = scans.under(ATLASES[1])
    scans.signals[ATLASES[0]] = replace(other, atlas=replace(other.atlas, name=ATLASES[0]))
    with pytest.raises(InputError, match="trained on 24 regions"):
        model.predict(scans)
    with pytest.raises(InputError, match=r"Plain arrays hold one atlas|trained on time series"):
        model.predict(np.zeros((3, 24, 24)))
