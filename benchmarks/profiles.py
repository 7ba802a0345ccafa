"""Where ABIDE's time goes. Run: python benchmarks/profiles.py

It ranks the methods by the published ledger's times, then profiles the costliest three, which are networks, on one
thread and on synthetic scans of the sizes of an ABIDE fold.
"""

from collections import defaultdict
from pathlib import Path

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from atlasite import synthetic_cohort
from atlasite.data.cohort import Cohort
from atlasite.methods.registry import method_named
from atlasite.runner.ledger import Ledger

LEDGER = Path(__file__).parents[1] / "outputs" / "abide" / "ledger"
ATLASES, SCANS, EPOCHS = ("aal116", "ho110"), 784, 5
PRODUCTS = ["aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm"]


def ledger_hours() -> pd.Series:
    """Each method's hours on two cores, the costliest first."""
    hours: dict[str, float] = defaultdict(float)
    for entry in Ledger(LEDGER).entries("records"):
        hours[entry.header["fit"]["method"]] += entry.header["seconds"] / 3600 / 2
    return pd.Series(hours).sort_values(ascending=False)


def shares(name: str, cohort: Cohort) -> pd.Series:
    """Each kind of operation's share of the time that a fit spends in torch, the largest first."""
    with torch.profiler.profile() as profile:
        method_named(name).estimator(max_epochs=EPOCHS).fit(cohort.scans, cohort.labels)
    times = pd.Series({event.key: event.self_cpu_time_total for event in profile.key_averages()})
    kinds = times.groupby(lambda key: "matrix products" if key in PRODUCTS else key.removeprefix("aten::")).sum()
    return kinds.sort_values(ascending=False) / kinds.sum()


if __name__ == "__main__":
    threadpool_limits(1)
    torch.set_num_threads(1)
    hours, cohort = ledger_hours(), synthetic_cohort(SCANS, atlases=ATLASES)
    print(f"All methods: {hours.sum():.1f} hours on two cores")
    for name in hours.index[:3]:
        leading = ", ".join(f"{kind} {share:.0%}" for kind, share in shares(name, cohort).head(5).items())
        print(f"{name}: {hours[name]:.1f} hours; {leading}")
