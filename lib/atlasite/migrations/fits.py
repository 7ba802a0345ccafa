"""Finding and upgrading the fits in the cache of atlasite 0.1.0, which named them by a digest of their method's source.

``fits.json`` has that release's class path, source digest and defaults for each method that is still at revision 1.
The key is spelled out here, apart from today's, since it must never change.
"""

from __future__ import annotations

import hashlib
import json
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atlasite.data.cohort import Cohort
    from atlasite.runner.fits import Job

RELEASE = "27e641e"


@cache
def _released() -> dict[str, Any]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())


def cached_fit_name(cohort: Cohort, job: Job) -> str | None:
    """Return the name of the file in which atlasite 0.1.0 cached a fit.

    Parameters
    ----------
    cohort : Cohort
        The cohort that the fit was planned on.
    job : Job
        The fit.

    Returns
    -------
    str or None
        None if that release could not have made this fit.
    """
    old = _released().get(job.method.name)
    if old is None or job.analysis or job.global_signal or job.method.revision != 1:
        return None
    if not job.changes.keys() <= old["defaults"].keys():
        return None
    atlases = list(job.data)
    decided = {"atlases": atlases, "atlas": atlases[0] if len(atlases) == 1 else atlases, "random_state": job.seed}
    settings = {name: (decided | job.changes).get(name, default) for name, default in old["defaults"].items()}
    settings = {name: float(value) if type(value) is int else value for name, value in settings.items()}
    confounds = cohort.confounds.to_csv() if job.method.takes == "confounds" else ""
    columns = (cohort.ids, cohort.persons, cohort.sites)
    scans = ["\0".join(column[rows].tolist()) for rows in (job.train, job.test, job.target) for column in columns]
    parts = [old["path"], old["source"], settings, job.data, scans, job.labels.tolist(), confounds]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32] + ".npz"


def upgrade_header(header: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return what a ledger record says beside its arrays, for a fit that atlasite 0.1.0 cached.

    Parameters
    ----------
    header : dict
        The header of the cached file.
    path : Path
        That file. Its time of modification stands for the time of the fit.

    Returns
    -------
    dict
        ``seconds``, ``warnings``, ``machine`` and ``time``.
    """
    machine = header["machine"] | {"commit": RELEASE, "device": "cuda" if "gpu" in header["machine"] else "cpu"}
    time = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
    return {"seconds": header["seconds"], "warnings": header["warnings"], "machine": machine, "time": time}
