"""The batched network against a literal transcription of the equations, one scan at a time."""

from itertools import combinations
from math import sqrt

import numpy as np
import pytest
import torch
from torch import nn

from atlasite.methods.aidfusion.adjacency import inter_atlas_adjacency
from atlasite.methods.aidfusion.losses import subject_loss
from atlasite.methods.aidfusion.network import FusionNetwork
from atlasite.methods.aidfusion.variants import PAPER, REGIONAL, RELEASED
from atlasite.methods.common.training.layers import CPU_CHUNK
from neural_helpers import correlations, dgl_convolution, randomised

REGIONS = [7, 5, 8]  # the last is as many as the width
WIDTH = 8
PENALTIES = {"subject": 3.0, "population": 0.7, "entropy": 0.2, "orthogonal": 1.3}
CENTROIDS = [np.random.default_rng(size).standard_normal((size, 3)) for size in REGIONS]
ADJACENCY = inter_atlas_adjacency(CENTROIDS, 2)
INPUTS = [correlations(CPU_CHUNK + 2, size) for size in REGIONS]
LABELS = torch.arange(CPU_CHUNK + 2) % 3


def build(variant=REGIONAL, width=WIDTH):
    components = {"incompatible_nodes": True, "adjacency": ADJACENCY, "pooling": True, "penalties": PENALTIES}
    return FusionNetwork(REGIONS, 3, width, 0.5, variant=variant, identity_embedding=True, **components)


def cosine(a, b):
    return (a * b).sum() / ((a * a).sum() * (b * b).sum()).sqrt()


def normalised(adjacency):
    return adjacency / torch.outer(adjacency.sum(1), adjacency.sum(0)).clamp(min=1).sqrt()


def plain_transformer(embedding, layer, matrix, printed=False):
    if printed:
        shortcut = matrix if len(matrix) == WIDTH else matrix @ embedding.shortcut.weight.T
        h = torch.cat(
            [shortcut + embedding.mlp[-1](embedding.mlp[0](matrix + embedding.identity).relu()), layer.incompatible]
        )
        q, k, v = (h @ one.weight.T for one in (layer.query, layer.key, layer.value))
        attention = (q @ k.T / sqrt(len(matrix) + 4)).softmax(1)
        h = layer.attention_norm(h + attention @ v)
    else:
        h = embedding.project(matrix)
        h = torch.cat([h + embedding.mix(h + embedding.identity), layer.incompatible])
        attention = (layer.query(h) @ layer.key(h).T / sqrt(WIDTH)).softmax(1)
        h = layer.attention_norm(h + layer.output(attention @ layer.value(h)))
    h = layer.output_norm(h + layer.feed_forward[-1](layer.feed_forward[0](h).relu()))
    return h[: len(matrix)], attention[: len(matrix), : len(matrix)]


def plain_encoding(network, scan, variant):
    layers = zip(network.embeddings, network.transformers, scan, strict=True)
    h = torch.cat([plain_transformer(*one, variant is PAPER)[0] for one in layers])
    links = torch.tensor(ADJACENCY).double()
    if variant is PAPER:
        return (normalised(links) @ h @ network.messages.transform.weight.T).relu().split(REGIONS)
    links = links if variant is RELEASED else normalised(links)
    return (h + network.messages.transform(links @ h).relu()).split(REGIONS)


def printed_pooling(pool, matrices, nodes):
    def convolve(linear):
        cuts = [matrix.flatten().sort().values[-round(0.2 * matrix.numel())] for matrix in matrices]
        graphs = [normalised((matrix >= cut).double()) for matrix, cut in zip(matrices, cuts, strict=True)]
        return torch.stack([(graph @ one @ linear.weight.T).relu() for graph, one in zip(graphs, nodes, strict=True)])

    assignments = convolve(pool.assignments[0]).softmax(2)
    return torch.einsum("snc,snd->scd", assignments, convolve(pool.features[0])), assignments


