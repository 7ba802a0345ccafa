"""``explain``, and what it writes: tables of edges, regions and networks, their figures and a page."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from atlasite.data.scans import Scans
from atlasite.io.outputs import OutputFolder
from atlasite.methods.registry import METHODS
from atlasite.models.explanation import Explanation, explanation_of, networks_of
from atlasite.report import figures
from atlasite.report.external import METHODS_TITLE
from atlasite.report.html import render_page
from atlasite.report.report import Section
from atlasite.report.tables import to_csv

TABLES = ("edges", "regions", "networks")
# The names that are known before the work, and so can be checked before it.
FIXED_FILES = ("index.html", *(f"{name}.csv" for name in TABLES))
DRAWN, LISTED = 20, 10  # connections on a brain, and rows of a table, for each atlas and class
SHARE = "% of the largest"
PATTERN = (
    "A pattern is an edge's covariance with the model's standardised score (Haufe et al., 2014). A weight can be large "
    "only to cancel noise in other edges. The pattern shows how the scans that the model takes for the class differ "
    "from the rest, and so also whatever else its score follows, such as head motion."
)


def _parts(table: pd.DataFrame, column: str) -> list[tuple[str, str, pd.DataFrame]]:
    """Return each class and atlas with its rows, the strongest first, and with the column ``SHARE`` added."""
    parts = []
    for (label, atlas), rows in table.groupby(["class", "atlas"]):
        ranked = rows.sort_values(column, key=abs, ascending=False, kind="stable")
        parts.append((label, atlas, ranked.assign(**{SHARE: 100 * ranked[column] / (rows[column].abs().max() or 1)})))
    return parts


def _top(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the first ``count`` rows that are not zero. A sparse model may have fewer."""
    return rows[rows[SHARE] != 0].head(count)


def _listed(table: pd.DataFrame, column: str, names: list[str]) -> pd.DataFrame:
    top = pd.concat([_top(rows, LISTED) for *_, rows in _parts(table, column)])
    headings = {name: name.replace("_a", " A").replace("_b", " B") for name in ("class", "atlas", *names)}
    headings = {name: heading[0].upper() + heading[1:] for name, heading in headings.items()}
    return top[["class", "atlas", SHARE, *names]].rename(columns=headings)


def _connections(section: Section, explanation: Explanation, kind: str) -> None:
    from atlasite.report import brains

    edges, atlases = explanation.numbered_edges, explanation.atlases
    if drawn := [part for part in _parts(edges, kind) if atlases[part[1]].located and part[2][kind].any()]:
        figure, views = brains.views(len(drawn), row_height=4.4)
        for axes, (label, name, rows) in zip(views, drawn, strict=True):
            top = _top(rows, DRAWN)
            title = f"{name}: red favours {label}"
            brains.connections(axes, atlases[name], top[["first", "second"]].to_numpy(), top[kind].to_numpy(), title)
        note = (
            f"Colour: the {kind}, as a share of the largest. Regions are numbered from the strongest connection down."
        )
        section.figure(f"{kind}_connectome", f"The connections with the largest {kind}s", figure, note)
    if unlocated := [name for name, atlas in atlases.items() if not atlas.located]:
        section.say(f"No brain is drawn for {', '.join(unlocated)}: the atlas's table has no x, y and z.")
    table = _listed(edges, kind, ["region_a", "region_b", "network_a", "network_b"])
    section.table(f"{kind}_edges", f"The largest {kind}s", table, "edges.csv has every edge.")


