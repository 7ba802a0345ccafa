"""maLRR's objective: each source site's scans are written as mixtures of the target site's scans.

    minimise   ‖P‖* + Σᵢ ( ‖Zᵢ‖* + α‖E_Si‖₁ + β‖E_Pi‖₁ )
    such that  Pᵢ Sᵢ = P T Zᵢ + E_Si,   Pᵢ = P + E_Pi,   P Pᵀ = I

‖·‖* is the nuclear norm, the sum of the singular values, which favours a low rank. Columns are scans.

    Symbol   In the code    Shape                         Meaning
    T        target         (features, target scans)      The target site's scans
    Sᵢ       source         (features, source scans)      The scans of source site i
    P        projection     (rows, features)              The projection that all sites share
    Pᵢ                      (rows, features)              The projection of source i
    E_Pi     deviation      (rows, features)              How that differs from P
    Zᵢ       codes          (target scans, source scans)  The mixtures
    E_Si     errors         (rows, source scans)          What the mixtures leave unexplained

After adaptation a source is P T Zᵢ and the target is P T, so a classifier of the one applies to the other.
"""

import numpy as np


def objective_value(nuclear_norms: float, errors: np.ndarray, deviations: float, alpha: float, beta: float) -> float:
    """Return the value of the objective.

    Parameters
    ----------
    nuclear_norms : float
        The sum of the nuclear norms. Each solver has its own quick way to them.
    errors : ndarray of shape (rows, source scans)
        Pᵢ Sᵢ − P T Zᵢ, with the sources side by side: the E_Si that meet the constraint exactly.
    deviations : float
        Σᵢ ‖Pᵢ − P‖₁.
    alpha, beta : float
        The penalties α and β.
    """
    return nuclear_norms + alpha * np.abs(errors).sum() + beta * deviations
