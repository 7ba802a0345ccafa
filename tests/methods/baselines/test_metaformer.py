import numpy as np
import pytest
import torch
from torch.nn.functional import gelu, linear

from atlasite.data.splits import validation_split
from atlasite.methods.baselines import metaformer
from atlasite.methods.baselines.metaformer import EnsembleNetwork, Imputer, METAFormer
from neural_helpers import ATLASES, randomised, small


def test_a_scan_attends_to_itself_alone_and_logits_are_averaged():
    network = randomised(EnsembleNetwork([10, 15], 3, 8, 0.1))
    inputs = [torch.randn(4, size, dtype=torch.float64) for size in (10, 15)]
    expected = 0
    for encoder, head, edges in zip(network.encoders, network.heads, inputs, strict=True):
        token = encoder.embed(edges)
        for layer in encoder.layers:
            value = linear(token, layer.self_attn.in_proj_weight[16:], layer.self_attn.in_proj_bias[16:])
            token = layer.norm1(token + layer.self_attn.out_proj(value))
            token = layer.norm2(token + layer.linear2(gelu(layer.linear1(token))))
        expected += head(token) / 2
    torch.testing.assert_close(network(inputs), expected)


def test_imputation_is_scored_on_the_hidden_edges_alone():
    """A network that copies its input is wrong by the whole value of each hidden edge, and right elsewhere."""
    imputer = Imputer(torch.nn.ModuleList([torch.nn.Identity()]), [50], 50)
    imputer.decoders[0] = torch.nn.Identity()
    assert imputer.measure([torch.full((20, 50), 3.0)], None)["loss"].item() == pytest.approx(9)


@pytest.mark.slow
def test_pretraining_learns_and_hands_its_encoders_on(cohort, monkeypatch):
    weights, train = [], metaformer.train

    def watched(network, *arguments):
        weights.append(network.encoders[0].embed.weight.clone())
        return train(network, *arguments)

    monkeypatch.setattr(metaformer, "train", watched)
    model = small(METAFormer, max_epochs=12, pretrain_epochs=10, init_lr=1e-2).fit(cohort.scans, cohort.labels)
    losses = model.diagnostics(cohort.scans)["pretrain_loss"]
    assert len(losses) == 10
    assert losses[-1] < 0.8 * losses[0]
    assert not torch.equal(*weights)


def test_edges_are_standardised_on_the_training_part(cohort):
    model = small(METAFormer, pretrain_epochs=0).fit(cohort.scans, cohort.labels)
    training, _ = validation_split(cohort.scans, cohort.labels, 9, 0)
    np.testing.assert_allclose(model.scalers_[0].mean_, cohort.scans[training].edges(ATLASES[0]).mean(0), atol=1e-6)
