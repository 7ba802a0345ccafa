"""Notebook 01: the cohort and its atlases. It needs no fits."""

from functools import reduce

import numpy as np
import pandas as pd

from atlasite.data.cohort import Cohort
from atlasite.io.quality import constant_regions, duplicates
from atlasite.report import figures, verdicts
from atlasite.report.published import fact
from atlasite.report.report import Report
from atlasite.runner.datasets import Dataset
from atlasite.runner.fits import Fit
from atlasite.runner.results import Results, Summary

# Years by which a published mean age may differ from ours, as the scans differ a little.
AGE_TOLERANCE = 1


def plan(dataset: Dataset) -> list[Fit]:
    """Return the fits that this study needs: none."""
    return []


def _demographics(people: pd.DataFrame) -> dict[str, object]:
    line: dict[str, object] = {"Scans": len(people), "People": people["person"].nunique()}
    if "age" in people and people["age"].count():
        line |= {"Mean age": people["age"].mean(), "Age SD": people["age"].std()}
    if "sex" in people and people["sex"].count():
        line["M/F"] = f"{(people['sex'] == 'M').sum()}/{(people['sex'] == 'F').sum()}"
    if "motion" in people and people["motion"].count():
        line["Mean FD (mm)"] = f"{people['motion'].mean():.2f}"
    return line


def _summary(people: pd.DataFrame, *columns: str) -> pd.DataFrame:
    groups = people.groupby(list(columns))
    return pd.DataFrame([dict(zip(columns, key, strict=True)) | _demographics(group) for key, group in groups])


def _people(cohort: Cohort) -> pd.DataFrame:
    return cohort.confounds.assign(Class=cohort.labels, Site=cohort.sites, person=cohort.persons)


def measure(dataset: Dataset) -> Summary:
    """Return what this notebook shows of the signals, confounds and label volumes. None of it is one scan's."""
    from atlasite.studies.anatomy import measure_volumes

    cohort, people, constant = dataset.cohort, _people(dataset.cohort), constant_regions(dataset.cohort)
    counts = constant.groupby(["atlas", "site"])["n_constant"].agg(["size", "max"]).reset_index()
    summary: Summary = {
        "classes": _summary(people, "Class"),
        "sites": _summary(people, "Site", "Class"),
        "constant_regions": counts.set_axis(["Atlas", "Site", "Scans", "Most in one scan"], axis=1),
        "faults": np.array([constant["id"].nunique(), len(duplicates(cohort))]),
    }
    for name in (name for name in dataset.atlases if name in cohort.scans.atlases):
        total = reduce(np.add, map(cohort.scans.under(name).pearson, range(len(cohort))))
        summary[f"connectivity/{name}"] = (total / len(cohort)).round(3).astype(np.float32)
    return summary | measure_volumes(dataset)


def _judge_cohort(report: Report, people: pd.DataFrame) -> None:
    dataset = report.results.dataset
    if published := fact("classes").get(dataset.paper_cohort):
        sizes = people["Class"].value_counts().tolist()
        ours = f"{len(people)} ({', '.join(map(str, sizes))})"
        holds = sizes == sorted(published.values(), reverse=True)
        report.findings[f"classes/{dataset.paper_cohort}"] = verdicts.check(holds, ours)
    counts = people.loc[people["Site"].isin(dataset.sites), "Class"].value_counts().sort_index().to_dict()
    ours = ", ".join(f"{count} {label}" for label, count in counts.items())
    report.findings["site_classes"] = verdicts.check(counts == fact("malrr_classes"), ours)
    kki = report.results.summary["sites"].query("Site == 'KKI' and Class == 'autism'")
    if len(kki) and "Mean age" in kki:
        age, spread = kki.iloc[0][["Mean age", "Age SD"]]
        note = f"It must be within {AGE_TOLERANCE} year. The standard deviation is {spread:.1f}."
        report.findings["site_ages"] = verdicts.check(abs(age - fact("kki_age")) <= AGE_TOLERANCE, f"{age:.2f}", note)


