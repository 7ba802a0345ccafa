"""The part of notebook 01 that concerns atlases alone: their parcels, their overlap and the graph between them."""

import io
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.image import imread

from atlasite.data.atlases import builtin_atlas
from atlasite.io.atlas_volumes import atlas_volume
from atlasite.io.volumes import labelled_voxels, labels_at
from atlasite.methods.aidfusion.adjacency import inter_atlas_adjacency
from atlasite.report import brains, figures, verdicts
from atlasite.report.published import cells, number
from atlasite.report.report import Report
from atlasite.report.verdicts import Finding
from atlasite.runner.datasets import Dataset
from atlasite.runner.results import Summary

PAPER_PAIR = ("schaefer100", "aal116")
NEIGHBOURS = 5
# The paper does not give its volumes' resolution or threshold, which move an overlap by about this many points.
OVERLAP_TOLERANCE = 2
# A share of voxels or centroids that counts as all of them, or, taken from 1, as none.
NEARLY_ALL = 0.9
NO_VOLUMES = Finding("not run", note="It needs the atlases' label volumes; docs/datasets.md says how to obtain them.")


def _picture(volumes: dict[str, Any]) -> np.ndarray:
    """(height, width, 3): the paper's two atlases, drawn."""
    figure, axes = brains.views(len(PAPER_PAIR))
    for panel, name in zip(axes, PAPER_PAIR, strict=True):
        brains.parcels(panel, volumes[name], name)
    figure.savefig(image := io.BytesIO(), format="png", dpi=110, bbox_inches="tight")
    return (255 * imread(io.BytesIO(image.getvalue()))[..., :3]).round().astype(np.uint8)


def measure_volumes(dataset: Dataset) -> Summary:
    """Return whatever the label volumes in the data folder allow to be measured."""
    found = {name: atlas_volume(name, [dataset.data_dir], download=False) for name in cells("overlap")}
    volumes = {name: volume for name, volume in found.items() if volume is not None}
    summary: Summary = {}
    for name, volume in volumes.items():
        for other in cells("overlap")[name].keys() & volumes.keys():
            outside = labels_at(volumes[other], labelled_voxels(volume)[0]) == 0
            summary[f"overlap/{name}/{other}"] = np.array(100 * outside.mean())
    if volumes.keys() >= set(PAPER_PAIR):
        aal, (positions, labels) = builtin_atlas("aal116"), labelled_voxels(volumes["aal116"])
        codes = aal.labels[np.char.startswith(aal.regions, "Cerebelum") | np.char.startswith(aal.regions, "Vermis")]
        covered = labels_at(volumes["schaefer100"], positions[np.isin(labels, codes.astype(int))]) > 0
        summary |= {"cerebellum": np.array(covered.mean()), "parcels": _picture(volumes)}
    return summary


def _atlases(report: Report) -> None:
    scans, section = report.results.dataset.cohort.scans, report.section("atlases", "The atlases")
    located = [
        atlas
        for name in report.results.dataset.more_atlases
        if name in scans.atlases and (atlas := scans.atlas(name)).located
    ]
    if located:
        figure, axes = brains.views(len(located))
        for panel, atlas in zip(axes, located, strict=True):
            brains.centroids(panel, atlas, f"{atlas.name}: {len(atlas)} regions")
        brains.network_legend(figure)
        section.figure("centroids", "The cohort's regions, by Yeo-7 network", figure)

    if (picture := report.results.summary.get("parcels")) is not None:
        figure, [[panel]] = figures.panels(size=(8, 6.3))
        panel.imshow(picture)
        panel.set_axis_off()
        section.figure("parcels", "The paper's two atlases", figure, "Colours only tell neighbouring parcels apart.")
        covered = float(report.results.summary["cerebellum"])
        ours = f"Schaefer100 covers {covered:.1%} of AAL116's cerebellum"
        report.findings["cerebellum"] = verdicts.check(covered < 1 - NEARLY_ALL, ours)
    else:
        section.say(f"The paper's picture of two atlases is not run. {NO_VOLUMES.note}")

    figure, [panel] = brains.views(1)
    brains.template(panel)
    section.figure("template", "The MNI152 T1 template, the space that the atlases share", figure)
    centroids = np.concatenate([builtin_atlas(name).centroids for name in PAPER_PAIR])
    inside = (labels_at(brains.template_mask(), centroids) > 0).mean()
    ours = f"{inside:.1%} of the two atlases' centroids lie in the template's brain"
    report.findings["template"] = verdicts.check(inside > NEARLY_ALL, ours)


def _overlap(report: Report) -> None:
    section = report.section("overlap", "Voxels that one atlas has and another lacks")
    lines: list[dict[str, Any]] = []
    for name, others in cells("overlap").items():
        for other, cell in others.items():
            if (key := f"overlap/{name}/{other}") in report.results.summary:
                lacking = float(report.results.summary[key])
                lines.append({"Voxels of": name, "Outside": other, "Ours (%)": lacking, "Published (%)": number(cell)})
                note = f"It must be within {OVERLAP_TOLERANCE} points. The paper does not say which volumes it used."
                holds = abs(lacking - number(cell)) <= OVERLAP_TOLERANCE
                report.findings[key] = verdicts.check(holds, f"{lacking:.1f}", note)
    if lines:
        most = max(lines, key=lambda line: line["Ours (%)"])
        section.answer(
            f"The largest gap: {most['Ours (%)']:.1f}% of the voxels of {most['Voxels of']} lie outside "
            f"{most['Outside']}, where the paper has {most['Published (%)']:.1f}%."
        )
        section.table("overlap", "Overlap of the atlases", pd.DataFrame(lines))
    else:
        section.not_run(NO_VOLUMES.note)


def _adjacency(report: Report) -> None:
    section, atlases = report.section("adjacency", "The graph between atlases"), list(map(builtin_atlas, PAPER_PAIR))
    adjacency = inter_atlas_adjacency([atlas.centroids for atlas in atlases], NEIGHBOURS) > 0
    one_way = (adjacency & ~adjacency.T).sum()
    ours = f"{one_way} of its {adjacency.sum()} links have no reverse"
    section.answer(f"Each region is linked to its {NEIGHBOURS} nearest in the other atlas; {ours}.")
    figure, [[panel]] = figures.panels(size=(6, 5))
    figures.heatmap(panel, adjacency, "Black: a link", ("Sending region", "Receiving region"), cmap="Greys")
    figures.mark_blocks(panel, [atlas.name for atlas in atlases for _ in range(len(atlas))], figures.GREY)
    section.figure("adjacency", f"Inter-atlas adjacency at k = {NEIGHBOURS}", figure)
    report.findings["adjacency"] = verdicts.check(one_way > 0, ours)


def describe_atlases(report: Report) -> None:
    """Add the sections on the atlases, and their findings, to the report of notebook 01."""
    report.otherwise = NO_VOLUMES
    report.findings |= dict.fromkeys(("notation", "software"), Finding("not run"))
    _atlases(report)
    _overlap(report)
    _adjacency(report)
