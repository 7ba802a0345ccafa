import sys
from dataclasses import replace

import numpy as np
import pytest

from atlasite import InputError


@pytest.mark.slow
def test_graphs_hold_the_thresholded_correlations_and_survive_dgls_files(cohort, tmp_path):
    dgl = pytest.importorskip("dgl")
    few = replace(cohort[:3], labels=np.array(["b", "", "a"]))
    dgl.save_graphs(str(tmp_path / "cohort.bin"), *few.to_dgl("aal116to24", threshold=0.4))
    graphs, labels = dgl.load_graphs(str(tmp_path / "cohort.bin"))
    assert labels["glabel"].tolist() == [1, -1, 0]
    for graph, series in zip(graphs, few.scans.series("aal116to24"), strict=True):
        correlation = np.corrcoef(series.T)
        weights = np.zeros((24, 24))
        weights[tuple(ends.numpy() for ends in graph.edges())] = graph.edata["weight"].numpy()
        assert 0 < graph.num_edges() < 24 * 23
        np.testing.assert_allclose(weights, correlation * (correlation > 0.4) - np.eye(24), atol=1e-6)
        np.testing.assert_allclose(graph.ndata["feat"].numpy(), correlation, atol=1e-6)
        np.testing.assert_array_equal(graph.ndata["N_features"].numpy(), series.T)


def test_a_graph_with_no_edges_keeps_its_nodes(cohort):
    pytest.importorskip("dgl")
    (graph,), _ = cohort[:1].to_dgl("aal116to24", threshold=1)
    assert (graph.num_nodes(), graph.num_edges()) == (24, 0)


def test_errors_give_the_remedy(cohort, monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(InputError, match="pip install dgl"):
        cohort.to_dgl("aal116to24")
    with pytest.raises(InputError, match="between -1 and 1"):
        cohort.to_dgl("aal116to24", threshold=30)