def _cohort(report: Report) -> None:
    dataset, cohort = report.results.dataset, report.results.dataset.cohort
    people, summary = _people(cohort), report.results.summary
    section = report.section("cohort", "The cohort")
    share, sites = people["Class"].value_counts(normalize=True), people["Site"].nunique()
    section.answer(
        f"There are {len(cohort)} scans of {people['person'].nunique()} people from "
        f"{sites} {'sites' if sites > 1 else 'site'}. "
        f"The largest class, {share.index[0]}, has {share.iloc[0]:.1%} of the scans."
    )
    section.table("classes", "Classes", summary["classes"])
    counts = pd.crosstab(people["Site"], people["Class"])
    if sites > 1:
        sizes = counts.sum(axis=1)
        shares = counts[share.index[0]] / sizes
        section.answer(
            f"The smallest site has {sizes.min()} scans and the largest {sizes.max()}. The share of {share.index[0]} "
            f"is {shares.min():.0%} at the lowest and {shares.max():.0%} at the highest."
        )
    section.table("sites", "Age and sex by site and class", summary["sites"])
    figure, [[axes]] = figures.panels(size=(7, 3.2))
    for at, label in enumerate(counts):
        axes.bar(range(len(counts)), counts[label], bottom=counts.iloc[:, :at].sum(axis=1), label=label)
    axes.set_xticks(range(len(counts)), counts.index, rotation=45, ha="right")
    axes.set(xlabel="Site", ylabel="Scans")
    figures.legend_below(figure, columns=6)
    section.figure("sites", "Scans by site and class", figure)
    if dataset.paper_cohort:
        _judge_cohort(report, people)


def _quality(report: Report) -> None:
    cohort, section = report.results.dataset.cohort, report.section("quality", "Exclusions and faults")
    (with_constant, twice), counts = (report.results.summary[name] for name in ("faults", "constant_regions"))
    section.answer(
        f"Excluded: {len(cohort.excluded)}. Scans with a constant region, whose correlations count as 0: "
        f"{with_constant}. Groups of identical scans, which no split separates: {twice}. "
        "A run on the data writes the ids to the logs folder."
    )
    if len(cohort.excluded):
        reasons = cohort.excluded["reason"].value_counts().rename_axis("Reason").reset_index(name="Scans")
        section.table("exclusions", "Exclusions", reasons)
    if len(counts):
        section.table("constant_regions", "Scans with constant regions", counts)


def _connectivity(report: Report) -> None:
    dataset, section = report.results.dataset, report.section("connectivity", "Connectivity")
    names = [name for name in dataset.atlases if f"connectivity/{name}" in report.results.summary]
    if not names:
        section.not_run("It needs the cohort's signals under one of `atlases`.")
        return
    figure, [axes] = figures.panels(1, len(names), size=(4.4, 3.8))
    for panel, name in zip(axes, names, strict=True):
        atlas, mean = dataset.cohort.scans.atlas(name), report.results.summary[f"connectivity/{name}"]
        image = figures.region_map(panel, mean, atlas, name, cmap="RdBu_r", vmin=-1, vmax=1)
    figure.colorbar(image, ax=axes, label="Pearson correlation")
    section.figure("connectivity", "Mean connectivity, by Yeo-7 network", figure)


def summarise(results: Results) -> Report:
    """Return the report: the tables, figures and findings of the fits that have run."""
    from atlasite.studies.anatomy import describe_atlases

    report = Report(results, "The data")
    if results.summary:
        _cohort(report)
        _quality(report)
    else:
        for name, title in (("cohort", "The cohort"), ("quality", "Exclusions and faults")):
            report.section(name, title).not_run("It needs one run of this notebook with the cohort's data at hand.")
    _connectivity(report)
    describe_atlases(report)
    return report
