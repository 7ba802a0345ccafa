import torch

from atlasite import AIDFusion
from atlasite.methods.aidfusion.layers import ProjectedTransformer
from atlasite.methods.baselines.transformer import MGT
from neural_helpers import randomised, small


def test_the_layer_equals_torchs_encoder_layer():
    ours = randomised(ProjectedTransformer(6, 0, 0.5))
    theirs = randomised(torch.nn.TransformerEncoderLayer(6, 1, 6, batch_first=True))
    attention = theirs.self_attn
    attention.in_proj_weight.data = torch.cat([ours.query.weight, ours.key.weight, ours.value.weight])
    any_key_bias = torch.ones(6)
    attention.in_proj_bias.data = torch.cat([ours.query.bias, any_key_bias, ours.value.bias])
    attention.out_proj = ours.output
    theirs.linear1, theirs.linear2 = ours.feed_forward[0], ours.feed_forward[-1]
    theirs.norm1, theirs.norm2 = ours.attention_norm, ours.output_norm
    nodes = torch.randn(3, 7, 6, dtype=torch.float64)
    torch.testing.assert_close(ours(nodes), theirs(nodes))


def test_mgt_is_aidfusion_with_every_component_off(cohort):
    components = [
        "identity_embedding",
        "incompatible_nodes",
        "message_passing",
        "subject_consistency",
        "population_consistency",
    ]
    bare = small(AIDFusion, variant="paper", **dict.fromkeys(components, False)).fit(cohort.scans, cohort.labels)
    mgt = small(MGT).fit(cohort.scans, cohort.labels)
    weights = {name: one for name, one in bare.network_.state_dict().items() if not name.startswith("pools.")}
    mgt.network_.load_state_dict(weights)
    assert (mgt.predict_proba(cohort.scans) == bare.predict_proba(cohort.scans)).all()
    assert (bare.history_["train_loss"] == bare.history_["train_cross_entropy"]).all()
