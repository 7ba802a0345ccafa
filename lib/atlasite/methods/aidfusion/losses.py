"""AIDFusion's four penalties. All but the entropy compare two atlases."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize


def cosines(first: Tensor, second: Tensor) -> Tensor:
    """The cosine between every row of ``first`` and every row of ``second``; 0 for a row of zeros."""
    lengths = torch.outer(first.norm(dim=1), second.norm(dim=1))
    return first @ second.T / lengths.clamp(min=1e-12)


def subject_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """L_SC = −log(Σᵢ Σₖ exp(cᵢᵢₖ/τ) / Σ_{i≠j} Σₖ exp(cᵢⱼₖ/τ)) for pooled features Ĥ (scans, clusters, width).

    cᵢⱼₖ is the cosine between row k of scan i's Ĥ in one atlas and row k of scan j's in the other.
    """
    if len(first) < 2:
        return first.new_zeros(())
    rows = torch.einsum("ikd,jkd->kij", normalize(first, dim=-1), normalize(second, dim=-1))
    affinity = (rows / temperature).exp().sum(dim=0)
    other_scans = 1 - torch.eye(len(first), device=first.device)
    return (affinity * other_scans).sum().log() - affinity.diagonal().sum().log()


def similarity_difference(first: Tensor, second: Tensor) -> Tensor:
    """ΔG for readouts m (scans, width), where G holds the cosines between the scans."""
    return cosines(first, first) - cosines(second, second)


def population_loss(first: Tensor, second: Tensor, as_printed: bool) -> Tensor:
    """L_PC: the sum of ΔG² over the number of scans, as printed; or else its mean, as in the authors' code."""
    squares = similarity_difference(first, second).square()
    return squares.sum() / len(first) if as_printed else squares.mean()


def entropy_loss(log_assignments: Tensor) -> Tensor:
    """L_E: the mean entropy of the rows of S, from log S."""
    return -(log_assignments.exp() * log_assignments).sum(dim=-1).mean()


def orthogonal_loss(first: Tensor, second: Tensor) -> Tensor:
    """L_orth: the mean absolute cosine between corresponding incompatible nodes (nodes, width)."""
    return cosine_similarity(first, second, dim=1).abs().mean()
