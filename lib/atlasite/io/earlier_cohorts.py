"""Prepared cohorts of formats 1 and 2, whose releases guessed who is one person, and cut scans, by other rules.

A run that has the cohort's files reads them again. This is for a run that has only the prepared copy. Those formats
recorded their guesses in notes alone, so the notes' wording, which no longer changes, is read here.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from atlasite.data.cohort import Cohort
from atlasite.data.intake.duplicates import duplicate_rows
from atlasite.data.intake.ids import bids_subject_of
from atlasite.data.intake.lengths import MAX_LOSS, frame_counts, largest_loss, with_frames
from atlasite.data.intake.log import Log, Precaution
from atlasite.data.intake.people import ScanInfo, find_persons
from atlasite.data.scans import Scans
from atlasite.errors import InputError

RELATIVES = re.compile("Relatives count as one person")
GUESSED_PEOPLE = re.compile(f"{RELATIVES.pattern}|Ids that differ only in a visit|The column .* repeats, so it names")
PRECAUTIONS: dict[Precaution, re.Pattern[str]] = {
    "alike": re.compile("Scans that are far more alike"),
    "cut": re.compile("Scan lengths differed .* evened out"),
    "uncut": re.compile("Scan lengths differed .* not cut"),
}


def _is_noted(cohort: Cohort, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.match, cohort.notes))


def _entries(cohort: Cohort) -> list[ScanInfo]:
    """Describe the scans. Where the stored people rest on a guess, they are only a guess to test."""
    persons = cohort.persons.tolist()
    if not _is_noted(cohort, GUESSED_PEOPLE):
        return list(map(ScanInfo, persons))
    stored = [{"of people that an earlier release stored": person} for person in persons]
    entries = [ScanInfo(bids_subject_of(scan)) for scan in cohort.ids.tolist()]
    if _is_noted(cohort, RELATIVES):
        return [replace(entry, families=cell) for entry, cell in zip(entries, stored, strict=True)]
    return [replace(entry, subjects=cell) for entry, cell in zip(entries, stored, strict=True)]


def _check_cut(cohort: Cohort, path: Path) -> None:
    """Refuse scans that were cut further than today's release would without asking. The frames cannot be restored."""
    if (frames := frame_counts(cohort.scans)) is None or not _is_noted(cohort, PRECAUTIONS["cut"]):
        return
    if (loss := largest_loss(np.asarray(cohort.confounds["frames"]), frames, cohort.sites)) > MAX_LOSS:
        raise InputError(
            f"An earlier release dropped {loss:.0%} of a site's frames from {path}, to even out their lengths. "
            "Run with the cohort's files at hand, so that it is prepared again."
        )


def brought_up_to_date(cohort: Cohort, version: int, path: Path) -> Cohort:
    """Return a cohort that was read from ``path`` in an earlier format, with its people judged by today's rules."""
    cohort = replace(cohort, excluded=cohort.excluded.assign(cause=""))
    if cohort.synthetic:
        return cohort
    _check_cut(cohort, path)
    log, scans = Log([note for note in cohort.notes if not GUESSED_PEOPLE.match(note)]), cohort.scans
    log.precautions += [name for name, pattern in PRECAUTIONS.items() if _is_noted(cohort, pattern)]
    persons = find_persons(scans, cohort.labels, _entries(cohort), duplicate_rows(scans), log)
    log.notes.append(
        "An earlier release prepared this cohort. Run with its files at hand, to read them by today's rules."
    )
    scans = Scans(scans.ids, persons, scans.sites, scans.signals)
    cohort = replace(cohort, scans=scans, notes=log.sentences(), precautions=tuple(dict.fromkeys(log.precautions)))
    if version == 1:  # It evened out no lengths.
        return replace(cohort, confounds=with_frames(cohort.confounds, scans)).with_even_lengths()
    return cohort
