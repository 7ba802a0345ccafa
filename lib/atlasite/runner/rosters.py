"""Recognising a cohort in the ledger, which keeps who was scanned, under which atlases, and a digest of the signals.

Copies of a published cohort may differ by rounding, which changes any digest. They are compared by a sketch: random
projections of their correlations, summed over groups of scans. Two sketches differ by about the root mean square
difference of the correlations, wherever it lies. No scan's connectivity can be read from a sketch.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from atlasite.data.atlases import Atlas
from atlasite.data.cohort import Cohort
from atlasite.data.scans import Scans, Signals
from atlasite.params import Params
from atlasite.runner.abide import noted_differences
from atlasite.runner.datasets import CohortDigests, Dataset, digest_of
from atlasite.runner.ledger import Ledger, LedgerFile, published_folder

PROJECTIONS, GROUP = 32, 8
# Copies whose correlations are all within 0.002 stay below this. Another pipeline gives 0.05 or more.
TOLERANCE = 0.004
# Under a finer atlas, another signal in one region of one scan could stay below the tolerance.
MAX_REGIONS = 200


def shape_of(scans: Scans, atlas: str) -> str:
    """Return a digest of what two copies of the signals under an atlas must share exactly."""
    signals = scans.under(atlas)
    kind = [atlas, signals.is_series, signals.global_signal_regressed]
    centroids = signals.atlas.centroids.round(2) + 0.0  # no negative zero
    return digest_of([kind, scans.ids.tolist(), [one.shape for one in signals.arrays], centroids.tolist()])


def sketch_of(scans: Scans, atlas: str) -> np.ndarray:
    """Return the sketch of the signals under an atlas, of shape (groups, PROJECTIONS)."""
    signals, random = scans.under(atlas), np.random.RandomState(0)  # NumPy keeps this generator's stream fixed
    upper = np.triu_indices(len(signals.atlas), 1)
    directions = random.choice(np.array([-1, 1], np.float32), (len(upper[0]), PROJECTIONS))
    signs = random.choice([-1, 1], (len(scans), PROJECTIONS))  # so that swapping two scans shows
    projected = signs * [signals.pearson(row)[upper].astype(np.float32) @ directions for row in range(len(scans))]
    groups = np.array_split(projected, max(1, len(scans) // GROUP))
    return np.array([group.sum(axis=0) / np.sqrt(len(group) * len(directions)) for group in groups]).round(4)


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the difference of correlations that two sketches suggest, in the group of scans where it is largest."""
    return float(np.sqrt(np.square(first - second).mean(axis=1)).max())


def _recipe(params: Params) -> str:
    return digest_of([params.cohort, params.synthetic, params.global_signal])


def _name_signals(dataset: Dataset, atlas: str, known: list[LedgerFile]) -> str:
    """The name of a published copy of these signals, if there is one; or else their own, which is exact."""
    scans, own = dataset.cohort.scans, dataset.identity.signals[atlas]
    shape = shape_of(scans, atlas)
    alike = {entry.header["key"]: entry.arrays["sketch"] for entry in known if entry.header["shape"] == shape}
    if not alike or own in alike or len(scans.atlas(atlas)) > MAX_REGIONS:
        return own
    sketch = sketch_of(scans, atlas)
    return min((name for name, other in alike.items() if distance(sketch, other) < TOLERANCE), default=own)


def recognise(dataset: Dataset, ledger: Ledger) -> Dataset:
    """Return the dataset with its signals under the names by which the ledger's records know them."""
    known = ledger.entries("signals") if published_folder(dataset.name) else []
    signals = {atlas: _name_signals(dataset, atlas, known) for atlas in dataset.cohort.scans.atlases}
    return replace(dataset, known=replace(dataset.identity, signals=signals))


def _identities(ledger: Ledger) -> list[CohortDigests]:
    return [CohortDigests(**entry.header["identity"]) for entry in ledger.entries("cohorts")]


def ledger_for(dataset: Dataset, ledger: Ledger) -> Ledger:
    """Return the ledger to write a dataset's fits to: a private one if its scans, labels or sites are unpublished."""
    if not ledger.public:
        return ledger
    published = {one.roster for one in _identities(Ledger(ledger.folder))}
    if not published or dataset.identity.roster in published:
        return ledger
    return ledger.privately()


