"""The published results of ``atlasite evaluate``, which are those on CNI's test release, as pages of the site."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from atlasite.io.outputs import OutputFolder
from atlasite.report.contents import builtin
from atlasite.report.html import render_page
from atlasite.report.verdicts import span


def _results(page: Path) -> str:
    """Return what a page says, without its heading, the site's additions and the links to PDFs, which git lacks."""
    from bs4 import BeautifulSoup

    text = re.sub(r' <a href="[^"]+\.pdf">pdf</a>', "", page.read_text("utf-8"))
    body = BeautifulSoup(text, "html.parser").select("body")[0]
    for tag in body.select("header, h1"):
        tag.decompose()
    return body.decode_contents().strip()


def link_evaluations(folder: Path) -> dict[str, dict[str, Any]]:
    """Add the site's links, and the model's training data, to the page of each evaluation in ``contents.yaml``.

    No result changes. The caller holds the folder's lock.

    Returns
    -------
    dict
        Those that are present, by folder, each with its ``title``, ``trained_on`` and balanced accuracy, ``score``.
    """
    found = {}
    for name, about in builtin().get(folder.name, {}).get("evaluations", {}).items():
        output = OutputFolder(folder / name, "evaluate")
        if not {"index.html", "metrics.csv"} <= set(output.own()):
            continue
        score = pd.read_csv(output.path / "metrics.csv", index_col="metric").loc["balanced_accuracy"]
        found[name] = about | {"score": f"{100 * score['value']:.1f} ({span(score[['low', 'high']].tolist())})"}
        page = render_page(
            "test_release.html",
            home="../" * (len(Path(name).parts) + 1),
            dataset=folder.name,
            name=about["title"],
            trained_on=about["trained_on"],
            results=_results(output.path / "index.html"),
        )
        output.write({"index.html": page})
    return found
