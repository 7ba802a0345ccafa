"""AIDFusion's four penalties. All but the entropy compare two atlases."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize


def cosines(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosine between every row of ``first`` and every row of ``second``; 0 for a row of zeros."""
    lengths = torch.outer(first.norm(dim=1), second.norm(dim=1))
    return first @ second.T / lengths.clamp(min=1e-12)


def subject_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Return the subject consistency loss, L_SC = −log(Σᵢ Σₖ exp(cᵢᵢₖ/τ) / Σ_{i≠j} Σₖ exp(cᵢⱼₖ/τ)).

    cᵢⱼₖ is the cosine between row k of scan i's Ĥ in one atlas and row k of scan j's in the other.

    Parameters
    ----------
    first, second : Tensor of shape (scans, clusters, width)
        The pooled features Ĥ under two atlases.
    temperature : float
        τ.
    """
    if len(first) < 2:
        return first.new_zeros(())
    rows = torch.einsum("ikd,jkd->kij", normalize(first, dim=-1), normalize(second, dim=-1))
    affinity = (rows / temperature).exp().sum(dim=0)
    other_scans = 1 - torch.eye(len(first), device=first.device)
    return (affinity * other_scans).sum().log() - affinity.diagonal().sum().log()


def similarity_difference(first: Tensor, second: Tensor) -> Tensor:
    """Return ΔG (scans, scans), the difference between two atlases' cosines among the scans.

    Parameters
    ----------
    first, second : Tensor of shape (scans, width)
        The readouts m under the two atlases.
    """
    return cosines(first, first) - cosines(second, second)


def population_loss(first: Tensor, second: Tensor, as_printed: bool) -> Tensor:
    """Return the population consistency loss, L_PC.

    Parameters
    ----------
    first, second : Tensor of shape (scans, width)
        The readouts m under two atlases.
    as_printed : bool
        If true, it is the sum of ΔG² divided by the number of scans, as in the paper. Otherwise it is the mean of ΔG²,
        as in the authors' code.
    """
    squares = similarity_difference(first, second).square()
    return squares.sum() / len(first) if as_printed else squares.mean()


def entropy_loss(log_assignments: Tensor) -> Tensor:
    """Return L_E, the mean entropy of the rows of S, from log S (scans, regions, clusters)."""
    return -(log_assignments.exp() * log_assignments).sum(dim=-1).mean()


def orthogonal_loss(first: Tensor, second: Tensor) -> Tensor:
    """Return L_orth, the mean absolute cosine between two atlases' corresponding incompatible nodes (nodes, width)."""
    return cosine_similarity(first, second, dim=1).abs().mean()