def describe_mismatch(dataset: Dataset, ledger: Ledger) -> str:
    """Return why the records of the ledger's cohorts cannot serve this dataset, or an empty string if they can."""
    known = _identities(ledger)
    if not known or not digests_of(dataset, ledger).isdisjoint(one.digest for one in known):
        return ""
    if any(one.roster == dataset.identity.roster for one in known):
        return "These signals do not match those of the ledger's records. The two are never mixed."
    sizes = " or ".join(sorted({str(len(entry.arrays["ids"])) for entry in ledger.entries("cohorts")}))
    return f"These scans, labels or sites do not match the ledger's cohort of {sizes} scans. The two are never mixed."


def digests_of(dataset: Dataset, ledger: Ledger) -> set[str]:
    """Return the digests of the ledger's cohorts that have these scans, even if rounded or under other atlases."""
    ours = dataset.identity
    return {ours.digest} | {
        theirs.digest
        for theirs in _identities(ledger)
        if theirs.roster == ours.roster
        and all(ours.signals.get(atlas, name) == name for atlas, name in theirs.signals.items())
    }


def register(dataset: Dataset, ledger: Ledger) -> None:
    """Add a recognised dataset to the ledger, so that its tables can be made without its signals."""
    cohort, identity = dataset.cohort, dataset.identity
    for atlas, name in identity.signals.items():
        if ledger.get("signals", name) is None:
            table = cohort.scans.atlas(atlas).to_table().to_dict("list")
            # Only published signals get a sketch, since only they have to be recognised in someone else's copy.
            shape = shape_of(cohort.scans, atlas) if ledger.public else None
            sketch = {"sketch": sketch_of(cohort.scans, atlas)} if ledger.public else {}
            ledger.put("signals", name, {"atlas": atlas, "table": table, "shape": shape}, sketch)
    header = {
        "recipe": _recipe(dataset.params),
        "identity": vars(identity),
        "synthetic": cohort.synthetic,
        "excluded": cohort.excluded["reason"].tolist(),
    }
    if notes := noted_differences(cohort):
        header["notes"] = notes
    if ledger.get("cohorts", key := digest_of(header)[:16]) is None:
        roster = {"ids": cohort.ids, "persons": cohort.persons, "sites": cohort.sites, "labels": cohort.labels}
        ledger.put("cohorts", key, header, {name: column.astype(str) for name, column in roster.items()})


def without_signals(params: Params, data_dir: Path, ledger: Ledger) -> Dataset | None:
    """Return a dataset from the ledger alone. It can plan and score fits, but not compute them.

    Parameters
    ----------
    params : Params
        The parameter file.
    data_dir : Path
        The folder of the data, which is not read.
    ledger : Ledger
        Where the cohort is looked for.

    Returns
    -------
    Dataset or None
        None if the ledger has no cohort for these parameters.
    """
    wanted = params.all_atlases()
    cohorts = [entry for entry in ledger.entries("cohorts") if entry.header["recipe"] == _recipe(params)]
    if not cohorts:
        return None
    entry = max(
        cohorts, key=lambda one: ("notes" not in one.header, len(one.header["identity"]["signals"].keys() & wanted))
    )
    identity, roster, signals = CohortDigests(**entry.header["identity"]), entry.arrays, {}
    for atlas in (name for name in wanted if name in identity.signals):
        if (described := ledger.get("signals", identity.signals[atlas])) is None:
            return None
        regions = Atlas.from_table(atlas, pd.DataFrame(described.header["table"]))
        signals[atlas] = Signals(regions, [np.empty((0, len(regions)), np.float32)] * len(roster["ids"]))
    cohort = Cohort(
        Scans(roster["ids"], roster["persons"], roster["sites"], signals),
        roster["labels"],
        confounds=pd.DataFrame(index=range(len(roster["ids"]))),
        excluded=pd.DataFrame({"id": "", "reason": entry.header["excluded"]}, dtype=str),
        notes=tuple(entry.header.get("notes", ())),
        synthetic=entry.header["synthetic"],
    )
    return Dataset(params, cohort, None, data_dir, identity)