def _networks(section: Section, explanation: Explanation, kind: str) -> None:
    parts = _parts(explanation.networks, f"mean_{kind}")
    if not (parts := [part for part in parts if len(part[2]) > 1]):
        section.say("The atlases' tables name no networks, so there is no figure by network.")
        return
    n_classes = len(explanation.classes)
    figure, grid = figures.panels(n_classes, len(parts) // n_classes, size=(4.2, 3.3))
    for axes, (label, name, rows) in zip(grid.flat, parts, strict=True):
        names = pd.Index(networks_of(explanation.atlases[name]))
        first, second = (names.get_indexer(rows[end]) for end in ("network_a", "network_b"))
        matrix = np.full((len(names),) * 2, np.nan)
        matrix[first, second] = matrix[second, first] = rows[SHARE]
        title = f"{name}: red favours {label}"
        image = figures.heatmap(axes, matrix, title, ("", ""), cmap="coolwarm", vmin=-100, vmax=100)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
    figure.colorbar(image, ax=grid, label=f"Mean {kind} ({SHARE})", shrink=0.8)
    note = "networks.csv has the values. A pair with few edges reaches a large mean more easily. "
    note += "Regions outside the networks, such as the thalamus and the cerebellum, are under “none”."
    section.figure(f"{kind}_networks", f"The mean {kind} between each two networks", figure, note)


def explanation_files(explanation: Explanation, name: str, methods: list[str] | None = None) -> dict[str, bytes]:
    """Return the files by their paths in the output folder.

    ``name`` stands for the model in titles. ``methods`` is a methods paragraph, and then its references.
    """
    sections = []
    for kind in explanation.values:
        heading = "Which connections does it use?" if kind == "weight" else "Which connections go with its score?"
        sections.append(section := Section(heading, "explanation", name, False))
        section.say(f"A weight is {explanation.meaning}." if kind == "weight" else PATTERN)
        _connections(section, explanation, kind)
        _networks(section, explanation, kind)
        if kind == "weight":
            table = _listed(explanation.regions, "mean_absolute_weight", ["region", "network"])
            note = "By the mean absolute weight of a region's edges. regions.csv has every region."
            section.table("weight_regions", "The regions that carry most weight", table, note)
    if methods:
        sections.append(section := Section(METHODS_TITLE, "explanation", name, False))
        section.document("methods", methods)
    about = [f"The model is {METHODS[explanation.method].title} on {'+'.join(explanation.atlases)}."]
    if "pattern" not in explanation.values:
        about.append("Given scans, this page also shows its patterns.")
    page = render_page("explanation.html", name=name, about=" ".join(about + explanation.notes), sections=sections)
    texts = {f"{table}.csv": to_csv(getattr(explanation, table)) for table in TABLES} | {"index.html": page}
    files = {path: content for section in sections for path, content in section.files.items()}
    return files | {path: text.encode() for path, text in texts.items()}


def output_folder(path: str | Path) -> OutputFolder:
    """Return the folder for an explanation, after checking that it would replace nothing but an earlier one."""
    folder = OutputFolder(Path(path).expanduser(), "explain")
    folder.check([*FIXED_FILES, *folder.names()])
    return folder


def explain(model: Any, scans: Scans | None = None, *, output: str | Path | None = None) -> Explanation:
    """Return the edges, regions and networks that a fitted model relies on.

    An edge's weight is how far the score moves when that edge alone rises: a linear model's own weight, and for
    AIDFusion the mean gradient. Its pattern is its covariance with the score (Haufe et al., 2014).

    Parameters
    ----------
    model : saved model or fitted classifier
        What ``load_model`` returns, or a classifier that ``save_model`` accepts.
    scans : Scans, optional
        They need no labels, and may be the training scans. They give the patterns, and AIDFusion's gradient is
        averaged over them. Only a saved model can do without them.
    output : path, optional
        A folder that gets the tables, the figures and ``index.html``. ``atlasite explain`` adds a methods paragraph.

    Returns
    -------
    Explanation
        With the data frames ``edges``, ``regions`` and ``networks``.

    Examples
    --------
    >>> import atlasite
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> model = atlasite.Logistic().fit(cohort.scans, cohort.labels)
    >>> list(atlasite.explain(model, cohort.scans).edges)[:5]
    ['atlas', 'region_a', 'region_b', 'weight', 'pattern']
    """
    folder = None if output is None else output_folder(output)
    explanation = explanation_of(model, scans)
    if folder:
        folder.replace_all(explanation_files(explanation, METHODS[explanation.method].title))
    return explanation
