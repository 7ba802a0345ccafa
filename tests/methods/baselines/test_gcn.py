import numpy as np
import pytest
import torch

from atlasite.methods.baselines.gcn import GCN, MGRL, GraphNetwork
from neural_helpers import ATLASES, correlations, dgl_convolution, randomised, small


def test_equals_two_dgl_layers_per_atlas():
    pytest.importorskip("dgl")
    network = randomised(GraphNetwork([7, 9], 3, 6, 0.5))
    inputs = [correlations(3, 7), correlations(3, 9)]
    readouts = []
    for encoder, matrices in zip(network.encoders, inputs, strict=True):
        nodes = matrices[1]
        for layer in (encoder.first, encoder.second):
            nodes = dgl_convolution(matrices[1].abs() >= 0.3, nodes, layer).relu()
        readouts += [nodes.mean(dim=0)]
    torch.testing.assert_close(network(inputs)[1], network.head(sum(readouts)))


def test_mgrl_on_one_atlas_is_the_gcn(cohort):
    gcn, mgrl = (model.fit(cohort.scans, cohort.labels) for model in (small(GCN), small(MGRL, atlases=ATLASES[:1])))
    np.testing.assert_array_equal(gcn.predict_proba(cohort.scans), mgrl.predict_proba(cohort.scans))
