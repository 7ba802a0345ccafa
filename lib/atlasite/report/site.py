"""The pages that span the datasets of an output folder: the front page, a page for each paper, and the manual."""

import math
import sys
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from atlasite.data.atlases import builtin_atlas
from atlasite.errors import InputError
from atlasite.io.outputs import OutputFolder
from atlasite.report import across, manual
from atlasite.report.across import Outputs
from atlasite.report.claims import ClaimRow, by_item, count_verdicts, folded
from atlasite.report.contents import blocks_of, builtin, example_of, papers
from atlasite.report.html import anchor_of, render_page
from atlasite.report.published import claims, fact
from atlasite.report.records import read_records
from atlasite.report.report import OURS

FRONT_PAGE = "index.html"


def page_names() -> list[str]:
    """Return the paths, within the output folder, of the pages that ``write_site`` writes."""
    return [FRONT_PAGE, *(f"{paper['page']}.html" for paper in papers().values()), *manual.sources()]


def dataset_folders(output_dir: Path) -> list[Path]:
    """Return the folders that a run has made, with the built-in datasets first."""
    order = {name: place for place, name in enumerate(builtin())}
    folders = (path.parent for path in output_dir.glob("*/provenance.json") if path.with_name("index.html").is_file())
    return sorted(folders, key=lambda folder: (order.get(folder.name, len(order)), folder.name))


def _read(folder: Path) -> Outputs:
    """Return a dataset's records. One that cannot be read is left out, so that it stops no run of another dataset."""
    try:
        return Outputs(folder.name, read_records(folder))
    except InputError as error:
        print(f"atlasite: the front page leaves out the results of {folder.name}: {error}", file=sys.stderr)
        return Outputs(folder.name, {})


def _connections() -> dict[str, Any]:
    """Return the ten connections of maLRR's Table SII as a table. The paper counts AAL116's regions from 1."""
    names = builtin_atlas("aal116").regions
    rows = [[f"{a} & {b}", str(names[a - 1]), str(names[b - 1])] for a, b in fact("top_connections")]
    header = ["Regions", "Region A", "Region B"]
    note = "The names are AAL116's for the published numbers. The paper calls region 15 ORBinf.R, as it does region 16."
    return {"kind": "table", "title": "The published connections", "cells": [header, *rows], "note": note}


def _item(paper: str, name: str, rows: Sequence[ClaimRow], datasets: Sequence[Outputs]) -> dict[str, Any]:
    """Return one published table or figure: its claims, and the sections of notebooks that answer it."""
    about = papers()[paper]["items"].get(name, {})
    claim = next(claim for claim in claims().values() if (claim.paper, claim.item) == (paper, name))
    deciding = {line["dataset"] for row in rows for line in (row, *row.get("cells", ()))}
    able = [one for one in across.by_likeness(datasets, claim) if claim.study in one.records]
    sections = []
    for one in [one for one in able if one.name in deciding] or able[:1]:
        blocks = [
            block
            for block in blocks_of(one.records[claim.study])
            if "stem" in block and fnmatchcase(block["stem"], about.get("answer", ""))
        ]
        anchor = f"#{anchor_of(blocks[0]['stem'])}" if blocks else ""
        link = f"{one.name}/notebooks/{claim.study}.html{anchor}"
        sections.append({"dataset": one.name, "link": link, "blocks": blocks if about.get("show") else []})
    return {
        "name": name,
        "title": about.get("title", ""),
        "rows": rows,
        "number": claim.study[:2],
        "manual": about.get("manual"),
        "sections": [] if "manual" in about else sections,
        "published": _connections() if about.get("connections") else None,
    }


def _paper(name: str, rows: Mapping[str, ClaimRow], datasets: Sequence[Outputs], output_dir: Path) -> dict[str, Any]:
    """Return what the site says of a paper."""
    own = {claim: row for claim, row in folded(rows).items() if row["paper"] == name}
    about = fact("papers")[name] | papers()[name]
    example = example_of(output_dir, about["notebook"])
    explanation = f"{example}/notebooks/{about['notebook']}" if example else f"{manual.FOLDER}/{about['page']}"
    return about | {
        "name": name,
        "answer": across.lead_sentence(name, rows),
        "explanation": f"{explanation}.html",
        "counts": count_verdicts(own),
        "items": [_item(name, item, its, datasets) for item, its in by_item(name, own).items()],
    }


def _figure(rows: Mapping[str, ClaimRow], datasets: Sequence[Outputs]) -> dict[str, Any] | None:
    """Return the front page's figure: the main tables' accuracies, grouped by paper and dataset, and its axis."""
    lines = across.accuracies(rows)
    if not lines:
        return None
    groups: dict[tuple[str, str], list[ClaimRow]] = {(paper, one.name): [] for paper in papers() for one in datasets}
    for name, line in sorted(lines.items(), key=lambda entry: bool(claims()[entry[0]].table)):
        groups[line["paper"], line["dataset"]].append(line | {"is_baseline": bool(claims()[name].table)})
    values = [line[key] for line in lines.values() for key in ("target", "low", "high")]
    start, end = 10 * math.floor(min(values) / 10), 10 * math.floor(max(values) / 10) + 10
    return {"groups": {key: group for key, group in groups.items() if group}, "start": start, "end": end}


def write_site(output_dir: Path) -> None:
    """Write the front page, the papers' pages and the manual, from the records of all the datasets in the folder."""
    every = [_read(folder) for folder in dataset_folders(output_dir)]
    datasets = [one for one in every if one.records]
    rows = across.best_rows(datasets)
    described = [_paper(name, rows, datasets, output_dir) for name in papers()]
    real = [one for one in datasets if not one.origin["synthetic"]]
    files = manual.manual_pages(output_dir)
    for paper in described:
        files[f"{paper['page']}.html"] = render_page("paper.html", home="", name=paper["name"], paper=paper, ours=OURS)
    files[FRONT_PAGE] = render_page(
        "front.html",
        home="",
        name="a replication of AIDFusion and maLRR",
        papers=described,
        is_tested=any(rows[paper["lead"]]["verdict"] != "not run" for paper in described),
        baselines=across.baselines_sentence(rows),
        adviser=next((one for one in real if one.opening.get("advice")), None),
        figure=_figure(rows, datasets),
        datasets=every,
        about=builtin(),
        manual={name: manual.title_of_page(source) for name, source in manual.sources().items()},
        ours=OURS,
    )
    output = OutputFolder(output_dir, "run")
    output.write(files)
    output.remove(name for name in output.names() if name.startswith(f"{manual.FOLDER}/") and name not in files)