def plain_pooling(pool, matrices, nodes):
    def convolve(linear, norm):
        graphs = [normalised((matrix.abs() >= 0.3).double()) for matrix in matrices]
        h = torch.stack([graph @ linear(one) for graph, one in zip(graphs, nodes, strict=True)])
        h = (h - h.mean((0, 1))) / (h.var((0, 1), correction=0) + norm.eps).sqrt()
        h = (h * norm.weight + norm.bias).relu()
        return h + torch.stack(nodes) if h.shape[-1] == WIDTH else h

    assignments = convolve(*pool.assignments[:2]).softmax(2)
    return torch.einsum("snc,snd->scd", assignments, convolve(*pool.features[:2])), assignments


def plain_measures(network, variant):
    scans, released, some = range(len(LABELS)), variant is RELEASED, 8 if variant is REGIONAL else len(LABELS)
    atlases = list(zip(*(plain_encoding(network, scan, variant) for scan in zip(*INPUTS, strict=True)), strict=True))
    m = [[h.mean(0) for h in atlas] for atlas in atlases]
    if variant is REGIONAL:
        weights = [one.weights for one in network.readouts]
        m = [[10 * (g * h).sum(0) / sqrt(len(h)) for h in atlas] for g, atlas in zip(weights, atlases, strict=True)]
    first = ([one[:some] for one in part] for part in (INPUTS, atlases))
    pooling = printed_pooling if variant is PAPER else plain_pooling
    pooled, assignments = zip(*map(pooling, network.pools, *first), strict=True)
    if released:
        assignments = [one.softmax(2) for one in assignments]
    terms = dict.fromkeys(PENALTIES, 0)
    terms["entropy"] = sum(torch.distributions.Categorical(one).entropy().mean() for one in assignments)
    for a, b in combinations(range(3), 2):
        pairs = [(i, j) for i in scans for j in scans]
        rows = {(i, j): zip(pooled[a][i], pooled[b][j], strict=True) for i, j in pairs if max(i, j) < some}
        c = {pair: sum((cosine(*row) / 0.75).exp() for row in both) for pair, both in rows.items()}
        subject = -(sum(c[i, j] for i, j in c if i == j) / sum(c[i, j] for i, j in c if i != j)).log()
        terms["subject"] += torch.tensor(18.420681).double() if released else subject
        squares = [(cosine(m[a][i], m[a][j]) - cosine(m[b][i], m[b][j])) ** 2 for i, j in pairs]
        terms["population"] += sum(squares) / len(scans if variant is PAPER else pairs)
        nodes = zip(network.transformers[a].incompatible, network.transformers[b].incompatible, strict=True)
        terms["orthogonal"] += sum(cosine(*pair).abs() for pair in nodes) / (5 if released else 4)
    logits = torch.stack([network.head(sum(atlas[i] for atlas in m)) for i in scans])
    cross_entropy = -sum(logits[i].softmax(0)[LABELS[i]].log() for i in scans) / len(scans)
    loss = cross_entropy + sum(PENALTIES[name] * term for name, term in terms.items())
    return logits, terms | {"cross_entropy": cross_entropy, "loss": loss}


def close(actual, expected):
    # The network normalises its adjacency in float32.
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("variant", [PAPER, RELEASED, REGIONAL], ids=["paper", "released", "regional"])
@pytest.mark.slow
def test_logits_losses_and_gradients_follow_the_equations(variant):
    network = randomised(build(variant))
    logits, expected = plain_measures(network, variant)
    measures = network.measure(INPUTS, LABELS)
    close(network(INPUTS), logits)
    close({name: measures[name] for name in expected}, expected)
    parameters = list(network.parameters())
    close(*(torch.autograd.grad(one["loss"], parameters, materialize_grads=True) for one in (measures, expected)))


def test_attention_is_that_between_regions():
    network = randomised(build())
    expected = plain_transformer(network.embeddings[1], network.transformers[1], INPUTS[1][3])[1]
    close(network.attention(INPUTS)[1][3], expected)


ENCODER = {"embeddings", "transformers", "incompatible", "messages"}


