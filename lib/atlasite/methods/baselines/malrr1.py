"""maLRR-1: maLRR without the shared projection."""

from typing import Any

from atlasite.methods.baselines.rdalr import RDALR, solve_rdalr
from atlasite.methods.common.adaptation.domains import Adaptation, Domains
from atlasite.methods.common.adaptation.proximal import shrink_entries


def solve_malrr1(domains: Domains, **settings: Any) -> Adaptation:
    """Minimise Σᵢ ‖Zᵢ‖* + α‖Eᵢ‖₁ such that Pᵢ Sᵢ = T Zᵢ + Eᵢ and Pᵢ Pᵢᵀ = I: RDALR with maLRR's error norm."""
    return solve_rdalr(domains, shrink=shrink_entries, **settings)


class MaLRR1(RDALR):
    """Classify after each source is rotated, on its own, to fit the target. The settings are those of ``RDALR``."""

    def _solve(self, domains: Domains, **settings: Any) -> Adaptation:
        return solve_malrr1(domains, **settings)
