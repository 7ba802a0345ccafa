"""Checking that a cohort is the ABIDE that the verdicts are about."""

import hashlib
import re

from atlasite.data.cohort import Cohort
from atlasite.io.download import PIPELINE
from atlasite.io.layouts.pcp import ORIGIN

OTHER_COPY = "This is not the stated ABIDE, so no claim is decided:"
# The quality-checked scans: how many, and a digest of their subject numbers. Then the size of AIDFusion's own cohort.
CHECKED_SCANS, CHECKED_ROSTER = 871, "bcd7c2f7d05b310e"
PAPERS_SCANS = 1025
# The part of that cohort whose AAL116 matrices are behind outputs/abide_ddnn.
COLLECTION_SCANS, COLLECTION_ROSTER = 989, "121060dda4dd91df"


def differences(cohort: Cohort) -> tuple[str, ...]:
    """Return a note on how a cohort differs from the ABIDE that the verdicts are about, or no note if it does not."""
    found = [
        f"its series are of {origin}, not {PIPELINE}"
        for note in cohort.notes
        if note.startswith(ORIGIN) and (origin := note.removeprefix(ORIGIN).strip(" .")) != PIPELINE
    ]
    numbers = sorted(match[0] for scan in cohort.ids if (match := re.search(r"5\d{4}", scan)))
    roster = hashlib.sha256(" ".join(numbers).encode()).hexdigest()[:16]
    stated = [(CHECKED_SCANS, CHECKED_ROSTER), (COLLECTION_SCANS, COLLECTION_ROSTER)]
    if len(cohort) != PAPERS_SCANS and (len(cohort), roster) not in stated:
        found.append(f"its {len(cohort):,} scans are not the {CHECKED_SCANS} quality-checked ones, nor the authors'")
    return (f"{OTHER_COPY} {', and '.join(found)}.",) if found else ()


def noted_differences(cohort: Cohort) -> list[str]:
    """Return those of a cohort's notes that ``differences`` made."""
    return [note for note in cohort.notes if note.startswith(OTHER_COPY)]