@pytest.mark.parametrize(
    ("term", "reached"),
    [
        ("cross_entropy", ENCODER | {"readouts", "head"}),
        ("subject", ENCODER | {"features", "assignments"}),
        ("entropy", ENCODER | {"assignments"}),
        ("population", ENCODER | {"readouts"}),
        ("orthogonal", {"incompatible"}),
    ],
)
def test_each_loss_trains_its_own_parameters(term, reached):
    network = randomised(build())
    network.measure(INPUTS, LABELS)[term].backward()
    for name, parameter in network.named_parameters():
        path = name.split(".")
        part = path[2] if path[0] == "pools" or path[-1] == "incompatible" else path[0]
        assert (parameter.grad is not None and bool(parameter.grad.any())) == (part in reached), name


@pytest.mark.parametrize(("regions", "published", "idle"), [([100, 116], 235_401, 1108), ([116, 110], 237_813, 1112)])
def test_the_released_variant_is_as_large_as_the_authors_network(regions, published, idle):
    components = {"incompatible_nodes": True, "adjacency": np.zeros((sum(regions),) * 2), "pooling": True}
    network = FusionNetwork(
        regions, 2, 100, 0.5, variant=RELEASED, identity_embedding=True, penalties=PENALTIES, **components
    )
    assert sum(one.numel() for one in network.parameters() if one.requires_grad) == published
    assert sum(one.numel() for one in network.idle.parameters()) == idle


def test_a_batch_of_one_has_no_subject_loss():
    assert subject_loss(torch.ones(1, 3, 4), torch.ones(1, 3, 4), 0.75) == 0


def test_initial_weights_and_shapes_of_the_variants():
    paper, released = build(PAPER, 100), build(RELEASED, 100)
    nodes = paper.transformers[0].incompatible
    torch.testing.assert_close(nodes @ nodes.T, torch.eye(4), atol=1e-5, rtol=0)
    assert released.transformers[0].incompatible.shape == (5, 100)
    assert released.transformers[0].incompatible.min() >= 0
    for network, sizes in [(paper, [100, 3]), (released, [50, 25, 3])]:
        assert [one.out_features for one in network.head if isinstance(one, nn.Linear)] == sizes
        assert network.head[0].bias.any()
    value = released.transformers[0].value
    assert not value.bias.any()
    assert released.messages.transform.weight.std().item() == pytest.approx(0.058, abs=0.001)
    assert value.weight.abs().max().item() == pytest.approx(sqrt(2) * sqrt(6 / 200), rel=0.01)
    assert (
        paper.pool([one.float() for one in INPUTS], paper.encode([one.float() for one in INPUTS]))[0][0].shape[1] == 3
    )


@pytest.mark.parametrize(("variant", "norm"), [(REGIONAL, "both"), (RELEASED, "none")])
@pytest.mark.slow
def test_message_passing_equals_dgl(variant, norm):
    pytest.importorskip("dgl")
    messages = randomised(build(variant)).messages
    nodes = torch.randn(sum(REGIONS), WIDTH, dtype=torch.float64)
    expected = nodes + dgl_convolution(torch.tensor(ADJACENCY), nodes, messages.transform, norm).relu()
    close(torch.cat(messages(nodes[None].split(REGIONS, dim=1)), dim=1)[0], expected)


def test_adjacency_links_each_region_to_the_nearest_of_the_other_atlas():
    first, second = (np.outer(positions, [1, 0, 0]) for positions in ([0, 10], [1, 2, 50]))
    nearest = [[0, 0, 1, 0, 0], [0, 0, 0, 1, 0], [1, 0, 0, 0, 0], [1, 0, 0, 0, 0], [0, 1, 0, 0, 0]]
    np.testing.assert_array_equal(inter_atlas_adjacency([first, second], 1), nearest)
    np.testing.assert_array_equal(inter_atlas_adjacency([first, second], 9).sum(axis=1), [3, 3, 2, 2, 2])
    np.testing.assert_array_equal(ADJACENCY.sum(axis=1), 4)
