"""Which connections: the Haufe patterns of notebook 12, by edge, by network and on a brain."""

import numpy as np
import pandas as pd

from atlasite.data.atlases import NETWORKS, Atlas
from atlasite.report import figures
from atlasite.report.report import Section
from atlasite.studies.connections import TOP, top_connections
from atlasite.studies.your_study.evidence import Evidence

# A class, an atlas, and the pattern of each fold: (folds, edges).
Pattern = tuple[str, Atlas, np.ndarray]
BETWEEN, OF_NOISE, BEYOND = "Correlation between folds", "Expected of noise", "Share beyond noise"
# A rule of thumb, not a test: below this share, a pattern counts as little more stable than noise.
STABLE = 0.25


def _patterns(evidence: Evidence) -> list[Pattern]:
    """Return the pattern of each class and atlas. Of two classes only the positive one is kept: they are opposites."""
    dataset = evidence.results.dataset
    atlases = [dataset.cohort.scans.atlas(name) for name in evidence.design.method.atlases]
    ends = np.cumsum([len(atlas) * (len(atlas) - 1) // 2 for atlas in atlases])
    return [
        (label, atlas, folds)
        for at, label in enumerate(dataset.classes)
        if len(dataset.classes) > 2 or label == dataset.positive
        for atlas, folds in zip(atlases, np.split(evidence.patterns[:, at], ends[:-1], axis=1), strict=True)
    ]


def network_means(atlas: Atlas, pattern: np.ndarray) -> pd.DataFrame:
    """Return the mean of a pattern over the edges between each two networks; NaN where there is no edge."""
    matrix = np.full((len(atlas),) * 2, np.nan)
    rows, columns = np.triu_indices(len(atlas), 1)
    matrix[rows, columns] = matrix[columns, rows] = pattern
    names = list(dict.fromkeys(atlas.networks[figures.network_order(atlas)].tolist()))
    members = (atlas.networks[:, None] == names).astype(float)
    counts = members.T @ np.isfinite(matrix) @ members
    return pd.DataFrame(members.T @ np.nan_to_num(matrix) @ members / np.where(counts, counts, np.nan), names, names)


def _stability(patterns: list[Pattern]) -> pd.DataFrame:
    """Return how well each pattern correlates between folds, and how much of that goes beyond noise.

    Folds share most of their training scans, so patterns of pure noise correlate by the share in common. How far a
    correlation gets from that share towards 1 estimates how much of a pattern new scans would give again.
    """
    n_folds, lines = len(patterns[0][2]), []
    shared = (n_folds - 2) / (n_folds - 1)
    for label, atlas, folds in patterns:
        between = pd.DataFrame(folds.T).corr().to_numpy()[np.triu_indices(n_folds, 1)].mean()
        lines.append((label, atlas.name, between, shared, (between - shared) / (1 - shared)))
    return pd.DataFrame(lines, columns=["Class", "Atlas", BETWEEN, OF_NOISE, BEYOND])


def stability_sentence(evidence: Evidence) -> str:
    """Return whether the patterns over connections agree between folds by more than noise would.

    Noise alone can pass ``STABLE`` in a small cohort, so the model must also have beaten chance.
    """
    table = _stability(_patterns(evidence)).dropna()
    if table.empty:
        return "The model's scores did not vary, so it has no pattern over connections."
    stable = int((table[BEYOND] >= STABLE).sum()) if evidence.beats_chance else 0
    correlations = " to ".join(dict.fromkeys(f"{one:.2f}" for one in table[BETWEEN].agg(["min", "max"])))
    which = "The" if stable in (0, len(table)) else f"Only {stable} of {len(table)}"
    caveat = "" if stable else " They do not show which connections matter."
    return (
        f"{which} patterns over connections were {'more' if stable else 'not clearly more'} stable than noise: folds "
        f"correlated by {correlations}, where noise gives {table[OF_NOISE].iloc[0]:.2f}.{caveat}"
    )


def _connections(section: Section, patterns: list[Pattern]) -> None:
    from atlasite.report import brains

    located = [atlas for _, atlas, _ in patterns if atlas.located]
    figure, views = brains.views(len(located)) if located else (None, [])
    tables = []
    for label, atlas, folds in patterns:
        pairs, values, table = top_connections(atlas, folds)
        table = table.filter(regex="^Region |^Weight").rename(columns=lambda name: name.replace("Weight", "Pattern"))
        networks = [f"{atlas.networks[second]}–{atlas.networks[first]}" for first, second in pairs]
        head = pd.DataFrame({"Class": label, "Atlas": atlas.name, "Networks": networks})
        tables.append(head.join(table))
        if atlas.located:
            brains.connections(views.pop(0), atlas, pairs, values, f"{label}, {atlas.name}")
    note = "A positive value is a connection that is stronger in scans that the model takes for the class."
    section.table("connections", f"The {TOP} strongest connections of each pattern", pd.concat(tables), note)
    if figure:
        section.figure(
            "connections", f"The {TOP} strongest connections", figure, f"{note} Colour: a share of the largest."
        )


def _networks(section: Section, patterns: list[Pattern]) -> None:
    if not (patterns := [one for one in patterns if np.isin(one[1].networks, NETWORKS).any()]):
        section.say("The atlases' tables name no networks, so there are no patterns by network.")
        return
    n_classes, tables = len({label for label, *_ in patterns}), []
    figure, grid = figures.panels(n_classes, len(patterns) // n_classes, size=(4.2, 3.3))
    for axes, (label, atlas, folds) in zip(grid.flat, patterns, strict=True):
        each = [network_means(atlas, fold) for fold in folds]
        values, names = np.array(each), each[0].index
        mean = 100 * values.mean(axis=0) / (np.nanmax(np.abs(values.mean(axis=0))) or 1)
        image = figures.heatmap(axes, mean, f"{label}, {atlas.name}", ("", ""), cmap="coolwarm", vmin=-100, vmax=100)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        rows, columns = np.nonzero(np.triu(np.isfinite(mean)))
        table = pd.DataFrame({"Class": label, "Atlas": atlas.name, "Networks": names[rows] + "–" + names[columns]})
        table["Pattern (% of the largest)"] = mean[rows, columns]
        tables.append(table.sort_values("Pattern (% of the largest)", key=abs, ascending=False))
    figure.colorbar(image, ax=grid, label="Mean pattern (% of the largest)", shrink=0.8)
    section.figure("networks", "The patterns by pair of Yeo-7 networks", figure)
    shown = pd.concat([table.head(3) for table in tables])
    section.table(
        "networks", "The strongest pairs of networks", pd.concat(tables), "The CSV file has every pair.", shown
    )


def present_patterns(section: Section, evidence: Evidence) -> None:
    """Add to the section how stable the patterns are, and then the patterns by network and by connection."""
    patterns = _patterns(evidence)
    section.answer(stability_sentence(evidence))
    note = (
        "Folds share most of their training scans, so even a pattern of pure noise recurs. The last column is how far "
        f"the correlation gets from that of noise towards 1; below {STABLE}, a pattern is mostly noise."
    )
    table = _stability(patterns)
    section.table(
        "stability", "Stability of the patterns", table, note, table.round(2).astype(str).where(table.notna())
    )
    _networks(section, patterns)
    _connections(section, patterns)
