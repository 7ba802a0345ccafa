"""What only a GPU can show. These need no nilearn, DGL or Jupyter, so they run on a bare compute node."""

import numpy as np
import pytest
import torch

from atlasite import AIDFusion, load_model, save_model
from atlasite.methods.baselines.dae import DAE
from atlasite.methods.common.training import loop
from neural_helpers import ATLASES, METHODS, small

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_cuda_agrees_with_the_cpu(method, cohort):
    """With one batch and no dropout or masking, the devices' different random numbers only order the batch."""
    settings = {"dropout": 0, "batch_fraction": 1} | {name: 0 for name in method().get_params() if "pretrain" in name}
    cpu, gpu = (small(method, device=name, **settings).fit(cohort.scans, cohort.labels) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu.predict_proba(cohort.scans), cpu.predict_proba(cohort.scans), atol=1e-3)
    np.testing.assert_allclose(gpu.history_["train_loss"], cpu.history_["train_loss"], rtol=1e-3)


@every_method
def test_a_seed_fixes_the_result(method, cohort):
    first, again, other = (
        small(method, device="cuda", random_state=seed).fit(cohort.scans, cohort.labels).predict_proba(cohort.scans)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(again, first)
    assert not np.array_equal(other, first)


@every_method
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_cuda_reports_no_wait_inside_an_epoch(method, cohort, monkeypatch):
    run_epoch, epochs = loop.run_epoch, []

    def guarded(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            epochs.append(run_epoch(*arguments))
            with pytest.raises(RuntimeError, match="synchroniz"):
                epochs[-1]["train_loss"].item()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return epochs[-1]

    monkeypatch.setattr(loop, "run_epoch", guarded)
    small(method, device="cuda").fit(cohort.scans, cohort.labels)
    assert epochs


def test_the_autoencoder_finds_the_planted_effect(cohort):
    model = DAE(ATLASES[0], device="cuda").fit(cohort.scans[:90], cohort.labels[:90])
    assert model.score(cohort.scans[:90], cohort.labels[:90]) > 0.7


@pytest.mark.parametrize(("trained_on", "opened_on"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_saved_model_moves_between_devices(trained_on, opened_on, cohort, tmp_path):
    model = small(AIDFusion, device=trained_on).fit(cohort.scans, cohort.labels)
    save_model(model, tmp_path / "model", scans=cohort.scans)
    opened = load_model(tmp_path / "model", device=opened_on)
    assert next(opened.estimator.network_.parameters()).device.type == opened_on
    np.testing.assert_allclose(opened.predict_proba(cohort.scans), model.predict_proba(cohort.scans), atol=1e-5)
